"""A UniFi site's things, and where each address lies among its networks and zones."""

from collections.abc import Iterator
from functools import cached_property

from analysis.firewall.engine.openings import Opening, openings
from analysis.firewall.engine.rules import Zones
from analysis.firewall.engine.spans import Spans, intersect, subtract
from analysis.firewall.engine.traffic import (
    ANY_ZONE,
    ANYWHERE,
    INTERNET,
    IPV4,
    IPV6,
    all_addresses,
    is_the_internet,
)
from analysis.firewall.unifi.implied_rules import Segment
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql, has_fields
from analysis.text.phrases import choose

_KINDS = (
    "firewall",
    "firewall_rule",
    "zone",
    "route",
    "wlan",
    "setting",
    "traffic_rule",
    "acl_rule",
    "nat_rule",
)
_ROLES = {"lan": "LAN", "guest": "GUEST"}


def built_in_name(zone: EntityVersion) -> str:
    """Return what UniFi itself calls a zone, such as external or gateway. Not every version gives its key."""
    return str(zone.attributes.get("zone_key", zone.name.lower()))


def has_delegated_prefix(network: EntityVersion) -> bool:
    """Return whether a network gets its IPv6 prefix from the provider."""
    return network.attributes.get("ipv6_interface_type") == "pd"


class UnifiSite:
    def __init__(self, state: NetworkState, controller: str, site: str, networks: list[EntityVersion]) -> None:
        self._state, self.controller, self.site = state, controller, site
        self.name = f"{controller}/{state.context.snapshot.site_names.get((controller, site), site)}"
        self._networks = [network for network in networks if network["enabled"] is not False]
        self._own = Sql("controller = ? AND site = ?", [controller, site])
        self._zones = Zones()

    def is_near(self, addresses: Spans) -> bool:
        own = [network[column] for network in self._networks for column in ("subnet", "ipv6_subnet")]
        own += self._wan_addresses
        return bool(intersect(addresses, all_addresses(own)))

    def _public_addresses(self, opening: Opening) -> Spans:
        named = opening.interface_key if (opening.interface_key or "").startswith("wan") else None
        wans = [wan for wan in self._wans if named in (None, wan.key.lower())]
        return all_addresses(
            opening.public_ip.split(",") if opening.public_ip else [wan["ip"] for wan in wans if wan["ip"] != "0.0.0.0"]
        )

    @cached_property
    def _wans(self) -> list[EntityVersion]:
        return self._state.in_site("wan", self.controller, self.site)

    @cached_property
    def _wan_addresses(self) -> list[str]:
        aliases = [
            alias
            for network in self._networks
            if network["purpose"] == "wan"
            for alias in network.texts("wan_ip_aliases")
        ]
        return [*(wan["ip"] for wan in self._wans), *(alias.partition("/")[0] for alias in aliases)]

    def _split(self, addresses: Spans, zone_name: str) -> Iterator[Segment]:
        zones = {zone.name: zone.key for zone in self._items["zone"]}
        named = self._zones.only(zones[choose("zone", zone_name, zones)]) if zone_name else None
        gateway, *others = self._segments
        # A whole network means its machines, and the internet means other people's.
        segments = others
        if is_the_internet(addresses):
            segments = [Segment(INTERNET, self._built_in_zone("external"), "WAN")]
        for segment in segments if subtract(addresses, gateway.addresses) else [gateway]:
            if inside := intersect(addresses, segment.addresses):
                yield segment._replace(addresses=inside, zone=named or segment.zone)
                addresses = subtract(addresses, inside)

    @cached_property
    def _segments(self) -> list[Segment]:
        """The first that holds an address is where it lies."""
        networks = [network for network in self._networks if network["purpose"] not in ("wan", "vlan_only")]
        # A static IPv6 subnet is written as the gateway's own address, with the prefix.
        own = [*self._wan_addresses, *((network["ipv6_subnet"] or "").partition("/")[0] for network in networks)]
        own += [network["gateway_ip"] for network in networks]
        own += [address for forward in self._forwards for address in (forward.public_ip or "").split(",")]
        local = [
            Segment(
                all_addresses([network["subnet"], network["ipv6_subnet"], *network.texts("remote_vpn_subnets")]),
                self._zone_of(network),
                _ROLES.get(network["purpose"]),
                network,
            )
            for network in networks
        ]
        routed = []
        for route in self._items["route"]:
            reach, hop = all_addresses([route["destination"]]), all_addresses([route["next_hop"]])
            if route["enabled"] is not False and reach:
                through = next((one for one in local if intersect(hop, one.addresses)), Segment(reach, ANY_ZONE))
                role = "BLACKHOLE" if route["type"] == "blackhole" else through.role
                routed.append(Segment(reach, through.zone, role))
        # A delegated prefix is not in the configuration, so any IPv6 address might be a local one.
        is_delegated = any(has_delegated_prefix(network) for network in networks)
        return [
            Segment(all_addresses(own), self._built_in_zone("gateway"), "GATEWAY"),
            *sorted(
                [*local, *routed],
                key=lambda segment: sum(high - low for low, high in intersect(segment.addresses, IPV4)),
            ),
            Segment(subtract(INTERNET, IPV6) if is_delegated else INTERNET, self._built_in_zone("external"), "WAN"),
            Segment(ANYWHERE, self._zones.any_of([zone.key for zone in self._items["zone"]])),
        ]

    def _zone_of(self, network: EntityVersion) -> Spans:
        keys = [zone.key for zone in self._items["zone"] if network.key in (zone["networks"] or ())]
        return self._zones.any_of(keys or network.texts("firewall_zone_id"))

    def _built_in_zone(self, name: str) -> Spans:
        zones = self._items["zone"]
        return self._zones.any_of([zone.key for zone in zones if built_in_name(zone) == name])

    @cached_property
    def _forwards(self) -> list[Opening]:
        every = self._state.cached(_enabled_forwards) if self._items["port_forward"] else []
        return [forward for forward in every if (forward.controller, forward.site) == (self.controller, self.site)]

    @cached_property
    def _gateways(self) -> list[EntityVersion]:
        return self._state.select(["device"], self._own.and_(has_fields(type="gateway")))

    @cached_property
    def _lacks_gateway(self) -> bool:
        """A site keeps its rules when its gateway goes. They stand for one only while no device is known."""
        if self._gateways:
            return False
        return not self._items["firewall_rule"] or bool(self._state.select(["device"], self._own))

    @cached_property
    def _items(self) -> dict[str, list[EntityVersion]]:
        items = self._state.select([*_KINDS, "port_forward"], self._own)
        items += self._state.select(["client"], self._own.and_(has_fields(blocked=True)))
        return {kind: [item for item in items if item.kind == kind] for kind in (*_KINDS, "port_forward", "client")}


def _enabled_forwards(state: NetworkState) -> list[Opening]:
    """Those of every site cost no more than those of one."""
    return openings(state, Sql("enabled AND kind = 'port_forward'"))
