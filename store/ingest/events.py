"""Stores each event once, however often overlapping reads of a log deliver it."""

from duckdb import DuckDBPyConnection

from store.kinds.events import OTHER_KIND, Event
from store.tables import AMONG_TEXTS, append, as_json

_COLUMNS = ("site", *(name for name in Event.model_fields if name != "occurred_at"))


def write_events(connection: DuckDBPyConnection, controller: str, events: list[tuple[str, Event]]) -> list[Event]:
    """Each event comes with its site. One that has changed, like a job that ended, is replaced; a new time alone is
    no change.

    Returns those that were news.
    """
    if not events:
        return []
    latest: dict[tuple[str, str], Event] = {}
    for site, event in events:
        if earlier := latest.get((site, event.key)):
            _keep_subject(event, earlier.subject_kind, earlier.subject_key)
        latest[site, event.key] = event
    stored = {
        row[1:3]: (row[0], row[1:])
        for row in connection.execute(
            f"SELECT rowid, {', '.join(_COLUMNS)} FROM internal.event WHERE controller = ? AND key {AMONG_TEXTS}",
            [controller, as_json(key for _, key in latest)],
        ).fetchall()
    }
    outdated, rows, news = [], [], []
    for (site, key), event in sorted(latest.items(), key=lambda item: item[1].occurred_at):
        row_id, stored_content = stored.get((site, key), (None, None))
        if stored_content:
            before = dict(zip(_COLUMNS, stored_content, strict=True))
            _keep_subject(event, before["subject_kind"], before["subject_key"])
        values = dict(event) | {"site": site, "attributes": as_json(event.attributes)}
        content = tuple(values[column] for column in _COLUMNS)
        if content != stored_content:
            rows.append((controller, event.occurred_at, *content))
            news.append(event)
            outdated += [] if row_id is None else [row_id]
    if outdated:
        connection.execute("DELETE FROM internal.event WHERE rowid IN ?", [outdated])
    append(connection, "event", ("controller", "occurred_at", *_COLUMNS), rows)
    return news


def _keep_subject(event: Event, earlier_kind: str | None, earlier_key: str | None) -> None:
    """One entry can stand in two logs, of which only one tells what it is about."""
    if event.subject_key is None and earlier_key:
        event.subject_key = earlier_key
    if event.subject_kind == OTHER_KIND and earlier_kind:
        event.subject_kind = earlier_kind
