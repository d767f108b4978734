"""The rules of the firewall that came before zones.

A row is like {"ruleset": "LAN_IN", "rule_index": 2001, "action": "drop", "src_address": "10.0.0.5", "dst_port": "22",
"dst_firewallgroup_ids": [...]}. Each ruleset is a policy of its own, in the order of `rule_index`.
"""

from typing import Any

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, is_true, read_key, rows_in
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi, id_of
from collector.unifi.config_list import ConfigList
from collector.unifi.firewall_objects import is_port_group
from collector.unifi.port_and_domain_lists import port_list
from collector.unifi.rule_order import Policy, orders_of
from store.ingest.listing import Listing
from store.kinds.firewall import FirewallRule

_ACTIONS = {"accept": "allow", "drop": "block", "reject": "block"}
# The two sides of a rule, by the prefix of their attributes.
_SIDES = {"src": "source", "dst": "destination"}
_ADDRESS_ATTRIBUTES = ("address", "address_ipv6", "networkconf_id")
_STATE_ATTRIBUTES = ("state_new", "state_established", "state_related", "state_invalid")
# Added to each row before it is mapped: the ids of the site's port groups.
_PORT_GROUP_IDS = "_port_groups"


def _rule_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return the columns of a rule that are not plain copies."""
    is_ipv6 = "v6" in row["ruleset"]
    columns = {
        "model": "legacy",
        "action": _ACTIONS.get(row["action"], row["action"]),
        "protocol": row.get("protocol_v6" if is_ipv6 else "protocol") or "all",
        "ip_version": "ipv6" if is_ipv6 else "ipv4",
        "generated": False,
        "other_conditions": _other_conditions(row, is_ipv6=is_ipv6),
    }
    for prefix, side in _SIDES.items():
        # `prefix` is src or dst, and `side` is source or destination. One list holds both a side's address group and
        # its port group, so the caller has added the ids of all the site's port groups to the row.
        group_ids = row.get(f"{prefix}_firewallgroup_ids") or []
        address_groups = [group_id for group_id in group_ids if group_id not in row[_PORT_GROUP_IDS]]
        port_groups = list(row[_PORT_GROUP_IDS].intersection(group_ids))
        addresses = [row.get(f"{prefix}_{name}") or "" for name in _ADDRESS_ATTRIBUTES]
        columns[f"{side}s"] = addresses + address_groups
        columns[f"{side}_ports"] = port_list(row.get(f"{prefix}_port")) + port_groups
    return columns


def _other_conditions(row: Row, *, is_ipv6: bool) -> list[str]:
    """Return the names of the conditions that narrow a rule, and that its other columns do not show."""
    conditions = []
    if any(is_true(row.get(name)) for name in _STATE_ATTRIBUTES):
        conditions.append("state")
    if row.get("ipsec"):
        conditions.append("ipsec")
    icmp_type = row.get("icmpv6_typename" if is_ipv6 else "icmp_typename")
    if icmp_type and icmp_type != "any":
        conditions.append("icmp_type")
    if is_true(row.get("protocol_match_excepted")):
        conditions.append("not_protocol")
    if row.get("src_mac_address"):
        conditions.append("source_mac")
    for prefix, side in _SIDES.items():
        # With ADDRv4, a network stands only for the gateway's address in it.
        if row.get(f"{prefix}_networkconf_type") == "ADDRv4" and row.get(f"{prefix}_networkconf_id"):
            conditions.append(f"{side}_gateway_address")
    return conditions


def _covering_columns() -> dict[str, str]:
    """Return each attribute that a column is derived from, with that column.

    An edit that shows in both is then logged once, under the column.
    """
    columns = {"action": "action", "protocol": "protocol", "protocol_v6": "protocol"}
    for prefix, side in _SIDES.items():
        columns[f"{prefix}_port"] = f"{side}_ports"
        columns[f"{prefix}_firewallgroup_ids"] = f"{side}s"
        for name in _ADDRESS_ATTRIBUTES:
            columns[f"{prefix}_{name}"] = f"{side}s"
    return columns


LEGACY_RULES = ConfigList(
    FirewallRule,
    "rest/firewallrule",
    copied={"name": "name", "enabled": "enabled", "logged": "logging"},
    defaults={"logging": False},
    derive=_rule_columns,
    dropped=["rule_index", _PORT_GROUP_IDS],
    covered_by=_covering_columns(),
    required=("ruleset", "action", "rule_index"),
)


def read_legacy_rules(api: SiteApi) -> Listing:
    """Return the rules. Without the list of groups, those that use a group cannot be read, and the others can."""
    rows = LEGACY_RULES.fetch(api)
    # A rule lists its address groups and port groups together, so only the list of groups can tell them apart.
    port_group_ids: set[str] = set()
    problem = None
    if any(_uses_groups(row) for row in rows):
        try:
            port_group_ids = _read_port_group_ids(api)
        except ControllerError:
            raise
        except ReadError as error:
            problem = f"rules that use groups were not read; as for the list of groups, {error}"
    for row in rows_in(rows):
        # This hands the ids to `_rule_columns`, and is not stored.
        row[_PORT_GROUP_IDS] = port_group_ids
        # Indexes come in two bands, with the controller's own unlisted rules between them. Those of the later band
        # start with 4. The flag is stored as an attribute, for the rule evaluator.
        row["after_predefined_rules"] = str(row.get("rule_index")).startswith("4")

    if problem:
        listing = LEGACY_RULES.to_listing([row for row in rows if not _uses_groups(row)], api.scrubber)
        listing.problems.unread_keys += [read_key(row, id_of) for row in rows if _uses_groups(row)]
        listing.problems.add(problem)
    else:
        listing = LEGACY_RULES.to_listing(rows, api.scrubber)
    # Each rule set, such as LAN_IN, is a policy. Its name is None, which keeps the stored one.
    listing.orders = orders_of(listing, rows, id_of, "rule_index", lambda row: Policy(str(row.get("ruleset")), None))
    return listing


def _uses_groups(row: Any) -> bool:
    """Return whether either side of a rule names an address group or a port group."""
    return isinstance(row, dict) and any(row.get(f"{prefix}_firewallgroup_ids") for prefix in _SIDES)


def _read_port_group_ids(api: SiteApi) -> set[str]:
    """Return the ids of the site's port groups."""
    groups = rows_in(api.classic("rest/firewallgroup"))
    if not any(groups):
        # This is called only when a rule uses a group, so there must be some. Believing an empty list would make port
        # groups pass for address groups. The caller puts the message after "the list of groups,".
        raise ReadError("it is empty")
    return {str(group.get("_id")) for group in groups if is_port_group(group)}
