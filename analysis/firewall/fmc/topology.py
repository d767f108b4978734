"""Which of a firewall's interfaces an address lies behind, and so in which zone."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from analysis.firewall.engine.addresses import (
    INTERNET,
    IPV4,
    IPV4_INTERNET,
    IPV6,
    PRIVATE,
    addresses_in,
    is_the_internet,
    without_prefix,
)
from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.spans import Spans, highest, intersect, lowest, subtract, union
from analysis.firewall.engine.traffic import ANY_ZONE
from analysis.firewall.engine.zones import Zones
from analysis.query.entity_version import EntityVersion

_DEFAULT_DESTINATIONS = (IPV4, IPV6)


class Segment(NamedTuple):
    """Addresses that lie in the same place, as a firewall sees it."""

    addresses: Spans
    # The interfaces behind which they may lie, or their zone. ANY_ZONE if that is not known.
    zone: Spans


class _Route(NamedTuple):
    """An entry of the routing table: a connected subnet, or a static route."""

    # One range of addresses.
    destination: Spans
    # None if it is not known for certain.
    interface: EntityVersion | None

    @property
    def is_default(self) -> bool:
        return self.destination in _DEFAULT_DESTINATIONS


class Topology:
    """The interfaces, zones and routing table of one firewall."""

    def __init__(
        self,
        interfaces: list[EntityVersion],
        static_routes: list[EntityVersion],
        zones: list[EntityVersion],
        objects: Objects,
    ) -> None:
        # Those that carry traffic through the firewall.
        self.interfaces = [
            interface
            for interface in interfaces
            if interface["enabled"] is not False and not interface.attributes.get("managementOnly")
        ]
        self._static_routes = static_routes
        self._objects = objects

        self._interfaces_by_zone: dict[str, list[EntityVersion]] = defaultdict(list)
        for interface in self.interfaces:
            self._interfaces_by_zone[interface["zone"]].append(interface)
        # An interface names only its security zone. An interface group, which is stored as a zone, lists its members.
        for zone in zones:
            self._interfaces_by_zone[zone.key] += self._interfaces_with_ids(zone.attribute_texts("interfaces"))
        self.zones = Zones(
            {key: [interface.key for interface in members] for key, members in self._interfaces_by_zone.items()}
        )

    def is_near(self, addresses: Spans) -> bool:
        """Return whether a route other than a default one leads to any of the addresses."""
        return any(intersect(addresses, route.destination) for route in self._routes if not route.is_default)

    def split(self, addresses: Spans) -> list[Segment]:
        """Return the addresses in parts, each with where it lies by the most specific route."""
        # The internet means other people's addresses, and not the public ones behind this firewall.
        if is_the_internet(addresses):
            addresses = subtract(addresses, self.public_inside)
        segments = []
        # Routes to the same destination are next to each other, and traffic may take any of them.
        for destination, routes in groupby(self._routes, key=lambda route: route.destination):
            routed = intersect(addresses, destination)
            if destination in _DEFAULT_DESTINATIONS:
                # A default route is not trusted with private addresses: they may have a learnt route, or come through a
                # VPN. They are left for the last segment, whose zone is not known.
                routed = subtract(routed, PRIVATE)
            if routed:
                segments.append(Segment(routed, union(self._zone_behind(route.interface) for route in routes)))
                addresses = subtract(addresses, routed)
        if addresses:
            segments.append(Segment(addresses, ANY_ZONE))
        return segments

    def interfaces_in(self, zone_key: str | None) -> list[EntityVersion]:
        """Return the interfaces in a zone. None stands for any zone."""
        if not zone_key:
            return self.interfaces
        return self._interfaces_by_zone.get(zone_key, [])

    def may_face_the_internet(self, zone_key: str | None) -> bool:
        """Return whether a zone has an uplink or a public address. Where no uplink is known, any zone may."""
        interfaces = self.interfaces_in(zone_key)
        if intersect(own_addresses(interfaces), IPV4_INTERNET) or not self._uplinks:
            return True
        return any(interface in self._uplinks for interface in interfaces)

    @cached_property
    def public_inside(self) -> Spans:
        """The public addresses that lie behind the firewall, and so need no NAT."""
        if not self._uplinks:
            return ()
        inward_routes = [route for route in self._routes if route.interface and route.interface not in self._uplinks]
        return intersect(union(route.destination for route in inward_routes), INTERNET)

    @cached_property
    def _uplinks(self) -> list[EntityVersion]:
        """The interfaces that lead to the internet. Without a static default route, none is known to."""
        with_default_route = [route.interface for route in self._routes if route.is_default and route.interface]
        if not with_default_route:
            return []
        # An interface that is given its address, by DHCP or PPPoE, may be given a default route too. Such a one has no
        # stored address, but has settings in its attribute `ipv4`.
        without_fixed_address = [
            interface
            for interface in self.interfaces
            if interface["zone"] and not interface["addresses"] and interface.attributes.get("ipv4")
        ]
        return with_default_route + without_fixed_address

    def _zone_behind(self, interface: EntityVersion | None) -> Spans:
        """Return where traffic on an interface is, as a set to compare with a rule's zones. ANY_ZONE if it is unknown.

        The set holds the interface itself. A rule's zone matches it because a zone stands for its interfaces too.
        """
        if interface is None:
            return ANY_ZONE
        if interface["type"] != "bridgegroup":
            return self.zones.only(interface.key)
        # A bridge group has the address, but its members have the zones.
        members = self._interfaces_with_ids(interface.attribute_texts("selectedInterfaces"))
        return union(self.zones.only(member.key) for member in members) or ANY_ZONE

    def _interfaces_with_ids(self, ids: list[str]) -> list[EntityVersion]:
        """Return the interfaces that have these ids on the FMC. Their keys have the form `device/id`."""
        found = []
        for interface in self.interfaces:
            _, _, interface_id = interface.key.partition("/")
            if interface_id in ids:
                found.append(interface)
        return found

    @cached_property
    def _routes(self) -> list[_Route]:
        """The routing table, with the most specific route first.

        It has the connected subnets and the static routes. Where both have the same destination, the connected one
        wins.
        """
        routes = list(self._connected_routes())
        connected = {route.destination for route in routes}
        routes += [route for route in self._resolved_static_routes() if route.destination not in connected]
        routes.sort(key=lambda route: (highest(route.destination) - lowest(route.destination), route.destination))
        return routes

    def _connected_routes(self) -> Iterator[_Route]:
        """Yield a route for each subnet in which an interface has an address."""
        for interface in self.interfaces:
            for address in interface["addresses"] or ():
                if subnet := addresses_in([address]):
                    yield _Route(subnet, interface)

    def _resolved_static_routes(self) -> Iterator[_Route]:
        """Yield a route for each range of addresses that a static route may lead to."""
        interfaces_by_name = {interface["logical_name"]: interface for interface in self.interfaces}
        self._objects.load(*(route["networks"] or ()) for route in self._static_routes)
        for route in self._static_routes:
            for network in route["networks"] or ():
                bounds = self._objects.addresses([network])
                # If the route's addresses are not known for certain, all that it may cover lies behind an unknown
                # interface.
                interface = None if bounds.doubts else interfaces_by_name.get(route["interface"])
                # Take each IP version apart, so that no range runs on from IPv4 into IPv6.
                for span in intersect(bounds.possible, IPV4) + intersect(bounds.possible, IPV6):
                    yield _Route((span,), interface)


def own_addresses(interfaces: list[EntityVersion]) -> Spans:
    """Return the addresses of the interfaces themselves, without the rest of their subnets."""
    with_prefixes = [*(interface["addresses"] or ()) for interface in interfaces]
    return addresses_in(without_prefix(address) for address in with_prefixes)
