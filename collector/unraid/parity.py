"""The log of past parity checks, as rows to compare and as events. Both come from one answer."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from collector.errors import UnavailableError
from collector.mapping import Row, lowered, map_events, map_rows, number
from collector.unraid import queries
from collector.unraid.server import Server
from store.kinds.events import Event
from store.kinds.storage import ParityCheck
from store.periods import format_period
from store.writing.batch import Listing

EVENTS = "parity_event"

_SPEED = re.compile(r"([0-9.]+)( MB/s)?")


def read_checks(server: Server) -> Listing:
    # A check has still happened when its log is lost.
    listing = Listing(if_absent=lambda fields: {})
    return map_rows(reversed(_newest_first(server, listing)), _numbered_keys(), _check, listing)


def read_events(server: Server) -> Listing:
    listing, key_of = Listing(), _numbered_keys()
    map_events(reversed(_newest_first(server, listing)), lambda row: _event(key_of(row), row), listing)
    return listing


def _numbered_keys() -> Callable[[Row], str]:
    """Scheduled checks can end alike in all but the day, which the key leaves out."""
    alike: Counter[str] = Counter()

    def key_of(row: Row) -> str:
        alike[key := _key(row)] += 1
        return f"{key}/{alike[key]}"

    return key_of


def _newest_first(server: Server, listing: Listing) -> list[Any]:
    try:
        rows = server.rows(queries.PARITY_HISTORY, listing)
    except UnavailableError:
        return []
    # An empty log gives one made-up row without a date.
    return [row for row in rows if not isinstance(row, dict) or row.get("date")]


def _key(row: Row) -> str:
    """The log has local times, so a change of zone moves every date, but only by quarters of an hour."""
    second = datetime.fromisoformat(row["date"]).timestamp() % 900
    seconds, errors = number(row.get("duration")), number(row.get("errors"))
    return f"parity/{second:.0f}/{seconds}/{row.get('speed')}/{lowered(row['status'])}/{errors}"


def _check(key: str, row: Row) -> ParityCheck:
    finished_at = datetime.fromisoformat(row["date"]).astimezone(UTC)
    speed = _SPEED.fullmatch(str(row.get("speed")))
    return ParityCheck(
        key=key,
        name=f"{finished_at:%Y-%m-%d %H:%M} UTC",
        finished_at=finished_at,
        status=lowered(row["status"]),
        duration_seconds=row.get("duration"),
        speed_bytes_per_second=round(float(speed[1]) * (10**6 if speed[2] else 1)) or None if speed else None,
        errors=row.get("errors"),
    )


def _event(key: str, row: Row) -> Event:
    check = _check(key, row)
    status, errors, seconds = check.status, check.errors, check.duration_seconds
    took = "" if seconds is None else f" after {format_period(timedelta(seconds=seconds))}"
    found = "" if errors is None else f", with {errors} errors"
    return Event(
        # Stores hold the first of its like without a number, and another key would repeat it.
        key=key.removesuffix("/1"),
        occurred_at=datetime.fromisoformat(row["date"]),
        type="parity_check",
        severity="error" if errors or status == "failed" else "info" if status == "completed" else "warning",
        message=f"Parity check or rebuild {status}{took}{found}.",
        subject_kind="disk_array",
        subject_key="array",
        subject_name="array",
        attributes={
            "status": status,
            "errors": errors,
            "duration_seconds": seconds,
            "bytes_per_second": check.speed_bytes_per_second,
        },
    )
