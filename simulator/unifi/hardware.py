"""Adds gateways, switches and access points to a site, booted at the site's `now`.

An `uplink` argument is the (device, port number) that the new device is cabled to.
"""

from simulator.unifi.fake_ids import external_id, object_id, secret
from simulator.unifi.row_builders import ISP_NAME_SERVERS, add_wan
from simulator.unifi.site import ONLINE, Row, Site

# A device and the number of one of its ports.
type DevicePort = tuple[Row, int]

# By number of ports.
SWITCH_MODELS = {8: "US8P150", 16: "USL16P", 24: "US24P250"}
_GIGABIT_LINK: Row = {"type": "wire", "up": True, "speed": 1_000, "full_duplex": True}


def add_gateway(site: Site, name: str, mac: str, wan_ip: str) -> Row:
    """Add a gateway and return its row. Ports 1 to 4 face the LAN, and port 5 the internet."""
    wan = {"ip": wan_ip, "mac": mac, "name": "ppp0", "netmask": "255.255.255.255"} | _GIGABIT_LINK
    row = _add_device(site, name, mac, wan_ip, "udm", "UDRULT", "5.1.19.30412")
    row.update(
        port_table=_port_table(5, poe=False),
        port_overrides=[],
        uplink=wan | {"port_idx": 5, "nameservers": list(ISP_NAME_SERVERS)},
        wan1=wan | {"enable": True, "ifname": "eth4", "dns": list(ISP_NAME_SERVERS)},
        last_wan_ip=wan_ip,
        last_wan_status={"WAN": "online"},
        guest_token=secret("guest_token", mac),
        x_inform_authkey=secret("x_inform_authkey", mac),
    )
    return row


def add_second_wan(site: Site, name: str = "Backup", ip: str = "198.51.100.200") -> Row:
    """Give the gateway a standby line, and return its network."""
    gateway = site.gateway
    network = add_wan(site, name)
    network.update(attr_hidden_id="WAN2", wan_networkgroup="WAN2", wan_failover_priority=2)
    gateway["wan2"] = gateway["wan1"] | _GIGABIT_LINK | {"ip": ip, "name": "ppp1", "ifname": "eth3"}
    gateway["last_wan_status"]["WAN2"] = "online"
    for zone in site.collections.get("firewall/zone", []):
        if zone.get("zone_key") == "external":
            zone["network_ids"].append(network["_id"])
    return network


def add_switch(site: Site, name: str, mac: str, ip: str, uplink: DevicePort, *, ports: int = 8) -> Row:
    """Add a PoE switch and return its row. Its last port is the uplink."""
    row = _add_device(site, name, mac, ip, "usw", SWITCH_MODELS[ports], "7.2.123.16565")
    row.update(
        port_table=_port_table(ports, poe=True),
        port_overrides=[],
        uplink=_uplink_row(row, ports, uplink),
        stp_version="rstp",
        stp_priority=32_768,
        jumboframe_enabled=False,
        flowctrl_enabled=False,
        overheating=False,
    )
    return row


def add_access_point(site: Site, name: str, mac: str, ip: str, uplink: DevicePort, *, model: str = "UAP6MP") -> Row:
    """Add an access point with a 2.4 GHz and a 5 GHz radio, and return its row."""
    row = _add_device(site, name, mac, ip, "uap", model, "6.7.31.15618")
    row.update(
        port_table=[],
        radio_table=[_radio_row("wifi0", "ng", 20), _radio_row("wifi1", "na", 80)],
        uplink=_uplink_row(row, 1, uplink),
        country_code=840,
        guest_token=secret("guest_token", mac),
        x_vwirekey=secret("x_vwirekey", mac),
    )
    return row


def add_ups(site: Site, name: str, mac: str, ip: str, uplink: DevicePort) -> Row:
    """Add a battery backup on mains power. The controller files it under switches."""
    row = _add_device(site, name, mac, ip, "usw", "USWDA26", "1.6.1.413")
    battery = {
        "batteryLevel": 100,
        "timeToRemain": 1_200,
        "battery_avr_time": -1,
        "ischarging": True,
        "device_total_power_budget": 1_000,
        "device_total_power_output": 250,
    }
    row.update(uplink=_uplink_row(row, 1, uplink), vbms_table={"is_battery_mode": False, "battpool": battery})
    return row


def add_express_as_access_point(site: Site, name: str, mac: str, ip: str, uplink: DevicePort) -> Row:
    """Add a UniFi Express, a small gateway, that serves only as an access point. It is still filed under gateways."""
    row = add_access_point(site, name, mac, ip, uplink, model="UX")
    row.update(type="udm", device_mode_override="mesh", is_access_point=True)
    return row


def add_shadow_gateway(site: Site, mac: str) -> Row:
    """Add a twin of the gateway, which stands by with its WAN ports down."""
    gateway = site.gateway
    row = _add_device(
        site, f"{gateway['name']} shadow", mac, "192.168.1.3", "udm", gateway["model"], gateway["version"]
    )
    row.update(device_mode_override="managed_shadow_gateway", vrrp={"state": "backup"})
    row["wan1"] = gateway["wan1"] | {"up": False, "ip": "0.0.0.0", "mac": mac}
    return row


def _add_device(site: Site, name: str, mac: str, ip: str, device_type: str, model: str, version: str) -> Row:
    """Add an adopted, online device with the fields that every type has, and return its row.

    `device_type` is "udm" for a gateway, "usw" for a switch or "uap" for an access point.
    """
    row = {
        "_id": site.new_id("device", mac),
        "external_id": external_id(site.seed, "device", mac),
        "site_id": site.id,
        "mac": mac,
        "serial": mac.replace(":", "").upper(),
        "name": name,
        "type": device_type,
        "model": model,
        "version": version,
        "upgradable": False,
        "state": ONLINE,
        "adopted": True,
        "disabled": False,
        "ip": ip,
        "config_network": {"type": "dhcp", "ip": ip},
        "led_override": "default",
        "locating": False,
        "unsupported": False,
        "cfgversion": object_id("configuration", mac)[:16],
        "startup_timestamp": site.timestamp,
        "connected_at": site.timestamp,
        "provisioned_at": site.timestamp,
        "x_aes_gcm": True,
        "x_has_ssh_hostkey": True,
        "x_authkey": secret("x_authkey", mac),
        "x_ssh_hostkey_fingerprint": secret("x_ssh_hostkey_fingerprint", mac),
        "syslog_key": secret("syslog_key", mac),
    }
    site.devices.append(row)
    return row


def _uplink_row(device: Row, port: int, parent_port: DevicePort) -> Row:
    """Return the `uplink` of a device whose `port` is cabled to a port of another device."""
    parent, remote_port = parent_port
    return _GIGABIT_LINK | {
        "port_idx": port,
        "name": "eth0",
        "mac": device["mac"],
        "ip": device["ip"],
        "uplink_mac": parent["mac"],
        "uplink_remote_port": remote_port,
    }


def _port_table(count: int, *, poe: bool) -> list[Row]:
    """Return a device's ports with their default settings."""
    ports = []
    for index in range(1, count + 1):
        port = {
            "port_idx": index,
            "name": f"Port {index}",
            "media": "GE",
            "enable": True,
            "autoneg": True,
            "forward": "all",
            "op_mode": "switch",
            "aggregated_by": False,
            "port_poe": poe,
        }
        if poe:
            port["poe_mode"] = "auto"
        ports.append(port)
    return ports


def _radio_row(name: str, band: str, width: int) -> Row:
    """Return a radio's default settings. `band` is "ng" for 2.4 GHz or "na" for 5 GHz."""
    return {
        "name": name,
        "radio": band,
        "channel": "auto",
        "ht": width,
        "tx_power_mode": "auto",
        "min_rssi_enabled": False,
        "max_txpower": 23,
        "nss": 2,
    }
