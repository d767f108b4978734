"""Kinds, columns and metrics as plain data. The store keeps these, so readers need none of the classes in store/kinds.

A trait is a field that says how the rest of the program treats a kind, a column or a metric. Every trait has a default
that claims nothing, so a new kind works without declaring any.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, Literal, Self

from store.traits import Presence, WellWhen

# How a column's edits are logged. Routine ones are counted rather than listed. Quiet ones make a new
# version but no change, because they only restate another column.
Tracking = Literal["config", "state", "routine", "quiet"]

# What `find` matches a column as. The exception is last_seen, which reads as the latest poll's time while
# its entity is online; storing that would make a version at every poll.
Role = Literal["text", "address", "ports", "last_seen"]

# The values of the traits `Column.holds`, `Kind.in_rules_as` and `Kind.can_use`.
Holds = Literal["addresses", "ports"]
InRulesAs = Literal["addresses", "ports", "other"]
CanUse = Literal["anything", "devices", "nothing"]

# A gauge of this name tells the store when an entity's counters started again.
UPTIME = "uptime_seconds"

# Entities of this kind are the sites that the other kinds live in.
SITE = "site"


# A slot is a value column of the sample table. All kinds share them: gauge_2 is a device's CPU load, but a client's
# signal. A counter's slot holds the increase since the previous sample.
COUNTER_SLOTS = tuple(f"counter_{number}" for number in range(1, 7))
GAUGE_SLOTS = tuple(f"gauge_{number}" for number in range(1, 7))


@dataclass(frozen=True)
class Column:
    """One declared field of a kind, which becomes a column of the kind's views."""

    name: str
    sql_type: str
    description: str
    tracking: Tracking
    role: Role | None = None
    # The kinds whose keys it holds.
    refers_to: tuple[str, ...] = ()
    # For addresses or ports that have no role, because `find` matches another column that says the same (as with
    # dhcp_start and dhcp_pool): what filters compare them as.
    holds: Holds | None = None
    # For a number, which `metrics` can show over time: whether it does so only when asked for it by name.
    is_minor: bool = False

    @property
    def key_name(self) -> str:
        """The name of a reference's second column in views: `network` shows a name, and `network_key` its key."""
        return f"{self.name}_key" if self.sql_type == "VARCHAR" else f"{self.name}_keys"


@dataclass(frozen=True)
class Metric:
    """A measured value. Its slot in the sample table is part of the format: never move or reuse one."""

    name: str
    slot: str
    description: str
    # Whether it says so little beside the others that `metrics` shows it only when asked for it by name.
    is_minor: bool = False
    # Whether an hour's rollup of this gauge keeps its last value, because a mean would be a value that it never had.
    keeps_latest: bool = False
    # The name under which `metrics` adds this counter to the others of its kind that give the same name.
    part_of: str | None = None
    # Whether it measures storage that is used or free. With a free one, `metrics` forecasts when it runs out.
    space: Literal["used", "free"] | None = None
    # Other words that users may give for a metric of this name, in any kind.
    synonyms: tuple[str, ...] = ()

    @cached_property
    def is_counter(self) -> bool:
        """Whether its samples are increases, which can be summed, as opposed to readings."""
        return self.slot in COUNTER_SLOTS


@dataclass(frozen=True)
class Kind:
    """One sort of entity, such as device or firewall_rule: its columns, its metrics and its traits."""

    name: str
    description: str
    columns: dict[str, Column]
    metrics: tuple[Metric, ...] = ()

    # The columns that a list shows.
    brief: tuple[str, ...] = ()
    # The columns that may give an entity its name, best first.
    named_by: tuple[str, ...] = ("name",)
    # How being added or removed is logged.
    membership: Tracking = "config"
    # Whether its entities stand in policies, at positions.
    is_ordered: bool = False
    # Whether a drop in uptime is an event.
    reboots: bool = False
    # Whether a sample in which no counter moved is left out.
    skips_idle_samples: bool = False
    # The columns that tell one piece of hardware from every other, best first. They tell controllers apart too.
    hardware_ids: tuple[str, ...] = ()

    # Whether it matches traffic. Answers then show all of an entity's conditions, with its objects by name.
    is_rule: bool = False
    # Whether it is a named value, or a group of them, that exists for rules to use.
    is_object: bool = False
    # Whether it holds an IP address of its own, in the column `ip`, and takes what depends on it down with it.
    is_machine: bool = False
    # What an entity stands for when a rule names it; None if rules do not name it.
    in_rules_as: InRulesAs | None = None
    # The columns whose edits change what the rules that use an entity match.
    defined_by: tuple[str, ...] = ()

    # To "use" an entity is to refer to it, as a rule does to a network. Its "users" are entities, not people.
    # What its entities can use. `references` does not search a kind that only describes others.
    can_use: CanUse = "anything"
    # Whether whatever uses an entity also uses all that the entity refers to, as with a group and its members.
    passes_use_on: bool = False
    # Why an entity may have users that `references` cannot find; None only if every possible user is collected.
    unknown_users: str | None = "what relies on a thing of this kind is not collected"
    # Whether such users are so usual that `references` gives that reason even when it has found some.
    often_has_unknown_users: bool = False

    # What an entity's columns hold while it works.
    well_when: WellWhen | None = None
    # With this, `history` tells when an entity was absent. It needs `well_when`.
    presence: Presence | None = None
    # Where its count stands in `overview`'s line about the size of a system, lowest first; None leaves it out.
    overview_position: int | None = None
    # Whether a new entity is told to those who asked for notifications of new devices.
    announces_arrivals: bool = False
    # Whether the shell's completion offers its entities' names.
    is_suggested: bool = True

    def label(self, key: str, values: dict[str, Any]) -> str:
        """Return what to call an entity: the first of its naming columns that is set, or else its key."""
        for column in self.named_by:
            if values.get(column):
                return str(values[column])
        return key

    @cached_property
    def references(self) -> list[Column]:
        """The columns that hold other entities' keys."""
        return [column for column in self.columns.values() if column.refers_to]

    @cached_property
    def searchable(self) -> list[Column]:
        """The columns that `find` matches."""
        return [column for column in self.columns.values() if column.role in ("text", "address", "ports")]

    @cached_property
    def times(self) -> list[Column]:
        """The columns that hold a time."""
        return [column for column in self.columns.values() if column.sql_type == "TIMESTAMPTZ"]

    @cached_property
    def slots(self) -> dict[str, str]:
        """Each metric's column in the sample table, by the metric's name."""
        return {metric.name: metric.slot for metric in self.metrics}

    @cached_property
    def outage_columns(self) -> tuple[str, ...]:
        """The columns whose changes begin and end an outage; none if an entity's absence is no outage."""
        if self.presence and self.presence.is_outage and self.well_when:
            return self.well_when.columns
        return ()

    def to_json(self) -> str:
        """Return the declaration as the store keeps it."""
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Return a stored declaration, which an earlier or a later release may have written."""
        stored = json.loads(text)
        stored["columns"] = {name: _load(Column, column) for name, column in stored["columns"].items()}
        stored["metrics"] = [_load(Metric, metric) for metric in stored["metrics"]]
        if stored.get("well_when"):
            stored["well_when"] = _load(WellWhen, stored["well_when"])
        if stored.get("presence"):
            stored["presence"] = _load(Presence, stored["presence"])
        kind: Self = _load(cls, stored)
        return kind


def kinds_with(kinds: Mapping[str, Kind], has_trait: Callable[[Kind], object]) -> tuple[str, ...]:
    """Return the names of the kinds that have a trait, in the order declared.

    For example: `kinds_with(snapshot.kinds, lambda kind: kind.is_rule)`.
    """
    return tuple(kind.name for kind in kinds.values() if has_trait(kind))


def outage_steps(kinds: Mapping[str, Kind]) -> list[tuple[str, str]]:
    """Return each (kind, column) whose changes begin and end an outage, such as ("wan", "up")."""
    return [(kind.name, column) for kind in kinds.values() for column in kind.outage_columns]


def texts_of(value: str | list[str] | None) -> list[str]:
    """Return the texts in a column that holds one, several or none."""
    if isinstance(value, str):
        return [value]
    return value or []


def _load(record_class: Any, stored: dict[str, Any]) -> Any:
    """Return a dataclass from its JSON form. A trait that is missing has its default, and an unknown one is skipped."""
    values = {}
    for field in fields(record_class):
        if field.name in stored:
            value = stored[field.name]
            values[field.name] = tuple(value) if isinstance(value, list) else value
    return record_class(**values)
