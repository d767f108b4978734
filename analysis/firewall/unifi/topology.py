"""Where each address lies among a UniFi site's networks and zones."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from analysis.firewall.engine.addresses import (
    ANYWHERE,
    INTERNET,
    IPV4,
    IPV6,
    addresses_in,
    is_the_internet,
    without_prefix,
)
from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.spans import Spans, intersect, is_within, subtract
from analysis.firewall.engine.traffic import ANY_ZONE
from analysis.firewall.engine.zones import Zones
from analysis.firewall.unifi.site import UnifiSite, built_in_name, has_delegated_prefix
from analysis.query.entity_version import EntityVersion
from analysis.text.choices import choose

# What sort of place a segment is. The first three are the words in the names of legacy rule sets, as in LAN_IN.
# GATEWAY is the gateway's own addresses, and BLACKHOLE those that a route discards.
Role = Literal["LAN", "GUEST", "WAN", "GATEWAY", "BLACKHOLE"]

_ROLES_BY_PURPOSE: dict[str, Role] = {"lan": "LAN", "guest": "GUEST"}


class Segment(NamedTuple):
    """Addresses that lie in the same place, as the gateway sees it: in one network, on the internet, or on itself."""

    addresses: Spans
    # The zones in which they may be.
    zone: Spans
    # None for a VPN, or for addresses that lie nowhere known.
    role: Role | None = None
    # The network that they belong to, if they are directly connected.
    network: EntityVersion | None = None


class Topology:
    """The networks, routes and zones of one site."""

    def __init__(self, site: UnifiSite) -> None:
        self._site = site
        self.zones = Zones()

    def is_near(self, addresses: Spans) -> bool:
        """Return whether any of the addresses is in a network of the site, or is one of its public addresses."""
        known = list(self._wan_addresses)
        for network in self._site.networks:
            known += [network["subnet"], network["ipv6_subnet"]]
        return bool(intersect(addresses, addresses_in(known)))

    def public_addresses(self, forward: Opening) -> Spans:
        """Return the addresses on which a port forward listens: its own, or else those of its WAN or of all WANs."""
        if forward.public_ip:
            return addresses_in(forward.public_ip.split(","))
        wans = self._site.wans
        # A forward names its WAN as "wan" or "wan2". Any other word, such as "both", stands for all of them.
        if forward.interface_key and forward.interface_key.startswith("wan"):
            wans = [wan for wan in wans if wan.key.lower() == forward.interface_key]
        # 0.0.0.0 stands for a WAN that has no address.
        return addresses_in(wan["ip"] for wan in wans if wan["ip"] != "0.0.0.0")

    def split(self, addresses: Spans, zone_name: str) -> list[Segment]:
        """Return the addresses in parts, one for each network or other place in which some of them lie.

        `zone_name` is empty unless the user gave a zone. If so, every part is put in that zone.
        """
        named_zone = self._zone_called(zone_name) if zone_name else None
        if is_within(addresses, self._gateway.addresses):
            places = [self._gateway]
        elif is_the_internet(addresses):
            # The internet means other people's addresses, even where one of our networks has public ones.
            places = [Segment(INTERNET, self._built_in_zone("external"), "WAN")]
        else:
            # A whole network means its machines, so the gateway's address in it is not set apart.
            places = self._places

        segments = []
        for place in places:
            if inside := intersect(addresses, place.addresses):
                segments.append(place._replace(addresses=inside, zone=named_zone or place.zone))
                addresses = subtract(addresses, inside)
        return segments

    @cached_property
    def _wan_addresses(self) -> list[str]:
        """The gateway's public addresses, including further ones that are configured on a WAN."""
        addresses = [wan["ip"] for wan in self._site.wans]
        for network in self._site.networks:
            if network["purpose"] == "wan":
                addresses += [without_prefix(alias) for alias in network.attribute_texts("wan_ip_aliases")]
        return addresses

    @cached_property
    def _inside_networks(self) -> list[EntityVersion]:
        """The networks that the gateway routes for."""
        return [network for network in self._site.networks if network["purpose"] not in ("wan", "vlan_only")]

    @cached_property
    def _gateway(self) -> Segment:
        """The gateway's own addresses."""
        addresses = list(self._wan_addresses)
        for network in self._inside_networks:
            # A static IPv6 subnet is written as the gateway's own address, with the prefix.
            addresses += [network["gateway_ip"], without_prefix(network["ipv6_subnet"] or "")]
        for forward in self._site.forwards:
            # A port forward may listen on public addresses of its own, which are the gateway's too.
            addresses += (forward.public_ip or "").split(",")
        return Segment(addresses_in(addresses), self._built_in_zone("gateway"), "GATEWAY")

    @cached_property
    def _places(self) -> list[Segment]:
        """Everywhere but the gateway itself, the most specific first. An address lies in the first that holds it."""
        connected = [self._connected_segment(network) for network in self._inside_networks]
        inside = sorted([*connected, *self._routed_segments(connected)], key=_ipv4_size)

        internet = INTERNET
        if any(has_delegated_prefix(network) for network in self._inside_networks):
            # A delegated prefix is not in the configuration, so any IPv6 address might be a local one.
            internet = subtract(INTERNET, IPV6)
        outside = Segment(internet, self._built_in_zone("external"), "WAN")
        # What is left lies nowhere known, and so may be in any of the site's zones.
        unknown = Segment(ANYWHERE, self.zones.any_of([zone.key for zone in self._site.entities("zone")]))
        return [*inside, outside, unknown]

    def _connected_segment(self, network: EntityVersion) -> Segment:
        """Return the segment of a network, or of a VPN with the subnets at its far end."""
        addresses = addresses_in(
            [network["subnet"], network["ipv6_subnet"], *network.attribute_texts("remote_vpn_subnets")]
        )
        zone_keys = [zone.key for zone in self._site.entities("zone") if network.key in (zone["networks"] or ())]
        zone = self.zones.any_of(zone_keys or network.attribute_texts("firewall_zone_id"))
        return Segment(addresses, zone, _ROLES_BY_PURPOSE.get(network["purpose"]), network)

    def _routed_segments(self, connected: list[Segment]) -> Iterator[Segment]:
        """Yield a segment for each static route. It has the zone and the role of the network of its next hop.

        `connected` are the segments of the gateway's own networks. If the next hop is in none, the zone may be any.
        """
        for route in self._site.enabled("route"):
            destination = addresses_in([route["destination"]])
            if not destination:
                continue
            next_hop = addresses_in([route["next_hop"]])
            segment = Segment(destination, ANY_ZONE)
            for network_segment in connected:
                if intersect(next_hop, network_segment.addresses):
                    segment = Segment(destination, network_segment.zone, network_segment.role)
                    break
            if route["type"] == "blackhole":
                segment = segment._replace(role="BLACKHOLE")
            yield segment

    def _zone_called(self, name: str) -> Spans:
        """Return the zone that a user names."""
        keys_by_name = {zone.name: zone.key for zone in self._site.entities("zone")}
        return self.zones.only(keys_by_name[choose("zone", name, keys_by_name)])

    def _built_in_zone(self, name: str) -> Spans:
        """Return one of UniFi's own zones, or any zone if the site has none of that name."""
        return self.zones.any_of([zone.key for zone in self._site.entities("zone") if built_in_name(zone) == name])


def _ipv4_size(segment: Segment) -> int:
    """Return a number that is the smaller the fewer IPv4 addresses a segment has."""
    return sum(high - low for low, high in intersect(segment.addresses, IPV4))
