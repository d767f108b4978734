"""The log of past parity checks and rebuilds, as rows to compare and as events. Both come from one answer.

A row of the log is like {"date": when it ended, "duration": seconds, "speed": "120 MB/s", "status": "COMPLETED",
"errors": 0}. The API lists the newest first.
"""

import re
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from collector.base.errors import UnavailableError
from collector.base.mapping import Row, as_number, lowered, map_events, map_rows, nested_row
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from collector.unraid.array import ARRAY_KEY, latest_operation
from store.durations import format_duration
from store.ingest.listing import ComparisonRules, Fields, Listing
from store.kinds.events import Event, Severity
from store.kinds.storage import PARITY_CHECK, DiskArray, ParityCheck

EVENT_FEED_KIND = "parity_event"

# Bytes a second, or in older lines the text that was shown, with the decimal mark of the owner's language.
_SPEED = re.compile(r"(?P<amount>[0-9]+(?:[.,][0-9]+)?)(?: ?(?P<unit>[kKMG]B)/s(?:ec)?)?")
_SPEED_UNITS = {"": 1, "KB": 10**3, "MB": 10**6, "GB": 10**9}
# The API puts 2001 on the oldest lines, which have no year, and the server logs 1970 for a time that it lacks.
_MADE_UP_YEARS = ("1969-", "1970-", "2001-")
# The log has local times, so a change of zone moves every date, by quarters of an hour.
_ZONE_STEP = timedelta(minutes=15)
_MAX_ZONE_CHANGE = timedelta(hours=26)


class _FinishedOperation(NamedTuple):
    """A check, rebuild or the like that is over."""

    ended_at: datetime
    # None if no poll saw it running.
    name: str | None


def read_checks(api: UnraidApi) -> Listing:
    """Return the listing of checks. A check has still happened when its log is lost, so its row stays."""
    listing = Listing()
    map_rows(_identified_rows(api, listing), lambda row: row["key"], _to_check, listing)
    listed_ends = {_finished_at(dict(check)) for check in listing.entities}
    # A stored check that the log no longer lists is kept ({}). But if a listed check ended at the same moment, the
    # stored one is a copy from before that line was rewritten, and is removed (None).
    listing.comparison = ComparisonRules(
        believes_any_loss=True, if_absent=lambda fields: None if _finished_at(fields) in listed_ends else {}
    )
    return listing


def read_events(api: UnraidApi) -> Listing:
    """Return an event for each check in the log."""
    listing = Listing()
    map_events(_identified_rows(api, listing), _to_event, listing)
    return listing


def _identified_rows(api: UnraidApi, listing: Listing) -> list[Any]:
    """Return the log, oldest first, with the `key` and `operation` of each row that can be read.

    A check is known by when it ended. Its other values cannot identify it, because plugins rewrite them.
    """
    try:
        rows = api.fetch_rows(queries.PARITY_HISTORY, listing)
    except UnavailableError:
        return []
    rows_by_end: dict[datetime, Row] = {}
    unreadable: list[Any] = []
    for row in reversed(rows):
        # An empty log gives one made-up row without a date. A line whose date is unknown gets a made-up year.
        if isinstance(row, dict) and (not row.get("date") or str(row["date"]).startswith(_MADE_UP_YEARS)):
            continue
        try:
            rows_by_end[datetime.fromisoformat(row["date"]).astimezone(UTC)] = row
        except LookupError, OverflowError, TypeError, ValueError:
            # It is passed on, so that it is counted as a row that could not be read.
            unreadable.append(None)

    stored = api.stored_entities(ParityCheck)
    keys = _stored_keys(rows_by_end, stored)
    latest = _last_finished_operation(api)
    identified = []
    for end, row in rows_by_end.items():
        key = keys.get(end, f"parity/{end:%Y-%m-%dT%H:%M:%SZ}")
        operation = stored.get(key, {}).get("operation")
        # The log does not tell a check from a rebuild. The array does, but only for its latest operation.
        if not operation and latest and _may_be_same_moment(end, latest.ended_at):
            operation = latest.name
        identified.append(row | {"key": key, "operation": operation})
    return identified + unreadable


def _stored_keys(rows_by_end: dict[datetime, Row], stored: dict[str, Fields]) -> dict[datetime, str]:
    """Return the keys of the rows that the store has already, by when each ended."""
    # The keys of the stored checks that no row has been matched with yet, by when each ended.
    unmatched = {}
    for key, fields in stored.items():
        # Of two stored rows for one moment, the later wins.
        if stored_end := _finished_at(fields):
            unmatched[stored_end] = key

    keys = {}
    for end in rows_by_end:
        if end in unmatched:
            keys[end] = unmatched.pop(end)
    # The rest may be stored under the times that they had before a change of time zone.
    for end in sorted(rows_by_end.keys() - keys.keys()):
        for old_end, key in sorted(unmatched.items()):
            is_as_long = stored[key].get("duration_seconds") == rows_by_end[end].get("duration")
            if is_as_long and _may_be_same_moment(end, old_end):
                keys[end] = unmatched.pop(old_end)
                break
    return keys


def _last_finished_operation(api: UnraidApi) -> _FinishedOperation | None:
    """Return the array's latest operation, if it is over. The log itself does not tell a check from a rebuild."""
    # The empty listing discards this query's problems, which are not those of the log.
    array = api.optional_row(queries.ARRAY, Listing())
    check = nested_row(array, "parityCheckStatus")
    if check.get("status") in ("RUNNING", "PAUSED"):
        return None
    try:
        end = datetime.fromisoformat(check["date"]).astimezone(UTC) + timedelta(seconds=check["duration"])
    except LookupError, OverflowError, TypeError, ValueError:
        return None
    # The server's variables name only an operation that is under way. This one's name comes from an earlier poll.
    return _FinishedOperation(end, latest_operation(api, array, variables={}))


def _may_be_same_moment(first: datetime, second: datetime) -> bool:
    """Return whether two times can be the same moment, read in different time zones."""
    apart = abs(first.replace(microsecond=0) - second.replace(microsecond=0))
    return apart <= _MAX_ZONE_CHANGE and not apart % _ZONE_STEP


def _finished_at(fields: Fields) -> datetime | None:
    """Return when a check ended. The store gives the time as text."""
    value = fields.get("finished_at")
    return datetime.fromisoformat(value) if isinstance(value, str) else value


def _to_check(key: str, row: Row) -> ParityCheck:
    """Return the check for a row from `_identified_rows`."""
    finished_at = datetime.fromisoformat(row["date"]).astimezone(UTC)
    return ParityCheck(
        key=key,
        name=f"{finished_at:%Y-%m-%d %H:%M} UTC",
        finished_at=finished_at,
        operation=row["operation"],
        status=lowered(row["status"]),
        duration_seconds=row.get("duration"),
        speed_bytes_per_second=_parse_speed(str(row.get("speed"))),
        errors=row.get("errors"),
    )


def _parse_speed(text: str) -> int | None:
    """Return bytes a second, or None for the zero or the word that stands for a check that did not finish."""
    speed = _SPEED.fullmatch(text)
    if not speed:
        return None
    amount = as_number(speed["amount"].replace(",", ".")) or 0
    unit = (speed["unit"] or "").upper()
    return round(amount * _SPEED_UNITS[unit]) or None


def _to_event(row: Row) -> Event:
    """Return the event for a row from `_identified_rows`."""
    check = _to_check(row["key"], row)
    message = f"{(check.operation or 'parity check or rebuild').capitalize()} {check.status}"
    if check.duration_seconds is not None:
        message += f" after {format_duration(timedelta(seconds=check.duration_seconds))}"
    if check.errors is not None:
        message += f", with {check.errors} errors"
    return Event(
        # In an older store, a check's key can end in "/1" while its event's does not. Keeping the ending would store
        # that event a second time.
        key=check.key.removesuffix("/1"),
        occurred_at=datetime.fromisoformat(row["date"]),
        type=(check.operation or PARITY_CHECK).replace(" ", "_"),
        severity=_severity(check),
        message=f"{message}.",
        subject_kind=DiskArray.kind_name(),
        subject_key=ARRAY_KEY,
        subject_name=ARRAY_KEY,
        attributes={
            "status": check.status,
            "errors": check.errors,
            "duration_seconds": check.duration_seconds,
            "bytes_per_second": check.speed_bytes_per_second,
        },
    )


def _severity(check: ParityCheck) -> Severity:
    """Return "error" for a check that failed or found errors, and "warning" for one that did not finish."""
    if check.errors or check.status == "failed":
        return "error"
    return "info" if check.status == "completed" else "warning"
