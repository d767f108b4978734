"""Adds networks, WLANs, port forwards, known clients and other classic rows to a site.

The classic, V2 and Integration APIs each give rows their own id fields, so each has its own function to add one. A
`path` is a key of `Site.collections`, such as "rest/routing".
"""

from ipaddress import IPv4Interface
from typing import Any

from simulator.unifi.fake_ids import external_id, secret
from simulator.unifi.site import Link, Row, Site

ISP_NAME_SERVERS = ("198.51.100.53", "198.51.100.54")
_SETTINGS = "rest/setting"


def add_network(site: Site, name: str, subnet: str, *, vlan: int | None = None, guest: bool = False) -> Row:
    """Add a LAN and return its row. `subnet` is the gateway's address with a prefix, such as 192.168.1.1/24."""
    addresses = IPv4Interface(subnet).network
    row = _named_row(site, "network", name) | {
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
    if vlan is None:
        # The network without a VLAN is the built-in one, which cannot be deleted.
        row |= {"attr_hidden_id": "LAN", "attr_no_delete": True}
    else:
        row["vlan"] = vlan
    site.networks.append(row)
    return row


def add_wan(site: Site, name: str) -> Row:
    """Add the network of a PPPoE internet connection and return its row."""
    row = _named_row(site, "network", name) | {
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
    """Add a WPA2 WLAN on a network and return its row. `fields` replace the defaults."""
    guest = network["purpose"] == "guest"
    row = _named_row(site, "wlan", name) | {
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
    """Add a forward of a TCP port to the address `to`, and return its row. `fields` replace the defaults."""
    row = _named_row(site, "port forward", name) | {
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
    """Make a client known, without connecting it, and return its row.

    It is first seen now, unless `fields` says otherwise. With `reserved`, the link's address is its fixed address.
    """
    is_guest = any(network["_id"] == link.network_id and network["purpose"] == "guest" for network in site.networks)
    row = {
        "_id": site.new_id("user", mac),
        "site_id": site.id,
        "mac": mac,
        "oui": "",
        "is_wired": link.wlan_id is None,
        "is_guest": is_guest,
        "first_seen": site.timestamp,
        "last_seen": site.timestamp,
        "usergroup_id": "",
        "network_members_group_ids": [],
        **fields,
    }
    if "name" in row:
        # UniFi's mark for a client that someone has named.
        row["noted"] = True
    if reserved:
        row |= {"use_fixedip": True, "fixed_ip": link.ip, "network_id": link.network_id}
    site.users.append(row)
    site.links[mac] = link
    return row


def add_row(site: Site, path: str, name: str, **fields: Any) -> Row:
    """Add a named row to one of the classic `collections`, and return it."""
    row = _named_row(site, path, name) | fields
    site.collections[path].append(row)
    return row


def add_unnamed_row(site: Site, path: str, **fields: Any) -> None:
    """Add a row that has no name to one of the classic `collections`."""
    rows = site.collections[path]
    rows.append({"_id": site.new_id(path, len(rows)), "site_id": site.id, **fields})


def add_v2_row(site: Site, path: str, **fields: Any) -> None:
    """Add an enabled row to one of the V2 `collections`."""
    rows = site.collections[path]
    rows.append({"_id": site.new_id(path, len(rows)), "enabled": True, **fields})


def add_integration_row(site: Site, path: str, **fields: Any) -> None:
    """Add a row to one of the `collections` that only the Integration API serves."""
    rows = site.collections[path]
    rows.append({"id": external_id(site.seed, path, len(rows)), "metadata": {"origin": "USER_DEFINED"}, **fields})


def add_setting(site: Site, key: str, **fields: Any) -> None:
    """Add a section of the site's settings, such as "ips"."""
    add_unnamed_row(site, _SETTINGS, key=key, **fields)


def find_setting(site: Site, key: str) -> Row:
    """Return the section of the site's settings that has this key."""
    return next(row for row in site.collections[_SETTINGS] if row["key"] == key)


def host_address(network: Row, number: int) -> str:
    """Return the address with that host number in a network's subnet."""
    return str(IPv4Interface(network["ip_subnet"]).network[number])


def default_ap_group_id(site: Site) -> str:
    """Return the id of the group "All APs"."""
    return site.new_id("ap group")


def default_user_group_id(site: Site) -> str:
    """Return the id of the user group "Default"."""
    return site.new_id("user group")


def _named_row(site: Site, row_type: str, name: str) -> Row:
    """Return the fields that every named classic row starts with."""
    return {"_id": site.new_id(row_type, name), "site_id": site.id, "name": name}
