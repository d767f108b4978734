"""A relation: how an entity depends on the entity, address or port that was asked about."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from analysis.dependencies.where_used import Use
from analysis.query.entity_version import EntityVersion

# The first three are what a network is to an address, a subnet or a range.
RelationType = Literal["is it", "contains it", "is within it", "goes down", "may go down", "uses", "last used"]

# An offline client keeps its last values of these columns, but no longer uses what they name.
_LAST_KNOWN_COLUMNS = ("ip", "network", "ssid", "connected_to")


class Relation(NamedTuple):
    """One entity that depends on what was asked about, and how it does."""

    entity: EntityVersion
    type: RelationType
    # The device, or the groups from the nearest outwards, by which it is related.
    through: str | None = None
    # A few words more, such as the field that makes the use, or the port that it is plugged into.
    detail: str | None = None


def used_by(user: EntityVersion, field: str, through: str | None = None, detail: str | None = None) -> Relation:
    """Return the relation of an entity that names, in this column or attribute, what was asked about."""
    relation_type: RelationType = "last used" if _is_past_use(user, field) else "uses"
    return Relation(user, relation_type, through, detail or field)


def relations_of(uses: Iterable[Use], origin_names: dict[str, str] | None = None) -> Iterator[Relation]:
    """Yield the relation of each use. Its `through` names the groups in between, as in "Web servers < DMZ".

    `origin_names` maps each key that was asked about to its entity's name. If it is given, that name comes first, as
    in "web1 < Web servers < DMZ".
    """
    for use in uses:
        path = list(use.through)
        if origin_names:
            path.insert(0, origin_names[use.origin])
        yield used_by(use.user, use.field, through=" < ".join(path) or None)


def _is_past_use(user: EntityVersion, field: str) -> bool:
    """Return whether a field only says where an offline client was last."""
    if user.kind != "client" or user["online"] is not False:
        return False
    # A reservation needs its network even while the client is away.
    if field == "network" and user["fixed_ip"]:
        return False
    return field in _LAST_KNOWN_COLUMNS
