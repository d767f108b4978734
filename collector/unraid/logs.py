"""Notifications. The server forgets them when it reboots; the store does not."""

import re
from datetime import UTC, datetime

from collector.base.mapping import Row, map_events
from collector.unraid import queries
from collector.unraid.api import DAY, UnraidApi, local_id
from store.ingest.listing import Listing
from store.kinds.events import Event, Severity

NOTIFICATIONS = "event"

_PAGE_SIZE = 100
_MOST_PAGES = 200
_SEVERITIES: dict[str, Severity] = {"WARNING": "warning", "ALERT": "critical"}
_TIME_IN_NAME = re.compile(r"_([0-9]{10})\.notify$")


def read_notifications(server: UnraidApi) -> Listing:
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
            listing.problems.add(f"only the newest {_MOST_PAGES * _PAGE_SIZE} notifications were read")
    # By the server's clock, which may be behind ours.
    if listing.events:
        listing.cursor = min(now, max(event.occurred_at for event in listing.events)).isoformat()
    return listing


def _notification(row: Row, now: datetime, server: UnraidApi) -> Event:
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
