"""Kinds as plain data. The store keeps these, so readers need none of the classes that declared them."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, Self

# How a field's edits are logged. Routine ones are counted rather than listed. Quiet ones make a new
# version but no change, because they only restate another field.
Tracking = Literal["config", "state", "routine", "quiet"]

# What `find` matches a field as. The exception is last_seen, which reads as the latest poll's time while
# its thing is online; storing that would make a version at every poll.
Role = Literal["text", "address", "ports", "last_seen"]

# A gauge of this name tells the store when a thing's counters started again.
UPTIME = "uptime_seconds"

# Things of this kind are the sites that the other kinds live in.
SITE = "site"

# What rules refer to, and groups of it.
OBJECT_KINDS = ("address_object", "port_object", "url_object")


@dataclass(frozen=True)
class Column:
    name: str
    sql_type: str
    description: str
    tracking: Tracking
    role: Role | None = None
    refers_to: tuple[str, ...] = ()

    @property
    def key_name(self) -> str:
        """The column beside a reference that holds keys where this one holds names."""
        return f"{self.name}_key" if self.sql_type == "VARCHAR" else f"{self.name}_keys"


@dataclass(frozen=True)
class Metric:
    """A measured value. Its slot in the sample table is part of the format: never move or reuse one."""

    name: str
    slot: str
    description: str

    @cached_property
    def is_counter(self) -> bool:
        return self.slot.startswith("counter")


@dataclass(frozen=True)
class Kind:
    name: str
    description: str
    columns: dict[str, Column]
    brief: tuple[str, ...]
    named_by: tuple[str, ...]
    membership: Tracking
    is_ordered: bool
    reboots: bool
    skips_idle_samples: bool
    metrics: tuple[Metric, ...]

    def label(self, key: str, fields: dict[str, Any]) -> str:
        return next((str(fields[name]) for name in self.named_by if fields.get(name)), key)

    @cached_property
    def references(self) -> list[Column]:
        return [column for column in self.columns.values() if column.refers_to]

    @cached_property
    def searchable(self) -> list[Column]:
        return [column for column in self.columns.values() if column.role in ("text", "address", "ports")]

    @cached_property
    def times(self) -> list[Column]:
        return [column for column in self.columns.values() if column.sql_type == "TIMESTAMPTZ"]

    @cached_property
    def slots(self) -> dict[str, str]:
        """By metric."""
        return {metric.name: metric.slot for metric in self.metrics}

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        stored["columns"] = {
            name: Column(**column | {"refers_to": tuple(column["refers_to"])})
            for name, column in stored["columns"].items()
        }
        stored["metrics"] = tuple(Metric(**metric) for metric in stored["metrics"])
        stored["brief"], stored["named_by"] = tuple(stored["brief"]), tuple(stored["named_by"])
        return cls(**stored)


def texts_of(value: str | list[str] | None) -> list[str]:
    """The texts in a field that holds one, several or none."""
    return [value] if isinstance(value, str) else value or []
