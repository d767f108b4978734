"""Turns a stored firewall rule of any vendor into the packets that it matches.

A rule's match may depend on something that is not stored, such as the application. That is a doubt, and is why a
compiled rule has two sets of packets: those that it matches for certain, and those that it may match.
"""

from collections.abc import Iterator, Mapping, Sequence

from analysis.firewall.engine.addresses import ANYWHERE, IPV4, IPV6
from analysis.firewall.engine.bounds import Bounds, exactly
from analysis.firewall.engine.evaluation import Effect, Rule
from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.policies import Policy
from analysis.firewall.engine.services import (
    ANY_SERVICE,
    TCP_AND_UDP,
    parse_protocol,
    parse_services,
    widen_to_protocols,
)
from analysis.firewall.engine.spans import NOTHING, Spans, intersect, subtract, union
from analysis.firewall.engine.traffic import ANY_STATE, Traffic
from analysis.firewall.engine.zones import Zones
from analysis.query.entity_version import EntityVersion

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
TUNNELS = union(parse_services(service) or NOTHING for service in ("gre", "ipencap", "ipv6", "udp/3544"))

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


def compile_policy(
    policy: Policy, stored_rules: Mapping[int, EntityVersion], objects: Objects, zones: Zones
) -> list[Rule]:
    """Return those rules of a policy that are enabled and among `stored_rules` (by entity id), in order."""
    enabled_by_position = {}
    for position, entity_id in enumerate(policy.members, 1):
        stored = stored_rules.get(entity_id)
        if stored and stored["enabled"] is not False:
            enabled_by_position[position] = stored
    # Loading all the rules' objects at once spares a query for each rule.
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
        self._details = objects.model.read_details(stored)

    def compile(self, policy_name: str, position: int) -> Rule:
        """Return the rule, with what it matches for certain and what it may match."""
        source_zone = self._zones.any_of(self._stored["source_zones"])
        destination_zone = self._zones.any_of(self._stored["destination_zones"])
        # Addresses and ports are bounds: what is `certain` to match, what is `possible`, and the `doubts` between.
        source = self._addresses("sources", self._details.source_objects)
        destination = self._addresses("destinations", self._details.destination_objects)
        # A rule for both directions is given the union of its two ends on each side. That matches too much, but does no
        # harm: only tunnel rules are like this, and they always have a doubt, so they match nothing for certain.
        if self._details.is_bidirectional:
            source_zone = destination_zone = union([source_zone, destination_zone])
            source = destination = exactly(union([source.possible, destination.possible]))
        source_port = self._ports("source_ports")
        service = self._ports("destination_ports")
        protocols = self._protocols()

        widest = Traffic(
            source_zone=source_zone,
            destination_zone=destination_zone,
            source=source.possible,
            destination=destination.possible,
            source_port=source_port.possible,
            service=intersect(service.possible, protocols),
            state=self._details.states or ANY_STATE,
        )
        possible = _real_packets(widest)

        # A doubt about a condition, such as the application, puts every match in doubt. With a doubt about only one
        # member of a list, such as a DNS name, the other members still match for certain.
        condition_doubts = self._condition_doubts()
        member_doubts = source.doubts + destination.doubts + source_port.doubts + service.doubts
        if condition_doubts:
            certain = None
        elif member_doubts:
            narrowest = widest._replace(
                source=source.certain,
                destination=destination.certain,
                source_port=source_port.certain,
                service=intersect(service.certain, protocols),
            )
            certain = _real_packets(narrowest)
        else:
            certain = possible

        doubts = tuple(dict.fromkeys([*condition_doubts, *member_doubts]))
        effect = EFFECTS.get(self._stored["action"], "unknown")
        return Rule(self._stored.name, effect, certain, possible, doubts, policy_name, position, self._stored)

    def _condition_doubts(self) -> list[str]:
        """Return, in words, each condition of the rule that cannot be evaluated."""
        model = self._objects.model
        doubts = [model.describe_condition(name) for name in self._conditions if not self._understands(name)]
        doubts += self._details.doubts
        if parse_protocol(self._stored["protocol"]) is None:
            doubts.append(f"its protocol {self._stored['protocol']}")
        # The rule tests the connection's state, but which states it wants is not known.
        if "state" in self._conditions and not self._details.states:
            doubts.append("the connection's state")
        return doubts

    def _understands(self, condition: str) -> bool:
        """Return whether one of the rule's `other_conditions` is evaluated."""
        if condition == "icmp_type":
            return bool(self._details.icmp_types)
        return condition in _UNDERSTOOD_CONDITIONS or condition in self._details.understood_conditions

    def _protocols(self) -> Spans:
        """Return the services that the rule's protocol admits, whatever its ports. An unknown protocol admits all."""
        # An FMC's tunnel rule applies to GRE, IP in IP, IPv6 in IP and Teredo.
        if "tunnel" in self._conditions:
            return TUNNELS
        protocols = parse_protocol(self._stored["protocol"])
        if protocols is None:
            protocols = ANY_SERVICE
        elif "not_protocol" in self._conditions:
            protocols = subtract(ANY_SERVICE, protocols)
        if self._details.icmp_types:
            return intersect(protocols, self._details.icmp_types)
        return protocols

    def _addresses(self, column: str, also_in_objects: Sequence[str]) -> Bounds:
        """Return the addresses that one end of the rule matches. `column` is `sources` or `destinations`.

        The end must be in the column's members and, if `also_in_objects` has any keys, in one of those objects too. The
        condition `not_sources` or `not_destinations` inverts the column.
        """
        if members := self._stored[column]:
            # In a rule with the condition "region", a member that is a plain name stands for a country.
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
            # A bare number is a port only in a rule that has a protocol of its own. Here it is a protocol's number,
            # which a slash marks: "47/" is all of GRE.
            members = [f"{member}/" if member.isdecimal() else member for member in members]
        services = self._objects.services(members)
        if f"not_{column}" in self._conditions:
            return services.inverted(within=TCP_AND_UDP)
        return services


def _real_packets(traffic: Traffic) -> Traffic | None:
    """Return the traffic without combinations of fields that no packet has, or None if nothing is left.

    No packet goes from IPv4 to IPv6, or has a TCP source port and a UDP service. No earlier rule would cover such
    combinations, so a rule that kept them would never be found unreachable.
    """
    source_zone, destination_zone, source, destination, source_port, service, state = traffic
    for ip_version in (IPV4, IPV6):
        if not (intersect(source, ip_version) and intersect(destination, ip_version)):
            source = subtract(source, ip_version)
            destination = subtract(destination, ip_version)
    if source_port != ANY_SERVICE:
        # Both fields are sets of (protocol, port). Each keeps only the protocols that the other has too.
        service = intersect(service, widen_to_protocols(source_port))
        source_port = intersect(source_port, widen_to_protocols(service))
    if not (source and destination and service):
        return None
    return Traffic(source_zone, destination_zone, source, destination, source_port, service, state)
