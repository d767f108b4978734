"""A management center for the length of one poll: its domains, and which of them each row belongs to."""

import json
import re
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any, Literal
from urllib.parse import quote

from collector.base.errors import ControllerError, ForbiddenError, ReadError, TransientError, UnsupportedError
from collector.base.mapping import Row, map_rows, nested_row
from collector.base.poll import Poll
from collector.base.response_cache import ResponseCache
from collector.fmc import paging
from collector.fmc.references import References, metadata
from collector.fmc.session import PLATFORM, Session
from store.ingest.batch import NO_SITE, Failure
from store.ingest.listing import UNIDENTIFIED, Fields, Listing
from store.kinds.systems import Site

DEVICES = "devices/devicerecords"
# Objects and policies are also listed in the domains below their own. These are listed in the domains above.
_LISTED_ABOVE = ("device", "deployment")

# A mishap may pass, so it is worth another try; a refusal will be the same.
Outcome = Literal["listed", "refused", "mishap"]


class FmcApi(ResponseCache):
    def __init__(self, session: Session, references: References, poll: Poll, page_size: int) -> None:
        super().__init__()
        self.session, self.references, self.poll, self._page_size = session, references, poll, page_size
        # Parents come first.
        self.domains: list[str] = json.loads(poll.previous.cursors.get((NO_SITE, Site.kind_name()), "[]"))
        self._feed = NO_SITE, ""
        self._had_mishap = False

    def read(
        self, kind: str, domain: str, reader: Callable[[FmcApi, str], Listing], interval: timedelta | None = None
    ) -> Outcome:
        self._feed, self._had_mishap = (domain, kind), False
        listing = self.poll.read(kind, domain, lambda: reader(self, domain), interval)
        result = self.poll.batch.readings[-1].result
        has_failed = isinstance(result, Failure) and result.status == "failed"
        return "mishap" if self._had_mishap or has_failed else "listed" if listing else "refused"

    def read_domains(self) -> Listing:
        def to_site(key: str, row: Row) -> Site:
            return Site(key=key, name=re.sub(r"\s*[/\\>]\s*", "/", row["name"]))

        listing = map_rows(self.whole(f"{PLATFORM}/info/domain"), lambda row: row["uuid"], to_site, Listing())
        # Rows are shared out among the domains, so a domain that a junk row may hide would move them to another.
        may_hide_one = listing.problems.junk_rows and set(self.domains) - {site.key for site in listing.entities}
        if listing.problems.unread_keys or may_hide_one or not listing.entities:
            raise ReadError("the list of domains is empty or damaged")
        self.domains = [site.key for site in sorted(listing.entities, key=_from_the_top)]
        listing.cursor = json.dumps(self.domains)
        return listing

    def whole(self, path: str, **query: Any) -> list[Row]:
        return paging.read_list(self.session, path, {"limit": self._page_size} | query)

    def listed(self, domain: str, path: str, *inner: Any, **query: Any) -> list[Row]:
        """Every row that a domain lists. `inner` leads to a list inside one thing, and is not remembered."""
        address = self.address(domain, path, *inner)
        if inner:
            return self.whole(address, **query)
        return self._cached(f"{address}{query}", lambda: self.whole(address, **query))

    def address(self, domain: str, path: str, *inner: Any) -> str:
        """The first of `inner` is an id."""
        steps = [quote(str(inner[0]), safe=""), *inner[1:]] if inner else []
        return "/".join([f"/api/fmc_config/v1/domain/{quote(domain, safe='')}", path, *steps])

    def own(self, domain: str, path: str, **query: Any) -> list[Row]:
        """The rows that are stored in this domain: its own, and those with no readable owner that it lists first."""
        return self._cached(f"own {domain}/{path}{query}", lambda: self._own(domain, path, **query))

    def _own(self, domain: str, path: str, **query: Any) -> list[Row]:
        rows = self.listed(domain, path, **query)
        owners = [_owner(row) for row in rows]
        taken: set[str] = set()
        if not set(owners) <= set(self.domains):
            order = self.domains[::-1] if path.startswith(_LISTED_ABOVE) else self.domains
            for other in order[: order.index(domain)]:
                taken |= {str(row.get("id")) for row in self.listed(other, path, **query)}
        own = [
            row
            for row, owner in zip(rows, owners, strict=True)
            if not _is_junk(row)
            and (owner == domain or (owner not in self.domains and str(row.get("id")) not in taken))
        ]
        # A row that is too damaged to place could be that of any domain which has such rows.
        junk = list(filter(_is_junk, rows))
        has_had_rows = any(self.poll.previous.sizes.get(self._feed, {}).values())
        return own + junk if own or has_had_rows or len(junk) == len(rows) else []

    def merged(
        self,
        listing: Listing,
        lists: dict[str, Callable[[], list[Row]]],
        part_of: Callable[[Fields], str],
        name_of: Callable[[str], str] = str,
    ) -> list[Row]:
        """The rows of several lists that make one kind. One that fails keeps its things, and costs no other."""
        rows: list[Row] = []
        errors: dict[str, ReadError] = {}
        for part, read in lists.items():
            try:
                found = read()
            except ControllerError, TransientError:
                raise
            except ReadError as error:
                errors[part] = error
            else:
                listing.sizes[part] = len(found)
                rows += found
        if errors and len(errors) == len(lists):
            raise next(iter(errors.values()))
        for part, failure in errors.items():
            if not self._is_lacking(part, failure):
                self._note(listing, name_of(part), failure)
        listing.problems.add_unread_part(lambda fields: part_of(fields) in errors)
        editors = ((row.get("id"), nested_row(metadata(row), "lastUser").get("name")) for row in rows)
        listing.editors = {str(key): name for key, name in editors if isinstance(name, str)}
        return rows

    def inside(
        self, listing: Listing, domain: str, path: str, thing: Row, inner: str, owner_field: str = ""
    ) -> list[Row] | None:
        """Return a list inside one thing. If it cannot be read, that is noted and what it held is not removed.

        The things of such a list name their owner in `owner_field`, or are the owner's rules, or are not stored.
        """
        if _is_junk(thing):
            # Junk owns nothing. But if it was a thing until now, it stands for all that was in that thing's list.
            listing.problems.add_junk_row(None)
            return None
        part = f"{thing.get('id')}/{inner}"
        try:
            if not thing.get("id"):
                raise ReadError("it has no usable identifier")
            rows = self.listed(domain, path, thing["id"], inner)
        except ControllerError, TransientError:
            raise
        except ReadError as error:
            if path == DEVICES and self._is_lacking(part, error):
                return []
            self._note(listing, f"{inner} of {str(thing.get('name'))[:60]}", error)
            leave_owner_unread(listing, thing, owner_field)
            return None
        # Mappings come and go all day, so having none is not doubted.
        if inner != "mappings":
            listing.inner_sizes[part] = len(rows)
        return rows

    def owners_last_read(self, inner: str) -> set[str]:
        """Return the ids of the things, in any domain, whose list of this name had rows when it was last believed."""
        return {
            part.removesuffix(f"/{inner}")
            for sizes in self.poll.previous.sizes.values()
            for part, size in sizes.items()
            if size and part.endswith(f"/{inner}")
        }

    def everywhere(self, path: str) -> Iterable[Row]:
        return (row for domain in self.domains for row in self.own(domain, path))

    def _is_lacking(self, part: str, error: ReadError) -> bool:
        """Whether this model or version has no such list. If it has had rows, the same answer is a fault."""
        return isinstance(error, UnsupportedError) and not self.poll.previous.sizes.get(self._feed, {}).get(part)

    def _note(self, listing: Listing, what: str, error: ReadError) -> None:
        listing.problems.add(f"{what}: {error}")
        if isinstance(error, ForbiddenError):
            listing.problems.status = "forbidden"
        else:
            self._had_mishap = True


def leave_owner_unread(listing: Listing, owner: Row, owner_field: str = "") -> None:
    """Keep what is stored of one policy's, firewall's or object's own list."""
    key = owner.get("id")
    listing.problems.unread_keys.append(UNIDENTIFIED)
    listing.problems.unread_policies.add(str(key))
    listing.problems.add_unread_part(lambda fields: not key or fields.get(owner_field) == key)


def _is_junk(row: Row) -> bool:
    return row.keys().isdisjoint(("id", "name"))


def _owner(row: Row) -> str:
    return str((nested_row(metadata(row), "domain") or nested_row(row, "domain")).get("id"))


def _from_the_top(site: Any) -> tuple[int, str]:
    return site.name.count("/"), site.key
