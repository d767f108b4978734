"""How one thing stands to the thing that was asked about."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from analysis.dependencies.where_used import Use
from analysis.query.network_state import EntityVersion

# The first three are what a network is to an address, a subnet or a range.
Sort = Literal["is it", "contains it", "is within it", "goes down", "may go down", "uses", "last used"]


class Relation(NamedTuple):
    item: EntityVersion
    sort: Sort
    # The device, or the groups from the nearest outwards, by which it is related.
    through: str | None = None
    detail: str | None = None


def user_of(item: EntityVersion, field: str, through: str | None = None, detail: str | None = None) -> Relation:
    """Return the use that a field makes. An offline client keeps its last place and address, which bind nothing."""
    has_left = item.kind == "client" and item["online"] is False
    is_reserved = field == "network" and item.get("fixed_ip")
    is_past = has_left and field in ("ip", "network", "ssid", "connected_to") and not is_reserved
    return Relation(item, "last used" if is_past else "uses", through, detail or field)


def users_among(uses: Iterable[Use], origin_names: dict[str, str] | None = None) -> Iterator[Relation]:
    """Yield the relation of each use. With `origin_names`, its path starts at the thing whose key was searched for."""
    for use in uses:
        path = [origin_names[use.origin], *use.through] if origin_names else use.through
        yield user_of(use.user, use.field, " < ".join(path) or None)
