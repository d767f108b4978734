"""The rules of the firewall that came before zones."""

from typing import Any

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, is_true, read_key, rows_in
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi, id_of
from collector.unifi.config_list import ConfigList, orders_of, port_list
from store.ingest.listing import Listing
from store.kinds.firewall import FirewallRule

_ACTIONS = {"accept": "allow", "drop": "block", "reject": "block"}
_SIDES = {"src": "source", "dst": "destination"}
_ADDRESS_KEYS = ("address", "address_ipv6", "networkconf_id")
_STATES = ("state_new", "state_established", "state_related", "state_invalid")


def _rule(row: Row, scrubber: Scrubber) -> Row:
    is_v6 = "v6" in row["ruleset"]
    columns = {
        "model": "legacy",
        "action": _ACTIONS.get(row["action"], row["action"]),
        "protocol": row.get("protocol_v6" if is_v6 else "protocol") or "all",
        "ip_version": "ipv6" if is_v6 else "ipv4",
        "generated": False,
    }
    narrowing = {
        "state": any(is_true(row.get(state)) for state in _STATES),
        "ipsec": row.get("ipsec"),
        "icmp_type": (row.get("icmpv6_typename" if is_v6 else "icmp_typename") or "any") != "any",
        "not_protocol": is_true(row.get("protocol_match_excepted")),
        "source_mac": row.get("src_mac_address"),
    }
    for prefix, side in _SIDES.items():
        # One list holds both a side's address group and its port group.
        groups = row.get(f"{prefix}_firewallgroup_ids") or []
        addresses = [row.get(f"{prefix}_{key}") or "" for key in _ADDRESS_KEYS]
        columns[f"{side}s"] = [*addresses, *(group for group in groups if group not in row["_port_groups"])]
        columns[f"{side}_ports"] = [*port_list(row.get(f"{prefix}_port")), *row["_port_groups"].intersection(groups)]
        is_gateway_only = row.get(f"{prefix}_networkconf_type") == "ADDRv4"
        narrowing[f"{side}_gateway_address"] = is_gateway_only and row.get(f"{prefix}_networkconf_id")
    return columns | {"other_conditions": [condition for condition, applies in narrowing.items() if applies]}


LEGACY_RULES = ConfigList(
    FirewallRule,
    "rest/firewallrule",
    copied={"name": "name", "enabled": "enabled", "logged": "logging"},
    defaults={"logging": False},
    derive=_rule,
    dropped=["rule_index", "_port_groups"],
    sources={"action": "action", "protocol": "protocol", "protocol_v6": "protocol"}
    | {f"{prefix}_port": f"{side}_ports" for prefix, side in _SIDES.items()}
    | {
        f"{prefix}_{key}": f"{side}s"
        for prefix, side in _SIDES.items()
        for key in (*_ADDRESS_KEYS, "firewallgroup_ids")
    },
    required=("ruleset", "action", "rule_index"),
)


def read_legacy_rules(api: SiteApi) -> Listing:
    """Return the rules. Without the list of groups, those that use a group cannot be read, and the others can."""
    rows = LEGACY_RULES.fetch(api)
    port_groups: set[str] = set()
    problem = None
    if any(map(_uses_groups, rows)):
        try:
            port_groups = _port_groups(api)
        except ControllerError:
            raise
        except ReadError as error:
            problem = f"rules that use groups were not read; as for the list of groups, {error}"
    for row in rows_in(rows):
        row["_port_groups"] = port_groups
        # Indexes come in two bands, with the controller's own unlisted rules between them.
        row["after_predefined_rules"] = str(row.get("rule_index")).startswith("4")
    listing = LEGACY_RULES.listing([row for row in rows if not (problem and _uses_groups(row))], api.scrubber)
    if problem:
        listing.problems.unread_keys += [read_key(row, id_of) for row in rows if _uses_groups(row)]
        listing.problems.add(problem)
    listing.orders = orders_of(listing, rows, id_of, "rule_index", lambda row: (str(row.get("ruleset")), None))
    return listing


def _uses_groups(row: Any) -> bool:
    return isinstance(row, dict) and any(row.get(f"{prefix}_firewallgroup_ids") for prefix in _SIDES)


def _port_groups(api: SiteApi) -> set[str]:
    groups = rows_in(api.classic("rest/firewallgroup"))
    if not any(groups):
        # Every group would be taken for addresses.
        raise ReadError("it is empty")
    return {str(group.get("_id")) for group in groups if group.get("group_type") == "port-group"}
