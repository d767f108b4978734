"""Stores each event once, however often overlapping reads of a log deliver it."""

from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from store.kinds.events import OTHER_KIND, Event
from store.table_rows import IN_TEXTS, append, as_json

# The columns in which an event can differ from its stored copy. A new time alone is no change.
_CONTENT_COLUMNS = ("site", *(name for name in Event.model_fields if name != "occurred_at"))


class SiteEvent(NamedTuple):
    """An event, with the site in whose log it was read."""

    site: str
    event: Event


class _StoredEvent(NamedTuple):
    row_id: int
    # By the names in `_CONTENT_COLUMNS`.
    content: dict[str, Any]


def write_events(connection: DuckDBPyConnection, controller: str, events: list[SiteEvent]) -> list[Event]:
    """Store the events that are new or have changed, and return them.

    One that has changed, like a job that has ended, replaces its stored copy.
    """
    if not events:
        return []
    events = _without_repeats(events)
    stored_events = _load(connection, controller, [event.key for _, event in events])
    outdated_row_ids = []
    rows = []
    written = []
    for site, event in sorted(events, key=lambda site_event: site_event.event.occurred_at):
        stored = stored_events.get((site, event.key))
        if stored:
            _fill_in_subject(event, stored.content["subject_kind"], stored.content["subject_key"])
        content = _content_of(site, event)
        if stored and stored.content == content:
            continue
        if stored:
            outdated_row_ids.append(stored.row_id)
        rows.append((controller, event.occurred_at, *content.values()))
        written.append(event)
    if outdated_row_ids:
        connection.execute("DELETE FROM internal.event WHERE rowid IN ?", [outdated_row_ids])
    append(connection, "event", ("controller", "occurred_at", *_CONTENT_COLUMNS), rows)
    return written


def _without_repeats(events: list[SiteEvent]) -> list[SiteEvent]:
    """Return the last copy of each event. If it does not say what it is about, it takes that from an earlier copy."""
    latest: dict[tuple[str, str], Event] = {}
    for site, event in events:
        if earlier := latest.get((site, event.key)):
            _fill_in_subject(event, earlier.subject_kind, earlier.subject_key)
        latest[site, event.key] = event
    return [SiteEvent(site, event) for (site, _), event in latest.items()]


def _load(connection: DuckDBPyConnection, controller: str, keys: list[str]) -> dict[tuple[str, str], _StoredEvent]:
    """Return the stored events that have these keys, by site and key."""
    rows = connection.execute(
        f"SELECT rowid, {', '.join(_CONTENT_COLUMNS)} FROM internal.event WHERE controller = ? AND key {IN_TEXTS}",
        [controller, as_json(keys)],
    ).fetchall()
    stored_events = {}
    for row_id, *values in rows:
        content = dict(zip(_CONTENT_COLUMNS, values, strict=True))
        stored_events[content["site"], content["key"]] = _StoredEvent(row_id, content)
    return stored_events


def _content_of(site: str, event: Event) -> dict[str, Any]:
    """Return an event's values as they are stored, in the order of `_CONTENT_COLUMNS`."""
    values = dict(event) | {"site": site, "attributes": as_json(event.attributes)}
    return {column: values[column] for column in _CONTENT_COLUMNS}


def _fill_in_subject(event: Event, earlier_kind: str | None, earlier_key: str | None) -> None:
    """Give an event the subject of an earlier copy, if it has none. Of two logs, only one may tell what it is about."""
    if event.subject_key is None and earlier_key:
        event.subject_key = earlier_key
    if event.subject_kind == OTHER_KIND and earlier_kind:
        event.subject_kind = earlier_kind
