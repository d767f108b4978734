"""A little of every other kind of configuration, for a site that has its networks, devices and clients."""

from typing import Any

from simulator.unifi import dpi
from simulator.unifi.configuration import add_row, add_setting, default_ap_group_id, default_user_group_id, host_address
from simulator.unifi.fake_ids import external_id, mac_address, secret
from simulator.unifi.firewall import add_zone_firewall
from simulator.unifi.site import Row, Site

# SSID, channel, security and usual signal.
_NEIGHBOURS = (
    ("Birch House", 6, "WPA2-Personal (AES/CCMP)", -66),
    ("Birch House 5G", 44, "WPA3-Personal (SAE)", -77),
    ("Corner Cafe", 1, "Open", -84),
    ("DIRECT-7F-Printer", 11, "WPA2-Personal (AES/CCMP)", -86),
    ("Number 14", 149, "WPA2-Personal (AES/CCMP)", -88),
    ("", 11, "WPA2-Personal (AES/CCMP)", -89),
)


def furnish(site: Site) -> None:
    """Needs the networks Internet, Default, IoT and Guest."""
    wan, lan, things, guest = (site.named(site.networks, name) for name in ("Internet", "Default", "IoT", "Guest"))
    access_points = [device for device in site.devices if device["type"] == "uap"]
    add_zone_firewall(site)
    _add_routing(site, wan, lan, things)
    _add_traffic_policy(site, wan, lan, things, guest)
    _add_names(site, lan)
    _add_profiles(site, lan, things, access_points)
    _add_settings(site, lan, things)
    _add_vouchers(site)
    _add_switching(site, [device for device in site.devices if device["type"] == "usw"])
    if access_points:
        _add_neighbours(site, access_points)
        _add_documented(site, "device-tags", name="Indoors", deviceIds=[ap["external_id"] for ap in access_points[:2]])
    site.collections["stat/sitedpi"] += [
        {"cat": category, "app": number} for category, number in (*dpi.NAMED_APPLICATIONS, dpi.UNIDENTIFIED)
    ]


def _add_routing(site: Site, wan: Row, lan: Row, things: Row) -> None:
    route = {"type": "nexthop-route", "network": "172.30.0.0/24", "nexthop": host_address(lan, 10), "distance": 1}
    hyphenated = {f"static-route_{key}": value for key, value in route.items()}
    add_row(site, "rest/routing", "Lab", enabled=True, type="static-route", gateway_type="default", **hyphenated)
    _add_v2(
        site,
        "trafficroutes",
        description="Work over the main line",
        **_matching("DOMAIN", lan) | {"domains": [{"domain": "work.example", "ports": [], "port_ranges": []}]},
        network_id=wan["_id"],
        next_hop="",
    )
    anything = {"filter_type": "NONE", "invert_address": False, "invert_port": False}
    _add_v2(
        site,
        "nat",
        description="Redirect IoT DNS",
        type="DNAT",
        rule_index=1,
        ip_version="IPV4",
        protocol="tcp_udp",
        in_interface=things["_id"],
        ip_address=host_address(lan, 11),
        port="53",
        source_filter=anything | {"firewall_group_ids": []},
        destination_filter=anything | {"firewall_group_ids": [], "filter_type": "ADDRESS_AND_PORT", "port": "53"},
        exclude=False,
        logging=False,
        is_predefined=False,
    )


def _add_traffic_policy(site: Site, wan: Row, lan: Row, things: Row, guest: Row) -> None:
    _add_v2(
        site,
        "trafficrules",
        description="No guest internet at night",
        action="BLOCK",
        **_matching("INTERNET", guest),
        app_ids=[],
        app_category_ids=[],
        network_ids=[],
        bandwidth_limit={"enabled": False, "download_limit_kbps": 2_000, "upload_limit_kbps": 2_000},
        schedule={"mode": "EVERY_DAY", "time_all_day": False, "time_range_start": "01:00", "time_range_end": "06:00"},
    )
    _add_v2(
        site,
        "qos-rules",
        name="Prioritize calls",
        index=10_000,
        objective="PRIORITIZE",
        wan_or_vpn_network=wan["_id"],
        source={"matching_target": "NETWORK", "network_ids": [lan["_id"]], "port_matching_type": "ANY"},
        destination={"matching_target": "APP", "app_ids": [dpi.application_id(6, 7)], "port_matching_type": "ANY"},
        schedule={"mode": "ALWAYS"},
    )
    site.collections["object-oriented-network-configs"].append(
        {
            "id": site.new_id("object-oriented-network-configs", 0),
            "name": "Slow down guests",
            "enabled": False,
            "target_type": "NETWORKS",
            "targets": [guest["_id"]],
            "qos": {"enabled": True, "mode": "LIMIT", "download_limit": {"enabled": True, "limit": 10_000}},
        }
    )
    camera = host_address(things, 10)
    _add_v2(
        site,
        "acl-rules",
        name="Isolate camera",
        type="MAC",
        action="BLOCK",
        acl_index=0,
        mac_acl_network_id=things["_id"],
        specific_enforcers=[],
        traffic_source=_macs(next((mac for mac in site.links if site.links[mac].ip == camera), "02:00:00:00:00:10")),
        traffic_destination=_macs(),
    )
    _add_v2(
        site,
        "content-filtering",
        name="Guest filter",
        categories=["ADULT", "MALWARE"],
        network_ids=[guest["_id"]],
        client_macs=[],
        allow_list=[],
        block_list=["ads.example"],
        safe_search=["GOOGLE"],
        schedule={"mode": "ALWAYS"},
    )


def _add_names(site: Site, lan: Row) -> None:
    records = (("nas.home.arpa", "A", host_address(lan, 10)), ("plex.home.arpa", "CNAME", "nas.home.arpa"))
    for key, kind, value in records:
        _add_v2(site, "static-dns", key=key, record_type=kind, value=value, ttl=0, port=0, priority=0, weight=0)
    _add_nameless(
        site,
        "rest/dynamicdns",
        service="dyndns",
        interface="wan",
        host_name=f"{site.name}.dyn.example",
        server="update.dyn.example",
        login="alex",
        x_password=secret("x_password", site.seed, "dynamic DNS"),
    )


def _add_profiles(site: Site, lan: Row, things: Row, access_points: list[Row]) -> None:
    built_in = {"attr_hidden_id": "Default", "attr_no_delete": True}
    unlimited = {"qos_rate_max_down": -1, "qos_rate_max_up": -1}
    add_row(site, "rest/usergroup", "Default", _id=default_user_group_id(site), **unlimited, **built_in)
    add_row(site, "rest/usergroup", "Slow lane", qos_rate_max_down=10_000, qos_rate_max_up=2_000)
    add_row(
        site,
        "rest/portconf",
        "IoT port",
        forward="native",
        native_networkconf_id=things["_id"],
        tagged_vlan_mgmt="block_all",
        op_mode="switch",
        poe_mode="auto",
        autoneg=True,
        isolation=False,
    )
    add_row(
        site,
        "rest/radiusprofile",
        "Default",
        external_id=external_id(site.seed, "RADIUS profile"),
        use_usg_auth_server=True,
        auth_servers=[{"ip": host_address(lan, 1), "port": 1_812, "x_secret": secret("x_secret", site.seed)}],
        acct_servers=[],
        **built_in,
    )
    password = secret("x_password", site.seed, "RADIUS user")
    add_row(site, "rest/account", "robin", x_password=password, vlan=20, tunnel_type=13, tunnel_medium_type=6)
    site.collections["apgroups"].append(
        {
            "_id": default_ap_group_id(site),
            "name": "All APs",
            "device_macs": [device["mac"] for device in access_points],
            "for_wlanconf": False,
            "attr_hidden_id": "default",
            "attr_no_delete": True,
        }
    )


def _add_settings(site: Site, lan: Row, things: Row) -> None:
    def secrets(*fields: str) -> Row:
        return {field: secret(field, site.seed, "setting") for field in fields}

    sections: dict[str, Row] = {
        "ips": {
            "ips_mode": "ips",
            "enabled_categories": ["botcc", "emerging-exploit", "emerging-malware", "emerging-scan"],
            "enabled_networks": [lan["_id"], things["_id"]],
            "honeypot_enabled": False,
            "suppression": {"alerts": [], "whitelist": []},
        },
        "mgmt": {
            "auto_upgrade": False,
            "x_ssh_enabled": True,
            "x_ssh_auth_password_enabled": True,
            **secrets("x_ssh_username", "x_ssh_password", "x_ssh_sha512passwd", "x_mgmt_key", "x_api_token"),
        },
        "snmp": {"enabled": True, "enabledV3": False, "username": "monitor", **secrets("community", "x_password")},
        "connectivity": {"enabled": True, "uplink_type": "gateway", **secrets("x_mesh_psk")},
        "ntp": {"setting_preference": "manual", "ntp_server_1": "time.example"},
        "dpi": {"enabled": True, "fingerprintingEnabled": True},
    }
    for key, fields in sections.items():
        add_setting(site, key, **fields)


def _add_vouchers(site: Site) -> None:
    minutes = 60 * 24 * 60
    in_use = {"start_time": site.timestamp, "end_time": site.timestamp + minutes * 60}
    vouchers: dict[str, Row] = {
        "Weekend visitors": {"duration": 2_880, "quota": 1, "used": 0, "status": "VALID_ONE"},
        "Babysitter": {"duration": minutes, "quota": 0, "used": 1, "status": "USED_MULTIPLE", **in_use},
    }
    for note, fields in vouchers.items():
        issued = {"code": secret("code", site.seed, note), "admin_name": "alex", "create_time": site.timestamp}
        _add_nameless(site, "stat/voucher", note=note, for_hotspot=False, qos_overwrite=False, **issued, **fields)


def _add_switching(site: Site, switches: list[Row]) -> None:
    ids = [switch["external_id"] for switch in switches[:2]]
    if not ids:
        return
    _add_documented(site, "switching/lags", type="LOCAL", members=[{"deviceId": ids[0], "portIdxs": [13, 14]}])
    if len(ids) == 2:
        members = [{"deviceId": device} for device in ids]
        _add_documented(site, "switching/switch-stacks", name="House stack", members=members, lags=[])
        peers = [
            {"role": role, "deviceId": device, "linkPortIdxs": [port]}
            for role, device, port in zip(("TOP", "BOTTOM"), ids, (15, 7), strict=True)
        ]
        _add_documented(site, "switching/mc-lag-domains", name="House pair", peers=peers, lags=[])


def _add_neighbours(site: Site, access_points: list[Row]) -> None:
    for index, (essid, channel, security, signal) in enumerate(_NEIGHBOURS):
        # Two access points hear the loudest one, and each reports it.
        for observer in access_points[:2] if index == 0 else [access_points[index % len(access_points)]]:
            band = "ng" if channel <= 14 else "na"
            _add_nameless(
                site,
                "stat/rogueap",
                bssid=mac_address("06", site.seed, "neighbour", index),
                ap_mac=observer["mac"],
                essid=essid,
                channel=channel,
                band=band,
                radio=band,
                bw=20,
                security=security,
                signal=signal,
                noise=-96,
                oui="",
                is_rogue=False,
                is_adhoc=False,
                is_ubnt=False,
            )


def _matching(target: str, network: Row) -> Row:
    lists: Row = {name: [] for name in ("domains", "ip_addresses", "ip_ranges", "regions")}
    return lists | {"matching_target": target, "target_devices": [{"type": "NETWORK", "network_id": network["_id"]}]}


def _macs(*macs: str) -> Row:
    unused: Row = {"ips_or_subnets": [], "network_ids": [], "ports": []}
    return {"type": "CLIENT_MAC", "specific_mac_addresses": list(macs), **unused}


def _add_nameless(site: Site, path: str, **fields: Any) -> None:
    rows = site.collections[path]
    rows.append({"_id": site.new_id(path, len(rows)), "site_id": site.id, **fields})


def _add_v2(site: Site, path: str, **fields: Any) -> None:
    rows = site.collections[path]
    rows.append({"_id": site.new_id(path, len(rows)), "enabled": True, **fields})


def _add_documented(site: Site, path: str, **fields: Any) -> None:
    rows = site.collections[path]
    rows.append({"id": external_id(site.seed, path, len(rows)), "metadata": {"origin": "USER_DEFINED"}, **fields})
