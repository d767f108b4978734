"""Adds networks, WLANs, port forwards, known clients and other classic rows to a site."""

from ipaddress import IPv4Interface
from typing import Any

from simulator.unifi.fake_ids import external_id, secret
from simulator.unifi.site import Link, Row, Site

ISP_NAME_SERVERS = ("198.51.100.53", "198.51.100.54")
_SETTINGS = "rest/setting"


def add_network(site: Site, name: str, subnet: str, *, vlan: int | None = None, guest: bool = False) -> Row:
    """`subnet` is the gateway's address with a prefix, such as 192.168.1.1/24."""
    addresses = IPv4Interface(subnet).network
    row = _identity(site, "network", name) | {
        "external_id": external_id(site.seed, "network", name),
        "purpose": "guest" if guest else "corporate",
        "enabled": True,
        "ip_subnet": subnet,
        "networkgroup": "LAN",
        "vlan_enabled": vlan is not None,
        "domain_name": "home.arpa",
        "dhcpd_enabled": True,
        "dhcpd_start": str(addresses[6]),
        "dhcpd_stop": str(addresses[-2]),
        "dhcpd_leasetime": 3_600 if guest else 86_400,
        "dhcpd_dns_enabled": False,
        "dhcpguard_enabled": False,
        "igmp_snooping": False,
        "internet_access_enabled": True,
        "network_isolation_enabled": guest,
        "ipv6_interface_type": "none",
        "is_nat": True,
        "mdns_enabled": not guest,
        "setting_preference": "manual",
    }
    row |= {"attr_hidden_id": "LAN", "attr_no_delete": True} if vlan is None else {"vlan": vlan}
    site.networks.append(row)
    return row


def add_wan(site: Site, name: str) -> Row:
    row = _identity(site, "network", name) | {
        "external_id": external_id(site.seed, "network", name),
        "attr_hidden_id": "WAN",
        "attr_no_delete": True,
        "purpose": "wan",
        "enabled": True,
        "wan_networkgroup": "WAN",
        "wan_type": "pppoe",
        "wan_type_v6": "disabled",
        "wan_username": f"{site.name}@isp.example",
        "x_wan_password": secret("x_wan_password", site.seed),
        "wan_pppoe_username_enabled": True,
        "wan_pppoe_password_enabled": True,
        "wan_dns_preference": "manual",
        "wan_dns1": ISP_NAME_SERVERS[0],
        "wan_dns2": ISP_NAME_SERVERS[1],
        "wan_dhcp_options": [],
        "wan_ip_aliases": [],
        "wan_failover_priority": 1,
        "wan_load_balance_type": "failover-only",
        "wan_provider_capabilities": {
            "download_kilobits_per_second": 500_000,
            "upload_kilobits_per_second": 100_000,
        },
        "wan_smartq_enabled": False,
        "wan_vlan_enabled": False,
    }
    site.networks.append(row)
    return row


def add_wlan(site: Site, name: str, network: Row, **fields: Any) -> Row:
    guest = network["purpose"] == "guest"
    row = _identity(site, "wlan", name) | {
        "enabled": True,
        "networkconf_id": network["_id"],
        "usergroup_id": default_user_group_id(site),
        "ap_group_mode": "all",
        "ap_group_ids": [default_ap_group_id(site)],
        "wlan_band": "both",
        "wlan_bands": ["2g", "5g"],
        "security": "wpapsk",
        "wpa_mode": "wpa2",
        "wpa_enc": "ccmp",
        "wpa3_support": False,
        "wpa3_transition": False,
        "pmf_mode": "disabled",
        "x_passphrase": secret("x_passphrase", site.seed, name),
        "x_iapp_key": secret("x_iapp_key", site.seed, name),
        "private_preshared_keys_enabled": False,
        "private_preshared_keys": [],
        "group_rekey": 3_600,
        "hide_ssid": False,
        "is_guest": guest,
        "l2_isolation": guest,
        "bss_transition": True,
        "fast_roaming_enabled": False,
        "mac_filter_enabled": False,
        "mac_filter_policy": "allow",
        "mac_filter_list": [],
        "schedule_enabled": False,
        "schedule_with_duration": [],
        **fields,
    }
    site.wlans.append(row)
    return row


def add_port_forward(site: Site, name: str, port: int, to: str, **fields: Any) -> Row:
    row = _identity(site, "port forward", name) | {
        "enabled": True,
        "pfwd_interface": "wan",
        "src": "any",
        "destination_ip": "any",
        "dst_port": str(port),
        "fwd": to,
        "fwd_port": str(port),
        "proto": "tcp",
        "log": False,
        **fields,
    }
    site.port_forwards.append(row)
    return row


def add_client(site: Site, mac: str, link: Link, *, reserved: bool = False, **fields: Any) -> Row:
    """Make a client known, first seen now unless `fields` says otherwise, without connecting it."""
    row = {
        "_id": site.new_id("user", mac),
        "site_id": site.id,
        "mac": mac,
        "oui": "",
        "is_wired": link.wlan_id is None,
        "is_guest": any(row["_id"] == link.network_id and row["purpose"] == "guest" for row in site.networks),
        "first_seen": site.timestamp,
        "last_seen": site.timestamp,
        "usergroup_id": "",
        "network_members_group_ids": [],
        **fields,
    }
    if "name" in row:
        row["noted"] = True
    if reserved:
        row |= {"use_fixedip": True, "fixed_ip": link.ip, "network_id": link.network_id}
    site.users.append(row)
    site.links[mac] = link
    return row


def add_row(site: Site, path: str, name: str, **fields: Any) -> Row:
    """A named row in one of the classic `collections`."""
    row = _identity(site, path, name) | fields
    site.collections[path].append(row)
    return row


def add_setting(site: Site, key: str, **fields: Any) -> None:
    rows = site.collections[_SETTINGS]
    rows.append({"_id": site.new_id(_SETTINGS, len(rows)), "site_id": site.id, "key": key, **fields})


def setting(site: Site, key: str) -> Row:
    return next(row for row in site.collections[_SETTINGS] if row["key"] == key)


def host_address(network: Row, number: int) -> str:
    return str(IPv4Interface(network["ip_subnet"]).network[number])


def default_ap_group_id(site: Site) -> str:
    return site.new_id("ap group")


def default_user_group_id(site: Site) -> str:
    return site.new_id("user group")


def _identity(site: Site, kind: str, name: str) -> Row:
    return {"_id": site.new_id(kind, name), "site_id": site.id, "name": name}
