"""Works out the order in which rules are evaluated, from an index in each row. The order of a list means nothing."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from collector.base.mapping import Row, as_number, read_key
from store.ingest.listing import Listing, Order


class Policy(NamedTuple):
    """A set of rules that are evaluated in order, such as those from one zone to another."""

    key: str
    # None keeps the stored name.
    name: str | None


class _Place(NamedTuple):
    """A rule's place in its policy, as a sort key. Ties go by name before key, which an upgrade can renumber."""

    number: float
    name: str
    key: str


def orders_of(
    listing: Listing,
    rows: list[Any],
    key_of: Callable[[Row], Any],
    index_attribute: str,
    policy_of: Callable[[Row], Policy],
) -> dict[str, Order]:
    """Return the order of the listing's rules in each policy, by the policy's key.

    `rows` are those that the listing was made from. `index_attribute` names the number in a row that gives its place,
    lowest first, and `policy_of` returns the policy that a row is in.
    """
    readable_keys = {entity.key for entity in listing.entities}
    places: dict[Policy, list[_Place]] = defaultdict(list)
    for row in rows:
        key = read_key(row, key_of)
        # A damaged row is left out, which keeps its policy as it was.
        if key not in readable_keys:
            continue
        index = as_number(row.get(index_attribute))
        if index is not None:
            places[policy_of(row)].append(_Place(index, str(row.get("name") or row.get("description")), key))
    return {policy.key: Order(policy.name, [place.key for place in sorted(places[policy])]) for policy in places}
