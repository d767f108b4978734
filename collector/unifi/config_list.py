"""A list of configuration objects, declared. Whatever its columns do not hold is kept as attributes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Any

from collector.base.errors import ReadError
from collector.base.mapping import Row, as_number, map_rows, nested_row, read_key, rows_in
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi, id_of, note_if_capped
from collector.unifi.withheld_secrets import WITHHELD_FIELDS, are_secrets_withheld
from store.ingest.listing import ComparisonRules, Listing, Order
from store.kinds.base import Entity

# These describe the record and not the configuration.
_BOOKKEEPING = frozenset({"_id", "site_id", "attr_hidden", "attr_hidden_id", "attr_no_delete", "attr_no_edit"})
# The controller writes these by itself, in any collection: an index of its own, the revision of the Site Manager
# template that a thing came from, and counters.
_SELF_WRITTEN = frozenset(
    {"short_id", "cloud_template", "hits", "last_hit", "rx_bytes", "rx_packets", "tx_bytes", "tx_packets"}
)
_SCHEDULE_TIMES = frozenset(
    {"date", "date_start", "date_end", "repeat_on_days", "time_all_day", "time_range_start", "time_range_end"}
)


class EmptyAnswerError(ReadError):
    """A list that cannot be empty came back so: the controller is starting, or has retired the route."""

    status = "partial"


@dataclass(frozen=True)
class ConfigList:
    """How one of the controller's lists becomes things of one kind."""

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
    # Keys that are settings only in rows that meet a condition. In other rows the controller writes them.
    kept_if: Mapping[str, Callable[[Row], Any]] = field(default_factory=dict)
    # Lists of objects, with a test of which members are settings.
    kept_members: Mapping[str, Callable[[Row], Any]] = field(default_factory=dict)
    # Given a row: the columns, and paths such as attributes.dtim_na, that the controller writes in it. They are
    # versioned, but are no edit.
    self_written: Callable[[Row], Set[str]] = lambda row: frozenset()
    # Whether its rows can have secrets, which not every account is sent.
    has_secrets: bool = False
    # Whether every site has some of these, so that an empty list is a route that no longer works.
    is_never_empty: bool = False
    # Paths that a derived column comes from but cannot restore, with that column.
    sources: Mapping[str, str] = field(default_factory=dict)
    # A row without these is damaged, not edited.
    required: tuple[str, ...] = ("name",)
    # For a kind with one policy in each site: its name, and the key that gives the order.
    order: tuple[str, str] | None = None

    def __call__(self, api: SiteApi) -> Listing:
        rows = self.fetch(api)
        listing = self.listing(rows, api.scrubber)
        if self.has_secrets and are_secrets_withheld(api, rows):
            listing.comparison = replace(
                listing.comparison, named_attributes=listing.comparison.named_attributes | WITHHELD_FIELDS
            )
        return listing

    @property
    def left_out(self) -> frozenset[str]:
        names = _BOOKKEEPING | _SELF_WRITTEN | {*self.copied.values(), *self.dropped, *self.kept_if, *self.kept_members}
        if self.order:
            _, index = self.order
            names |= {index}
        return names

    def fetch(self, api: SiteApi) -> list[Any]:
        """Return the rows."""
        rows = api.classic(self.path) if self.path.startswith(("rest/", "stat/")) else api.v2(self.path)
        sizes_before = api.poll.previous.sizes.get((api.site, self.kind.kind_name()), {})
        if not rows and self.is_never_empty and any(sizes_before.values()):
            raise EmptyAnswerError("the list is empty, though every site has some of these")
        return rows

    def listing(self, rows: list[Any], scrubber: Scrubber, key_of: Callable[[Row], Any] = id_of) -> Listing:
        """Return the things in these rows."""
        left_out = self.left_out
        self_written: dict[str | None, Set[str]] = {}

        def to_entity(key: str, row: Row) -> Entity:
            for name in self.required:
                if row[name] is None:
                    raise KeyError(name)
            values = {column: row.get(name, self.defaults.get(name)) for column, name in self.copied.items()}
            rest = {name: row[name] for name in row.keys() - left_out}
            rest |= {name: row[name] for name, is_kept in self.kept_if.items() if name in row and is_kept(row)}
            rest |= {name: list(filter(test, rows_in(row.get(name)))) for name, test in self.kept_members.items()}
            entity = self.kind(key=key, attributes=scrubber.attributes(rest), **values | self.derive(row, scrubber))
            unlogged = self.self_written(row) | _cleared_times(nested_row(row, "schedule"))
            # Things are told apart by name here, so namesakes are spared only what holds for them all.
            self_written[entity.name] = self_written.get(entity.name, unlogged) & unlogged
            return entity

        listing = Listing(
            comparison=ComparisonRules(
                named_attributes=left_out, covered_by=self.sources, stable_id_attribute="external_id"
            )
        )
        listing.comparison = replace(
            listing.comparison, unlogged_fields=lambda fields: self_written.get(fields.get("name"), frozenset())
        )
        note_if_capped(listing, rows)
        map_rows(rows, key_of, to_entity, listing)
        if self.order:
            name, index = self.order
            listing.orders = orders_of(listing, rows, key_of, index, lambda row: (name, name))
        return listing


def _cleared_times(schedule: Row) -> set[str]:
    """Return the paths of the times that a schedule lacks, if it is always on. Losing such leftovers is no edit."""
    if schedule.get("mode") != "ALWAYS":
        return set()
    return {f"attributes.schedule.{name}" for name in _SCHEDULE_TIMES if schedule.get(name) in (None, "", [])}


def orders_of(
    listing: Listing,
    rows: list[Any],
    key_of: Callable[[Row], Any],
    index: str,
    policy_of: Callable[[Row], tuple[str, str | None]],
) -> dict[str, Order]:
    """`policy_of` gives the key and the name of a row's policy. The order of the list itself means nothing."""
    members = defaultdict(list)
    names = {}
    readable = {entity.key for entity in listing.entities}
    for row in rows:
        # A damaged row is left out, which keeps its policy as it was.
        if (key := read_key(row, key_of)) in readable and as_number(row.get(index)) is not None:
            policy, names[policy] = policy_of(row)
            # Ties go by name before key, which an upgrade can renumber.
            members[policy].append(
                (as_number(row.get(index)) or 0, str(row.get("name") or row.get("description")), key)
            )
    return {policy: Order(names[policy], [key for *_, key in sorted(rules)]) for policy, rules in members.items()}


def domain_list(domains: Any, scrubber: Scrubber) -> list[str] | None:
    """Return the domains in a list of them, whose members are texts or objects."""
    if not isinstance(domains, list):
        return None
    texts = (item.get("domain") if isinstance(item, dict) else item for item in domains)
    return [scrubber.value_of("domain", text) for text in texts if text and isinstance(text, str)] or None


def port_list(ports: Any) -> list[str]:
    """Return the ports and ranges in a text such as "80, 8000-8010"."""
    return [] if ports in (None, "") else str(ports).replace(" ", "").split(",")
