"""One poll's list of a kind: its data, what could not be read, and how to compare it with what is stored."""

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from store.kinds.base import Entity
from store.kinds.events import Event

Status = Literal["ok", "partial", "unsupported", "unavailable", "forbidden", "failed"]

# An entity's values, by the name of the column.
Fields = dict[str, Any]

# In `Problems.unread_keys`: rows whose keys are not known either, because the list was cut or a part of it failed.
UNIDENTIFIED = ""

_MAX_MESSAGES_SHOWN = 3
_MAX_JUNK_ROW_DEPTH = 3


class Order(NamedTuple):
    """A policy's rules, in the order in which they are evaluated."""

    # The policy's name. None keeps the stored one.
    name: str | None
    keys: list[str]
    # Rules whose place is decided elsewhere, such as those that another policy hands down. They never count as moved.
    passive: frozenset[str] = frozenset()


class PastSample(NamedTuple):
    """An entity's metrics over a past stretch of time, from the controller's own reports."""

    key: str
    ended_at: datetime
    seconds: int
    # By metric. A counter holds what was counted in that time, not a running total.
    values: Mapping[str, float | None]


@dataclass(frozen=True, kw_only=True)
class ComparisonRules:
    """What a mapping tells the store about comparing its listing with the stored entities.

    The defaults suit a plain list: an entity that is left out has been removed, and every edit is logged.
    """

    # Whether any loss, even of every row, is believed at once, because it is ordinary or something else bears it out.
    # Otherwise a list that has shrunk suddenly must be confirmed by the next poll.
    believes_any_loss: bool = False
    # How many rows a list may lose without being doubted, as long as some are left.
    max_ordinary_loss: int = 0
    # Given the fields of a stored entity that is not listed: the fields to set instead of removing it, or None.
    if_absent: Callable[[Fields], Fields | None] = lambda fields: None

    # The attributes that the mapping names, to keep or to leave out. When a release of Yesternet alters this set,
    # their coming and going is not a change.
    named_attributes: frozenset[str] = frozenset()
    # Columns and paths of attributes, each with the column that covers it, such as {"ip_subnet": "subnet"}. An edit of
    # the first is logged only if the second has not changed. That way an edit that shows in both is one change, and one
    # that shows only in the first is not missed.
    covered_by: Mapping[str, str] = frozendict()
    # Given an entity's fields: those of its columns and attributes that are versioned, but not logged as changes.
    unlogged_fields: Callable[[Fields], Set[str]] = lambda fields: frozenset()
    # Whether all of an entity's changes are routine, as when it only mirrors another entity.
    is_routine: Callable[[Fields], bool] = lambda fields: False
    # Whether an entity comes with the controller's software, so that an upgrade may add or remove it.
    is_built_in: Callable[[Fields], bool] = lambda fields: False

    # An attribute that may still identify an entity when its key has changed.
    stable_id_attribute: str | None = None
    # Whether such a new key is ordinary. Otherwise it is a sign that the controller has renumbered other ids too.
    new_keys_are_ordinary: bool = False


@dataclass(kw_only=True)
class Problems:
    """What could not be read of one listing. The store removes nothing that these problems may hide."""

    # What went wrong, in words for the user. They are stored, so they never quote a value.
    messages: list[str] = field(default_factory=list)
    # The keys of rows that could not be read. Their entities stay as they were.
    unread_keys: list[str] = field(default_factory=list)
    # The keys of policies whose rules could not be read.
    unread_policies: set[str] = field(default_factory=set)
    # Given a stored entity's fields: whether it belongs to a part of the list that could not be read.
    # If this is None, a list that is cut may hide any entity.
    is_in_unread_part: Callable[[Fields], bool] | None = None
    # Rows that have no usable key, each as the texts in it. They are counted, and never stored.
    junk_rows: list[frozenset[str]] = field(default_factory=list)
    # The listing's status while it has messages or unread rows.
    status: Status = "partial"

    def add(self, message: str) -> None:
        """Record something that went wrong."""
        self.messages.append(message)

    def add_once(self, message: str) -> None:
        """Record something that went wrong, unless it has been recorded already."""
        if message not in self.messages:
            self.messages.append(message)

    def add_unread_row(self, key: str, message: str) -> None:
        """Record a row that could not be read. With the key `UNIDENTIFIED`, record that the list is cut."""
        self.unread_keys.append(key)
        self.messages.append(message)

    def add_unread_part(self, is_in_part: Callable[[Fields], bool]) -> None:
        """Record that a part of the list could not be read, besides any part that is recorded already.

        `is_in_part` is given a stored entity's fields, and returns whether the entity belongs to that part.
        """
        is_in_earlier_part = self.is_in_unread_part
        if is_in_earlier_part is None:
            self.is_in_unread_part = is_in_part
        else:
            self.is_in_unread_part = lambda fields: is_in_earlier_part(fields) or is_in_part(fields)

    def add_junk_row(self, row: Any) -> None:
        """Record a row that has no usable key. Its texts tell the store whether it is a known entity's, damaged."""
        texts = _texts_in(row, _MAX_JUNK_ROW_DEPTH) if isinstance(row, dict) else ()
        self.junk_rows.append(frozenset(texts))

    @property
    def is_cut(self) -> bool:
        """Whether rows are missing whose keys are not known."""
        return UNIDENTIFIED in self.unread_keys

    def may_hide(self, fields: Fields) -> bool:
        """Return whether an entity with these fields could be in a part of the list that was not read."""
        if self.is_in_unread_part is None:
            return self.is_cut
        return self.is_in_unread_part(fields)

    def summary(self) -> str | None:
        """Return the first few messages as one text, or None if nothing went wrong."""
        if not self.messages:
            return "some rows could not be read" if self.unread_keys else None
        shown = self.messages[:_MAX_MESSAGES_SHOWN]
        if len(self.messages) > len(shown):
            shown.append(f"and {len(self.messages) - len(shown)} more")
        return "; ".join(shown)


@dataclass
class Listing:
    """Everything of one kind in one site, as one poll saw it."""

    entities: list[Entity] = field(default_factory=list)
    # The order of each policy's rules, by the policy's key.
    orders: dict[str, Order] = field(default_factory=dict)
    # Metrics by the entity's key, then by name. Counters are running totals, as the controller gave them.
    samples: dict[str, Mapping[str, float | None]] = field(default_factory=dict)
    past_samples: list[PastSample] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    # By the entity's key: who the controller says last edited it.
    editors: dict[str, str] = field(default_factory=dict)
    # The number of rows in each list that this one was merged from, so that a sudden loss from any one is doubted.
    sizes: dict[str, int] = field(default_factory=dict)
    # Likewise for lists that come and go, such as each policy's rules. What is in a new one is new.
    inner_sizes: dict[str, int] = field(default_factory=dict)
    # How far a log has been read. It is saved with the rows, and comes back in `PollState`.
    cursor: str | None = None
    # What the mapping has worked out about the controller's fields. It is saved and comes back like the cursor.
    learned: str | None = None

    problems: Problems = field(default_factory=Problems)
    comparison: ComparisonRules = ComparisonRules()

    @property
    def status(self) -> Status:
        """How the read went: "ok" unless there were problems."""
        if self.problems.messages or self.problems.unread_keys:
            return self.problems.status
        return "ok"

    @property
    def error(self) -> str | None:
        """What went wrong, in words for the user, or None."""
        return self.problems.summary()


def _texts_in(value: Any, max_depth: int) -> Iterator[str]:
    """Yield the texts that a JSON value holds, down to a depth."""
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, dict | list) and max_depth > 0:
        members = value.values() if isinstance(value, dict) else value
        for member in members:
            yield from _texts_in(member, max_depth - 1)
