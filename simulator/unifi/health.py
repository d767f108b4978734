"""Subsystem health and WAN status, derived from a site's devices."""

from random import Random

from simulator.unifi.noise import DEVICE_BYTES_PER_SECOND, wan_traffic
from simulator.unifi.site import OFFLINE, WAN_GROUPS, Row, Site


def health(site: Site, rng: Random) -> list[Row]:
    wireless = sum(site.links[mac].wlan_id is not None for mac in site.connections)
    vpn = any(row.get("purpose", "").endswith("vpn") for row in site.networks)
    return [
        _subsystem("wlan", "num_ap", _of_type(site, "uap")) | {"num_user": wireless},
        _subsystem("lan", "num_sw", _of_type(site, "usw")) | {"num_user": len(site.connections) - wireless},
        *_internet(site, rng),
        {"subsystem": "vpn", "status": "ok" if vpn else "unknown"},
    ]


def load_balancing(site: Site) -> Row:
    active = WAN_GROUPS.get(site.active_wan or "")
    return {
        "wan_interfaces": [
            {
                "name": row.get("name"),
                "state": "ACTIVE" if row["wan_networkgroup"] == active else "BACKUP",
                "wan_networkgroup": row["wan_networkgroup"],
            }
            for row in site.networks
            if "wan_networkgroup" in row
        ]
    }


def _of_type(site: Site, kind: str) -> list[Row]:
    return [device for device in site.devices if device.get("type") == kind]


def _subsystem(name: str, count_field: str, devices: list[Row]) -> Row:
    online = sum(device.get("state") != OFFLINE for device in devices)
    return {
        "subsystem": name,
        "status": "unknown" if not devices else "ok" if online == len(devices) else "warning" if online else "error",
        count_field: online,
        "num_adopted": len(devices),
        "num_disconnected": len(devices) - online,
        "num_pending": 0,
    }


def _internet(site: Site, rng: Random) -> list[Row]:
    gateway, active = site.gateway, site.active_wan
    wan = _subsystem("wan", "num_gw", [gateway] if gateway else [])
    if active is None:
        status = "error" if gateway else "unknown"
        return [wan | {"status": status}, {"subsystem": "www", "status": status}]

    booted = gateway.get("startup_timestamp", site.timestamp)
    uptime, latency = max(0, site.timestamp - booted), rng.randrange(8, 20)
    counters = wan_traffic(gateway["mac"], DEVICE_BYTES_PER_SECOND, booted, site.timestamp)
    shared = {"gw_mac": gateway["mac"], "rx_bytes-r": counters["rx_bytes-r"], "tx_bytes-r": counters["tx_bytes-r"]}
    wan |= {
        "status": "ok" if active == "wan1" else "warning",
        "wan_ip": gateway[active].get("ip"),
        "nameservers": gateway[active].get("dns", []),
        "isp_name": "Example Fibre" if active == "wan1" else "Example Mobile",
        "num_sta": len(site.connections),
        "gw_name": gateway.get("name"),
        "gw_version": gateway.get("version"),
        "gw_system-stats": {"cpu": f"{rng.uniform(3, 28):.1f}", "mem": "45.0", "uptime": str(uptime)},
        "uptime_stats": {
            group: _uptime_stats(site.has_internet(key), uptime, latency)
            for key, group in WAN_GROUPS.items()
            if key in gateway
        },
    }
    www = {"subsystem": "www", "status": "ok", "latency": latency, "uptime": uptime, "drops": 0}
    return [wan | shared, www | shared | {"xput_down": 487.0, "xput_up": 96.0, "speedtest_status": "Success"}]


def _uptime_stats(works: bool, uptime: int, latency: int) -> Row:
    monitor = {"target": "ping.example", "type": "icmp"}
    if not works:
        # A dead WAN has no availability, rather than one of zero.
        return {"monitors": [monitor], "downtime": uptime}
    readings = {"availability": 100.0, "latency_average": latency}
    return readings | {"monitors": [monitor | readings], "time_period": 86_400, "uptime": uptime}
