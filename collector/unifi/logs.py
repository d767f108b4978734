"""Reads a site's logs from where the last poll left off, and works back through the stretches not yet read.

The cursor (log_cursor.py) is what one poll leaves for the next. These words are used throughout:
  window    A stretch of the log, from one time to another, in milliseconds.
  owed      The windows that have not been read yet, newest first.
  overlap   The last ten minutes of what was read. They are read again, for entries that were written late.
  burst     A window with so many entries in its overlap that they are read again only if their count changes.
  handover  The time up to which entries were stored under ids of an earlier form, before an upgrade.
"""

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any

from collector.base.errors import UnsupportedError
from collector.base.mapping import Row, map_events
from collector.base.poll import Backlog
from collector.unifi.api import SiteApi
from collector.unifi.envelopes import v2_rows
from collector.unifi.log_cursor import Burst, LogCursor, Window
from collector.unifi.log_entries import old_list_event, system_log_event
from collector.unifi.outage_log_entries import mark_old_outage, mark_outage
from collector.unifi.wan_status import wan_on_interface
from store.ingest.listing import Listing
from store.kinds.events import Event

# The names of the two feeds.
EVENTS = "event"
ADMIN_EVENTS = "admin_event"

_MINUTE_MS = 60_000
_MAX_AGE_MS = 365 * 24 * 60 * _MINUTE_MS
# An entry can be written some time after the moment that it is stamped with, so each poll reads this much again.
_OVERLAP_MS = 10 * _MINUTE_MS
_PAGE_SIZE = 1000
# Some controllers give no more than this in a page, whatever is asked for.
_MIN_PAGE_SIZE = 100
# This many entries within the overlap are a burst.
_BURST_THRESHOLD = 100
_MAX_OLD_PAGES = 50
_MAX_IPS_ALERTS = 10_000
_UUID_LENGTH = 36
_STILL_FETCHING = "older entries are still to be fetched"


def read_events(api: SiteApi) -> Listing:
    """Return the new entries of the site's log.

    Controllers without a system log have three older lists: events, alarms and IPS alerts. Those can still answer long
    after they stopped being fed, so the system log is tried first.
    """
    try:
        return _SystemLogReader(api, EVENTS, "system-log/all").read()
    except UnsupportedError:
        return _OldListsReader(api, EVENTS).read()


def read_admin_events(api: SiteApi) -> Listing:
    """Return the new entries of the site's admin log."""
    return _SystemLogReader(api, ADMIN_EVENTS, "system-log/admin-activity").read()


class _LogReader:
    """What reading any log takes: the window to ask for, the cursor, and keys that store each entry once."""

    def __init__(self, api: SiteApi, kind: str) -> None:
        self._api = api
        self._previous = _load_cursor(api, kind)
        self._cursor = self._previous.model_copy(deep=True)
        self._listing = Listing()
        self._now = int(api.poll.batch.started_at.timestamp() * 1000)
        self._window = _new_window(self._previous, self._now)

    def _add_events(self, rows: list[Any], to_event: Callable[[Row], Event | None]) -> list[Event]:
        """Add the events of one list or page to the listing, and return them.

        This also moves the cursor's `newest` forward, but never beyond this poll's window.
        """
        # Some keys are made from an entry's time and subject, so that they agree between lists. Within one
        # list, entries that share those are told apart by number, in the order of their ids.
        # This has each such number, by the event's key and then by the entry's id.
        numbers_by_key: dict[str, dict[str, int]] = defaultdict(dict)

        def to_numbered_event(row: Row) -> Event | None:
            event = to_event(row)
            if event:
                numbers_by_id = numbers_by_key[event.key]
                number = numbers_by_id.setdefault(_id_of(row), len(numbers_by_id))
                if number > 0:
                    event.key += f"/{number}"
            return event

        events = map_events(sorted(rows, key=_id_of), to_numbered_event, self._listing)
        for event in events:
            occurred_at = _milliseconds_of(event)
            if (self._cursor.newest or 0) < occurred_at <= self._window.until:
                self._cursor.newest = occurred_at
        return events

    def _note_id_form(self, id_form: str) -> None:
        """Note the form of an entry's id: "short", "uuid", or "old" for the lists from before the system log.

        An upgrade can give stored entries new ids. So if the form has changed, `handover` is set to the time of the
        newest entry read before, and entries up to then are not stored again.
        """
        if self._previous.id_form not in (None, id_form):
            self._cursor.handover = self._previous.newest or 0
            # Read again, the entries of these bursts would be stored a second time under their new ids.
            self._cursor.unchecked = []
        self._cursor.id_form = id_form


class _SystemLogReader(_LogReader):
    """One poll's reading of the system log, or of its admin log."""

    def __init__(self, api: SiteApi, kind: str, path: str) -> None:
        super().__init__(api, kind)
        self._path = path
        self._is_admin_log = kind == ADMIN_EVENTS

    def read(self) -> Listing:
        """Return the first page's events, so that no site's log holds up another's. The rest are added later."""
        self._recount_bursts()
        # `owed` has the stretches of time that are not read yet, newest first.
        self._cursor.owed.insert(0, self._window)
        pages = self._read_owed_pages()
        # This reads the first page. The generator goes on filling the same listing when the poll resumes it.
        next(pages)
        if self._cursor.owed:
            self._api.poll.add_backlog(pages, is_urgent=True)
        return self._listing

    def _read_owed_pages(self) -> Backlog:
        """Read the stretches that are owed, a page at each step."""
        while self._cursor.owed:
            yield from self._read_first_owed_window()

    def _read_first_owed_window(self) -> Backlog:
        """Read the newest stretch that is owed, a page at each step, from its end backwards.

        Pages come newest first. So after each, what is still owed ends at that page's oldest entry.
        """
        owed = self._cursor.owed
        # The window stays fixed while it is paged. What is owed shrinks, for the next poll to go on from.
        window = owed[0]
        previous_rows: list[Any] = []
        for page_number in count():
            answer = self._fetch_page(window, page_number, _PAGE_SIZE)
            rows = v2_rows(answer)
            events = self._add_events(rows, self._to_event)
            # Only this poll's own window can end in a new burst, and older ones are not checked.
            if page_number == 0 and window.until == self._window.until:
                self._note_if_burst(answer, events)
            # A controller that ignores the page number must not be paged for ever.
            is_done = not rows or rows == previous_rows or _is_last_page(answer, page_number, len(rows))
            if is_done:
                del owed[0]
            elif events:
                oldest = min(_milliseconds_of(event) for event in events)
                owed[0] = Window(window.since, min(window.until, oldest))
            self._save_progress()
            yield len(events)
            if is_done:
                return
            previous_rows = rows

    def _save_progress(self) -> None:
        """Make the listing fit to be stored as it is, in case the poll has no time for another page."""
        self._listing.cursor = self._cursor.model_dump_json()
        problems = self._listing.problems
        # An earlier page may have left this message, which must go once nothing is left to read.
        problems.messages = [message for message in problems.messages if message != _STILL_FETCHING]
        if self._cursor.owed:
            problems.add(_STILL_FETCHING)

    def _fetch_page(self, window: Window, page_number: int, page_size: int) -> Any:
        """Return the controller's answer for one page. Pages are numbered from 0.

        It is like {"data": [...], "total_page_count": 3, "total_element_count": 2400}, but may lack the counts.
        """
        query = {
            "timestampFrom": window.since,
            "timestampTo": window.until,
            "pageNumber": page_number,
            "pageSize": page_size,
        }
        return self._api.v2_query(self._path, query)

    def _to_event(self, row: Row) -> Event | None:
        """Return an entry's event, or None if it is already stored under an id of another form."""
        event = system_log_event(row, self._api.scrubber, is_admin_log=self._is_admin_log)
        mark_outage(event, row)
        self._note_id_form("uuid" if len(str(row.get("id"))) == _UUID_LENGTH else "short")
        # The time of the newest entry that was stored before an upgrade changed the ids, or 0 if none has.
        handover = self._cursor.handover
        # Only the ten minutes before it are read twice. An older entry is asked for only if it has not been read yet.
        return None if handover - _OVERLAP_MS <= _milliseconds_of(event) <= handover else event

    def _note_if_burst(self, answer: Any, events: list[Event]) -> None:
        """Note this poll's window as a burst, if its first page shows that it ends in one.

        A burst has so many entries in its last ten minutes that the next polls do not read those minutes again, as they
        otherwise do for entries written late. `answer` is the first page, and `events` are its entries.
        """
        newest = self._cursor.newest or 0
        in_overlap = [event for event in events if _milliseconds_of(event) >= newest - _OVERLAP_MS]
        if len(in_overlap) >= _BURST_THRESHOLD and newest >= self._window.since:
            burst = Burst(since=self._window.since, until=newest, entries=_entry_count(answer), read_at=self._now)
            self._cursor.unchecked.append(burst)
            self._cursor.burst_end = newest

    def _recount_bursts(self) -> None:
        """Count the entries of each burst again, once nothing more can be written into it.

        A burst is a stretch whose end was too busy to read again for late entries. If its count may have changed, its
        last ten minutes go back among the stretches to be read (`owed`).
        """
        settled_bursts = [burst for burst in self._cursor.unchecked if abs(self._now - burst.read_at) >= _OVERLAP_MS]
        for burst in settled_bursts:
            if self._may_have_grown(burst):
                self._cursor.owed.insert(0, Window(max(burst.since, burst.until - _OVERLAP_MS), burst.until))
            self._cursor.unchecked.remove(burst)

    def _may_have_grown(self, burst: Burst) -> bool:
        """Return whether entries may have been written into a burst since it was read."""
        if burst.entries is None:
            return True
        answer = self._fetch_page(Window(burst.since, burst.until), page_number=0, page_size=1)
        return _entry_count(answer) != burst.entries


class _OldListsReader(_LogReader):
    """One poll's reading of the event, alarm and IPS lists, on a controller that has no system log."""

    def read(self) -> Listing:
        """Return the events of all three lists."""
        self._read_event_list()
        with contextlib.suppress(UnsupportedError):
            self._add_events(self._api.classic("stat/alarm"), self._to_event)
        with contextlib.suppress(UnsupportedError):
            query = {"start": self._window.since, "end": self._window.until, "_limit": _MAX_IPS_ALERTS}
            self._add_events(self._api.classic_query("stat/ips/event", query), self._to_event)
        self._listing.cursor = self._cursor.model_dump_json()
        return self._listing

    def _read_event_list(self) -> None:
        """Read stat/event from its newest entry back to those that are stored."""
        hours = self._hours_to_read()
        newest_stored = self._previous.newest or 0
        for page_number in range(_MAX_OLD_PAGES):
            query = {"within": hours, "_sort": "-time", "_start": page_number * _PAGE_SIZE, "_limit": _PAGE_SIZE}
            rows = self._api.classic_query("stat/event", query)
            events = self._add_events(rows, self._to_event)
            if len(rows) < _PAGE_SIZE or any(_milliseconds_of(event) < newest_stored for event in events):
                return
        self._listing.problems.add(f"only the newest {_MAX_OLD_PAGES * _PAGE_SIZE} events were read")

    def _hours_to_read(self) -> int:
        """Return how many hours back to ask for: to the last poll of these lists, or else to the window's start.

        The window starts by the controller's clock, and the last poll is timed by ours. The hours since that poll are
        right even if the two clocks disagree.
        """
        since = self._window.since
        last_read_at = self._api.poll.previous.last_good_at.get((self._api.site, EVENTS))
        # "old" says that the stored entries came from these lists, and not from the system log.
        if last_read_at and self._previous.id_form == "old":
            last_read_ms = min(int(last_read_at.timestamp() * 1000), self._now)
            since = max(since, last_read_ms - _OVERLAP_MS)
        return math.ceil((self._window.until - since) / (60 * _MINUTE_MS))

    def _to_event(self, row: Row) -> Event | None:
        """Return an entry's event, or None if it is already stored under an id of another form."""
        event = old_list_event(row, self._api.scrubber)
        mark_old_outage(event, row, lambda interface: wan_on_interface(self._api, interface))
        self._note_id_form("old")
        # `handover` is the time of the newest entry that was stored before the ids changed, or 0. All up to it is
        # dropped, because these lists come in whole hours and so can reach far back into what is stored.
        return None if 0 <= _milliseconds_of(event) <= self._cursor.handover else event


def _load_cursor(api: SiteApi, kind: str) -> LogCursor:
    """Return how far earlier polls have read a log."""
    cursors = api.poll.previous.cursors
    if kind == ADMIN_EVENTS and (api.site, kind) not in cursors:
        # The old event list had admins' entries too, so a newly available admin log takes over from it.
        events_cursor = _load_cursor(api, EVENTS)
        # "old" says that the stored events came from that list, and not from the system log.
        if events_cursor.id_form == "old":
            return events_cursor
    return LogCursor.model_validate_json(cursors.get((api.site, kind), "{}"))


def _new_window(previous: LogCursor, now: int) -> Window:
    """Return the stretch of the log that may have new entries. All times are in milliseconds.

    It starts ten minutes before the newest entry read, for entries that were written late, or a year back if none has
    been read. A burst (a stretch too busy to read twice) is skipped. It ends a minute from now, in case the
    controller's clock is ahead.
    """
    until = now + _MINUTE_MS
    since = min(previous.newest, until) - _OVERLAP_MS if previous.newest else until - _MAX_AGE_MS
    if since <= previous.burst_end < until:
        since = previous.burst_end + 1
    return Window(since, until)


def _is_last_page(answer: Any, page_number: int, row_count: int) -> bool:
    """Return whether a page is the last. If the answer does not count its pages, a short page is."""
    page_count = answer.get("total_page_count") if isinstance(answer, dict) else None
    if isinstance(page_count, int):
        return page_number + 1 >= page_count
    return row_count < _MIN_PAGE_SIZE


def _entry_count(answer: Any) -> int | None:
    """Return how many entries a window has in all its pages, if the answer says."""
    entry_count = answer.get("total_element_count") if isinstance(answer, dict) else None
    return entry_count if isinstance(entry_count, int) else None


def _id_of(row: Any) -> str:
    """Return an entry's id, in either API."""
    return str(row.get("id") or row.get("_id")) if isinstance(row, dict) else ""


def _milliseconds_of(event: Event) -> int:
    """Return an event's time as the controller writes it."""
    return round(event.occurred_at.timestamp() * 1000)
