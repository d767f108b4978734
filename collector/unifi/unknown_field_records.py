"""The records that unknown_fields.py works with: what a poll observes, and what it remembers for the next."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from pydantic import BaseModel

from collector.base.mapping import Row
from store.kinds.base import Entity

# The names that lead to a place among an entity's attributes, such as ("radio_table", "na", "channel").
type Path = tuple[str, ...]


class Evidence(Enum):
    """What the rest of a row says about whether someone has edited it."""

    EDITED = auto()
    NOT_EDITED = auto()
    NONE = auto()


class WatchedKind(NamedTuple):
    """What differs between watching devices and watching clients."""

    kind: type[Entity]
    # Given `Observation.stamp` of the previous poll and of this one: what they say about an edit.
    evidence_of: Callable[[str | None, str | None], Evidence]
    # Whether to remember every entity for good. Otherwise only those that are listed and have unknown fields are.
    remembers_all: bool


class Observation(NamedTuple):
    """The unknown fields of one device or client, as one poll saw them."""

    # By the place among its attributes where they belong: () is the top.
    fields: Mapping[Path, Row]
    # A value of the row whose change is evidence for or against an edit, such as a device's cfgversion.
    stamp: str | None
    firmware: str | None = None


# The three classes below are stored as JSON, so their fields must keep their names.


class FieldMemory(BaseModel):
    """What is remembered of one unknown field of one entity."""

    path: Path
    # The value that is in the entity's attributes.
    stored: Any
    # Whether the last poll found it unchanged.
    has_held_still: bool = False
    # The value that it has moved to, while the next poll has yet to show whether it stays there.
    waiting: Any = None


class EntityMemory(BaseModel):
    """What is remembered of one device or client."""

    # The controller's version and the device's firmware, as "9.5.21/7.4.1". None if it has not been observed yet.
    software: str | None = None
    stamp: str | None = None
    values: list[FieldMemory] = []
    # For a device that has only ever been seen away or busy: the attributes that its row had then.
    seen_while_away: list[str] | None = None


class FeedMemory(BaseModel):
    """What earlier polls found out about one kind in one site. Fields are named by their dotted paths."""

    # The version of the controller's software.
    version: str | None = None
    # By the entity's key.
    things: dict[str, EntityMemory] = {}
    # Fields that move by themselves, and are left out.
    live: list[str] = []
    # How often each field has been taken as edited with no evidence but its name or its kind of value.
    unconfirmed_edits: dict[str, int] = {}
    # Names of unknown fields that the admin log has shown to be settings.
    logged: list[str] = []
