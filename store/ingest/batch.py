"""What the collector hands to the store, and what it may ask back."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from store.kinds.base import Entity
from store.kinds.events import Event

Status = Literal["ok", "partial", "unsupported", "unavailable", "forbidden", "failed"]

# The site of what belongs to the whole controller.
NO_SITE = ""

# In `Listing.unread`: rows whose keys are not known either, because the list was cut or a part of it failed.
UNIDENTIFIED = ""

Fields = dict[str, Any]

_PROBLEMS_SHOWN = 3


class Order(NamedTuple):
    """A policy's rules, as they are evaluated. A name of None keeps the stored one."""

    name: str | None
    keys: list[str]
    # Rules whose place is decided elsewhere, such as those that another policy hands down. They never count as moved.
    passive: frozenset[str] = frozenset()


class PastSample(NamedTuple):
    """From the controller's own reports. Counters hold what was counted in that time."""

    key: str
    ended_at: datetime
    seconds: int
    values: Mapping[str, float | None]


@dataclass
class Listing:
    """Everything of one kind in one site."""

    entities: list[Entity] = field(default_factory=list)
    # Keys of rows that could not be read. Their things stay as they were.
    unread: list[str] = field(default_factory=list)
    # Rows that have no identity, each as the texts in it. They are counted, and never stored.
    passed_over: list[frozenset[str]] = field(default_factory=list)
    # Keys of policies whose rules could not be read.
    unread_policies: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)
    # The status while there are problems.
    shortfall: Status = "partial"
    # Rows in each list that this was merged from, so that a sudden loss from any one is doubted.
    sizes: dict[str, int] = field(default_factory=dict)
    # Likewise for lists that come and go, such as each policy's rules. What is in a new one is new.
    inner_sizes: dict[str, int] = field(default_factory=dict)
    # Whether any loss, even of everything, is believed at once, because it is everyday or something else bears it out.
    trusts_empty: bool = False
    # How many rows a list may lose without doubt, as long as some are left.
    everyday_loss: int = 0
    # Attributes that the mapping names, to keep or to leave out. When a release alters these,
    # their coming and going is no change.
    selection: frozenset[str] = frozenset()
    # Columns and paths of attributes whose edit is logged only if the column named with them has not changed.
    # That way an edit that shows in both is one change, and one that shows only here is not missed.
    sources: Mapping[str, str] = field(default_factory=dict)
    # Given the fields of a stored thing that is not listed: fields to set instead of removing it.
    if_absent: Callable[[Fields], Fields | None] = lambda fields: None
    # Whether a stored thing that is not listed belongs to a list that could not be read. If this is not given, a cut
    # may hide any of them.
    is_unseen: Callable[[Fields], bool] | None = None
    # Whether a thing only mirrors another, so that its changes are routine.
    is_derived: Callable[[Fields], bool] = lambda fields: False
    # Given a thing's fields: those of its columns that are versioned but not logged.
    unlogged: Callable[[Fields], Set[str]] = lambda fields: frozenset()
    # Whether a thing comes with the software, so that an upgrade may add or remove it.
    is_built_in: Callable[[Fields], bool] = lambda fields: False
    # An attribute that may still identify a thing when its key has changed.
    lasting_id: str | None = None
    # Whether such a new key is an everyday thing, and no sign that other ids have changed too.
    rekeys_singly: bool = False
    # By key: who the controller says last edited it.
    editors: dict[str, str] = field(default_factory=dict)
    # By policy key.
    orders: dict[str, Order] = field(default_factory=dict)
    # By key, then by metric. Counters are running totals, as the controller gave them.
    samples: dict[str, Mapping[str, float | None]] = field(default_factory=dict)
    past_samples: list[PastSample] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    # How far a log has been read. It is saved with the rows, and comes back in `PollState`.
    cursor: str | None = None
    # What the mapping has worked out about the controller's fields. It is saved and comes back like the cursor.
    learned: str | None = None

    @property
    def is_cut(self) -> bool:
        return UNIDENTIFIED in self.unread

    def hide(self, is_unseen: Callable[[Fields], bool]) -> None:
        """Add to the things that may be in a part of the list that was not read."""
        earlier = self.is_unseen
        self.is_unseen = (lambda fields: earlier(fields) or is_unseen(fields)) if earlier else is_unseen

    def may_hide(self, fields: Fields) -> bool:
        """Return whether a thing with these fields could be in a part of the list that was not read."""
        return self.is_unseen(fields) if self.is_unseen else self.is_cut

    @property
    def status(self) -> Status:
        return self.shortfall if self.problems or self.unread else "ok"

    @property
    def error(self) -> str | None:
        problems = self.problems or (["some rows could not be read"] if self.unread else [])
        more = len(problems) - _PROBLEMS_SHOWN
        return "; ".join(problems[:_PROBLEMS_SHOWN] + ([f"and {more} more"] if more > 0 else [])) or None


@dataclass(frozen=True)
class Failure:
    status: Status
    error: str


@dataclass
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
    # The id that the controller's software gives itself. Clones share it, and a reinstallation changes it.
    instance_id: str | None = None
    # From the config: the code of hardware that has taken this controller's place.
    replacement: str | None = None
    readings: list[Reading] = field(default_factory=list)


@dataclass(frozen=True)
class PollState:
    """What earlier polls of a controller left behind. The mappings are by site and kind."""

    sites: list[str] = field(default_factory=list)
    first_good_at: dict[tuple[str, str], datetime] = field(default_factory=dict)
    last_good_at: dict[tuple[str, str], datetime] = field(default_factory=dict)
    last_attempt_at: dict[tuple[str, str], datetime] = field(default_factory=dict)
    cursors: dict[tuple[str, str], str] = field(default_factory=dict)
    learned: dict[tuple[str, str], str] = field(default_factory=dict)
    # The last size of each part, as in `Listing.sizes`, that has ever been read.
    sizes: dict[tuple[str, str], dict[str, int]] = field(default_factory=dict)
    # Where a removal waits for another listing.
    unconfirmed: dict[tuple[str, str], bool] = field(default_factory=dict)
    # Given a kind that belongs to no site: the fields of its current things, by key.
    stored: Callable[[str], dict[str, Fields]] = lambda kind: {}
