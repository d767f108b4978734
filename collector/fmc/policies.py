"""Access, prefilter and NAT policies, and their assignment to firewalls."""

from typing import Any

from collector.base.mapping import Row, lowered, map_rows, nested_row
from collector.fmc.api import FmcApi
from collector.fmc.list_merging import merge_lists, read_child_list
from collector.fmc.references import References
from collector.fmc.rows import id_of, metadata
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.policies import FirewallPolicy, PolicyAssignment

ASSIGNMENTS_PATH = "assignment/policyassignments"
# The list below "policy/" that holds each type of policy.
POLICY_LISTS = {"access": "accesspolicies", "prefilter": "prefilterpolicies", "nat": "ftdnatpolicies"}
# The actions of rules and policies whose stored name is not just the FMC's in lower case.
RENAMED_ACTIONS = {"PERMIT": "allow", "BLOCK_RESET": "block", "BLOCK_RESET_INTERACTIVE": "block_interactive"}

_POLICY_TYPES = {"AccessPolicy": "access", "PrefilterPolicy": "prefilter", "FTDNatPolicy": "nat"}


def read_policies(api: FmcApi, domain: str) -> Listing:
    """Return the listing of a domain's policies, without their rules."""
    listing = Listing()
    rows = merge_lists(
        api,
        listing,
        parts=POLICY_LISTS.values(),
        read_part=lambda list_name: api.owned_rows(domain, f"policy/{list_name}"),
        part_of=lambda fields: POLICY_LISTS[fields["type"]],
    )
    for row in rows:
        # The list can leave out an access policy's default action, which must then be asked for by itself.
        if row.get("type") == "AccessPolicy" and "action" not in nested_row(row, "defaultAction"):
            default_actions = read_child_list(api, listing, domain, "policy/accesspolicies", row, "defaultactions")
            row["defaultAction"] = default_actions[0] if default_actions else {"action": UNOBSERVED}
    return map_rows(rows, id_of, lambda key, row: _to_policy(api.references, key, row), listing)


def read_assignments(api: FmcApi, domain: str) -> Listing:
    """Return the listing of which firewalls each of a domain's policies is assigned to."""
    rows = api.owned_rows(domain, ASSIGNMENTS_PATH)
    # An assignment has its policy's id, so its key needs a prefix.
    return map_rows(rows, lambda row: "assignment/" + row["id"], _to_assignment, Listing())


def _to_policy(references: References, key: str, row: Row) -> FirewallPolicy:
    """Return a policy. If its default action could not be read, its attributes stay as they are stored.

    `read_policies` marks that case by setting the action in the row's `defaultAction` to UNOBSERVED.
    """
    default_action = nested_row(row, "defaultAction")
    action: Any = default_action.get("action")
    default_settings = {name: value for name, value in default_action.items() if name not in ("action", "id")}
    attributes = UNOBSERVED
    if action is not UNOBSERVED:
        attributes = references.attributes_of(
            row | {"defaultAction": default_settings}, besides={"rules", "prefilterPolicySetting"}
        )
    return FirewallPolicy(
        key=key,
        name=row["name"],
        type=_POLICY_TYPES[row["type"]],
        default_action=RENAMED_ACTIONS.get(action) or lowered(action),
        parent=nested_row(metadata(row), "parentPolicy").get("id"),
        prefilter=nested_row(row, "prefilterPolicySetting").get("id"),
        attributes=attributes,
    )


def _to_assignment(key: str, row: Row) -> PolicyAssignment:
    """Return the assignment of a policy, which may be of a type that is not collected."""
    policy = row["policy"]
    target_ids = [target["id"] for target in row.get("targets") or ()]
    return PolicyAssignment(
        key=key,
        name=f"assignment of {policy['name']}",
        policy=policy["id"],
        type=_POLICY_TYPES.get(policy["type"], policy["type"]),
        targets=target_ids,
    )
