"""Gives each zone policy a key that lasts.

An admin's policy keeps its id. The id of one that the controller generates is made from its position, so it can pass
to another policy at any time. Such a policy is known by the policy that it mirrors, or by its zones and name.
"""

from collections import Counter, defaultdict

from collector.base.mapping import Row, as_number, is_true, nested_row
from collector.unifi.stable_keys import StableKeys

# Added to each row: its key, or None if it has none.
KEY = "_key"
# Added to the row of a generated policy for return traffic: the id of the policy that it mirrors.
MIRRORS = "_mirrors"

SIDES = ("source", "destination")


def add_keys(policies: list[Row], stable_keys: StableKeys) -> None:
    """Put each policy's key in its row, under KEY.

    - A policy that an admin made has its id as its key.
    - A mirror, which the controller generates for another policy's return traffic, has "<the other's id>/return".
      The other's id is also put under MIRRORS.
    - Any other generated policy has "source zone/destination zone/name".
    """
    admin_policy_ids = {str(policy["_id"]) for policy in policies if _is_made_by_admin(policy)}
    key_counts: Counter[str] = Counter()
    for policy in sorted(policies, key=_evaluation_order):
        if _is_made_by_admin(policy):
            key = policy["_id"]
        elif _is_mirror(policy, admin_policy_ids):
            policy[MIRRORS] = policy["origin_id"]
            key = f"{policy['origin_id']}/return"
        else:
            key = _key_from_zones_and_name(policy)
        key_counts[str(key)] += 1
        # Generated policies can have the same zones and name. All but the first are numbered.
        if key and key != policy.get("_id") and key_counts[key] > 1:
            key = f"{key}/{key_counts[key]}"
        policy[KEY] = key
    _keep_keys_through_renames(policies, stable_keys)


def key_of(policy: Row) -> str:
    """Return the key that `add_keys` gave a row. It is empty if the row has none."""
    return str(policy[KEY]) if policy[KEY] else ""


def zone_ids_of(policy: Row) -> list[str]:
    """Return the ids of a policy's source zone and destination zone."""
    return [str(nested_row(policy, side).get("zone_id")) for side in SIDES]


def is_generated(policy: Row) -> bool:
    """Return whether the controller made the policy by itself."""
    return is_true(policy.get("predefined"))


def _is_made_by_admin(policy: Row) -> bool:
    """Return whether an admin made the policy, so that its id lasts."""
    return bool(policy.get("_id")) and not is_generated(policy)


def _is_mirror(policy: Row, admin_policy_ids: set[str]) -> bool:
    """Return whether the policy was generated to allow the return traffic of another."""
    if not policy.get("origin_id"):
        return False
    return str(policy["origin_id"]) in admin_policy_ids or str(policy.get("name")).endswith("(Return)")


def _evaluation_order(policy: Row) -> tuple[float, str]:
    """Return a sort key that does not depend on the order of the list."""
    return as_number(policy.get("index")) or 0, str(policy.get("origin_id"))


def _key_from_zones_and_name(policy: Row) -> str | None:
    """Return a key of the form "source zone/destination zone/name", or None if the row lacks a part of it."""
    source_zone = nested_row(policy, "source").get("zone_id")
    destination_zone = nested_row(policy, "destination").get("zone_id")
    if source_zone and destination_zone and policy.get("name"):
        return f"{source_zone}/{destination_zone}/{policy['name']}"
    return None


def _keep_keys_through_renames(policies: list[Row], stable_keys: StableKeys) -> None:
    """Keep the key of a policy that is generated from something, such as a port forward, when that is renamed.

    The policy's name, and so its key, would follow the rename. Its origin does not: that is the id of what it was
    generated from, with its two zones. So `stable_keys` remembers the key by the origin.
    """
    policies_by_origin = defaultdict(list)
    for policy in policies:
        if policy[KEY] and is_generated(policy) and policy.get("origin_type") and policy.get("origin_id"):
            origin = "/".join([str(policy["origin_id"]), *zone_ids_of(policy)])
            policies_by_origin[origin].append(policy)

    # An origin identifies a policy only if it has just one for that pair of zones.
    sole_policies = {}
    for origin, (policy, *others) in policies_by_origin.items():
        if not others and MIRRORS not in policy:
            sole_policies[origin] = policy
    # Offer each origin's key of today. An origin that already has a key gets that one back.
    keys = stable_keys.assign({origin: policy[KEY] for origin, policy in sole_policies.items()})
    for origin, policy in sole_policies.items():
        policy[KEY] = keys[origin]
