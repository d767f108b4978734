"""Turns a stored firewall rule of any vendor into the packets that it matches."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from analysis.firewall.engine.evaluation import Effect, Rule
from analysis.firewall.engine.model import RuleDetails
from analysis.firewall.engine.objects import Bounds, Objects, exactly
from analysis.firewall.engine.spans import NOTHING, Spans, intersect, point, subtract, union
from analysis.firewall.engine.traffic import (
    ANY_SERVICE,
    ANY_STATE,
    ANY_ZONE,
    ANYWHERE,
    IPV4,
    IPV6,
    WITH_PORTS,
    Traffic,
    protocols_in,
    protocols_of,
    services_of,
)
from analysis.query.entities import valid_at
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql, fetch

# What each value of the column `action` does to a packet. The effect of any other is "unknown".
EFFECTS: dict[str, Effect] = {
    "allow": "allow",
    "trust": "allow",
    "fastpath": "allow",
    "network_discovery": "allow",
    "block": "block",
    "monitor": "monitor",
    "analyze": "pass",
}
# GRE, IP in IP, IPv6 in IP and Teredo.
TUNNELS = union(services_of(service) or NOTHING for service in ("gre", "ipencap", "ipv6", "udp/3544"))

_IP_VERSIONS = {"ipv4": IPV4, "ipv6": IPV6}
# The names in the column `other_conditions` that are worked out below. Any other is a doubt, unless the vendor's
# model accounts for it.
_UNDERSTOOD_CONDITIONS = {
    "state",
    "region",
    "not_protocol",
    "not_sources",
    "not_destinations",
    "not_source_ports",
    "not_destination_ports",
}


class Policy(NamedTuple):
    """An ordered list of rules, such as a rule set, a pair of zones or an access policy."""

    controller: str
    site: str
    key: str
    name: str
    # The entity ids of its rules, in the order of evaluation.
    members: list[int]
    # For each member, whether its place follows from something else, as that of an inherited rule does.
    are_passive: list[bool]


def policies(state: NetworkState, where: Sql, kind: str = "firewall_rule") -> list[Policy]:
    """Return the policies that meet a condition and that order rules of one kind."""
    where = valid_at(where.and_(t"kind = {kind}"), state.at, "rule_order")
    query = t"""
        SELECT controller, site, policy_key, policy, members, are_passive
        FROM internal.rule_order WHERE {where}
        ORDER BY controller, site, policy"""
    return [Policy(*row) for row in fetch(state.context.snapshot, query)]


class Zones:
    """Gives each zone and interface a number, so that sets of them can be spans like those of addresses."""

    def __init__(self, interfaces_by_zone: Mapping[str, list[str]] = {}) -> None:
        self._numbers: dict[str, int] = {}
        self._interfaces_by_zone = interfaces_by_zone

    def only(self, key: str) -> Spans:
        """Return the set that holds just this zone or interface."""
        return point(self._numbers.setdefault(key, len(self._numbers)))

    def any_of(self, keys: list[str] | None) -> Spans:
        """Return the set of these zones and of the interfaces in them. No keys mean any zone, as in a rule."""
        if not keys:
            return ANY_ZONE
        interfaces = [*self._interfaces_by_zone.get(key, ()) for key in keys]
        return union(self.only(key) for key in keys + interfaces)


def compile_policy(
    policy: Policy, stored_rules: Mapping[int, EntityVersion], objects: Objects, zones: Zones
) -> list[Rule]:
    """Return those rules of a policy that are enabled and among `stored_rules` (by entity id), in order."""
    enabled_by_position = {}
    for position, entity_id in enumerate(policy.members, 1):
        stored = stored_rules.get(entity_id)
        if stored and stored["enabled"] is not False:
            enabled_by_position[position] = stored
    objects.load(key for stored in enabled_by_position.values() for key in _addresses_and_ports(stored))
    return [
        _RuleCompiler(stored, objects, zones).compile(policy.name, position)
        for position, stored in enabled_by_position.items()
    ]


def _addresses_and_ports(rule: EntityVersion) -> Iterator[str]:
    """Yield every literal and every key of an object that a rule has as an address or a port."""
    for column in ("sources", "source_ports", "destinations", "destination_ports"):
        yield from rule[column] or ()


class _RuleCompiler:
    """Works out which packets one stored rule matches."""

    def __init__(self, stored: EntityVersion, objects: Objects, zones: Zones) -> None:
        self._stored = stored
        self._objects = objects
        self._zones = zones
        self._conditions: list[str] = stored["other_conditions"] or []
        self._details: RuleDetails = objects.model.read_details(stored)

    def compile(self, policy_name: str, position: int) -> Rule:
        """Return the rule, with what it matches for certain and what it may match."""
        source_zone = self._zones.any_of(self._stored["source_zones"])
        destination_zone = self._zones.any_of(self._stored["destination_zones"])
        source = self._addresses("sources", self._details.source_objects)
        destination = self._addresses("destinations", self._details.destination_objects)
        if self._details.is_bidirectional:
            source_zone = destination_zone = union([source_zone, destination_zone])
            source = destination = exactly(union([source.possible, destination.possible]))
        source_port = self._ports("source_ports")
        service = self._ports("destination_ports").intersect(exactly(self._protocols()))
        state = self._details.states or ANY_STATE

        possible = _real_packets(
            source_zone,
            destination_zone,
            source.possible,
            destination.possible,
            source_port.possible,
            service.possible,
            state,
        )
        # A doubt about a condition puts every match in doubt. One about an object spares the rule's other members.
        condition_doubts = self._condition_doubts()
        member_doubts = source.doubts + destination.doubts + source_port.doubts + service.doubts
        if condition_doubts:
            certain = None
        elif member_doubts:
            certain = _real_packets(
                source_zone,
                destination_zone,
                source.certain,
                destination.certain,
                source_port.certain,
                service.certain,
                state,
            )
        else:
            certain = possible

        doubts = tuple(dict.fromkeys([*condition_doubts, *member_doubts]))
        effect = EFFECTS.get(self._stored["action"], "unknown")
        return Rule(self._stored.name, effect, certain, possible, doubts, policy_name, position, self._stored)

    def _condition_doubts(self) -> list[str]:
        """Return, in words, each condition of the rule that cannot be evaluated."""
        doubts = []
        for name in self._conditions:
            is_known_icmp_type = name == "icmp_type" and self._details.icmp_types
            if not (
                name in _UNDERSTOOD_CONDITIONS or name in self._details.understood_conditions or is_known_icmp_type
            ):
                doubts.append(self._objects.model.describe_condition(name))
        doubts += self._details.doubts
        if protocols_of(self._stored["protocol"]) is None:
            doubts.append(f"its protocol {self._stored['protocol']}")
        if "state" in self._conditions and not self._details.states:
            doubts.append("the connection's state")
        return doubts

    def _protocols(self) -> Spans:
        """Return the services that the rule's protocol admits, whatever its ports. An unknown protocol admits all."""
        if "tunnel" in self._conditions:
            return TUNNELS
        protocols = protocols_of(self._stored["protocol"])
        if protocols is None:
            protocols = ANY_SERVICE
        elif "not_protocol" in self._conditions:
            protocols = subtract(ANY_SERVICE, protocols)
        if self._details.icmp_types:
            return intersect(protocols, self._details.icmp_types)
        return protocols

    def _addresses(self, column: str, also_in_objects: Sequence[str]) -> Bounds:
        """Return the addresses that one end of the rule matches. `column` is `sources` or `destinations`."""
        if members := self._stored[column]:
            addresses = self._objects.addresses(members, has_countries="region" in self._conditions)
            if f"not_{column}" in self._conditions:
                addresses = addresses.inverted(within=ANYWHERE)
        else:
            addresses = exactly(ANYWHERE)
        if also_in_objects:
            addresses = addresses.intersect(self._objects.addresses(also_in_objects))
        if ip_version := _IP_VERSIONS.get(self._stored["ip_version"]):
            addresses = addresses.intersect(exactly(ip_version))
        return addresses

    def _ports(self, column: str) -> Bounds:
        """Return the services that one end of the rule matches. `column` is `source_ports` or `destination_ports`."""
        members = self._stored[column]
        if not members:
            return exactly(ANY_SERVICE)
        if not self._stored["protocol"]:
            # A bare number is a port only in a rule that has a protocol of its own. Here it is a protocol's number.
            members = [f"{member}/" if member.isdecimal() else member for member in members]
        services = self._objects.services(members)
        if f"not_{column}" in self._conditions:
            return services.inverted(within=WITH_PORTS)
        return services


def _real_packets(
    source_zone: Spans,
    destination_zone: Spans,
    source: Spans,
    destination: Spans,
    source_port: Spans,
    service: Spans,
    state: Spans,
) -> Traffic | None:
    """Return the traffic with these fields, less combinations that no packet has. Return None if nothing is left.

    No packet goes from IPv4 to IPv6, or has a TCP source port and a UDP service. No earlier rule would cover such
    combinations, so a rule that kept them would never be found unreachable.
    """
    for ip_version in (IPV4, IPV6):
        if not (intersect(source, ip_version) and intersect(destination, ip_version)):
            source = subtract(source, ip_version)
            destination = subtract(destination, ip_version)
    if source_port != ANY_SERVICE:
        service = intersect(service, protocols_in(source_port))
        source_port = intersect(source_port, protocols_in(service))
    if not (source and destination and service):
        return None
    return Traffic(source_zone, destination_zone, source, destination, source_port, service, state)
