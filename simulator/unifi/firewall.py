"""Gives a site a zone-based firewall, or the legacy rules that came before zones."""

from itertools import product
from typing import Any

from simulator.unifi.fake_ids import external_id
from simulator.unifi.row_builders import add_row, host_address
from simulator.unifi.site import Row, Site

# The names of the zones.
INTERNAL = "Internal"
EXTERNAL = "External"
GATEWAY = "Gateway"
HOTSPOT = "Hotspot"
IOT = "IoT"

# The names of the groups.
DNS_SERVERS = "DNS servers"
DNS_PORTS = "DNS ports"

_POLICIES = "firewall-policies"
_ZONES = "firewall/zone"
_MIGRATIONS = "site-feature-migration"
_GROUPS = "rest/firewallgroup"
_LEGACY_RULES = "rest/firewallrule"

# Within a pair of zones, a user's policies come first, then the predefined ones, then the catch-all.
_FIRST_USER_INDEX = 10_000
_FIRST_PREDEFINED_INDEX = 30_000
_LAST_INDEX = 2**31 - 1
# The names of the networks in each zone.
_ZONE_NETWORKS = {INTERNAL: ["Default"], EXTERNAL: ["Internet"], GATEWAY: [], HOTSPOT: ["Guest"], IOT: ["IoT"]}


def add_zone_firewall(site: Site) -> None:
    """Add zones, their predefined policies and five policies of a user's own.

    The site must have the networks Internet, Default, IoT and Guest.
    """
    lan = site.named(site.networks, "Default")
    iot = site.named(site.networks, "IoT")
    servers = add_row(site, _GROUPS, DNS_SERVERS, group_type="address-group", group_members=[host_address(lan, 11)])
    ports = add_row(site, _GROUPS, DNS_PORTS, group_type="port-group", group_members=["53", "853"])
    for group in (servers, ports):
        group["external_id"] = external_id(site.seed, "group", group["name"])
    migration = {"_id": site.new_id(_MIGRATIONS), "feature": "ZONE_BASED_FIREWALL", "timestamp": site.milliseconds}
    site.collections[_MIGRATIONS].append(migration)
    for name, networks in _ZONE_NETWORKS.items():
        _add_zone(site, name, networks)
    for source, destination in product(_ZONE_NETWORKS, repeat=2):
        _add_zone_pair_policies(site, source, destination)

    resolvers = {
        "matching_target": "IP",
        "matching_target_type": "OBJECT",
        "ip_group_id": servers["_id"],
        "port_matching_type": "OBJECT",
        "port_group_id": ports["_id"],
    }
    # In the example home, host 10 is the camera on IoT and the NAS on the LAN.
    camera = match_host(host_address(iot, 10))
    nas = match_host(host_address(lan, 10), "445")
    add_policy(site, "Allow IoT to DNS", "ALLOW", IOT, INTERNAL, destination=resolvers, protocol="tcp_udp")
    add_policy(site, "Allow camera to NAS", "ALLOW", IOT, INTERNAL, source=camera, destination=nas)
    add_policy(site, "Block IoT to LAN", "BLOCK", IOT, INTERNAL, logging=True, **_match_states("NEW", "INVALID"))
    add_policy(site, "Allow LAN to IoT", "ALLOW", INTERNAL, IOT, create_allow_respond=True)
    add_policy(site, "Block camera from internet", "BLOCK", IOT, EXTERNAL, source=camera)


def match_host(ip: str, port: str | None = None) -> Row:
    """Return a `source` or `destination` for `add_policy` that matches one address, and one port if given."""
    row = {"matching_target": "IP", "matching_target_type": "SPECIFIC", "ips": [ip], "match_opposite_ips": False}
    if port:
        row |= {"port_matching_type": "SPECIFIC", "port": port}
    return row


def add_policy(
    site: Site, name: str, action: str, from_zone: str, to_zone: str, *, before: str | None = None, **fields: Any
) -> Row:
    """Add a user's policy and return its row.

    It goes last among the user's policies between its two zones, or else `before` the named one, which renumbers those
    after it.
    """
    row = _policy_row(site, name, action, from_zone, to_zone, fields)
    row |= {"_id": site.new_id(_POLICIES, from_zone, to_zone, name), "predefined": False}
    row["external_id"] = external_id(site.seed, _POLICIES, from_zone, to_zone, name)
    _renumber_with(site, row, before)
    site.collections[_POLICIES].append(row)
    # With this option, UniFi adds a policy in the opposite direction that lets the replies through.
    if action == "ALLOW" and row["create_allow_respond"]:
        reply = {"origin_id": row["_id"], "connection_state_type": "RESPOND_ONLY"}
        _add_predefined_policy(site, f"{name} (Return)", "ALLOW", to_zone, from_zone, reply)
    return row


def use_legacy_firewall(site: Site) -> None:
    """Replace the zone firewall with legacy rules, as on a site that never migrated. The groups stay."""
    for path in (_POLICIES, _ZONES, _MIGRATIONS, _LEGACY_RULES):
        site.collections[path].clear()
    lan = site.named(site.networks, "Default")
    iot = site.named(site.networks, "IoT")
    dns_groups = [site.named(site.collections[_GROUPS], name)["_id"] for name in (DNS_SERVERS, DNS_PORTS)]

    rule = _add_legacy_rule(site, "Allow established", "LAN_IN", 2_000, "accept")
    rule.update(state_established=True, state_related=True)
    rule = _add_legacy_rule(site, "Allow IoT to DNS", "LAN_IN", 2_001, "accept")
    rule.update(src_networkconf_id=iot["_id"], dst_firewallgroup_ids=dns_groups)
    rule = _add_legacy_rule(site, "Block IoT to LAN", "LAN_IN", 2_002, "drop")
    rule.update(src_networkconf_id=iot["_id"], dst_networkconf_id=lan["_id"])
    rule = _add_legacy_rule(site, "Block camera from internet", "WAN_OUT", 2_000, "reject")
    rule.update(src_address=host_address(iot, 10))


def _add_legacy_rule(site: Site, name: str, ruleset: str, index: int, action: str) -> Row:
    """Add a legacy rule that matches everything, and return it for the caller to narrow."""
    row = add_row(site, _LEGACY_RULES, name, ruleset=ruleset, rule_index=index, action=action, enabled=True)
    row |= {"protocol": "all", "protocol_match_excepted": False, "logging": False, "src_mac_address": ""}
    row |= {f"state_{state}": False for state in ("new", "established", "related", "invalid")}
    for side in ("src", "dst"):
        row[f"{side}_address"] = ""
        row[f"{side}_firewallgroup_ids"] = []
        row[f"{side}_networkconf_id"] = ""
        row[f"{side}_networkconf_type"] = "NETv4"
    return row


def _renumber_with(site: Site, new_policy: Row, before: str | None) -> None:
    """Number the user's policies between two zones anew, with the new one last or else before the named one."""
    policies = [policy for policy in _policies_between_same_zones(site, new_policy) if not policy["predefined"]]
    policies.sort(key=lambda policy: policy["index"])
    if before:
        policies.insert(policies.index(site.named(policies, before)), new_policy)
    else:
        policies.append(new_policy)
    for index, policy in enumerate(policies, _FIRST_USER_INDEX):
        policy["index"] = index


def _add_zone(site: Site, name: str, networks: list[str]) -> None:
    """Add a zone that holds the named networks. Every zone but IoT is built in."""
    row = {
        "_id": site.new_id(_ZONES, name),
        "external_id": external_id(site.seed, _ZONES, name),
        "name": name,
        "network_ids": [site.named(site.networks, network)["_id"] for network in networks],
        "default_zone": name != IOT,
        "attr_no_edit": name in (EXTERNAL, GATEWAY),
    }
    if row["default_zone"]:
        row["zone_key"] = name.lower()
    site.collections[_ZONES].append(row)


def _add_zone_pair_policies(site: Site, source: str, destination: str) -> None:
    """Add the predefined policies for traffic from one zone to another. The last is the catch-all."""
    if source == EXTERNAL:
        _add_predefined_policy(
            site, "Allow Return Traffic", "ALLOW", source, destination, _match_states("RELATED", "ESTABLISHED")
        )
    crosses_perimeter = source != destination and EXTERNAL in (source, destination)
    if crosses_perimeter and source != GATEWAY:
        _add_predefined_policy(site, "Block Invalid Traffic", "BLOCK", source, destination, _match_states("INVALID"))
    is_trusted = source == GATEWAY or (source == INTERNAL and destination != IOT)
    is_outbound = source != EXTERNAL and destination in (EXTERNAL, GATEWAY)
    action = "ALLOW" if is_trusted or is_outbound else "BLOCK"
    _add_predefined_policy(site, f"{action.title()} All Traffic", action, source, destination, {"index": _LAST_INDEX})


def _add_predefined_policy(site: Site, name: str, action: str, from_zone: str, to_zone: str, fields: Row) -> None:
    """Add a policy that UniFi creates by itself. Its id is made of its zones' ids and its index."""
    row = _policy_row(site, name, action, from_zone, to_zone, fields) | {"predefined": True}
    peers = _policies_between_same_zones(site, row)
    # Unless `fields` gave an index, it follows the other predefined policies of these zones, before the catch-all.
    earlier_count = sum(1 for peer in peers if peer["predefined"] and peer["index"] != _LAST_INDEX)
    row.setdefault("index", _FIRST_PREDEFINED_INDEX + earlier_count)
    row.setdefault("origin_id", site.new_id("policy origin", from_zone, to_zone, name))
    row["_id"] = "".join(_zone_ids(row)) + str(row["index"])
    site.collections[_POLICIES].append(row)


def _policy_row(site: Site, name: str, action: str, from_zone: str, to_zone: str, fields: Row) -> Row:
    """Return a policy that has no id or index yet. It matches everything, except as `fields` say.

    A "source" or "destination" in `fields`, such as one from `match_host`, is merged into that side's defaults.
    """
    row = {
        "name": name,
        "action": action,
        "enabled": True,
        "protocol": "all",
        "ip_version": "BOTH",
        "connection_state_type": "ALL",
        "connection_states": [],
        "create_allow_respond": False,
        "icmp_typename": "ANY",
        "icmp_v6_typename": "ANY",
        "logging": False,
        "match_ip_sec": False,
        "match_opposite_protocol": False,
        "schedule": {"mode": "ALWAYS"},
        "hits": 0,
        "last_hit": site.milliseconds,
        **fields,
    }
    for side, zone in (("source", from_zone), ("destination", to_zone)):
        row[side] = {
            "zone_id": site.named(site.collections[_ZONES], zone)["_id"],
            "matching_target": "ANY",
            "port_matching_type": "ANY",
            "match_opposite_ports": False,
            **fields.get(side, {}),
        }
    return row


def _match_states(*states: str) -> Row:
    """Return the fields of a policy that matches only these connection states."""
    return {"connection_state_type": "CUSTOM", "connection_states": list(states)}


def _zone_ids(policy: Row) -> tuple[str, str]:
    """Return the ids of a policy's source and destination zones."""
    return policy["source"]["zone_id"], policy["destination"]["zone_id"]


def _policies_between_same_zones(site: Site, policy: Row) -> list[Row]:
    """Return the site's policies that have the same source and destination zones as this one."""
    zone_ids = _zone_ids(policy)
    return [peer for peer in site.collections[_POLICIES] if _zone_ids(peer) == zone_ids]
