"""Gives a site a zone firewall, or the rules that came before it."""

from itertools import product
from typing import Any

from simulator.unifi.configuration import add_row, host_address
from simulator.unifi.fake_ids import external_id
from simulator.unifi.site import Row, Site

INTERNAL, EXTERNAL, GATEWAY, HOTSPOT, IOT = "Internal", "External", "Gateway", "Hotspot", "IoT"
DNS_SERVERS, DNS_PORTS = "DNS servers", "DNS ports"

_POLICIES, _ZONES, _MIGRATIONS, _GROUPS = (
    "firewall-policies",
    "firewall/zone",
    "site-feature-migration",
    "rest/firewallgroup",
)
_FIRST_USER_INDEX, _FIRST_GENERATED_INDEX, _LAST_INDEX = 10_000, 30_000, 2**31 - 1
_ZONE_NETWORKS = {INTERNAL: ["Default"], EXTERNAL: ["Internet"], GATEWAY: [], HOTSPOT: ["Guest"], IOT: ["IoT"]}


def add_zone_firewall(site: Site) -> None:
    """Needs the networks Internet, Default, IoT and Guest."""
    lan, things = site.named(site.networks, "Default"), site.named(site.networks, "IoT")
    servers = add_row(site, _GROUPS, DNS_SERVERS, group_type="address-group", group_members=[host_address(lan, 11)])
    ports = add_row(site, _GROUPS, DNS_PORTS, group_type="port-group", group_members=["53", "853"])
    for group in (servers, ports):
        group["external_id"] = external_id(site.seed, "group", group["name"])
    migration = {"_id": site.new_id(_MIGRATIONS), "feature": "ZONE_BASED_FIREWALL", "timestamp": site.milliseconds}
    site.collections[_MIGRATIONS].append(migration)
    for name, networks in _ZONE_NETWORKS.items():
        _add_zone(site, name, networks)
    for source, destination in product(_ZONE_NETWORKS, repeat=2):
        _add_defaults(site, source, destination)

    resolvers = {"matching_target": "IP", "matching_target_type": "OBJECT", "ip_group_id": servers["_id"]}
    resolvers |= {"port_matching_type": "OBJECT", "port_group_id": ports["_id"]}
    camera, nas = host_address(things, 10), host_address(lan, 10)
    add_policy(site, "Allow IoT to DNS", "ALLOW", IOT, INTERNAL, destination=resolvers, protocol="tcp_udp")
    add_policy(site, "Allow camera to NAS", "ALLOW", IOT, INTERNAL, source=host(camera), destination=host(nas, "445"))
    add_policy(site, "Block IoT to LAN", "BLOCK", IOT, INTERNAL, logging=True, **_states("NEW", "INVALID"))
    add_policy(site, "Allow LAN to IoT", "ALLOW", INTERNAL, IOT, create_allow_respond=True)
    add_policy(site, "Block camera from internet", "BLOCK", IOT, EXTERNAL, source=host(camera))


def host(ip: str, port: str | None = None) -> Row:
    """A `source` or `destination` for `add_policy`."""
    row = {"matching_target": "IP", "matching_target_type": "SPECIFIC", "ips": [ip], "match_opposite_ips": False}
    return row | {"port_matching_type": "SPECIFIC", "port": port} if port else row


def add_policy(
    site: Site, name: str, action: str, from_zone: str, to_zone: str, *, before: str | None = None, **fields: Any
) -> Row:
    """A user's policy: the last of its zone pair, or else `before` the named one, which renumbers those after it."""
    row = _policy(site, name, action, from_zone, to_zone, fields)
    row |= {"_id": site.new_id(_POLICIES, from_zone, to_zone, name), "predefined": False}
    row["external_id"] = external_id(site.seed, _POLICIES, from_zone, to_zone, name)
    peers = sorted((peer for peer in _same_pair(site, row) if not peer["predefined"]), key=lambda peer: peer["index"])
    peers.insert(peers.index(site.named(peers, before)) if before else len(peers), row)
    for index, peer in enumerate(peers, _FIRST_USER_INDEX):
        peer["index"] = index
    site.collections[_POLICIES].append(row)
    if action == "ALLOW" and row["create_allow_respond"]:
        reply = {"origin_id": row["_id"], "connection_state_type": "RESPOND_ONLY"}
        _add_generated(site, f"{name} (Return)", "ALLOW", to_zone, from_zone, reply)
    return row


def use_legacy_firewall(site: Site) -> None:
    """Make it a site that never migrated. The groups stay."""
    for path in (_POLICIES, _ZONES, _MIGRATIONS, "rest/firewallrule"):
        site.collections[path].clear()
    lan, things = (site.named(site.networks, name)["_id"] for name in ("Default", "IoT"))
    groups = [site.named(site.collections[_GROUPS], name)["_id"] for name in (DNS_SERVERS, DNS_PORTS)]
    camera = host_address(site.named(site.networks, "IoT"), 10)
    rules: list[tuple[str, str, int, str, Row]] = [
        ("Allow established", "LAN_IN", 2_000, "accept", {"state_established": True, "state_related": True}),
        (
            "Allow IoT to DNS",
            "LAN_IN",
            2_001,
            "accept",
            {"src_networkconf_id": things, "dst_firewallgroup_ids": groups},
        ),
        ("Block IoT to LAN", "LAN_IN", 2_002, "drop", {"src_networkconf_id": things, "dst_networkconf_id": lan}),
        ("Block camera from internet", "WAN_OUT", 2_000, "reject", {"src_address": camera}),
    ]
    for name, ruleset, index, action, fields in rules:
        row = add_row(site, "rest/firewallrule", name, ruleset=ruleset, rule_index=index, action=action, enabled=True)
        row |= {"protocol": "all", "protocol_match_excepted": False, "logging": False, "src_mac_address": ""}
        row |= {f"state_{state}": False for state in ("new", "established", "related", "invalid")}
        for end in ("src", "dst"):
            row |= {f"{end}_address": "", f"{end}_firewallgroup_ids": []}
            row |= {f"{end}_networkconf_id": "", f"{end}_networkconf_type": "NETv4"}
        row |= fields


def _add_zone(site: Site, name: str, networks: list[str]) -> None:
    row = {
        "_id": site.new_id(_ZONES, name),
        "external_id": external_id(site.seed, _ZONES, name),
        "name": name,
        "network_ids": [site.named(site.networks, network)["_id"] for network in networks],
        "default_zone": name != IOT,
        "attr_no_edit": name in (EXTERNAL, GATEWAY),
    }
    site.collections[_ZONES].append(row if name == IOT else row | {"zone_key": name.lower()})


def _add_defaults(site: Site, source: str, destination: str) -> None:
    if source == EXTERNAL:
        _add_generated(site, "Allow Return Traffic", "ALLOW", source, destination, _states("RELATED", "ESTABLISHED"))
    if (source == EXTERNAL) != (destination == EXTERNAL) and source != GATEWAY:
        _add_generated(site, "Block Invalid Traffic", "BLOCK", source, destination, _states("INVALID"))
    trusted = source == GATEWAY or (source == INTERNAL and destination != IOT)
    action = "ALLOW" if trusted or (source != EXTERNAL and destination in (EXTERNAL, GATEWAY)) else "BLOCK"
    _add_generated(site, f"{action.title()} All Traffic", action, source, destination, {"index": _LAST_INDEX})


def _add_generated(site: Site, name: str, action: str, from_zone: str, to_zone: str, fields: Row) -> None:
    row = _policy(site, name, action, from_zone, to_zone, fields) | {"predefined": True}
    earlier = sum(peer["predefined"] and peer["index"] != _LAST_INDEX for peer in _same_pair(site, row))
    row.setdefault("index", _FIRST_GENERATED_INDEX + earlier)
    row.setdefault("origin_id", site.new_id("policy origin", from_zone, to_zone, name))
    row["_id"] = "".join(_pair(row)) + str(row["index"])
    site.collections[_POLICIES].append(row)


def _policy(site: Site, name: str, action: str, from_zone: str, to_zone: str, fields: Row) -> Row:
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
    for end, zone in (("source", from_zone), ("destination", to_zone)):
        row[end] = {
            "zone_id": site.named(site.collections[_ZONES], zone)["_id"],
            "matching_target": "ANY",
            "port_matching_type": "ANY",
            "match_opposite_ports": False,
            **fields.get(end, {}),
        }
    return row


def _states(*states: str) -> Row:
    return {"connection_state_type": "CUSTOM", "connection_states": list(states)}


def _pair(policy: Row) -> tuple[str, str]:
    return policy["source"]["zone_id"], policy["destination"]["zone_id"]


def _same_pair(site: Site, policy: Row) -> list[Row]:
    pair = _pair(policy)
    return [peer for peer in site.collections[_POLICIES] if _pair(peer) == pair]
