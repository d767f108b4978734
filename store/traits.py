"""The traits of a kind that need more than one value. The simpler ones are plain fields of `catalogue.Kind`."""

from dataclasses import dataclass
from typing import Any, Protocol


class _HasColumns(Protocol):
    """An entity, or a dict of its columns."""

    def get(self, column: str, /) -> Any: ...


@dataclass(frozen=True)
class WellWhen:
    """What an entity's columns hold while it is well, which means working: `WellWhen("state", "running")`."""

    column: str
    value: str | bool = True
    # A second column that, when it is false, means that the entity does not work after all. NULL there is no fault.
    unless_false: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that it reads."""
        if self.unless_false:
            return (self.column, self.unless_false)
        return (self.column,)

    @property
    def word(self) -> str:
        """What to call an entity that works, such as "running" or "online"."""
        return self.value if isinstance(self.value, str) else self.column

    @property
    def sql(self) -> str:
        """A condition on a stored version: true while the entity works, and NULL where that is not known."""
        stored_text = self.value if isinstance(self.value, str) else str(self.value).lower()
        condition = f"(fields->>'{self.column}') = '{stored_text}'"
        if self.column == "online" and self.value is True:
            # The table has a copy of this one, which is quicker to read than the document.
            condition = "online"
        if self.unless_false:
            condition += f" AND (fields->>'{self.unless_false}') IS DISTINCT FROM 'false'"
        return condition

    def holds_for(self, entity: _HasColumns) -> bool:
        """Return whether an entity is known to work."""
        if self.unless_false and entity.get(self.unless_false) is False:
            return False
        return bool(entity.get(self.column) == self.value)


@dataclass(frozen=True)
class Presence:
    """The words with which `history` says when an entity was there and when not. The kind's `well_when` decides."""

    present: str
    absent: str
    # Whether an absence is an outage of the network. A client that goes home is absent, but is no outage.
    is_outage: bool = False
    # What sentences about outages call such an entity, where the name of its kind would not do.
    noun: str | None = None
