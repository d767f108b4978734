"""A list of configuration objects, declared. Whatever its columns do not hold is kept as attributes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from collector.mapping import Row, identify, map_rows, number
from collector.scrubbing import Scrubber
from collector.unifi.api import SiteApi, id_of, note_if_capped
from store.kinds.base import Entity
from store.writing.batch import Listing, Order

# These describe the record and not the configuration.
_BOOKKEEPING = frozenset({"_id", "site_id", "attr_hidden", "attr_hidden_id", "attr_no_delete", "attr_no_edit"})


@dataclass(frozen=True)
class Collection:
    kind: type[Entity]
    # A classic path, which starts with rest/ or stat/, or a V2 one.
    path: str
    # Columns, with the keys that they are copies of.
    copied: Mapping[str, str]
    # Values for keys that are often absent.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    # The columns that are worked out.
    derive: Callable[[Row, Scrubber], Row] = lambda row, scrubber: {}
    # Keys that are not kept as attributes: they tick, or a derived column holds all that they say.
    dropped: Iterable[str] = ()
    # Paths that a derived column comes from but cannot restore, with that column.
    sources: Mapping[str, str] = field(default_factory=dict)
    # A row without these is damaged, not edited.
    required: tuple[str, ...] = ("name",)
    # For a kind with one policy in each site: its name, and the key that gives the order.
    order: tuple[str, str] | None = None

    def __call__(self, api: SiteApi) -> Listing:
        return self.listing(self.fetch(api), api.scrubber)

    @property
    def left_out(self) -> frozenset[str]:
        return _BOOKKEEPING | {*self.copied.values(), *self.dropped, *(self.order or ())[1:]}

    def fetch(self, api: SiteApi) -> list[Any]:
        return api.classic(self.path) if self.path.startswith(("rest/", "stat/")) else api.v2(self.path)

    def listing(self, rows: list[Any], scrubber: Scrubber, key_of: Callable[[Row], Any] = id_of) -> Listing:
        left_out = self.left_out

        def to_entity(key: str, row: Row) -> Entity:
            for name in self.required:
                if row[name] is None:
                    raise KeyError(name)
            values = {column: row.get(name, self.defaults.get(name)) for column, name in self.copied.items()}
            values = {column: scrubber.text(value) for column, value in values.items()} | self.derive(row, scrubber)
            rest = scrubber.attributes({name: row[name] for name in row.keys() - left_out})
            return self.kind(key=key, attributes=rest, **values)

        listing = Listing(selection=left_out, sources=self.sources, lasting_id="external_id")
        note_if_capped(listing, rows)
        map_rows(rows, key_of, to_entity, listing)
        if self.order:
            name, index = self.order
            listing.orders = orders_of(listing, rows, key_of, index, lambda row: (name, name))
        return listing


def orders_of(
    listing: Listing,
    rows: list[Any],
    key_of: Callable[[Row], Any],
    index: str,
    policy_of: Callable[[Row], tuple[str, str | None]],
) -> dict[str, Order]:
    """`policy_of` gives the key and the name of a row's policy. The order of the list itself means nothing."""
    members, names = defaultdict(list), {}
    for row in rows:
        # A damaged row is left out, which keeps its policy as it was.
        if (key := identify(row, key_of)) and key not in listing.unread and number(row.get(index)) is not None:
            policy, names[policy] = policy_of(row)
            # Ties go by name before key, which an upgrade can renumber.
            members[policy].append((number(row.get(index)) or 0, str(row.get("name") or row.get("description")), key))
    return {policy: Order(names[policy], [key for *_, key in sorted(rules)]) for policy, rules in members.items()}


def port_list(ports: Any) -> list[str]:
    return [] if ports in (None, "") else str(ports).replace(" ", "").split(",")
