"""The log of past parity checks and rebuilds, as rows to compare and as events. Both come from one answer."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from collector.base.errors import UnavailableError
from collector.base.mapping import Row, as_number, lowered, map_events, map_rows, nested_row
from collector.unraid import array, queries
from collector.unraid.api import UnraidApi
from store.ingest.listing import ComparisonRules, Fields, Listing
from store.kinds.events import Event, Severity
from store.kinds.storage import PARITY_CHECK, DiskArray, ParityCheck
from store.periods import format_period

EVENTS = "parity_event"

# Bytes a second, or in older lines the text that was shown, with the decimal mark of the owner's language.
_SPEED = re.compile(r"([0-9]+(?:[.,][0-9]+)?)(?: ?([kKMG]B)/s(?:ec)?)?")
_SPEED_UNITS = {"": 1, "KB": 10**3, "MB": 10**6, "GB": 10**9}
# The API puts 2001 on the oldest lines, which have no year, and the server logs 1970 for a time that it lacks.
_MADE_UP_YEARS = ("1969-", "1970-", "2001-")
# The log has local times, so a change of zone moves every date, by quarters of an hour.
_ZONE_STEP = timedelta(minutes=15)
_WIDEST_ZONE_CHANGE = timedelta(hours=26)


def read_checks(server: UnraidApi) -> Listing:
    """Return the listing of checks. A check has still happened when its log is lost, so its row stays."""
    listing = Listing(comparison=ComparisonRules(believes_any_loss=True))
    map_rows(_identified_rows(server, listing), lambda row: row["key"], _check, listing)
    listed = {_finished_at(dict(check)) for check in listing.entities}
    # A second row for the moment of a listed check is that check, from before its line was rewritten.
    listing.comparison = replace(
        listing.comparison, if_absent=lambda fields: None if _finished_at(fields) in listed else {}
    )
    return listing


def read_events(server: UnraidApi) -> Listing:
    """Return an event for each check in the log."""
    listing = Listing()
    map_events(_identified_rows(server, listing), _event, listing)
    return listing


def _identified_rows(server: UnraidApi, listing: Listing) -> list[Any]:
    """Return the log, oldest first, with the `key` and `operation` of each row that can be read.

    A check is known by when it ended. Its other values cannot identify it, because plugins rewrite them.
    """
    try:
        rows = server.rows(queries.PARITY_HISTORY, listing)
    except UnavailableError:
        return []
    by_end: dict[datetime, Row] = {}
    unreadable: list[Any] = []
    for row in reversed(rows):
        # An empty log gives one made-up row without a date.
        if isinstance(row, dict) and (not row.get("date") or str(row["date"]).startswith(_MADE_UP_YEARS)):
            continue
        try:
            by_end[datetime.fromisoformat(row["date"]).astimezone(UTC)] = row
        except LookupError, OverflowError, TypeError, ValueError:
            unreadable.append(None)

    stored = server.stored(ParityCheck)
    keys = _stored_keys(by_end, stored)
    latest_end, latest_operation = _latest_operation(server)
    identified = []
    for end, row in by_end.items():
        key = keys.get(end, f"parity/{end:%Y-%m-%dT%H:%M:%SZ}")
        operation = stored.get(key, {}).get("operation")
        if latest_end and _is_same_moment(end, latest_end):
            operation = operation or latest_operation
        identified.append(row | {"key": key, "operation": operation})
    return identified + unreadable


def _stored_keys(by_end: dict[datetime, Row], stored: dict[str, Fields]) -> dict[datetime, str]:
    """Return the keys of the rows that the store has already, by when each ended."""
    # Of two stored rows for one moment, the later wins.
    unmatched = {end: key for key, fields in stored.items() if (end := _finished_at(fields))}
    keys = {end: unmatched.pop(end) for end in by_end if end in unmatched}
    for end in sorted(by_end.keys() - keys.keys()):
        for old_end, key in sorted(unmatched.items()):
            if _is_same_moment(end, old_end) and stored[key].get("duration_seconds") == by_end[end].get("duration"):
                keys[end] = unmatched.pop(old_end)
                break
    return keys


def _latest_operation(server: UnraidApi) -> tuple[datetime | None, str | None]:
    """Return when the array's latest operation ended and what it was. The log does not tell a check from a rebuild."""
    answer = server.optional(queries.ARRAY, Listing())
    check = nested_row(answer, "parityCheckStatus")
    if check.get("status") in ("RUNNING", "PAUSED"):
        return None, None
    try:
        end = datetime.fromisoformat(check["date"]).astimezone(UTC) + timedelta(seconds=check["duration"])
    except LookupError, OverflowError, TypeError, ValueError:
        return None, None
    return end, array.latest_operation(server, answer, {})


def _is_same_moment(one: datetime, other: datetime) -> bool:
    """Return whether two times can be one, read in different time zones."""
    apart = abs(one.replace(microsecond=0) - other.replace(microsecond=0))
    return apart <= _WIDEST_ZONE_CHANGE and not apart % _ZONE_STEP


def _finished_at(fields: Fields) -> datetime | None:
    value = fields.get("finished_at")
    return datetime.fromisoformat(value) if isinstance(value, str) else value


def _check(key: str, row: Row) -> ParityCheck:
    finished_at = datetime.fromisoformat(row["date"]).astimezone(UTC)
    return ParityCheck(
        key=key,
        name=f"{finished_at:%Y-%m-%d %H:%M} UTC",
        finished_at=finished_at,
        operation=row["operation"],
        status=lowered(row["status"]),
        duration_seconds=row.get("duration"),
        speed_bytes_per_second=_speed(str(row.get("speed"))),
        errors=row.get("errors"),
    )


def _speed(text: str) -> int | None:
    """Return bytes a second, or None for the zero or the word that stands for a check that did not finish."""
    found = _SPEED.fullmatch(text)
    if not found:
        return None
    amount = as_number(found[1].replace(",", ".")) or 0
    return round(amount * _SPEED_UNITS[(found[2] or "").upper()]) or None


def _event(row: Row) -> Event:
    check = _check(row["key"], row)
    message = f"{(check.operation or 'parity check or rebuild').capitalize()} {check.status}"
    if check.duration_seconds is not None:
        message += f" after {format_period(timedelta(seconds=check.duration_seconds))}"
    if check.errors is not None:
        message += f", with {check.errors} errors"
    return Event(
        # Stores hold events under keys like their rows', without this ending; another key would repeat them.
        key=check.key.removesuffix("/1"),
        occurred_at=datetime.fromisoformat(row["date"]),
        type=(check.operation or PARITY_CHECK).replace(" ", "_"),
        severity=_severity(check),
        message=f"{message}.",
        subject_kind=DiskArray.kind_name(),
        subject_key=array.KEY,
        subject_name=array.KEY,
        attributes={
            "status": check.status,
            "errors": check.errors,
            "duration_seconds": check.duration_seconds,
            "bytes_per_second": check.speed_bytes_per_second,
        },
    )


def _severity(check: ParityCheck) -> Severity:
    if check.errors or check.status == "failed":
        return "error"
    return "info" if check.status == "completed" else "warning"
