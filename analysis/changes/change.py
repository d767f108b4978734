"""One entry of the change log, as the questions, the report and notifications see it."""

from dataclasses import dataclass
from datetime import datetime

from analysis.answers.answer import Row

# The columns of the change log that a Change is made from, in the order in which answers give them.
LOG_COLUMNS = (
    "observed_at",
    "earliest_at",
    "latest_at",
    "controller",
    "site",
    "kind",
    "key",
    "name",
    "op",
    "category",
    "significance",
    "field",
    "old_value",
    "new_value",
    "actor",
    "actor_certainty",
)


@dataclass(slots=True)
class Change:
    """One addition, removal, move or edit of an entity; or an event that a timeline shows among them."""

    # The start of the poll that saw it.
    observed_at: datetime
    # It was made between these two times. They are equal where a controller's log gives the moment.
    earliest_at: datetime
    latest_at: datetime
    controller: str
    site: str | None
    kind: str
    key: str
    name: str
    # added, removed, moved, changed or event.
    op: str
    # config, state or event.
    category: str
    # notable; routine, such as a client roaming; or upgrade, for a setting that came or went with a controller upgrade.
    significance: str
    # A column, a path under attributes, or an event's type. None for an addition or a removal.
    field: str | None
    # For an addition or a removal, one of these is a summary of the whole entity.
    old_value: str | None
    new_value: str | None
    actor: str | None
    # certain, if the controller's log gives the entity's id; likely, if it was matched by time and name.
    actor_certainty: str | None
    # None for an event that is not tied to a stored entity.
    entity_id: int | None = None
    # In a timeline: how long the new value held, if it has changed since.
    lasted_seconds: int | None = None
    # For a rule: the policy that it stood in and, after an edit or a move, all that it matches.
    policy: str | None = None
    conditions: str | None = None
    # For an edit of an object: the names of the rules whose meaning it changed.
    affects: list[str] | None = None
    # Whether its entity is a rule.
    is_rule: bool = False
    # Whether it begins or ends an outage, as when a device goes offline or a WAN comes back.
    is_outage_step: bool = False

    @property
    def made_at(self) -> datetime:
        """When it was made at the latest: the start of the poll that saw it, unless a log has an earlier time."""
        return min(self.latest_at, self.observed_at)

    @property
    def place(self) -> Row:
        """Its controller and site, as `Context.place` and `Context.place_name` take them."""
        return {"controller": self.controller, "site": self.site}

    def as_row(self, *more_fields: str) -> Row:
        """Return it as a row of an answer: the log's columns, then the named fields. `Change(**row)` reverses this."""
        return {name: getattr(self, name) for name in LOG_COLUMNS + more_fields}
