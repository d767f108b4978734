"""The server's notifications, as events. The server forgets them when it reboots; the store does not."""

import re
from datetime import UTC, datetime, timedelta

from collector.base.mapping import Row, map_events
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from collector.unraid.rows import local_id
from store.ingest.listing import Listing
from store.kinds.events import Event, Severity

FEED_KIND = "event"

_PAGE_SIZE = 100
_MAX_PAGES = 200
# Each poll reads back this far beyond the newest notification that it knows.
_OVERLAP = timedelta(days=1)
_SEVERITIES: dict[str, Severity] = {"WARNING": "warning", "ALERT": "critical"}
_TIME_IN_FILE_NAME = re.compile(r"_(?P<seconds>[0-9]{10})\.notify$")


def read_notifications(api: UnraidApi) -> Listing:
    """Return the events of the unread and the archived notifications. The cursor is the time of the newest."""
    cursor = api.stored_cursor(FEED_KIND)
    # Read back some way beyond the cursor. Only what is older than that is taken to be stored already.
    known_before = datetime.fromisoformat(cursor) - _OVERLAP if cursor else None
    listing = Listing()
    for folder in ("UNREAD", "ARCHIVE"):
        _read_folder(api, folder, known_before, listing)
    if listing.events:
        # These times are by the server's clock. If that is ahead of ours, the cursor stops at our own time.
        newest_at = max(event.occurred_at for event in listing.events)
        listing.cursor = min(api.poll.batch.started_at, newest_at).isoformat()
    return listing


def _read_folder(api: UnraidApi, folder: str, known_before: datetime | None, listing: Listing) -> None:
    """Add a folder's notifications to the listing, newest first, until a whole page of them is known already.

    A notification from before `known_before` counts as known. With None, as at the first poll, all are read.
    """
    previous_rows = None
    for page in range(_MAX_PAGES):
        rows = api.fetch_rows(queries.notifications(folder, page * _PAGE_SIZE, _PAGE_SIZE), listing)
        events = map_events(rows, lambda row: _to_event(api, row), listing)
        if known_before and events and all(event.occurred_at < known_before for event in events):
            return
        # The server drops unreadable files from a page, so a short page is not the end, and its counts are no guide.
        # The end is an empty page, or the same page again.
        if not rows or rows == previous_rows:
            return
        previous_rows = rows
    listing.problems.add(f"only the newest {_MAX_PAGES * _PAGE_SIZE} notifications were read")


def _to_event(api: UnraidApi, row: Row) -> Event:
    """Return the event of one notification, whose id is the name of its file.

    Its time is its own timestamp, or else the one in a name such as "Parity_1799400000.notify", or else this poll's.
    """
    file_name = local_id(row["id"])
    time_in_name = _TIME_IN_FILE_NAME.search(file_name)
    key = file_name
    # A file that the server cannot parse is titled with its name, and stamped afresh at every read.
    if row.get("timestamp") and row.get("title") != file_name:
        occurred_at = datetime.fromisoformat(row["timestamp"])
        if not time_in_name:
            # A name without a time is used again for the next notification of its sort.
            key = f"{file_name}/{row['timestamp']}"
    elif time_in_name:
        occurred_at = datetime.fromtimestamp(int(time_in_name["seconds"]), UTC)
    else:
        occurred_at = api.poll.batch.started_at
    return Event(
        key=key,
        occurred_at=occurred_at,
        type="notification",
        severity=_SEVERITIES.get(str(row.get("importance")), "info"),
        message=api.scrubber.output(_message(row)),
        attributes={"title": api.scrubber.output(row.get("title") or "")},
    )


def _message(row: Row) -> str:
    """Return a notification's subject, followed by its description if that says something else."""
    subject = row.get("subject") or row.get("title")
    description = row.get("description")
    parts = [subject] if description == subject else [subject, description]
    return ": ".join(part for part in parts if part)
