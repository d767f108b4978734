"""Notifications and past parity checks. The server forgets notifications when it reboots; the store does not."""

import re
from datetime import UTC, datetime, timedelta

from collector.errors import UnavailableError
from collector.mapping import Row, lowered, map_events, number
from collector.unraid import queries
from collector.unraid.server import DAY, Server, local_id
from store.kinds.events import Event, Severity
from store.periods import format_period
from store.writing.batch import Listing

NOTIFICATIONS, PARITY_CHECKS = "event", "parity_event"

_PAGE_SIZE = 100
_MOST_PAGES = 200
_SEVERITIES: dict[str, Severity] = {"WARNING": "warning", "ALERT": "critical"}
_TIME_IN_NAME = re.compile(r"_([0-9]{10})\.notify$")
_SPEED = re.compile(r"([0-9.]+)( MB/s)?")


def read_notifications(server: Server) -> Listing:
    now = server.poll.batch.started_at
    cursor = server.cursor(NOTIFICATIONS)
    read_to = datetime.fromisoformat(cursor) if cursor else None
    listing = Listing()
    for folder in ("UNREAD", "ARCHIVE"):
        # Unreadable files are dropped after a page is cut, so only an empty page is the end; the counts are no guide.
        previous = None
        for page in range(_MOST_PAGES):
            rows = server.rows(queries.notifications(folder, page * _PAGE_SIZE, _PAGE_SIZE), listing)
            events = map_events(rows, lambda row: _notification(row, now, server), listing)
            is_old_news = read_to and events and all(event.occurred_at < read_to - DAY for event in events)
            if not rows or rows == previous or is_old_news:
                break
            previous = rows
        else:
            listing.problems.append(f"only the newest {_MOST_PAGES * _PAGE_SIZE} notifications were read")
    # By the server's clock, which may be behind ours.
    if listing.events:
        listing.cursor = min(now, max(event.occurred_at for event in listing.events)).isoformat()
    return listing


def _notification(row: Row, now: datetime, server: Server) -> Event:
    file = local_id(row["id"])
    in_name = _TIME_IN_NAME.search(file)
    # A file that the server cannot parse is titled with its name, and stamped afresh at every read.
    is_stamped = row.get("timestamp") and row.get("title") != file
    if is_stamped:
        occurred_at = datetime.fromisoformat(row["timestamp"])
    else:
        occurred_at = datetime.fromtimestamp(int(in_name[1]), UTC) if in_name else now
    parts = dict.fromkeys(filter(None, (row.get("subject") or row.get("title"), row.get("description"))))
    return Event(
        # A name without a time is used again for the next notification of its sort.
        key=f"{file}/{row['timestamp']}" if is_stamped and not in_name else file,
        occurred_at=occurred_at,
        type="notification",
        severity=_SEVERITIES.get(str(row.get("importance")), "info"),
        message=server.scrubber.output(": ".join(parts)),
        attributes={"title": server.scrubber.output(row.get("title") or "")},
    )


def read_parity_checks(server: Server) -> Listing:
    listing = Listing()
    try:
        rows = server.rows(queries.PARITY_HISTORY, listing)
    except UnavailableError:
        return listing
    # An empty log gives one made-up row without a date.
    map_events([row for row in rows if not isinstance(row, dict) or row.get("date")], _parity_check, listing)
    return listing


def _parity_check(row: Row) -> Event:
    ended_at = datetime.fromisoformat(row["date"])
    status, errors, seconds = lowered(row["status"]), number(row.get("errors")), number(row.get("duration"))
    speed = _SPEED.fullmatch(str(row.get("speed")))
    took = "" if seconds is None else f" after {format_period(timedelta(seconds=seconds))}"
    found = "" if errors is None else f", with {errors:.0f} errors"
    return Event(
        # The log has local times, so a change of zone moves every date, but only by quarters of an hour.
        key=f"parity/{ended_at.timestamp() % 900:.0f}/{seconds}/{row.get('speed')}/{status}/{errors}",
        occurred_at=ended_at,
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
            "bytes_per_second": round(float(speed[1]) * (10**6 if speed[2] else 1)) or None if speed else None,
        },
    )
