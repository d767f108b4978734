"""What the collector hands to the store, and what it may ask back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

from store.kinds.base import Entity
from store.kinds.events import Event

Status = Literal["ok", "partial", "unsupported", "unavailable", "forbidden", "failed"]

# The site of what belongs to the whole controller.
NO_SITE = ""

# In `Listing.unread`: a row whose key is not known either, or the missing end of a list.
UNIDENTIFIED = ""

Fields = dict[str, Any]


@dataclass
class Listing:
    """Everything of one kind in one site."""

    entities: list[Entity] = field(default_factory=list)
    # Keys of rows that could not be read, and why. While there are any, nothing is removed.
    unread: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    # Rows in each list that this was merged from, so that any one coming back empty is doubted.
    sizes: dict[str, int] = field(default_factory=dict)
    # Attributes that the mapping names, to keep or to leave out. When a release alters these,
    # their coming and going is no change.
    selection: frozenset[str] = frozenset()
    # Attributes that a column is worked out from, with that column. An edit to one is logged only
    # if the column does not show it, so that it is neither missed nor counted twice.
    sources: Mapping[str, str] = field(default_factory=dict)
    # Given the fields of a stored thing that is not listed: fields to set instead of removing it.
    if_absent: Callable[[Fields], Fields | None] = lambda fields: None
    # By key, then by metric. Counters are running totals, as the controller gave them.
    samples: dict[str, Mapping[str, float | None]] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    # How far a log has been read. It is saved with the rows, and comes back in `Recollection`.
    cursor: str | None = None


@dataclass(frozen=True)
class Failure:
    status: Status
    error: str


@dataclass(frozen=True)
class Reading:
    """One attempt to list a kind in a site."""

    kind: str
    site: str
    result: Listing | Failure
    finished_at: datetime
    interval: timedelta


@dataclass
class Batch:
    """One poll of one controller. It is stored whole or not at all."""

    controller: str
    type: str
    started_at: datetime
    group: str | None = None
    version: str | None = None
    readings: list[Reading] = field(default_factory=list)


@dataclass(frozen=True)
class Recollection:
    """What earlier polls of a controller left behind. The mappings are by site and kind."""

    sites: list[str]
    last_good_at: dict[tuple[str, str], datetime]
    cursors: dict[tuple[str, str], str]
