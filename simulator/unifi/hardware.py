"""Adds gateways, switches and access points to a site, booted at the site's `now`."""

from simulator.unifi.configuration import ISP_NAME_SERVERS, add_wan
from simulator.unifi.fake_ids import external_id, object_id, secret
from simulator.unifi.site import ONLINE, Row, Site

Socket = tuple[Row, int]
"""A device and the number of one of its ports."""

SWITCH_MODELS = {8: "US8P150", 16: "USL16P", 24: "US24P250"}
_WIRE: Row = {"type": "wire", "up": True, "speed": 1_000, "full_duplex": True}


def add_gateway(site: Site, name: str, mac: str, wan_ip: str) -> Row:
    """Ports 1 to 4 face the LAN and port 5 the internet."""
    wan = {"ip": wan_ip, "mac": mac, "name": "ppp0", "netmask": "255.255.255.255"} | _WIRE
    row = _add_device(site, name, mac, wan_ip, "udm", "UDRULT", "5.1.19.30412")
    row.update(
        port_table=_ports(5, poe=False),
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
    gateway, network = site.gateway, add_wan(site, name)
    network.update(attr_hidden_id="WAN2", wan_networkgroup="WAN2", wan_failover_priority=2)
    gateway["wan2"] = gateway["wan1"] | _WIRE | {"ip": ip, "name": "ppp1", "ifname": "eth3"}
    gateway["last_wan_status"]["WAN2"] = "online"
    for zone in site.collections.get("firewall/zone", []):
        if zone.get("zone_key") == "external":
            zone["network_ids"].append(network["_id"])
    return network


def add_switch(site: Site, name: str, mac: str, ip: str, uplink: Socket, *, ports: int = 8) -> Row:
    """The last port is the uplink."""
    row = _add_device(site, name, mac, ip, "usw", SWITCH_MODELS[ports], "7.2.123.16565")
    row.update(
        port_table=_ports(ports, poe=True),
        port_overrides=[],
        uplink=_uplink(row, ports, uplink),
        stp_version="rstp",
        stp_priority=32_768,
        jumboframe_enabled=False,
        flowctrl_enabled=False,
        overheating=False,
    )
    return row


def add_access_point(site: Site, name: str, mac: str, ip: str, uplink: Socket, *, model: str = "UAP6MP") -> Row:
    row = _add_device(site, name, mac, ip, "uap", model, "6.7.31.15618")
    row.update(
        port_table=[],
        radio_table=[_radio("wifi0", "ng", 20), _radio("wifi1", "na", 80)],
        uplink=_uplink(row, 1, uplink),
        country_code=840,
        guest_token=secret("guest_token", mac),
        x_vwirekey=secret("x_vwirekey", mac),
    )
    return row


def add_ups(site: Site, name: str, mac: str, ip: str, uplink: Socket) -> Row:
    """Add a battery backup on mains power. The controller files it under switches."""
    row = _add_device(site, name, mac, ip, "usw", "USWDA26", "1.6.1.413")
    battery = {"batteryLevel": 100, "timeToRemain": 1_200, "battery_avr_time": -1, "ischarging": True}
    battery |= {"device_total_power_budget": 1_000, "device_total_power_output": 250}
    row.update(uplink=_uplink(row, 1, uplink), vbms_table={"is_battery_mode": False, "battpool": battery})
    return row


def add_express_as_access_point(site: Site, name: str, mac: str, ip: str, uplink: Socket) -> Row:
    """Add a small gateway that serves only as an access point. The controller still files it under gateways."""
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


def _add_device(site: Site, name: str, mac: str, ip: str, kind: str, model: str, version: str) -> Row:
    row = {
        "_id": site.new_id("device", mac),
        "external_id": external_id(site.seed, "device", mac),
        "site_id": site.id,
        "mac": mac,
        "serial": mac.replace(":", "").upper(),
        "name": name,
        "type": kind,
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


def _uplink(device: Row, port: int, socket: Socket) -> Row:
    parent, remote_port = socket
    return _WIRE | {
        "port_idx": port,
        "name": "eth0",
        "mac": device["mac"],
        "ip": device["ip"],
        "uplink_mac": parent["mac"],
        "uplink_remote_port": remote_port,
    }


def _ports(count: int, *, poe: bool) -> list[Row]:
    return [
        {
            "port_idx": index,
            "name": f"Port {index}",
            "media": "GE",
            "enable": True,
            "autoneg": True,
            "forward": "all",
            "op_mode": "switch",
            "aggregated_by": False,
            "port_poe": poe,
            **({"poe_mode": "auto"} if poe else {}),
        }
        for index in range(1, count + 1)
    ]


def _radio(name: str, band: str, width: int) -> Row:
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
