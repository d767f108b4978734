"""The rules of access and prefilter policies, with their order.

A policy lists the rules that it inherits as well as its own. Each rule is stored once, with the policy that owns it,
and has a place in the order of every policy that lists it.
"""

from typing import Any

from collector.base.mapping import Row, as_number, is_true, lowered, map_rows, nested_row, rows_in
from collector.fmc.api import FmcApi
from collector.fmc.list_merging import mark_children_unread, merge_lists, parents_that_had_children, read_child_list
from collector.fmc.object_values import address_members, port_members
from collector.fmc.policies import POLICY_LISTS, RENAMED_ACTIONS
from collector.fmc.references import References
from collector.fmc.rows import id_of, metadata, with_metadata
from store.ingest.listing import ComparisonRules, Listing, Order
from store.kinds.firewall import FirewallRule

# By the list of policies: the child list that holds a policy's rules, and the `model` that those rules get.
_RULE_LISTS = {"accesspolicies": "accessrules", "prefilterpolicies": "prefilterrules"}
_MODELS = {"accesspolicies": "access", "prefilterpolicies": "prefilter"}

_SIDES = ("source", "destination")
_FIELDS_IN_COLUMNS = frozenset(
    {"action", "enabled", "commentHistoryList"}
    | {f"{side}{condition}" for side in _SIDES for condition in ("Zones", "Interfaces", "Networks", "Ports")}
)
# Attributes that say what a rule does with the traffic that it matches. Any other object or list that is not empty
# may narrow what it matches, whether it is known here or not.
_NOT_CONDITIONS = frozenset(
    {
        "advancedLogging",
        "filePolicy",
        "ipsPolicy",
        "newComments",
        "safeSearch",
        "snmpConfig",
        "syslogConfig",
        "tunnelZone",
        "variableSet",
        "youTube",
    }
)
_LOGGING_FIELDS = ("logBegin", "logEnd")
_REGION_TYPES = ("Country", "Continent", "Geolocation")
_NO_CATEGORY = "--Undefined--"

# The FMC makes a rule again, with a new id, to move it into a category. Names are unique in a policy, so the store
# recognizes the rule by this attribute: its policy's id and its own name.
_STABLE_ID_ATTRIBUTE = "_policy_and_name"
_COMPARISON = ComparisonRules(
    stable_id_attribute=_STABLE_ID_ATTRIBUTE,
    new_keys_are_ordinary=True,
    covered_by={"resets": "action", "logBegin": "logged", "logEnd": "logged"},
)


def read_firewall_rules(api: FmcApi, domain: str) -> Listing:
    """Return the listing of the rules of a domain's access and prefilter policies."""
    listing = Listing(comparison=_COMPARISON)
    rows = merge_lists(
        api,
        listing,
        parts=_RULE_LISTS.keys(),
        read_part=lambda policy_list: _read_rules_of_policies(api, listing, domain, policy_list),
        # Which list a stored rule came from, so that it is kept if that list cannot be read.
        part_of=lambda fields: POLICY_LISTS[fields["model"]],
    )
    return map_rows(rows, id_of, lambda key, row: _to_rule(api.references, key, row), listing)


def _read_rules_of_policies(api: FmcApi, listing: Listing, domain: str, policy_list: str) -> list[Row]:
    """Return the rules that are stored with the policies of one list, and add each policy's order to the listing.

    `policy_list` is "accesspolicies" or "prefilterpolicies".
    """
    path = f"policy/{policy_list}"
    rule_list = _RULE_LISTS[policy_list]
    # A policy also lists the rules that it inherits. Those are stored with the parent, if the account can see it.
    visible_policy_ids = {policy.get("id") for policy in api.visible_rows(domain, path)}
    if None in visible_policy_ids:
        # A policy has come without its id, and may be a parent. Count every policy that has had rules as visible, so
        # that the parent's rules are not stored with its child.
        visible_policy_ids |= parents_that_had_children(api, rule_list)

    rules: list[Row] = []
    for policy in api.owned_rows(domain, path):
        rows = read_child_list(api, listing, domain, path, policy, rule_list)
        if rows is None:
            continue
        # Rows without an id have no place in the order, but must still be counted as junk.
        rules += [row for row in rows if "id" not in row]
        ordered_rows = sorted((row for row in rows if "id" in row), key=_rule_index)
        rules += _place_rules(listing, policy, ordered_rows, visible_policy_ids, _MODELS[policy_list])
    return rules


def _place_rules(listing: Listing, policy: Row, rows: list[Row], visible_policy_ids: set[Any], model: str) -> list[Row]:
    """Add a policy's order to the listing, and return its rules without those that are stored with a parent.

    `rows` is all that the policy lists, inherited rules too, in order and each with an id. Each returned rule's
    metadata gains `model`, and `owner`, which is the id of the policy that it belongs to.
    """
    owners = _owners_by_rule(policy, rows)
    if owners is None:
        listing.problems.add("a rule does not say which policy it belongs to")
        mark_children_unread(listing, policy)
        return []
    policy_id = str(policy.get("id"))
    # The rules of a parent that the account cannot see are stored with the child.
    inherited_ids = frozenset(
        rule_id for rule_id, owner in owners.items() if owner != policy_id and owner in visible_policy_ids
    )
    # The keys of `owners` are the rules' ids in order. A passive rule never counts as moved in this policy.
    listing.orders[policy_id] = Order(str(policy.get("name")), list(owners), passive=inherited_ids)
    return [with_metadata(row, model=model, owner=owners[row["id"]]) for row in rows if row["id"] not in inherited_ids]


def _owners_by_rule(policy: Row, rows: list[Row]) -> dict[str, str] | None:
    """Return {rule id: id of the policy that owns it} for a policy's rows, or None if any rule's owner is unknown."""
    owners = {}
    for row in rows:
        owner = nested_row(metadata(row), "accessPolicy").get("id")
        if not isinstance(owner, str):
            # Only a policy with a parent can list rules that are not its own.
            if metadata(policy).get("parentPolicy"):
                return None
            owner = str(policy.get("id"))
        owners[row["id"]] = owner
    return owners


def _rule_index(row: Row) -> float:
    """Return a rule's position in its policy."""
    return as_number(metadata(row).get("ruleIndex")) or 0


def _to_rule(references: References, key: str, row: Row) -> FirewallRule:
    """Return an access or prefilter rule, from a row to which `_place_rules` has added its metadata."""
    placement = metadata(row)
    attributes = references.attributes_of(row, besides=_FIELDS_IN_COLUMNS)
    condition_columns = _condition_columns(row, references)
    other_conditions = _other_conditions(row, attributes)
    # Moving a rule into a category gives it a new id, so the store also recognises it by its policy and name.
    attributes[_STABLE_ID_ATTRIBUTE] = f"{placement['owner']}/{references.scrubber.text(row['name'])}"
    # BLOCK_RESET is stored as the action "block", so this attribute keeps the difference.
    if "RESET" in row["action"]:
        attributes["resets"] = True
    category = placement.get("category")
    return FirewallRule(
        key=key,
        name=row["name"],
        model=placement["model"],
        action=RENAMED_ACTIONS.get(row["action"]) or row["action"].lower(),
        enabled=row["enabled"],
        logged=_is_logged(row),
        section=lowered(placement.get("section")),
        category=None if category == _NO_CATEGORY else category,
        other_conditions=other_conditions,
        comments=[_format_comment(comment, references) for comment in rows_in(row.get("commentHistoryList"))],
        attributes=attributes,
        **condition_columns,
    )


def _condition_columns(row: Row, references: References) -> Row:
    """Return the columns for the zones, addresses and ports of a rule's source and destination.

    They are `source_zones`, `sources` and `source_ports`, and the same three for the destination. A condition, such as
    the row's `sourceNetworks`, is like {"objects": [...], "literals": [...]}.
    """
    columns = {}
    for side in _SIDES:
        # A prefilter rule calls its zones interfaces.
        zones = row.get(f"{side}Zones") or row.get(f"{side}Interfaces") or {}
        columns[f"{side}_zones"] = references.keys_of(zones.get("objects"))
        columns[f"{side}s"] = address_members(row.get(f"{side}Networks") or {}, references)
        columns[f"{side}_ports"] = port_members(row.get(f"{side}Ports") or {}, references)
    return columns


def _other_conditions(row: Row, attributes: Row) -> list[str]:
    """Return the names of what may narrow a rule besides its zones, addresses and ports.

    Any attribute that is an object or a list counts, unless it is known to be no condition. "region" stands for a
    country, continent or geolocation among the addresses, and "tunnel" for a prefilter rule that matches tunnels.
    """
    conditions = [
        name for name, value in attributes.items() if isinstance(value, dict | list) and name not in _NOT_CONDITIONS
    ]
    for side in _SIDES:
        networks = rows_in(nested_row(row, f"{side}Networks").get("objects"))
        if any(network.get("type") in _REGION_TYPES for network in networks):
            conditions.append("region")
    if row.get("ruleType") == "TUNNEL":
        conditions.append("tunnel")
    return conditions


def _is_logged(row: Row) -> bool | None:
    """Return whether a rule logs the start or the end of a connection, or None if it does not say."""
    settings = [row[name] for name in _LOGGING_FIELDS if name in row]
    if not settings:
        return None
    return any(is_true(setting) for setting in settings)


def _format_comment(comment: Row, references: References) -> str:
    """Return one of a rule's comments as text, after its date and author."""
    author = nested_row(comment, "user").get("name")
    return f"{comment.get('date')} {author}: {references.safe_text(comment.get('comment'))}"
