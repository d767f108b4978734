"""One site's endpoints, as the mappings use them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from collector.mapping import Row, leave_unread, map_rows
from collector.scrubbing import Scrubber
from collector.unifi.envelopes import classic_rows
from collector.unifi.session import Session
from store.addresses import parse_mac
from store.kinds.base import Entity
from store.writing.batch import UNIDENTIFIED, Listing

# Classic lists have no paging, and have been seen to stop at this length without saying so.
_SILENT_CAP = 3000
# These describe the record and not the configuration.
_BOOKKEEPING = frozenset({"_id", "site_id", "attr_hidden", "attr_hidden_id", "attr_no_delete", "attr_no_edit"})


@dataclass(frozen=True)
class SiteApi:
    session: Session
    scrubber: Scrubber
    site: str

    def classic(self, path: str) -> list[Any]:
        return classic_rows(self.session.get(f"/api/s/{quote(self.site, safe='')}/{path}"))


def mac_of(row: Row) -> str | None:
    return parse_mac(row["mac"])


def note_if_capped(listing: Listing, rows: list[Any]) -> None:
    if len(rows) == _SILENT_CAP:
        leave_unread(listing, UNIDENTIFIED, f"exactly {_SILENT_CAP} rows: the list may have been cut off")


@dataclass(frozen=True)
class Collection:
    """A list of configuration objects. Whatever their columns do not hold is kept as attributes."""

    path: str
    kind: type[Entity]
    columns: Callable[[Row, Scrubber], Row]
    # Keys that the columns hold in full.
    consumed: frozenset[str]
    # Keys that a column is worked out from but cannot restore, with that column.
    sources: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, api: SiteApi) -> Listing:
        left_out = self.consumed | _BOOKKEEPING

        def to_entity(key: str, row: Row) -> Entity:
            rest = api.scrubber.attributes({name: row[name] for name in row.keys() - left_out})
            return self.kind(key=key, attributes=rest, **self.columns(row, api.scrubber))

        rows = api.classic(self.path)
        listing = Listing(selection=left_out, sources=self.sources)
        note_if_capped(listing, rows)
        return map_rows(rows, lambda row: row["_id"], to_entity, listing)
