"""Networks, which include WAN settings and VPNs, and static routes."""

import ipaddress

from collector.base.mapping import Row, is_true
from collector.base.scrubbing import Scrubber
from collector.unifi.config_list import ConfigList
from store.addresses import address_span
from store.kinds.networks import Network, Route

# Our word for each purpose that UniFi names otherwise.
_PURPOSES = {
    "corporate": "lan",
    "vlan-only": "vlan_only",
    "remote-user-vpn": "vpn_server",
    "vpn-client": "vpn_client",
    "site-vpn": "site_vpn",
}
# A save fills these in even on a network that has no IPv6.
_IPV6_DEFAULTS = (
    "ipv6_ra_enabled",
    "ipv6_ra_priority",
    "ipv6_ra_preferred_lifetime",
    "ipv6_ra_valid_lifetime",
    "ipv6_pd_start",
    "ipv6_pd_stop",
    "ipv6_pd_auto_prefixid_enabled",
)


def _network_columns(row: Row, scrubber: Scrubber) -> Row:
    """Return the columns of a network that are not plain copies."""
    # "ip_subnet" is the gateway's own address, with the network's prefix.
    gateway = ipaddress.ip_interface(str(row["ip_subnet"])) if row.get("ip_subnet") else None
    has_pool = is_true(row.get("dhcpd_enabled")) and bool(row.get("dhcpd_start")) and bool(row.get("dhcpd_stop"))
    return {
        "purpose": _PURPOSES.get(row.get("purpose", ""), row.get("purpose")),
        # The id lingers after tagging is switched off.
        "vlan": row.get("vlan") if is_true(row.get("vlan_enabled", True)) else None,
        "subnet": str(gateway.network) if gateway else None,
        "gateway_ip": str(gateway.ip) if gateway else None,
        "ipv6_subnet": row.get("ipv6_subnet") if row.get("ipv6_interface_type", "static") == "static" else None,
        "remote_subnets": _remote_subnets(row),
        "dhcp_pool": f"{row['dhcpd_start']}-{row['dhcpd_stop']}" if has_pool else None,
    }


def _remote_subnets(row: Row) -> list[str] | None:
    """Return the networks at the far end of a tunnel."""
    subnets = row.get("remote_vpn_subnets")
    if not isinstance(subnets, list):
        return None
    return [subnet for subnet in subnets if isinstance(subnet, str) and address_span(subnet)] or None


def _unlogged_in_network(row: Row) -> set[str]:
    """Return the path of the DS-Lite setting, if the controller has forced it on for a line that has no use for it."""
    if is_true(row.get("wan_dslite_remote_host_auto")) and "dslite" not in str(row.get("wan_type")):
        return {"attributes.wan_dslite_remote_host_auto"}
    return set()


def _has_ipv6(row: Row) -> bool:
    return bool(row.get("ipv6_interface_type", "none") != "none")


NETWORKS = ConfigList(
    Network,
    "rest/networkconf",
    copied={
        "name": "name",
        "enabled": "enabled",
        "vpn_type": "vpn_type",
        "dhcp_enabled": "dhcpd_enabled",
        "dhcp_start": "dhcpd_start",
        "dhcp_end": "dhcpd_stop",
    },
    defaults={"enabled": True, "dhcpd_enabled": False},
    derive=_network_columns,
    dropped=["purpose", "openvpn_configuration_status"],
    kept_if={
        **dict.fromkeys(_IPV6_DEFAULTS, _has_ipv6),
        # A single time server can be stored in both fields.
        "dhcpd_ntp_2": lambda row: row["dhcpd_ntp_2"] != row.get("dhcpd_ntp_1"),
    },
    unlogged=_unlogged_in_network,
    has_secrets=True,
    is_never_empty=True,
    covered_by={"vlan": "vlan", "vlan_enabled": "vlan", "ip_subnet": "subnet", "ipv6_subnet": "ipv6_subnet"},
)
ROUTES = ConfigList(
    Route,
    "rest/routing",
    copied={
        "name": "name",
        "enabled": "enabled",
        "type": "static-route_type",
        "destination": "static-route_network",
        "next_hop": "static-route_nexthop",
        "interface": "static-route_interface",
        "distance": "static-route_distance",
    },
    defaults={"enabled": True},
    required=("static-route_network",),
)
