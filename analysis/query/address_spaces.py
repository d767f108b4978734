"""Which controllers share an address space, so that their entities may be matched up by address."""

from store.reading.snapshot import Snapshot


def may_join(snapshot: Snapshot, controller: str, other: str) -> bool:
    """Return whether an address of one controller may be that of an entity of the other.

    They must have the same `group` in the config. A second history (one controller stored under a second name)
    repeats the first one's entities, so nothing is joined to it, and it is not joined to the one that it repeats.
    """
    if other == controller:
        return True
    # `same_as` is {second name: first name}.
    is_a_repeat = other in snapshot.same_as or snapshot.same_as.get(controller) == other
    return not is_a_repeat and snapshot.address_groups[other] == snapshot.address_groups[controller]
