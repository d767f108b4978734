"""Declares how one of the controller's lists of configuration becomes entities of one kind.

Whatever the kind's columns do not hold is kept as attributes, so that no edit is missed. See dns.py for short examples.
Here an attribute is a field of the controller's row, and a column is a field of our kind.
"""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from collector.base.errors import ReadError
from collector.base.mapping import Row, map_rows, nested_row, rows_in
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi, id_of, note_if_capped
from collector.unifi.rule_order import Policy, orders_of
from collector.unifi.withheld_secrets import allow_for_withheld_secrets
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import Entity

# These describe the record and not the configuration.
_BOOKKEEPING = frozenset({"_id", "site_id", "attr_hidden", "attr_hidden_id", "attr_no_delete", "attr_no_edit"})
# The controller writes these by itself, in any list: an index of its own, the revision of the Site Manager
# template that an entity came from, and counters.
_WRITTEN_BY_CONTROLLER = frozenset(
    {"short_id", "cloud_template", "hits", "last_hit", "rx_bytes", "rx_packets", "tx_bytes", "tx_packets"}
)
_SCHEDULE_TIMES = frozenset(
    {"date", "date_start", "date_end", "repeat_on_days", "time_all_day", "time_range_start", "time_range_end"}
)


class EmptyAnswerError(ReadError):
    """A list that cannot be empty came back so: the controller is starting, or has retired the route."""

    status = "partial"


class Ordering(NamedTuple):
    """How the rules of a kind are ordered, when they form one policy in each site."""

    policy_name: str
    # The attribute whose number gives a rule's place.
    index_attribute: str


@dataclass(frozen=True)
class ConfigList:
    """One of the controller's lists of configuration, and how its rows become entities."""

    kind: type[Entity]
    # A classic path, which starts with rest/ or stat/, or a V2 one.
    path: str
    # Columns, each with the attribute that it is a copy of, as in {"hidden": "hide_ssid"}.
    copied: Mapping[str, str]
    # Values for those attributes, where they are often absent.
    defaults: Mapping[str, Any] = frozendict()
    # Given a row: the columns that are worked out and not just copied.
    derive: Callable[[Row, Scrubber], Row] = lambda row, scrubber: {}
    # Attributes that are not kept: they change by themselves, or a derived column holds all that they say.
    dropped: Iterable[str] = ()
    # Attributes that are settings only in rows that pass a test. In other rows the controller writes them.
    kept_if: Mapping[str, Callable[[Row], Any]] = frozendict()
    # Attributes that are lists of objects, each with a test of which members are settings.
    kept_members: Mapping[str, Callable[[Row], Any]] = frozendict()
    # Given a row: the columns, and paths such as attributes.dtim_na, that the controller writes in it. Their new
    # values are stored, but are not logged as changes.
    unlogged: Callable[[Row], Set[str]] = lambda row: frozenset()
    # Whether its rows can have secrets, which not every account is sent.
    has_secrets: bool = False
    # Whether every site has some of these, so that an empty list is a route that no longer works.
    is_never_empty: bool = False
    # Kept attributes that a column is derived from, each with that column. An edit that shows in both is one change.
    covered_by: Mapping[str, str] = frozendict()
    # A row without these attributes is damaged, not edited.
    required: tuple[str, ...] = ("name",)
    ordering: Ordering | None = None

    @cached_property
    def named_attributes(self) -> frozenset[str]:
        """The attributes that this declaration deals with by name. Every other attribute is kept as it is."""
        names = {*self.copied.values(), *self.dropped, *self.kept_if, *self.kept_members}
        if self.ordering:
            names.add(self.ordering.index_attribute)
        return _BOOKKEEPING | _WRITTEN_BY_CONTROLLER | names

    def read(self, api: SiteApi) -> Listing:
        """Return a site's entities of this kind."""
        rows = self.fetch(api)
        listing = self.to_listing(rows, api.scrubber)
        if self.has_secrets:
            # Not every account is sent the secrets, and their absence must not be logged as an edit.
            allow_for_withheld_secrets(api, listing, rows)
        return listing

    def fetch(self, api: SiteApi) -> list[Any]:
        """Return the list's rows, as the controller sends them."""
        rows = api.classic(self.path) if self.path.startswith(("rest/", "stat/")) else api.v2(self.path)
        if not rows and self.is_never_empty and any(api.previous_sizes(self.kind).values()):
            raise EmptyAnswerError("the list is empty, though every site has some of these")
        return rows

    def to_listing(self, rows: list[Any], scrubber: Scrubber, key_of: Callable[[Row], Any] = id_of) -> Listing:
        """Return the entities in these rows, and their order if the kind has one.

        On the way, this notes each entity's unlogged fields: those that are stored, but not logged as changes.
        """
        # The store asks about an entity by its columns, which hold its name and not its key.
        unlogged_by_name: dict[str | None, Set[str]] = {}

        def to_entity(key: str, row: Row) -> Entity:
            entity = self._to_entity(key, row, scrubber)
            unlogged = self.unlogged(row) | _cleared_schedule_times(row)
            if entity.name in unlogged_by_name:
                # For entities that share a name, only what holds for them all goes unlogged.
                unlogged = unlogged & unlogged_by_name[entity.name]
            unlogged_by_name[entity.name] = unlogged
            return entity

        comparison = ComparisonRules(
            named_attributes=self.named_attributes,
            covered_by=self.covered_by,
            unlogged_fields=lambda fields: unlogged_by_name.get(fields.get("name"), frozenset()),
            # This may still identify an entity when the controller has given it a new key.
            stable_id_attribute="external_id",
        )
        listing = Listing(comparison=comparison)
        note_if_capped(listing, rows)
        map_rows(rows, key_of, to_entity, listing)
        if self.ordering:
            policy = Policy(key=self.ordering.policy_name, name=self.ordering.policy_name)
            listing.orders = orders_of(listing, rows, key_of, self.ordering.index_attribute, lambda row: policy)
        return listing

    def _to_entity(self, key: str, row: Row, scrubber: Scrubber) -> Entity:
        """Return the entity that a row describes. Raise KeyError if it lacks a required attribute."""
        for name in self.required:
            # An absent attribute raises KeyError here too.
            if row[name] is None:
                raise KeyError(name)
        attributes = scrubber.attributes(self._kept_attributes(row))
        # `copied` has the attribute that each column is a copy of, and `derive` works out the other columns.
        columns = {column: row.get(name, self.defaults.get(name)) for column, name in self.copied.items()}
        columns |= self.derive(row, scrubber)
        return self.kind(key=key, attributes=attributes, **columns)

    def _kept_attributes(self, row: Row) -> Row:
        """Return the part of a row that is stored as attributes.

        That is all but `named_attributes`, which this declaration deals with by name. Two sorts of those are put back:
        each of `kept_if` whose test the row passes, and each list of `kept_members`, cut to the members that pass its
        test.
        """
        attributes = {name: row[name] for name in row.keys() - self.named_attributes}
        for name, is_setting in self.kept_if.items():
            if name in row and is_setting(row):
                attributes[name] = row[name]
        for name, is_setting in self.kept_members.items():
            attributes[name] = [member for member in rows_in(row.get(name)) if is_setting(member)]
        return attributes


def _cleared_schedule_times(row: Row) -> set[str]:
    """Return the paths of the unset times in a row's schedule, if it is always on. Losing those times is no edit.

    A schedule whose mode is "ALWAYS" can still hold old dates and hours, which have no effect. The paths, such as
    "attributes.schedule.date_start", are to be left out of the change log.
    """
    schedule = nested_row(row, "schedule")
    if schedule.get("mode") != "ALWAYS":
        return set()
    return {f"attributes.schedule.{name}" for name in _SCHEDULE_TIMES if schedule.get(name) in (None, "", [])}
