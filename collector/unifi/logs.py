"""Reads the logs from where the last poll left off, and works back through whatever is still owed."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from collector.errors import UnsupportedError
from collector.mapping import Row, map_events
from collector.poll import Backlog
from collector.unifi.api import SiteApi
from collector.unifi.envelopes import v2_rows
from collector.unifi.log_entries import log_event, old_event
from store.kinds.events import Event
from store.writing.batch import Listing

EVENTS, ADMIN_EVENTS = "event", "admin_event"

_MINUTE = 60_000
_FURTHEST_BACK = 365 * 24 * 60 * _MINUTE
# An entry can be written some time after the moment that it is stamped with.
_OVERLAP = 10 * _MINUTE
_PAGE_SIZE = 1000
_SMALLEST_PAGE = 100
_MOST_OLD_PAGES = 50
_OWED = "older entries are still to be fetched"
_UUID_LENGTH = 36


class _Cursor(BaseModel):
    """In milliseconds by the controller's clock, which need not agree with ours."""

    newest: int | None = None
    # An upgrade can give old entries new ids. Those up to the handover were stored under their former ones.
    id_form: str | None = None
    handover: int = 0
    # Stretches not yet read, newest first.
    owed: list[tuple[int, int]] = []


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
        cursors = api.poll.recollection.cursors
        self._before = _Cursor.model_validate_json(cursors.get((api.site, kind), "{}"))
        if self._is_admin_log and (api.site, kind) not in cursors:
            # The old event list had admins' entries too, so a newly available log takes over from it.
            old = _Cursor.model_validate_json(cursors.get((api.site, EVENTS), "{}"))
            self._before = old if old.id_form == "old" else self._before
        self._cursor = self._before.model_copy(deep=True)
        self._listing = Listing()
        self._until = int(api.poll.batch.started_at.timestamp() * 1000) + _MINUTE
        newest = self._before.newest
        self._since = min(newest, self._until) - _OVERLAP if newest else self._until - _FURTHEST_BACK

    def read_system_log(self, name: str) -> Listing:
        """One page now, so that no site's log holds up another's; the rest when the poll has time."""
        self._cursor.owed.insert(0, (self._since, self._until))
        pages = self._pages(name)
        next(pages)
        if self._cursor.owed:
            self._api.poll.later(pages, is_urgent=True)
        return self._listing

    def _pages(self, name: str) -> Backlog:
        owed = self._cursor.owed
        while owed:
            # The window stays fixed while it is paged. What is owed shrinks, for the next poll to go on from.
            since, until = owed[0]
            previous_rows: list[Any] = []
            number, is_done = 0, False
            while not is_done:
                query = {"timestampFrom": since, "timestampTo": until, "pageNumber": number, "pageSize": _PAGE_SIZE}
                answer = self._api.v2_query(f"system-log/{name}", query)
                rows = v2_rows(answer)
                events = self._take(rows, self._entry)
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
                self._listing.problems[:] = [*{*self._listing.problems} - {_OWED}, *([_OWED] if owed else [])]
                yield len(events)

    def _entry(self, row: Row) -> Event | None:
        event = log_event(row, self._api.scrubber, is_admin_log=self._is_admin_log)
        return self._unless_stored(event, "uuid" if len(str(row.get("id"))) == _UUID_LENGTH else "short")

    def _unless_stored(self, event: Event, id_form: str) -> Event | None:
        cursor = self._cursor
        if self._before.id_form not in (None, id_form):
            cursor.handover = self._before.newest or 0
        cursor.id_form = id_form
        # The old feeds cannot be asked for less than whole hours, and nothing before a handover is owed to them.
        first = 0 if id_form == "old" else cursor.handover - _OVERLAP
        return None if first <= _milliseconds(event) <= cursor.handover else event

    def read_old_feeds(self) -> Listing:
        api = self._api

        def take(rows: list[Any]) -> None:
            self._take(rows, lambda row: self._unless_stored(old_event(row, api.scrubber), "old"))

        hours = math.ceil((self._until - self._since) / (60 * _MINUTE)) + 1
        for page in range(_MOST_OLD_PAGES):
            query = {"within": hours, "_sort": "-time", "_start": page * _PAGE_SIZE, "_limit": _PAGE_SIZE}
            take(rows := api.classic_query("stat/event", query))
            if len(rows) < _PAGE_SIZE:
                break
        else:
            self._listing.problems.append(f"only the newest {_MOST_OLD_PAGES * _PAGE_SIZE} events were read")
        with contextlib.suppress(UnsupportedError):
            take(api.classic("stat/alarm"))
        with contextlib.suppress(UnsupportedError):
            take(api.classic_query("stat/ips/event", {"start": self._since, "end": self._until, "_limit": 10_000}))
        self._listing.cursor = self._cursor.model_dump_json()
        return self._listing

    def _take(self, rows: list[Any], to_event: Callable[[Row], Event | None]) -> list[Event]:
        # Some keys are made from an entry's time and subject, so that they agree between lists. Within one
        # list, entries that share those are told apart by number, in the order of their ids.
        ids_by_key: dict[str, list[str]] = defaultdict(list)

        def numbered(row: Row) -> Event | None:
            if event := to_event(row):
                ids = ids_by_key[event.key]
                ids += {_id_of(row)} - {*ids}
                event.key += f"/{place}" if (place := ids.index(_id_of(row))) else ""
            return event

        events = map_events(sorted(rows, key=_id_of), numbered, self._listing)
        times = [time for time in map(_milliseconds, events) if time <= self._until]
        self._cursor.newest = max([*times, self._cursor.newest or 0]) or None
        return events


def _id_of(row: Any) -> str:
    return str(row.get("id") or row.get("_id")) if isinstance(row, dict) else ""


def _milliseconds(event: Event) -> int:
    return round(event.occurred_at.timestamp() * 1000)
