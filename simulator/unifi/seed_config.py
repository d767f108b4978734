"""Gives a site a little of every sort of configuration besides its networks, devices and clients."""

from typing import NamedTuple

from simulator.unifi import dpi
from simulator.unifi.fake_ids import external_id, mac_address, secret
from simulator.unifi.firewall import add_zone_firewall
from simulator.unifi.row_builders import (
    add_integration_row,
    add_row,
    add_setting,
    add_unnamed_row,
    add_v2_row,
    default_ap_group_id,
    default_user_group_id,
    host_address,
)
from simulator.unifi.seed_traffic_rules import add_routes_and_nat, add_traffic_rules
from simulator.unifi.site import Row, Site


class _Neighbour(NamedTuple):
    """A neighbouring wireless network, with its usual signal in dBm."""

    ssid: str
    channel: int
    security: str
    signal: int


# The loudest comes first.
_NEIGHBOURS = (
    _Neighbour("Birch House", 6, "WPA2-Personal (AES/CCMP)", -66),
    _Neighbour("Birch House 5G", 44, "WPA3-Personal (SAE)", -77),
    _Neighbour("Corner Cafe", 1, "Open", -84),
    _Neighbour("DIRECT-7F-Printer", 11, "WPA2-Personal (AES/CCMP)", -86),
    _Neighbour("Number 14", 149, "WPA2-Personal (AES/CCMP)", -88),
    _Neighbour("", 11, "WPA2-Personal (AES/CCMP)", -89),
)


def add_seed_config(site: Site) -> None:
    """Add rows to every one of the site's `collections`.

    The site must have its devices and clients, and the networks Internet, Default, IoT and Guest.
    """
    wan = site.named(site.networks, "Internet")
    lan = site.named(site.networks, "Default")
    iot = site.named(site.networks, "IoT")
    guest = site.named(site.networks, "Guest")
    access_points = [device for device in site.devices if device["type"] == "uap"]
    add_zone_firewall(site)
    add_routes_and_nat(site, wan, lan, iot)
    add_traffic_rules(site, wan, lan, iot, guest)
    _add_dns(site, lan)
    _add_profiles(site, lan, iot, access_points)
    _add_settings(site, lan, iot)
    _add_vouchers(site)
    _add_switching(site, [device for device in site.devices if device["type"] == "usw"])
    if access_points:
        _add_neighbours(site, access_points)
        indoor_ids = [access_point["external_id"] for access_point in access_points[:2]]
        add_integration_row(site, "device-tags", name="Indoors", deviceIds=indoor_ids)
    # The applications that have traffic. `dpi` works out their counters when it is asked.
    site.collections["stat/sitedpi"] += [
        {"cat": category, "app": number} for category, number in (*dpi.NAMED_APPLICATIONS, dpi.UNIDENTIFIED)
    ]


def _add_dns(site: Site, lan: Row) -> None:
    """Add two local DNS records and a dynamic DNS account."""
    records = (("nas.home.arpa", "A", host_address(lan, 10)), ("plex.home.arpa", "CNAME", "nas.home.arpa"))
    # UniFi calls a record's domain name its key.
    for key, record_type, value in records:
        add_v2_row(
            site, "static-dns", key=key, record_type=record_type, value=value, ttl=0, port=0, priority=0, weight=0
        )
    add_unnamed_row(
        site,
        "rest/dynamicdns",
        service="dyndns",
        interface="wan",
        host_name=f"{site.name}.dyn.example",
        server="update.dyn.example",
        login="alex",
        x_password=secret("x_password", site.seed, "dynamic DNS"),
    )


def _add_profiles(site: Site, lan: Row, iot: Row, access_points: list[Row]) -> None:
    """Add user groups, a port profile, a RADIUS profile with one user, and the default group of access points."""
    built_in = {"attr_hidden_id": "Default", "attr_no_delete": True}
    unlimited = {"qos_rate_max_down": -1, "qos_rate_max_up": -1}
    add_row(site, "rest/usergroup", "Default", _id=default_user_group_id(site), **unlimited, **built_in)
    add_row(site, "rest/usergroup", "Slow lane", qos_rate_max_down=10_000, qos_rate_max_up=2_000)
    add_row(
        site,
        "rest/portconf",
        "IoT port",
        forward="native",
        native_networkconf_id=iot["_id"],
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
    # In RADIUS, tunnel type 13 (VLAN) with medium 6 (IEEE 802) puts the user on a VLAN.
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


def _add_settings(site: Site, lan: Row, iot: Row) -> None:
    """Add sections of the site's settings, several of them with secrets."""

    def secrets(*fields: str) -> Row:
        """Return a fake secret for each of these fields."""
        return {field: secret(field, site.seed, "setting") for field in fields}

    sections: dict[str, Row] = {
        "ips": {
            "ips_mode": "ips",
            "enabled_categories": ["botcc", "emerging-exploit", "emerging-malware", "emerging-scan"],
            "enabled_networks": [lan["_id"], iot["_id"]],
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
    """Add one unused hotspot voucher, and one that is in use for sixty days."""
    sixty_days_in_minutes = 60 * 24 * 60
    in_use = {"start_time": site.timestamp, "end_time": site.timestamp + sixty_days_in_minutes * 60}
    vouchers: dict[str, Row] = {
        "Weekend visitors": {"duration": 2_880, "quota": 1, "used": 0, "status": "VALID_ONE"},
        "Babysitter": {"duration": sixty_days_in_minutes, "quota": 0, "used": 1, "status": "USED_MULTIPLE", **in_use},
    }
    for note, fields in vouchers.items():
        issued = {"code": secret("code", site.seed, note), "admin_name": "alex", "create_time": site.timestamp}
        add_unnamed_row(site, "stat/voucher", note=note, for_hotspot=False, qos_overwrite=False, **issued, **fields)


def _add_switching(site: Site, switches: list[Row]) -> None:
    """Add a link aggregation group on the first switch, and a stack and an MC-LAG domain of the first two."""
    if not switches:
        return
    first_id = switches[0]["external_id"]
    add_integration_row(site, "switching/lags", type="LOCAL", members=[{"deviceId": first_id, "portIdxs": [13, 14]}])
    if len(switches) == 1:
        return
    second_id = switches[1]["external_id"]
    members = [{"deviceId": first_id}, {"deviceId": second_id}]
    add_integration_row(site, "switching/switch-stacks", name="House stack", members=members, lags=[])
    peers = [
        {"role": "TOP", "deviceId": first_id, "linkPortIdxs": [15]},
        {"role": "BOTTOM", "deviceId": second_id, "linkPortIdxs": [7]},
    ]
    add_integration_row(site, "switching/mc-lag-domains", name="House pair", peers=peers, lags=[])


def _add_neighbours(site: Site, access_points: list[Row]) -> None:
    """Add the neighbouring wireless networks that the access points hear."""
    for index, neighbour in enumerate(_NEIGHBOURS):
        observers = [access_points[index % len(access_points)]]
        if index == 0:
            # Two access points hear the loudest one, and each reports it.
            observers = access_points[:2]
        band = "ng" if neighbour.channel <= 14 else "na"
        for observer in observers:
            add_unnamed_row(
                site,
                "stat/rogueap",
                bssid=mac_address("06", site.seed, "neighbour", index),
                ap_mac=observer["mac"],
                essid=neighbour.ssid,
                channel=neighbour.channel,
                band=band,
                radio=band,
                bw=20,
                security=neighbour.security,
                signal=neighbour.signal,
                noise=-96,
                oui="",
                is_rogue=False,
                is_adhoc=False,
                is_ubnt=False,
            )
