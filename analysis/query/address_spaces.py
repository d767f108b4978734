"""Whose addresses mean the same."""

from store.reading.snapshot import Snapshot


def may_join(snapshot: Snapshot, controller: str, other: str) -> bool:
    """Whether an address of one controller may be that of another's thing.

    They must be of one group. A second history repeats another's things, so nothing is joined to it, and it is not
    joined to the controller that it repeats.
    """
    if other == controller:
        return True
    is_a_repeat = other in snapshot.same_as or snapshot.same_as.get(controller) == other
    return not is_a_repeat and snapshot.address_groups[other] == snapshot.address_groups[controller]
