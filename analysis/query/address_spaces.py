"""Which controllers share an address space, so that their entities may be matched up by address."""

from store.reading.snapshot import Snapshot


def may_join(snapshot: Snapshot, controller: str, other: str) -> bool:
    """Return whether an address that `controller` mentions may be looked up among the entities of `other`.

    They must have the same `group` in the config. A second history (one controller stored under a second name) repeats
    the first one's entities. So no other controller looks into it, and it does not look into the one that it repeats.
    """
    if other == controller:
        return True
    # `same_as` is {second name: first name}.
    is_a_repeat = other in snapshot.same_as or snapshot.same_as.get(controller) == other
    return not is_a_repeat and snapshot.address_groups[other] == snapshot.address_groups[controller]
