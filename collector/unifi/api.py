"""Requests to UniFi's three API families: classic, V2 and Integration. Answers are cached during a poll.

The classic API is under /api/s/<site>/, V2 under /v2/api/site/<site>/, and Integration under /integration/v1/.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import quote

from collector.base.errors import ControllerError, ReadError, UnsupportedError
from collector.base.mapping import Row, as_number, rows_in
from collector.base.poll import Poll
from collector.base.response_cache import ResponseCache
from collector.base.scrubbing import Scrubber
from collector.unifi.envelopes import classic_rows, unwrap, v2_rows
from collector.unifi.session import Session
from store.addresses import parse_mac
from store.ingest.batch import SiteAndKind
from store.ingest.listing import UNIDENTIFIED, Listing
from store.kinds.base import Entity

# Classic lists have no paging, and have been seen to stop at this length without saying so.
_SILENT_CAP = 3000
_PAGE_SIZE = 200
_MAX_PAGES = 500


class ConsoleApi(ResponseCache):
    """The requests that concern a whole controller, for the length of one poll."""

    def __init__(self, session: Session, scrubber: Scrubber, poll: Poll) -> None:
        super().__init__()
        self.session = session
        self.scrubber = scrubber
        self.poll = poll
        # The controller's own row from stat/sysinfo, once this poll has read it.
        self.sysinfo: Row = {}

    def integration(self, path: str) -> list[Any]:
        """Return every row of a list of the Integration API. If any page is missing, raise ReadError."""
        if not self.session.has_api_key:
            raise UnsupportedError("only the Integration API has it, and that needs an API key")
        rows: list[Any] = []
        first_total = None
        for _ in range(_MAX_PAGES):
            page_rows, total = self._integration_page(path, offset=len(rows))
            if first_total is None:
                first_total = total
            repeats_last_page = bool(page_rows) and page_rows[0] in rows[-_PAGE_SIZE:]
            if total != first_total or repeats_last_page:
                raise ReadError("the list changed, or did not advance, between its pages")
            rows += page_rows
            if len(rows) >= total:
                return rows
            if not page_rows:
                break
        raise ReadError(f"the list ended after {len(rows)} of its {first_total} rows")

    def integration_site_id(self, site: str) -> str:
        """Return the id by which the Integration API knows a site.

        `site` is its short name in the other two APIs, such as "default".
        """
        for row in rows_in(self._cached("sites", lambda: self.integration("sites"))):
            if row.get("internalReference") == site:
                return str(row["id"])
        raise UnsupportedError("the Integration API does not list this site")

    def _integration_page(self, path: str, offset: int) -> tuple[list[Any], int]:
        """Return the rows of one page, and the number of rows that the whole list has.

        A page has the form {"data": [...], "totalCount": 250}.
        """
        page = unwrap(self.session.get(f"/integration/v1/{path}", {"offset": offset, "limit": _PAGE_SIZE}))
        total = as_number(page.get("totalCount")) if isinstance(page, dict) else None
        if total is None or not isinstance(page.get("data"), list):
            raise ReadError("the answer is JSON, but not a page of a list")
        return page["data"], int(total)


class SiteApi(ResponseCache):
    """The requests that concern one site, and what earlier polls left behind for it."""

    def __init__(self, console: ConsoleApi, site: str) -> None:
        super().__init__()
        self.console = console
        self.site = site
        self.scrubber = console.scrubber
        self.poll = console.poll
        self._session = console.session
        self._classic_prefix = f"/api/s/{quote(site, safe='')}/"
        self._v2_prefix = f"/v2/api/site/{quote(site, safe='')}/"

    def classic(self, path: str) -> list[Any]:
        """Return the rows of a classic list, such as stat/device."""
        return self._cached(path, lambda: classic_rows(self._session.get(self._classic_prefix + path)))

    def classic_query(self, path: str, body: Row) -> list[Any]:
        """Return the rows of a classic list that takes its query as a POST. They are not cached."""
        return classic_rows(self._session.post(self._classic_prefix + path, body))

    def v2(self, path: str) -> list[Any]:
        """Return the rows of a V2 list, such as firewall-policies."""
        return v2_rows(self.v2_object(path))

    def v2_object(self, path: str, query: Row | None = None) -> Any:
        """Return a V2 answer of any shape. It is cached by its path, so a poll may ask a path only one query."""
        return self._cached(path, lambda: unwrap(self._session.get(self._v2_prefix + path, query)))

    def v2_query(self, path: str, body: Row) -> Any:
        """Return the answer of a V2 route that takes its query as a POST. It is not cached."""
        return unwrap(self._session.post(self._v2_prefix + path, body))

    def integration(self, path: str) -> list[Any]:
        """Return every row of one of the site's lists in the Integration API."""
        site_id = quote(self.console.integration_site_id(self.site), safe="")
        return self._cached(path, lambda: self.console.integration(f"sites/{site_id}/{path}"))

    def feed(self, kind: type[Entity]) -> SiteAndKind:
        """Return the key under which `poll.previous` has this site's feed of a kind."""
        return self.site, kind.kind_name()

    def previous_sizes(self, kind: type[Entity]) -> dict[str, int]:
        """Return the last size of each list that a kind has been read from in this site.

        The names are those that its reader put in `Listing.sizes`, as in {"active": 40, "known": 95} for clients. If it
        put none, there is one, "rows". The result is empty before the first read.
        """
        return self.poll.previous.sizes.get(self.feed(kind), {})

    def previous_poll_time(self, kind: type[Entity]) -> datetime:
        """Return when a kind was last read in this site. At its first poll, return the time of that poll."""
        return self.poll.previous.last_good_at.get(self.feed(kind), self.poll.batch.started_at)


def fetch_optional(fetch: Callable[[], list[Any]]) -> list[Row] | None:
    """Return the rows of a list that a kind can do without.

    The result is empty if the controller does not serve the list, and None if it could not be read this time.
    """
    try:
        return rows_in(fetch())
    except ControllerError:
        raise
    except UnsupportedError:
        return []
    except ReadError:
        return None


def mac_of(row: Row) -> str | None:
    """Return a row's MAC in our spelling, or None if it is not a MAC."""
    return parse_mac(row["mac"])


def integration_mac_of(row: Row) -> str | None:
    """Return the MAC in a row of the Integration API, or None if it is not a MAC."""
    return parse_mac(str(row["macAddress"]))


def id_of(row: Row) -> Any:
    """Return the id that the controller gives a row."""
    return row["_id"]


def is_capped(rows: list[Any]) -> bool:
    """Return whether a classic list may have been cut off."""
    return len(rows) == _SILENT_CAP


def note_if_capped(listing: Listing, rows: list[Any]) -> None:
    """Record among the listing's problems that a classic list may have been cut off, if so."""
    if is_capped(rows):
        listing.problems.add_unread_row(UNIDENTIFIED, f"exactly {_SILENT_CAP} rows: the list may have been cut off")
