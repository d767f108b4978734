"""The three times that a view can show: now, all of history, and one past moment."""

from typing import NamedTuple

from store.validity import in_force_at


class TimeFrame(NamedTuple):
    """The pieces of SQL that differ between `<kind>`, `<kind>_history` and `<kind>_at`. In them, `t` is the entity."""

    # The relation that holds the entities' versions.
    entities: str
    # The relation that holds the name of every entity, under each key that it has had.
    names: str
    # The condition that picks a rule's position, `p`, from all those that it has had.
    placement_condition: str
    # The time that a row is true of; NULL for the present.
    moment: str


# The argument of a `<view>_at` macro.
_MOMENT = "moment::TIMESTAMPTZ"
# Whether retention has left the moment's history alone. Only a few versions survive from before its cutoff, so an
# earlier moment gives no rows rather than a part of them.
_IS_KEPT = f"NOT EXISTS (FROM internal.upkeep WHERE job = 'history' AND done_to > {_MOMENT})"
_VERSIONS_THEN = f"(SELECT * FROM internal.version v WHERE {in_force_at('v', _MOMENT)} AND {_IS_KEPT})"
_NAMES_THEN = (
    "(SELECT k.controller, k.kind, k.key, coalesce(v.name, k.name) AS name FROM internal.any_key k "
    f"LEFT JOIN {_VERSIONS_THEN} v ON v.entity_id = k.entity_id AND v.kind = k.kind)"
)

NOW = TimeFrame(
    entities="internal.entity",
    names="internal.any_key",
    placement_condition="p.valid_to IS NULL",
    moment="NULL",
)
HISTORY = TimeFrame(
    entities="internal.version",
    names="internal.any_key",
    placement_condition=in_force_at("p", "t.valid_from"),
    moment="t.valid_to",
)
PAST_MOMENT = TimeFrame(
    entities=_VERSIONS_THEN,
    names=_NAMES_THEN,
    placement_condition=in_force_at("p", _MOMENT),
    moment=_MOMENT,
)
