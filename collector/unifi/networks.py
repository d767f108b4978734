"""Networks, WLANs, port forwards, static routes and DNS."""

import ipaddress

from collector.base.mapping import Row, is_true
from collector.base.scrubbing import Scrubber
from collector.unifi.config_list import ConfigList, port_list
from store.addresses import address_span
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
_DTIM_PERIODS = ("dtim_ng", "dtim_na", "dtim_6e")
# A save spells these out on a forward that is open to anyone.
_UNLIMITED_SOURCE = {"src": "any", "src_limiting_enabled": False, "src_limiting_type": "ip"}


def _network(row: Row, scrubber: Scrubber) -> Row:
    # "ip_subnet" is the gateway's own address, with the network's prefix.
    gateway = ipaddress.ip_interface(str(row["ip_subnet"])) if row.get("ip_subnet") else None
    has_pool = is_true(row.get("dhcpd_enabled")) and row.get("dhcpd_start") and row.get("dhcpd_stop")
    return {
        "purpose": _PURPOSES.get(row.get("purpose", ""), row.get("purpose")),
        # The id lingers after tagging is switched off.
        "vlan": row.get("vlan") if is_true(row.get("vlan_enabled", True)) else None,
        "subnet": gateway and str(gateway.network),
        "gateway_ip": gateway and str(gateway.ip),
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


def _self_written_in_network(row: Row) -> set[str]:
    """Return the switch that the controller forces on, on a line that has no use for it."""
    if is_true(row.get("wan_dslite_remote_host_auto")) and "dslite" not in str(row.get("wan_type")):
        return {"attributes.wan_dslite_remote_host_auto"}
    return set()


def _wlan(row: Row, scrubber: Scrubber) -> Row:
    return {
        "security": _SECURITIES.get(row.get("security", ""), row.get("security")),
        "passphrase": _passphrase(row, scrubber),
    }


def _passphrase(row: Row, scrubber: Scrubber) -> str | None:
    """Return the fingerprint of the passphrase that is in force."""
    if _needs_no_passphrase(row):
        return None
    # With private keys, the controller makes up a passphrase that nobody uses. Some accounts are sent none.
    if is_true(row.get("private_preshared_keys_enabled")) or "x_passphrase" not in row:
        return str(UNOBSERVED)
    return scrubber.secret(row["x_passphrase"])


def _needs_no_passphrase(wlan: Row) -> bool:
    """Return whether any passphrase in the row is only left over from an earlier choice of security."""
    return wlan.get("security") in ("open", "wpaeap")


def _self_written_in_wlan(row: Row) -> set[str]:
    """Return what the controller fills in by itself, or what only follows from the choice of security."""
    fields = set()
    if _needs_no_passphrase(row):
        fields.add("passphrase")
    if row.get("dtim_mode") == "default":
        fields.update(f"attributes.{name}" for name in _DTIM_PERIODS)
    asks_radius = (
        row.get("security") not in ("open", "wpapsk")
        or is_true(row.get("radius_mac_auth_enabled"))
        or row.get("wpa_psk_radius") in ("optional", "required")
    )
    if not asks_radius:
        fields.add("attributes.radiusprofile_id")
    return fields


def _defaults_in_forward(row: Row) -> set[str]:
    """Return the paths that only say that anyone may use the forward, as the column allowed_from does."""
    return {f"attributes.{name}" for name, default in _UNLIMITED_SOURCE.items() if row.get(name, default) == default}


def _port_forward(row: Row, scrubber: Scrubber) -> Row:
    source = row.get("src_firewall_group_id" if row.get("src_limiting_type") == "firewall_group" else "src")
    is_limited = is_true(row.get("src_limiting_enabled", True)) and source != "any"
    return {
        # Not sorted: their order pairs outside ports with inside ones.
        "outside_ports": ",".join(port_list(row["dst_port"])),
        "inside_ports": ",".join(port_list(row.get("fwd_port"))),
        "allowed_from": source if is_limited else None,
    }


def _dns_record(row: Row, scrubber: Scrubber) -> Row:
    is_host = row.get("record_type") in _RECORDS_THAT_HOLD_HOSTS
    return {"value": row.get("value") if is_host else scrubber.secret(row.get("value"))}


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
    derive=_network,
    dropped=["purpose", "openvpn_configuration_status"],
    kept_if={
        **dict.fromkeys(_IPV6_DEFAULTS, lambda row: row.get("ipv6_interface_type", "none") != "none"),
        # A single time server can be stored in both fields.
        "dhcpd_ntp_2": lambda row: row["dhcpd_ntp_2"] != row.get("dhcpd_ntp_1"),
    },
    self_written=_self_written_in_network,
    has_secrets=True,
    is_never_empty=True,
    sources={"vlan": "vlan", "vlan_enabled": "vlan", "ip_subnet": "subnet", "ipv6_subnet": "ipv6_subnet"},
)
WLANS = ConfigList(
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
    self_written=_self_written_in_wlan,
    has_secrets=True,
    dropped=["security", "x_passphrase", "x_iapp_key"],
    kept_if={
        # The older form of wlan_bands.
        "wlan_band": lambda row: not row.get("wlan_bands"),
        "bc_filter_list": lambda row: is_true(row.get("bc_filter_enabled")),
        **dict.fromkeys(_MINIMUM_RATES, lambda row: row.get("minrate_setting_preference") != "auto"),
    },
)
PORT_FORWARDS = ConfigList(
    PortForward,
    "rest/portforward",
    copied={"name": "name", "enabled": "enabled", "protocol": "proto", "wan": "pfwd_interface", "inside_ip": "fwd"},
    defaults={"enabled": False},
    derive=_port_forward,
    self_written=_defaults_in_forward,
    dropped=["dst_port", "fwd_port", "lease_duration"],
    sources={
        **dict.fromkeys(("src", "src_limiting_enabled", "src_limiting_type", "src_firewall_group_id"), "allowed_from"),
        # A forward on one WAN has the first, and one on all of them has the second.
        **dict.fromkeys(("destination_ip", "destination_ips"), "wan"),
    },
    required=("dst_port", "fwd"),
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
DNS_RECORDS = ConfigList(
    DnsRecord,
    "static-dns",
    copied={"name": "key", "type": "record_type", "enabled": "enabled"},
    defaults={"enabled": True},
    derive=_dns_record,
    dropped=["value"],
    required=("key",),
)
DYNAMIC_DNS = ConfigList(
    DynamicDns,
    "rest/dynamicdns",
    copied={"name": "host_name", "service": "service", "wan": "interface"},
    has_secrets=True,
    required=("service",),
)
