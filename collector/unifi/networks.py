"""Networks, WLANs and port forwards."""

import ipaddress

from collector.mapping import Row, flag
from collector.scrubbing import Scrubber
from collector.unifi.api import Collection
from store.kinds.networks import Network, PortForward, Wlan

_PURPOSES = {
    "corporate": "lan",
    "vlan-only": "vlan_only",
    "remote-user-vpn": "vpn_server",
    "vpn-client": "vpn_client",
    "site-vpn": "site_vpn",
}
_SECURITIES = {"wpapsk": "wpa_personal", "wpaeap": "wpa_enterprise"}


def _network(row: Row, scrubber: Scrubber) -> Row:
    # "ip_subnet" is the gateway's own address, with the network's prefix.
    gateway = ipaddress.ip_interface(str(row["ip_subnet"])) if row.get("ip_subnet") else None
    return {
        "name": row["name"],
        "purpose": _PURPOSES.get(row.get("purpose", ""), row.get("purpose")),
        "enabled": row.get("enabled", True),
        # The id lingers after tagging is switched off.
        "vlan": row.get("vlan") if flag(row.get("vlan_enabled", True)) else None,
        "subnet": gateway and str(gateway.network),
        "gateway_ip": gateway and str(gateway.ip),
        "ipv6_subnet": row.get("ipv6_subnet") if row.get("ipv6_interface_type", "static") == "static" else None,
        "dhcp_enabled": row.get("dhcpd_enabled", False),
        "dhcp_start": row.get("dhcpd_start"),
        "dhcp_end": row.get("dhcpd_stop"),
    }


def _wlan(row: Row, scrubber: Scrubber) -> Row:
    return {
        "name": row["name"],
        "enabled": row.get("enabled", True),
        "security": _SECURITIES.get(row.get("security", ""), row.get("security")),
        "passphrase": scrubber.secret(row.get("x_passphrase")),
        "network": row.get("networkconf_id"),
        "guest": row.get("is_guest", False),
        "hidden": row.get("hide_ssid", False),
    }


def _port_forward(row: Row, scrubber: Scrubber) -> Row:
    source = row.get("src_firewall_group_id" if row.get("src_limiting_type") == "firewall_group" else "src")
    is_limited = flag(row.get("src_limiting_enabled", True)) and source != "any"
    return {
        "name": row.get("name"),
        "enabled": row.get("enabled", False),
        "protocol": row.get("proto"),
        "wan": row.get("pfwd_interface"),
        "outside_ports": _ports(row["dst_port"]),
        "inside_ip": row["fwd"],
        "inside_ports": _ports(row.get("fwd_port")),
        "allowed_from": source if is_limited else None,
    }


def _ports(ports: object) -> object:
    """A list of ports is in the order typed, which pairs outside with inside; only its spaces mean nothing."""
    return ports.replace(" ", "") if isinstance(ports, str) else ports


read_networks = Collection(
    "rest/networkconf",
    Network,
    _network,
    consumed=frozenset({"name", "purpose", "enabled", "dhcpd_enabled", "dhcpd_start", "dhcpd_stop"}),
    sources={"vlan": "vlan", "vlan_enabled": "vlan", "ip_subnet": "subnet", "ipv6_subnet": "ipv6_subnet"},
)
read_wlans = Collection(
    "rest/wlanconf",
    Wlan,
    _wlan,
    consumed=frozenset({"name", "enabled", "security", "x_passphrase", "networkconf_id", "is_guest", "hide_ssid"}),
)
read_port_forwards = Collection(
    "rest/portforward",
    PortForward,
    _port_forward,
    consumed=frozenset({"name", "enabled", "proto", "pfwd_interface", "dst_port", "fwd", "fwd_port"}),
    sources=dict.fromkeys(
        ("src", "src_limiting_enabled", "src_limiting_type", "src_firewall_group_id"), "allowed_from"
    ),
)
