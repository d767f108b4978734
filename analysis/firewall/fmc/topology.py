"""Which of a firewall's interfaces an address lies behind, and so in which zone."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.rules import Zones
from analysis.firewall.engine.spans import Spans, intersect, subtract, union
from analysis.firewall.engine.traffic import (
    ANY_ZONE,
    INTERNET,
    IPV4,
    IPV6,
    PRIVATE,
    THE_INTERNET,
    all_addresses,
    is_the_internet,
)
from analysis.query.network_state import EntityVersion

_DEFAULT_ROUTES = (IPV4, IPV6)


class Topology:
    def __init__(
        self, interfaces: list[EntityVersion], routes: list[EntityVersion], zones: list[EntityVersion], objects: Objects
    ) -> None:
        self.interfaces = [
            one for one in interfaces if one["enabled"] is not False and not one.attributes.get("managementOnly")
        ]
        self._statics, self._objects = routes, objects
        self._members: dict[str, list[EntityVersion]] = defaultdict(list)
        for interface in self.interfaces:
            self._members[interface["zone"]].append(interface)
        for group in zones:
            self._members[group.key] += self._with_ids(group.texts("interfaces"))
        self.zones = Zones({key: [one.key for one in members] for key, members in self._members.items()})

    def is_near(self, addresses: Spans) -> bool:
        return any(intersect(addresses, reach) for reach, _ in self._routes if reach not in _DEFAULT_ROUTES)

    def split(self, addresses: Spans) -> Iterator[tuple[Spans, Spans]]:
        """Into parts, each with where it lies by the longest match."""
        if is_the_internet(addresses):
            addresses = subtract(addresses, self.public_inside)
        for reach, routes in groupby(self._routes, lambda route: route[0]):
            # A private address with no route of its own may have a learnt one, or come through a VPN.
            if inside := intersect(addresses, subtract(reach, PRIVATE) if reach in _DEFAULT_ROUTES else reach):
                yield inside, union(self._place_of(interface) for _, interface in routes)
                addresses = subtract(addresses, inside)
        if addresses:
            yield addresses, ANY_ZONE

    def in_zone(self, key: str | None) -> list[EntityVersion]:
        """None is any."""
        return self._members.get(key, []) if key else self.interfaces

    def may_face_the_internet(self, zone: str | None) -> bool:
        interfaces = self.in_zone(zone)
        has_public_address = intersect(own_addresses(interfaces), THE_INTERNET)
        return bool(has_public_address or not self._uplinks or set(interfaces) & set(self._uplinks))

    @cached_property
    def public_inside(self) -> Spans:
        """Public addresses that lie behind the firewall, and need no NAT."""
        behind = (reach for reach, one in self._routes if self._uplinks and one and one not in self._uplinks)
        return intersect(union(behind), INTERNET)

    @cached_property
    def _uplinks(self) -> list[EntityVersion]:
        """With a default route, or with no fixed address and so perhaps a learnt one."""
        routed = [interface for reach, interface in self._routes if reach in _DEFAULT_ROUTES and interface]
        return routed and routed + [
            one for one in self.interfaces if one["zone"] and not one["addresses"] and one.attributes.get("ipv4")
        ]

    def _place_of(self, interface: EntityVersion | None) -> Spans:
        # A bridge group has the address, but its members have the zones.
        is_bridge = interface and interface["type"] == "bridgegroup"
        ports = self._with_ids(interface.texts("selectedInterfaces")) if interface and is_bridge else [interface]
        return union(self.zones.only(port.key) for port in ports if port) or ANY_ZONE

    def _with_ids(self, ids: list[str]) -> list[EntityVersion]:
        return [interface for interface in self.interfaces if interface.key.partition("/")[2] in ids]

    @cached_property
    def _routes(self) -> list[tuple[Spans, EntityVersion | None]]:
        """Each network with its interface where that is known, smallest first."""
        routes: list[tuple[Spans, EntityVersion | None]] = [
            (reach, one)
            for one in self.interfaces
            for text in one["addresses"] or ()
            if (reach := all_addresses([text]))
        ]
        connected = {reach for reach, _ in routes}
        by_name = {interface["logical_name"]: interface for interface in self.interfaces}
        self._objects.load(key for route in self._statics for key in route["networks"] or ())
        for route in self._statics:
            for key in route["networks"] or ():
                bounds = self._objects.addresses([key])
                interface = None if bounds.doubts else by_name.get(route["interface"])
                reaches = (intersect((run,), family) for run in bounds.possible for family in (IPV4, IPV6))
                routes += [(reach, interface) for reach in reaches if reach and reach not in connected]
        return sorted(routes, key=lambda route: (route[0][0][1] - route[0][0][0], route[0]))


def own_addresses(interfaces: list[EntityVersion]) -> Spans:
    return all_addresses(address.partition("/")[0] for one in interfaces for address in one["addresses"] or ())
