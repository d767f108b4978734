"""An FMC's API for the length of one poll: its domains, their lists, and which domain each row belongs to.

Domains form a tree, and a domain's lists also show rows that belong to other domains. `visible_rows` returns a list
as the FMC gives it. `owned_rows` returns only that domain's share, so that each entity is stored once.
"""

import json
import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any, Literal
from urllib.parse import quote

from collector.base.errors import ReadError
from collector.base.mapping import Row, map_rows, nested_row
from collector.base.poll import Poll
from collector.base.response_cache import ResponseCache
from collector.fmc import paging
from collector.fmc.references import References
from collector.fmc.rows import is_junk, metadata
from collector.fmc.session import PLATFORM_PATH, Session
from store.ingest.batch import NO_SITE, Failure
from store.ingest.listing import Listing
from store.kinds.systems_and_sites import Site

DEVICES_PATH = "devices/devicerecords"
# Objects and policies are also listed in the domains below their own. These paths list rows in the domains above.
_PATHS_LISTED_IN_PARENT_DOMAINS = ("device", "deployment")

# How the read of a feed ended:
# - "listed": it gave a listing, and asking again would give no more.
# - "refused": the account's role or the FMC's version does not allow it, so asking again would be refused too.
# - "failed": all or part of it failed for a reason that may pass, so it is worth another try.
type ReadOutcome = Literal["listed", "refused", "failed"]

# Given the API and a domain's id: the listing of one kind in that domain.
type FeedReader = Callable[[FmcApi, str], Listing]


class FmcApi(ResponseCache):
    """Fetches an FMC's lists during one poll. A domain is always given by its id."""

    def __init__(self, session: Session, references: References, poll: Poll, page_size: int) -> None:
        super().__init__()
        self.session = session
        self.references = references
        self.poll = poll
        self._page_size = page_size
        # The domains' ids, parents first, so the first is the top one. These are the previous poll's domains until
        # `read_domains` has succeeded.
        self.domains: list[str] = json.loads(poll.previous.cursors.get((NO_SITE, Site.kind_name()), "[]"))
        # Of the feed (one kind in one domain) that is being read: how many rows each of its lists had in the last
        # listing that the store accepted, such as {"urls": 12, "urlgroups": 3}.
        self.previous_sizes: dict[str, int] = {}
        # Of the same feed: whether one of its lists has failed for a reason that may pass.
        self.has_failed_part = False

    def read_feed(self, kind: str, domain: str, reader: FeedReader, interval: timedelta | None = None) -> ReadOutcome:
        """Read one kind of one domain into the poll, and return how that ended.

        The outcome is "listed", "refused" (the role or the version does not allow it) or "failed" (all or part of it
        failed, and is worth another try). Give `interval` for a feed that is not read at every poll.
        """
        self.previous_sizes = self.poll.previous.sizes.get((domain, kind), {})
        self.has_failed_part = False
        listing = self.poll.read(kind, domain, lambda: reader(self, domain), interval)
        result = self.poll.batch.reads[-1].result
        if self.has_failed_part or (isinstance(result, Failure) and result.status == "failed"):
            return "failed"
        return "listed" if listing else "refused"

    def read_domains(self) -> Listing:
        """Return the listing of domains, which are stored as sites, and use them for the rest of this poll.

        A row is like {"uuid": "...", "name": "Global/Branch"}.
        """
        rows = self.fetch_list(f"{PLATFORM_PATH}/info/domain")
        listing = map_rows(rows, lambda row: row["uuid"], _to_site, Listing())
        # A domain that is no longer listed may be the one in a junk row. Going on without it would move its objects and
        # policies to another domain.
        missing_domains = set(self.domains) - {site.key for site in listing.entities}
        may_hide_a_domain = bool(listing.problems.junk_rows and missing_domains)
        if listing.problems.unread_keys or may_hide_a_domain or not listing.entities:
            raise ReadError("the list of domains is empty or damaged")
        self.domains = [site.key for site in sorted(listing.entities, key=_parents_first)]
        listing.cursor = json.dumps(self.domains)
        return listing

    def fetch_list(self, full_path: str, **query: Any) -> list[Row]:
        """Return the rows of every page of a list. Each call asks the FMC again."""
        return paging.read_list(self.session, full_path, {"limit": self._page_size} | query)

    def visible_rows(self, domain: str, path: str, **query: Any) -> list[Row]:
        """Return every row that a domain lists, including those of other domains. The FMC is asked once a poll."""
        full_path = list_path(domain, path)
        return self._cached(f"{full_path}{query}", lambda: self.fetch_list(full_path, **query))

    def owned_rows(self, domain: str, path: str, **query: Any) -> list[Row]:
        """Return the rows of a list that are stored in this domain. The FMC is asked once a poll.

        They are the rows that name this domain as their owner. A row whose owner is not one of the domains that the
        account can see goes to the first domain that lists it.
        """
        return self._cached(f"owned {domain}/{path}{query}", lambda: self._select_owned_rows(domain, path, query))

    def owned_rows_of_every_domain(self, path: str) -> Iterator[Row]:
        """Yield each row of a list once, whichever domain owns it."""
        for domain in self.domains:
            yield from self.owned_rows(domain, path)

    def _select_owned_rows(self, domain: str, path: str, query: dict[str, Any]) -> list[Row]:
        """Return a domain's share of the rows that it lists, followed by the junk rows that may be its own.

        A junk row has neither an id nor a name. The junk is kept if this domain owns other rows, has owned some before,
        or lists nothing else.
        """
        rows = self.visible_rows(domain, path, **query)
        # A row with no known owner can be in several domains' lists. These are the ones that another domain takes.
        claimed_ids: set[str] = set()
        if any(_owning_domain(row) not in self.domains for row in rows):
            claimed_ids = self._ids_listed_by_earlier_domains(domain, path, query)

        owned = []
        junk = []
        for row in rows:
            owner = _owning_domain(row)
            if is_junk(row):
                junk.append(row)
            elif owner == domain or (owner not in self.domains and str(row.get("id")) not in claimed_ids):
                owned.append(row)

        has_had_rows = any(self.previous_sizes.values())
        if owned or has_had_rows or len(junk) == len(rows):
            return owned + junk
        return []

    def _ids_listed_by_earlier_domains(self, domain: str, path: str, query: dict[str, Any]) -> set[str]:
        """Return the ids in the lists of those domains that get a row with no known owner before this one does.

        Such a row goes to the first domain that lists it. That is the highest one for objects and policies, which are
        also listed below their owner, and the lowest for firewalls and deployments, which are also listed above.
        """
        domains = self.domains
        if path.startswith(_PATHS_LISTED_IN_PARENT_DOMAINS):
            domains = list(reversed(domains))
        ids: set[str] = set()
        for earlier_domain in domains[: domains.index(domain)]:
            ids.update(str(row.get("id")) for row in self.visible_rows(earlier_domain, path, **query))
        return ids


def list_path(domain: str, path: str) -> str:
    """Return the full path of one of a domain's lists, such as "object/hosts"."""
    return f"/api/fmc_config/v1/domain/{quote(domain, safe='')}/{path}"


def row_path(domain: str, path: str, row_id: Any) -> str:
    """Return the full path of one row of a domain's list. The row's child lists are below it."""
    return f"{list_path(domain, path)}/{quote(str(row_id), safe='')}"


def _owning_domain(row: Row) -> str:
    """Return the id of the domain that a row names as its owner. If it names none, the result matches no domain."""
    domain = nested_row(metadata(row), "domain") or nested_row(row, "domain")
    return str(domain.get("id"))


def _to_site(key: str, row: Row) -> Site:
    """Return a domain as a site, named like "Global/Branch" whichever separator the FMC has used."""
    return Site(key=key, name=re.sub(r"\s*[/\\>]\s*", "/", row["name"]))


def _parents_first(site: Any) -> tuple[int, str]:
    """Return the key by which sites are sorted from the top of the tree down."""
    return site.name.count("/"), site.key
