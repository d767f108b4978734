"""Networks, WLANs, port forwards, static routes and DNS."""

import ipaddress

from collector.mapping import Row, flag
from collector.scrubbing import Scrubber
from collector.unifi.collection import Collection, port_list
from store.kinds.base import UNOBSERVED
from store.kinds.names import DnsRecord, DynamicDns
from store.kinds.networks import Network, PortForward, Route
from store.kinds.wireless import Wlan

_PURPOSES = {
    "corporate": "lan",
    "vlan-only": "vlan_only",
    "remote-user-vpn": "vpn_server",
    "vpn-client": "vpn_client",
    "site-vpn": "site_vpn",
}
_SECURITIES = {"wpapsk": "wpa_personal", "wpaeap": "wpa_enterprise"}
_RECORDS_THAT_HOLD_HOSTS = ("A", "AAAA", "CNAME", "MX", "NS", "SRV")
# A save fills these in even on a network that has no IPv6.
_IPV6_DEFAULTS = (
    *("ipv6_ra_enabled", "ipv6_ra_priority", "ipv6_ra_preferred_lifetime", "ipv6_ra_valid_lifetime"),
    *("ipv6_pd_start", "ipv6_pd_stop", "ipv6_pd_auto_prefixid_enabled"),
)
_MINIMUM_RATES = ("minrate_ng_data_rate_kbps", "minrate_na_data_rate_kbps")


def _network(row: Row, scrubber: Scrubber) -> Row:
    # "ip_subnet" is the gateway's own address, with the network's prefix.
    gateway = ipaddress.ip_interface(str(row["ip_subnet"])) if row.get("ip_subnet") else None
    has_pool = flag(row.get("dhcpd_enabled")) and row.get("dhcpd_start") and row.get("dhcpd_stop")
    return {
        "purpose": _PURPOSES.get(row.get("purpose", ""), row.get("purpose")),
        # The id lingers after tagging is switched off.
        "vlan": row.get("vlan") if flag(row.get("vlan_enabled", True)) else None,
        "subnet": gateway and str(gateway.network),
        "gateway_ip": gateway and str(gateway.ip),
        "ipv6_subnet": row.get("ipv6_subnet") if row.get("ipv6_interface_type", "static") == "static" else None,
        "dhcp_pool": f"{row['dhcpd_start']}-{row['dhcpd_stop']}" if has_pool else None,
    }


def _wlan(row: Row, scrubber: Scrubber) -> Row:
    # With private keys, the controller makes up a passphrase that nobody uses.
    is_made_up = flag(row.get("private_preshared_keys_enabled"))
    return {
        "security": _SECURITIES.get(row.get("security", ""), row.get("security")),
        "passphrase": UNOBSERVED if is_made_up else scrubber.secret(row.get("x_passphrase")),
    }


def _port_forward(row: Row, scrubber: Scrubber) -> Row:
    source = row.get("src_firewall_group_id" if row.get("src_limiting_type") == "firewall_group" else "src")
    is_limited = flag(row.get("src_limiting_enabled", True)) and source != "any"
    return {
        # Not sorted: their order pairs outside ports with inside ones.
        "outside_ports": ",".join(port_list(row["dst_port"])),
        "inside_ports": ",".join(port_list(row.get("fwd_port"))),
        "allowed_from": source if is_limited else None,
    }


def _dns_record(row: Row, scrubber: Scrubber) -> Row:
    is_host = row.get("record_type") in _RECORDS_THAT_HOLD_HOSTS
    return {"value": row.get("value") if is_host else scrubber.secret(row.get("value"))}


NETWORKS = Collection(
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
    derive=_network,
    dropped=["purpose", "openvpn_configuration_status"],
    kept_if=dict.fromkeys(_IPV6_DEFAULTS, lambda row: row.get("ipv6_interface_type", "none") != "none"),
    is_never_empty=True,
    sources={"vlan": "vlan", "vlan_enabled": "vlan", "ip_subnet": "subnet", "ipv6_subnet": "ipv6_subnet"},
)
WLANS = Collection(
    Wlan,
    "rest/wlanconf",
    copied={
        "name": "name",
        "enabled": "enabled",
        "network": "networkconf_id",
        "guest": "is_guest",
        "hidden": "hide_ssid",
    },
    defaults={"enabled": True, "is_guest": False, "hide_ssid": False},
    derive=_wlan,
    dropped=["security", "x_passphrase", "x_iapp_key"],
    kept_if={
        # The older form of wlan_bands.
        "wlan_band": lambda row: not row.get("wlan_bands"),
        "bc_filter_list": lambda row: flag(row.get("bc_filter_enabled")),
        **dict.fromkeys(_MINIMUM_RATES, lambda row: row.get("minrate_setting_preference") != "auto"),
    },
)
PORT_FORWARDS = Collection(
    PortForward,
    "rest/portforward",
    copied={"name": "name", "enabled": "enabled", "protocol": "proto", "wan": "pfwd_interface", "inside_ip": "fwd"},
    defaults={"enabled": False},
    derive=_port_forward,
    dropped=["dst_port", "fwd_port", "lease_duration"],
    sources={
        **dict.fromkeys(("src", "src_limiting_enabled", "src_limiting_type", "src_firewall_group_id"), "allowed_from"),
        # A forward on one WAN has the first, and one on all of them has the second.
        **dict.fromkeys(("destination_ip", "destination_ips"), "wan"),
    },
    required=("dst_port", "fwd"),
)
ROUTES = Collection(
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
DNS_RECORDS = Collection(
    DnsRecord,
    "static-dns",
    copied={"name": "key", "type": "record_type", "enabled": "enabled"},
    defaults={"enabled": True},
    derive=_dns_record,
    dropped=["value"],
    required=("key",),
)
DYNAMIC_DNS = Collection(
    DynamicDns,
    "rest/dynamicdns",
    copied={"name": "host_name", "service": "service", "wan": "interface"},
    required=("service",),
)
