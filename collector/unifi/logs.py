"""Reads the logs from where the last poll left off, and works back through whatever is still owed."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import BaseModel

from collector.base.errors import UnsupportedError
from collector.base.mapping import Row, map_events
from collector.base.poll import Backlog
from collector.unifi.api import SiteApi
from collector.unifi.envelopes import v2_rows
from collector.unifi.log_entries import log_event, old_event
from collector.unifi.outage_marks import mark_old_outage, mark_outage
from collector.unifi.wans import wan_on
from store.ingest.listing import Listing
from store.kinds.events import Event

EVENTS, ADMIN_EVENTS = "event", "admin_event"

_MINUTE = 60_000
_FURTHEST_BACK = 365 * 24 * 60 * _MINUTE
# An entry can be written some time after the moment that it is stamped with.
_OVERLAP = 10 * _MINUTE
_PAGE_SIZE = 1000
_SMALLEST_PAGE = 100
# This many entries within the overlap are a burst.
_BURST = 100
_MOST_OLD_PAGES = 50
_OWED = "older entries are still to be fetched"
_UUID_LENGTH = 36


class _Burst(BaseModel):
    """A stretch with so many entries at its end that the next polls do not overlap it."""

    since: int
    until: int
    # How many entries it had, if the controller said.
    entries: int | None
    # By our clock.
    read_at: int


class _Cursor(BaseModel):
    """In milliseconds by the controller's clock, which need not agree with ours."""

    newest: int | None = None
    # An upgrade can give old entries new ids. Those up to the handover were stored under their former ones.
    id_form: str | None = None
    handover: int = 0
    # Stretches not yet read, newest first.
    owed: list[tuple[int, int]] = []
    # The end of the latest burst, and the bursts that are yet to be checked for entries written late.
    burst_end: int = 0
    unchecked: list[_Burst] = []


def read_events(api: SiteApi) -> Listing:
    """The old routes can answer long after they stopped being fed, so only an absent system log leads to them."""
    try:
        return _Log(api, EVENTS).read_system_log("all")
    except UnsupportedError:
        return _Log(api, EVENTS).read_old_feeds()


def read_admin_events(api: SiteApi) -> Listing:
    return _Log(api, ADMIN_EVENTS).read_system_log("admin-activity")


class _Log:
    def __init__(self, api: SiteApi, kind: str) -> None:
        self._api, self._is_admin_log = api, kind == ADMIN_EVENTS
        cursors = api.poll.previous.cursors
        self._before = _Cursor.model_validate_json(cursors.get((api.site, kind), "{}"))
        if self._is_admin_log and (api.site, kind) not in cursors:
            # The old event list had admins' entries too, so a newly available log takes over from it.
            old = _Cursor.model_validate_json(cursors.get((api.site, EVENTS), "{}"))
            self._before = old if old.id_form == "old" else self._before
        self._cursor = self._before.model_copy(deep=True)
        self._listing = Listing()
        self._now = int(api.poll.batch.started_at.timestamp() * 1000)
        self._until = self._now + _MINUTE
        newest = self._before.newest
        self._since = min(newest, self._until) - _OVERLAP if newest else self._until - _FURTHEST_BACK
        if self._since <= self._before.burst_end < self._until:
            self._since = self._before.burst_end + 1

    def read_system_log(self, name: str) -> Listing:
        """One page now, so that no site's log holds up another's; the rest when the poll has time."""
        self._check_bursts(name)
        self._cursor.owed.insert(0, (self._since, self._until))
        pages = self._pages(name)
        next(pages)
        if self._cursor.owed:
            self._api.poll.add_backlog(pages, is_urgent=True)
        return self._listing

    def _check_bursts(self, name: str) -> None:
        """Count each burst once more when nothing can still be written into it, and owe its end if it has grown."""
        for burst in [burst for burst in self._cursor.unchecked if abs(self._now - burst.read_at) >= _OVERLAP]:
            if burst.entries is None or burst.entries != _count(self._page(name, burst.since, burst.until, 0, size=1)):
                self._cursor.owed.insert(0, (max(burst.since, burst.until - _OVERLAP), burst.until))
            self._cursor.unchecked.remove(burst)

    def _note_burst(self, answer: Any, events: list[Event]) -> None:
        """Note the stretch that this poll reads as a burst, if its first page shows that it ends in one."""
        newest = self._cursor.newest or 0
        if sum(_milliseconds(event) >= newest - _OVERLAP for event in events) >= _BURST and newest >= self._since:
            burst = _Burst(since=self._since, until=newest, entries=_count(answer), read_at=self._now)
            self._cursor.unchecked.append(burst)
            self._cursor.burst_end = newest

    def _page(self, name: str, since: int, until: int, number: int, size: int = _PAGE_SIZE) -> Any:
        query = {"timestampFrom": since, "timestampTo": until, "pageNumber": number, "pageSize": size}
        return self._api.v2_query(f"system-log/{name}", query)

    def _pages(self, name: str) -> Backlog:
        owed = self._cursor.owed
        while owed:
            # The window stays fixed while it is paged. What is owed shrinks, for the next poll to go on from.
            since, until = owed[0]
            previous_rows: list[Any] = []
            number, is_done = 0, False
            while not is_done:
                answer = self._page(name, since, until, number)
                rows = v2_rows(answer)
                events = self._take(rows, self._entry)
                if number == 0 and until == self._until:
                    self._note_burst(answer, events)
                number += 1
                pages = answer.get("total_page_count") if isinstance(answer, dict) else None
                is_last = number >= pages if isinstance(pages, int) else len(rows) < _SMALLEST_PAGE
                # A controller that ignores the page number must not be paged for ever.
                is_done = is_last or not rows or rows == previous_rows
                previous_rows = rows
                if is_done:
                    del owed[0]
                elif events:
                    owed[0] = since, min(until, *map(_milliseconds, events))
                self._listing.cursor = self._cursor.model_dump_json()
                self._listing.problems.messages[:] = [
                    *{*self._listing.problems.messages} - {_OWED},
                    *([_OWED] if owed else []),
                ]
                yield len(events)

    def _entry(self, row: Row) -> Event | None:
        event = log_event(row, self._api.scrubber, is_admin_log=self._is_admin_log)
        mark_outage(event, row)
        return self._unless_stored(event, "uuid" if len(str(row.get("id"))) == _UUID_LENGTH else "short")

    def _unless_stored(self, event: Event, id_form: str) -> Event | None:
        cursor = self._cursor
        if self._before.id_form not in (None, id_form):
            cursor.handover = self._before.newest or 0
            # Read again, their entries would be stored a second time under their new ids.
            cursor.unchecked = []
        cursor.id_form = id_form
        # The old feeds cannot be asked for less than whole hours, and nothing before a handover is owed to them.
        first = 0 if id_form == "old" else cursor.handover - _OVERLAP
        return None if first <= _milliseconds(event) <= cursor.handover else event

    def read_old_feeds(self) -> Listing:
        api = self._api

        def to_event(row: Row) -> Event | None:
            event = old_event(row, api.scrubber)
            mark_old_outage(event, row, partial(wan_on, api))
            return self._unless_stored(event, "old")

        def take(rows: list[Any]) -> list[Event]:
            return self._take(rows, to_event)

        # The controller counts the hours back from its own time, so here the two clocks need not agree.
        read_at = api.poll.previous.last_good_at.get((api.site, EVENTS))
        since = self._since
        if read_at and self._before.id_form == "old":
            since = max(since, min(int(read_at.timestamp() * 1000), self._now) - _OVERLAP)
        hours = math.ceil((self._until - since) / (60 * _MINUTE))
        for page in range(_MOST_OLD_PAGES):
            query = {"within": hours, "_sort": "-time", "_start": page * _PAGE_SIZE, "_limit": _PAGE_SIZE}
            events = take(rows := api.classic_query("stat/event", query))
            has_reached_stored = any(_milliseconds(event) < (self._before.newest or 0) for event in events)
            if len(rows) < _PAGE_SIZE or has_reached_stored:
                break
        else:
            self._listing.problems.add(f"only the newest {_MOST_OLD_PAGES * _PAGE_SIZE} events were read")
        with contextlib.suppress(UnsupportedError):
            take(api.classic("stat/alarm"))
        with contextlib.suppress(UnsupportedError):
            take(api.classic_query("stat/ips/event", {"start": self._since, "end": self._until, "_limit": 10_000}))
        self._listing.cursor = self._cursor.model_dump_json()
        return self._listing

    def _take(self, rows: list[Any], to_event: Callable[[Row], Event | None]) -> list[Event]:
        # Some keys are made from an entry's time and subject, so that they agree between lists. Within one
        # list, entries that share those are told apart by number, in the order of their ids.
        places_by_key: dict[str, dict[str, int]] = defaultdict(dict)

        def numbered(row: Row) -> Event | None:
            if event := to_event(row):
                places = places_by_key[event.key]
                if place := places.setdefault(_id_of(row), len(places)):
                    event.key += f"/{place}"
            return event

        events = map_events(sorted(rows, key=_id_of), numbered, self._listing)
        times = [time for time in map(_milliseconds, events) if time <= self._until]
        self._cursor.newest = max([*times, self._cursor.newest or 0]) or None
        return events


def _count(answer: Any) -> int | None:
    count = answer.get("total_element_count") if isinstance(answer, dict) else None
    return count if isinstance(count, int) else None


def _id_of(row: Any) -> str:
    return str(row.get("id") or row.get("_id")) if isinstance(row, dict) else ""


def _milliseconds(event: Event) -> int:
    return round(event.occurred_at.timestamp() * 1000)
