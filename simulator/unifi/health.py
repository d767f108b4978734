"""Subsystem health and WAN status, derived from a site's devices."""

from random import Random

from simulator.unifi.site import OFFLINE, WAN_GROUPS, Row, Site
from simulator.unifi.traffic_counters import DEVICE_BYTES_PER_SECOND, wan_traffic


def health(site: Site, rng: Random) -> list[Row]:
    """Return the rows of stat/health, one for each subsystem."""
    wireless_count = sum(1 for mac in site.connections if site.links[mac].wlan_id is not None)
    has_vpn = any(row.get("purpose", "").endswith("vpn") for row in site.networks)
    return [
        _subsystem("wlan", "num_ap", _devices_of_type(site, "uap")) | {"num_user": wireless_count},
        _subsystem("lan", "num_sw", _devices_of_type(site, "usw"))
        | {"num_user": len(site.connections) - wireless_count},
        *_wan_and_www(site, rng),
        {"subsystem": "vpn", "status": "ok" if has_vpn else "unknown"},
    ]


def load_balancing(site: Site) -> Row:
    """Return the answer of wan/load-balancing/status: which WAN is active and which stands by."""
    active_group = WAN_GROUPS.get(site.active_wan or "")
    interfaces = []
    for network in site.networks:
        if "wan_networkgroup" in network:
            group = network["wan_networkgroup"]
            state = "ACTIVE" if group == active_group else "BACKUP"
            interfaces.append({"name": network.get("name"), "state": state, "wan_networkgroup": group})
    return {"wan_interfaces": interfaces}


def _devices_of_type(site: Site, device_type: str) -> list[Row]:
    """Return the site's devices of one type, such as "uap"."""
    return [device for device in site.devices if device.get("type") == device_type]


def _subsystem(name: str, count_field: str, devices: list[Row]) -> Row:
    """Return a subsystem's row, whose status says whether all, some or none of its devices are online.

    `count_field` names the field that holds the number of online devices, such as "num_ap".
    """
    online = sum(1 for device in devices if device.get("state") != OFFLINE)
    if not devices:
        status = "unknown"
    elif online == len(devices):
        status = "ok"
    elif online > 0:
        status = "warning"
    else:
        status = "error"
    return {
        "subsystem": name,
        "status": status,
        count_field: online,
        "num_adopted": len(devices),
        "num_disconnected": len(devices) - online,
        "num_pending": 0,
    }


def _wan_and_www(site: Site, rng: Random) -> list[Row]:
    """Return the rows of the subsystems "wan" (the gateway) and "www" (the internet beyond it)."""
    gateway = site.gateway
    active_wan = site.active_wan
    wan = _subsystem("wan", "num_gw", [gateway] if gateway else [])
    if active_wan is None:
        status = "error" if gateway else "unknown"
        return [wan | {"status": status}, {"subsystem": "www", "status": status}]

    booted = gateway.get("startup_timestamp", site.timestamp)
    uptime = max(0, site.timestamp - booted)
    latency = rng.randrange(8, 20)
    counters = wan_traffic(gateway["mac"], DEVICE_BYTES_PER_SECOND, booted, site.timestamp)
    common_fields = {
        "gw_mac": gateway["mac"],
        "rx_bytes-r": counters["rx_bytes-r"],
        "tx_bytes-r": counters["tx_bytes-r"],
    }
    uptime_stats = {}
    for wan_key, group in WAN_GROUPS.items():
        if wan_key in gateway:
            uptime_stats[group] = _uptime_stats(site.has_internet(wan_key), uptime, latency)
    wan |= {
        "status": "ok" if active_wan == "wan1" else "warning",
        "wan_ip": gateway[active_wan].get("ip"),
        "nameservers": gateway[active_wan].get("dns", []),
        "isp_name": "Example Fibre" if active_wan == "wan1" else "Example Mobile",
        "num_sta": len(site.connections),
        "gw_name": gateway.get("name"),
        "gw_version": gateway.get("version"),
        "gw_system-stats": {"cpu": f"{rng.uniform(3, 28):.1f}", "mem": "45.0", "uptime": str(uptime)},
        "uptime_stats": uptime_stats,
    }
    www = {"subsystem": "www", "status": "ok", "latency": latency, "uptime": uptime, "drops": 0}
    speed_test = {"xput_down": 487.0, "xput_up": 96.0, "speedtest_status": "Success"}
    return [wan | common_fields, www | common_fields | speed_test]


def _uptime_stats(works: bool, uptime: int, latency: int) -> Row:
    """Return what the gateway's monitor has measured on one WAN."""
    monitor = {"target": "ping.example", "type": "icmp"}
    if not works:
        # A dead WAN has no availability, rather than one of zero.
        return {"monitors": [monitor], "downtime": uptime}
    readings = {"availability": 100.0, "latency_average": latency}
    return readings | {"monitors": [monitor | readings], "time_period": 86_400, "uptime": uptime}
