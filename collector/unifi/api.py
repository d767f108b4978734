"""The three families of endpoints, for the length of one poll."""

from functools import partial
from typing import Any
from urllib.parse import quote

from collector.base.errors import ReadError, UnsupportedError
from collector.base.mapping import Row, as_number
from collector.base.poll import Poll
from collector.base.response_cache import ResponseCache
from collector.base.scrubbing import Scrubber
from collector.unifi.envelopes import classic_rows, unwrap, v2_rows
from collector.unifi.session import Session
from store.addresses import parse_mac
from store.ingest.listing import UNIDENTIFIED, Listing

# Classic lists have no paging, and have been seen to stop at this length without saying so.
_SILENT_CAP = 3000
_PAGE_SIZE = 200
_MOST_PAGES = 500


class ConsoleApi(ResponseCache):
    def __init__(self, session: Session, scrubber: Scrubber, poll: Poll) -> None:
        super().__init__()
        self.session, self.scrubber, self.poll = session, scrubber, poll
        self.sysinfo: Row = {}

    def integration(self, path: str) -> list[Any]:
        """A whole list or an error, never some of its pages."""
        if not self.session.has_api_key:
            raise UnsupportedError("only the Integration API has it, and that needs an API key")
        rows: list[Any] = []
        totals = set()
        for _ in range(_MOST_PAGES):
            page = unwrap(self.session.get(f"/integration/v1/{path}", {"offset": len(rows), "limit": _PAGE_SIZE}))
            total = as_number(page.get("totalCount")) if isinstance(page, dict) else None
            if total is None or not isinstance(page.get("data"), list):
                raise ReadError("the answer is JSON, but not a page of a list")
            totals.add(int(total))
            if len(totals) > 1 or any(row in rows[-_PAGE_SIZE:] for row in page["data"][:1]):
                raise ReadError("the list changed, or did not advance, between its pages")
            rows += page["data"]
            if len(rows) >= max(totals):
                return rows
            if not page["data"]:
                break
        raise ReadError(f"the list ended after {len(rows)} of its {max(totals)} rows")

    def integration_site_id(self, site: str) -> str:
        for row in self._cached("sites", partial(self.integration, "sites")):
            if isinstance(row, dict) and row.get("internalReference") == site:
                return str(row["id"])
        raise UnsupportedError("the Integration API does not list this site")


class SiteApi(ResponseCache):
    def __init__(self, console: ConsoleApi, site: str) -> None:
        super().__init__()
        self.console, self.site = console, site
        self.scrubber, self.poll = console.scrubber, console.poll
        self._session = console.session
        self._classic = f"/api/s/{quote(site, safe='')}/"
        self._v2 = f"/v2/api/site/{quote(site, safe='')}/"

    def classic(self, path: str) -> list[Any]:
        return self._cached(path, lambda: classic_rows(self._session.get(self._classic + path)))

    def classic_query(self, path: str, body: Row) -> list[Any]:
        return classic_rows(self._session.post(self._classic + path, body))

    def v2(self, path: str) -> list[Any]:
        return v2_rows(self.v2_object(path))

    def v2_object(self, path: str) -> Any:
        return self._cached(path, lambda: unwrap(self._session.get(self._v2 + path)))

    def v2_period(self, path: str, query: Row) -> Any:
        """Return the answer to a GET with a query. A poll asks each such path about one period only."""
        return self._cached(path, lambda: unwrap(self._session.get(self._v2 + path, query)))

    def v2_query(self, path: str, body: Row) -> Any:
        return unwrap(self._session.post(self._v2 + path, body))

    def integration(self, path: str) -> list[Any]:
        site_id = quote(self.console.integration_site_id(self.site), safe="")
        return self._cached(path, partial(self.console.integration, f"sites/{site_id}/{path}"))


def mac_of(row: Row) -> str | None:
    return parse_mac(row["mac"])


def id_of(row: Row) -> Any:
    return row["_id"]


def is_capped(rows: list[Any]) -> bool:
    """Return whether a classic list may have been cut off."""
    return len(rows) == _SILENT_CAP


def note_if_capped(listing: Listing, rows: list[Any]) -> None:
    if is_capped(rows):
        listing.problems.add_unread_row(UNIDENTIFIED, f"exactly {_SILENT_CAP} rows: the list may have been cut off")
