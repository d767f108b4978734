"""Stores each event once, however often overlapping reads of a log deliver it."""

from duckdb import DuckDBPyConnection

from store.kinds.events import Event
from store.writing.rows import AMONG_TEXTS, append, as_json

_COLUMNS = ("site", *(name for name in Event.model_fields if name != "occurred_at"))


def write_events(connection: DuckDBPyConnection, controller: str, events: list[tuple[str, Event]]) -> list[Event]:
    """Each event comes with its site. One that has changed, like a job that ended, is replaced; a new time alone is
    no change.

    Returns those that were news.
    """
    if not events:
        return []
    latest = {(site, event.key): event for site, event in events}
    stored = {
        row[1:3]: (row[0], row[1:])
        for row in connection.execute(
            f"SELECT rowid, {', '.join(_COLUMNS)} FROM internal.event WHERE controller = ? AND key {AMONG_TEXTS}",
            [controller, as_json(key for _, key in latest)],
        ).fetchall()
    }
    outdated, rows, news = [], [], []
    for (site, key), event in sorted(latest.items(), key=lambda item: item[1].occurred_at):
        values = dict(event) | {"site": site, "attributes": as_json(event.attributes)}
        content = tuple(values[column] for column in _COLUMNS)
        row_id, stored_content = stored.get((site, key), (None, None))
        if content != stored_content:
            rows.append((controller, event.occurred_at, *content))
            news.append(event)
            outdated += [] if row_id is None else [row_id]
    if outdated:
        connection.execute("DELETE FROM internal.event WHERE rowid IN ?", [outdated])
    append(connection, "event", ("controller", "occurred_at", *_COLUMNS), rows)
    return news
