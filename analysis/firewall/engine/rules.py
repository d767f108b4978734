"""Turns a stored firewall rule of any vendor into the packets that it matches."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from analysis.firewall.engine.evaluation import Effect, Rule
from analysis.firewall.engine.objects import Bounds, Objects, exactly
from analysis.firewall.engine.spans import NOTHING, Spans, intersect, point, subtract, union
from analysis.firewall.engine.traffic import (
    ANY_SERVICE,
    ANY_STATE,
    ANY_ZONE,
    ANYWHERE,
    IPV4,
    IPV6,
    STATES,
    WITH_PORTS,
    Traffic,
    protocols_in,
    protocols_of,
    services_of,
)
from analysis.query.entities import valid_at
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql

EFFECTS: dict[str, Effect] = {
    **dict.fromkeys(("allow", "trust", "fastpath", "network_discovery"), "allow"),
    **{"block": "block", "monitor": "monitor", "analyze": "pass"},
}
# GRE, IP in IP, IPv6 in IP and Teredo.
TUNNELS = union(services_of(service) or NOTHING for service in ("gre", "ipencap", "ipv6", "udp/3544"))

_SIDES = ("source", "destination")
_FAMILIES = {"ipv4": IPV4, "ipv6": IPV6}
# Conditions that are worked out below. Any other, known here or not, is a doubt.
_EVALUATED = {"state", "region", "not_protocol"} | {
    pattern.format(side) for side in _SIDES for pattern in ("not_{}s", "not_{}_ports", "{}DynamicObjects")
}
_DOUBTS = {
    **dict.fromkeys(("applications", "destination_app", "destination_app_category"), "the application"),
    **dict.fromkeys(("urls", "destination_web", "destination_web_category"), "the URL"),
    **dict.fromkeys(("schedule", "timeRangeObjects"), "the time of day (a schedule)"),
    **dict.fromkeys(("source_region", "destination_region"), "the country"),
    **dict.fromkeys(("tunnel", "encapsulationPorts"), "whether it is a tunnel"),
    **{"users": "the user", "vlanTags": "the VLAN tag", "icmp_type": "the ICMP type", "source_mac": "the source's MAC"},
}
_ICMP_TYPES = {"echo-request": (8, 128), "echo-reply": (0, 129)}
# UniFi shows these as matching everyone, but applies them by a list that it does not show.
_BY_PORTAL = ("Block Unauthorized Traffic", "Allow Hotspot Portal")


class Policy(NamedTuple):
    controller: str
    site: str
    key: str
    name: str
    members: list[int]
    are_passive: list[bool]


def policies(state: NetworkState, where: Sql, kind: str = "firewall_rule") -> list[Policy]:
    where = valid_at(where.and_("kind = ?", kind), state.at, "p")
    query = "SELECT controller, site, policy_key, policy, members, are_passive FROM internal.rule_order p"
    return [
        Policy(*row)
        for row in state.context.snapshot.rows(f"{query} WHERE {where.text} ORDER BY 1, 2, 4", where.parameters)
    ]


class Zones:
    """Gives each zone and interface a number. A zone also stands for the interfaces in it."""

    def __init__(self, interfaces: Mapping[str, list[str]] = {}) -> None:
        self._numbers: dict[str, int] = {}
        self._interfaces = interfaces

    def one(self, key: str) -> Spans:
        return point(self._numbers.setdefault(key, len(self._numbers)))

    def any_of(self, keys: list[str] | None) -> Spans:
        if not keys:
            return ANY_ZONE
        return union(self.one(member) for key in keys for member in (key, *self._interfaces.get(key, ())))


def compile_policy(policy: Policy, items: Mapping[int, EntityVersion], objects: Objects, zones: Zones) -> list[Rule]:
    """The enabled rules among `items`, in order."""
    placed = [(position, items[member]) for position, member in enumerate(policy.members, 1) if member in items]
    placed = [(position, item) for position, item in placed if item["enabled"] is not False]
    objects.load(key for _, item in placed for key in _references(item))
    rules = []
    for position, item in placed:
        certain, possible, doubts = _matches(item, objects, zones)
        effect = EFFECTS.get(item["action"], "unknown")
        rules.append(Rule(item.name, effect, certain, possible, doubts, policy.name, position, item))
    return rules


def _references(item: EntityVersion) -> Iterator[str]:
    for side in _SIDES:
        yield from item[f"{side}s"] or ()
        yield from item[f"{side}_ports"] or ()


def _matches(
    item: EntityVersion, objects: Objects, zones: Zones
) -> tuple[Traffic | None, Traffic | None, tuple[str, ...]]:
    conditions = item["other_conditions"] or []
    icmp = _icmp_types(item) if "icmp_type" in conditions else None
    evaluated = _EVALUATED | {"icmp_type"} if icmp else _EVALUATED
    doubts = [_DOUBTS.get(name, f"its condition {name}") for name in conditions if name not in evaluated]
    if item["generated"] and item.name in _BY_PORTAL:
        doubts.append("the guest portal")
    protocols = protocols_of(item["protocol"])
    if protocols is None:
        protocols = ANY_SERVICE
        doubts.append(f"its protocol {item['protocol']}")
    elif "not_protocol" in conditions:
        protocols = subtract(ANY_SERVICE, protocols)
    protocols = intersect(protocols, icmp) if icmp else protocols
    if "tunnel" in conditions:
        protocols = TUNNELS
    states = _states(item) if "state" in conditions else ANY_STATE
    if not states:
        doubts.append("the connection's state")
    places = [zones.any_of(item[f"{side}_zones"]) for side in _SIDES]
    ends = [_addresses(item, side, conditions, objects) for side in _SIDES]
    ports = [_ports(item, side, conditions, objects) for side in _SIDES]
    if "tunnel" in conditions and item.attributes.get("bidirectional"):
        places, ends = [union(places)] * 2, [exactly(union(end.possible for end in ends))] * 2

    def traffic(source: Spans, destination: Spans, source_port: Spans, service: Spans) -> Traffic | None:
        return _traffic(places, (source, destination), source_port, intersect(service, protocols), states or ANY_STATE)

    parts = [*ends, *ports]
    possible = traffic(*(part.possible for part in parts))
    partial = [doubt for part in parts for doubt in part.doubts]
    certain = None if doubts else traffic(*(part.certain for part in parts)) if partial else possible
    return certain, possible, tuple(dict.fromkeys(doubts + partial))


def _traffic(
    zones: list[Spans], ends: tuple[Spans, Spans], source_port: Spans, service: Spans, states: Spans
) -> Traffic | None:
    """Without what no packet has and so nothing would cover, such as a TCP source port with a UDP service."""
    for family in (IPV4, IPV6):
        if not all(intersect(end, family) for end in ends):
            ends = subtract(ends[0], family), subtract(ends[1], family)
    if source_port != ANY_SERVICE:
        service = intersect(service, protocols_in(source_port))
        source_port = intersect(source_port, protocols_in(service))
    return Traffic(zones[0], zones[1], *ends, source_port, service, states) if all(ends) and service else None


def _addresses(item: EntityVersion, side: str, conditions: list[str], objects: Objects) -> Bounds:
    members = item[f"{side}s"]
    bounds = objects.addresses(members, has_places="region" in conditions) if members else exactly(ANYWHERE)
    if members and f"not_{side}s" in conditions:
        bounds = bounds.inverted(ANYWHERE)
    if (dynamic := f"{side}DynamicObjects") in conditions:
        keys = item.texts(dynamic, "objects")
        bounds = bounds.intersect(objects.addresses(keys or [dynamic]))
    family = _FAMILIES.get(item["ip_version"])
    return bounds.intersect(exactly(family)) if family else bounds


def _ports(item: EntityVersion, side: str, conditions: list[str], objects: Objects) -> Bounds:
    if not (members := item[f"{side}_ports"]):
        return exactly(ANY_SERVICE)
    # A bare number is a port in a rule that has a protocol of its own, and otherwise a protocol's number.
    bounds = objects.services(
        [f"{member}/" if member.isdecimal() and not item["protocol"] else member for member in members]
    )
    return bounds.inverted(WITH_PORTS) if f"not_{side}_ports" in conditions else bounds


def _icmp_types(item: EntityVersion) -> Spans | None:
    """None for any but the usual types."""
    is_v6 = item["protocol"] in ("icmpv6", "ipv6-icmp")
    names = [
        item.attributes.get(key) for key in (("icmp_v6_typename", "icmpv6_typename") if is_v6 else ("icmp_typename",))
    ]
    types = _ICMP_TYPES.get(str(next(filter(None, names), "")).lower().replace("_", "-"))
    return services_of(f"icmpv6/{types[1]}" if is_v6 else f"icmp/{types[0]}") if types else None


def _states(item: EntityVersion) -> Spans:
    attributes = item.attributes
    names = [name for name in STATES if attributes.get(f"state_{name}")]
    names += [name.lower() for name in item.texts("connection_states")]
    if attributes.get("connection_state_type") == "RESPOND_ONLY":
        names = ["established", "related"]
    return union(point(STATES[name]) for name in names) if STATES.keys() >= set(names) else NOTHING
