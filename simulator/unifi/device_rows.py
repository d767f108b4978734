"""Device rows as a console reports them at the site's `now`.

`links` say where a device's connected clients attach, and `downlink_ports` are its ports that lead to other devices.
"""

import hashlib
import json
import re
from collections import defaultdict
from random import Random
from zlib import crc32

from simulator.unifi.site import OFFLINE, Link, Row, Site
from simulator.unifi.traffic_counters import DEVICE_BYTES_PER_SECOND, traffic, wan_traffic

_MEMORY_BYTES = 512 * 2**20
# The traffic of the second WAN.
_STANDBY_BYTES_PER_SECOND = 5_000
# The channels from which "auto" picks. "ng" is 2.4 GHz, "na" is 5 GHz and "6e" is 6 GHz.
_CHANNELS_BY_BAND = {"ng": (1, 6, 11), "na": (36, 52, 100, 149), "6e": (37, 69)}
# The fields of a stored device that it reports itself. The rest are settings.
_REPORTED_FIELDS = re.compile(
    r"cfgversion|ip|state|version|wan\d|.*_(at|status|table|timestamp)|up(link|grad).*|last_.*"
)


def device_rows(site: Site, rng: Random) -> list[Row]:
    """Return the rows of stat/device. An offline device keeps its configuration and has no readings."""
    links_by_device = _client_links_by_device(site)
    downlink_ports_by_device = _downlink_ports_by_device(site)
    names_by_mac = {device.get("mac"): device.get("name", "") for device in site.devices}

    rows = []
    for device in site.devices:
        row = _configured_row(device, names_by_mac)
        if row.get("state") == OFFLINE:
            row.pop("startup_timestamp", None)
        elif "mac" in row:
            row |= _readings(row, links_by_device[row["mac"]], downlink_ports_by_device[row["mac"]], site, rng)
            row |= _wan_readings(row, site)
        rows.append(row)
    return rows


def channel_in_use(device_mac: str, radio: Row) -> int:
    """Return the channel that a radio uses. A radio set to "auto" picks one and keeps it."""
    if str(radio.get("channel")).isdigit():
        return int(radio["channel"])
    choices = _CHANNELS_BY_BAND[radio["radio"]]
    return choices[crc32(device_mac.encode()) % len(choices)]


def _client_links_by_device(site: Site) -> defaultdict[str, list[Link]]:
    """Return the links of the connected clients, by the MAC of their device."""
    links = defaultdict(list)
    for mac in site.connections:
        link = site.links[mac]
        links[link.device_mac].append(link)
    return links


def _downlink_ports_by_device(site: Site) -> defaultdict[str, set[int]]:
    """Return the ports that have another online device plugged in, by the MAC of the port's device."""
    ports = defaultdict(set)
    for device in site.devices:
        uplink = device.get("uplink", {})
        if device.get("state") != OFFLINE and "uplink_remote_port" in uplink:
            ports[uplink["uplink_mac"]].add(uplink["uplink_remote_port"])
    return ports


def _configuration_version(device: Row) -> str:
    """Return the device's `cfgversion`, which is new whenever one of its settings has been edited."""
    # `radio_table` holds settings, although its name matches the pattern's `_table`.
    settings = {
        name: value for name, value in device.items() if name == "radio_table" or not _REPORTED_FIELDS.fullmatch(name)
    }
    return hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _configured_row(device: Row, names_by_mac: dict[object, str]) -> Row:
    """Return a copy of a stored device, with its port overrides applied and its uplink's device named."""
    row = dict(device)
    if "cfgversion" in row:
        row["cfgversion"] = _configuration_version(device)
    if "port_table" in row:
        overrides = {override["port_idx"]: override for override in row.get("port_overrides", [])}
        row["port_table"] = [port | overrides.get(port["port_idx"], {}) for port in row["port_table"]]
    if "uplink_mac" in row.get("uplink", {}):
        row["uplink"] = row["uplink"] | {"uplink_device_name": names_by_mac.get(row["uplink"]["uplink_mac"], "")}
    return row


def _readings(device: Row, links: list[Link], downlink_ports: set[int], site: Site, rng: Random) -> Row:
    """Return the fields that only an online device has: uptime, load, counters and the state of ports and radios.

    A `satisfaction` of -1 means that the device has no clients.
    """
    now = site.timestamp
    mac = device["mac"]
    booted = device.get("startup_timestamp", now)
    uptime = max(0, now - booted)
    counting_since = booted
    if device.get("type") == "uap":
        # An access point's totals are the controller's own sums, which go on when it restarts.
        counting_since = site.first_boots.get(mac, booted)
    counters = traffic(mac, DEVICE_BYTES_PER_SECOND, counting_since, now)
    memory_used = rng.uniform(0.42, 0.48)
    row = {
        "uptime": uptime,
        "_uptime": uptime,
        "last_seen": now - min(uptime, rng.randrange(30)),
        "next_interval": rng.randrange(30, 70),
        "connect_request_port": str(rng.randrange(32_768, 61_000)),
        "num_sta": len(links),
        "satisfaction": rng.randrange(90, 101) if links else -1,
        "tx_bytes": counters["tx_bytes"],
        "rx_bytes": counters["rx_bytes"],
        "bytes": counters["tx_bytes"] + counters["rx_bytes"],
        "system-stats": {
            "cpu": f"{rng.uniform(3, 28):.1f}",
            "mem": f"{memory_used * 100:.1f}",
            "uptime": str(uptime),
        },
        "sys_stats": {
            **{f"loadavg_{minutes}": f"{rng.uniform(0.1, 0.9):.2f}" for minutes in (1, 5, 15)},
            "mem_total": _MEMORY_BYTES,
            "mem_used": int(_MEMORY_BYTES * memory_used),
        },
    }
    if "uplink" in device:
        row["uplink"] = device["uplink"] | counters
    if "port_table" in device:
        row["port_table"] = _port_rows(device, links, downlink_ports, now, rng)
    if "radio_table" in device:
        row["radio_table_stats"] = [_radio_stats(mac, radio, links, site, rng) for radio in device["radio_table"]]
    return row


def _wan_readings(device: Row, site: Site) -> Row:
    """Return a gateway's `wan1` and `wan2` with their counters. Other devices have neither."""
    mac = device["mac"]
    booted = device.get("startup_timestamp", site.timestamp)
    readings = {}
    if "wan1" in device:
        readings["wan1"] = _wan_with_counters(device["wan1"], mac, DEVICE_BYTES_PER_SECOND, booted, site)
    if "wan2" in device:
        readings["wan2"] = _wan_with_counters(device["wan2"], f"{mac}/wan2", _STANDBY_BYTES_PER_SECOND, booted, site)
    return readings


def _wan_with_counters(wan: Row, key: str, bytes_per_second: int, booted: int, site: Site) -> Row:
    """Return one WAN with its counters, which stand still from the moment that it went down.

    `key` picks the daily curve of its traffic, and `booted` is the Unix second at which its counters were zero.
    """
    if wan.get("up"):
        return wan | wan_traffic(key, bytes_per_second, booted, site.timestamp)
    counters = wan_traffic(key, bytes_per_second, booted, site.failed_over_at or booted)
    return wan | counters | {"rx_bytes-r": 0, "tx_bytes-r": 0}


def _port_rows(device: Row, links: list[Link], downlink_ports: set[int], now: int, rng: Random) -> list[Row]:
    """Return a device's `port_table` with each port's state. A port is up if something is plugged into it."""
    booted = device.get("startup_timestamp", now)
    uplink_port = device.get("uplink", {}).get("port_idx")
    client_ports = {link.port for link in links}
    plugged = {uplink_port} | downlink_ports | client_ports
    rows = []
    for port in device["port_table"]:
        index = port["port_idx"]
        up = port.get("enable", True) if index in plugged else False
        row = {
            "up": up,
            "speed": 1_000 if up else 0,
            "full_duplex": up,
            "is_uplink": index == uplink_port,
            "stp_state": "forwarding" if up else "disabled",
            "rx_errors": 0,
            "tx_errors": 0,
            "rx_dropped": 0,
            "tx_dropped": 0,
            **traffic(f"{device['mac']}/{index}", 60_000 if up else 0, booted, now),
        }
        if port.get("port_poe"):
            # Only other UniFi devices draw power; clients do not.
            watts = rng.uniform(4, 8) if up and index in downlink_ports else 0
            row["poe_power"] = f"{watts:.2f}"
            row["poe_voltage"] = "53.00" if watts else "0.00"
            row["poe_current"] = f"{watts / 53 * 1_000:.2f}"
        # What the stored port says wins, so a test can give it a slow link or errors.
        rows.append(row | port)
    return rows


def _radio_stats(mac: str, radio: Row, links: list[Link], site: Site, rng: Random) -> Row:
    """Return a radio's entry in `radio_table_stats`. The `cu_` fields are channel utilization in percent."""
    channel = channel_in_use(mac, radio)
    client_count = sum(1 for link in links if link.wlan_id is not None and link.radio == radio["radio"])
    receiving_percent = rng.randrange(1, 15)
    sending_percent = rng.randrange(1, 10)
    return {
        "name": radio["name"],
        "radio": radio["radio"],
        "state": "RUN",
        "channel": channel,
        "bw": radio.get("ht"),
        "tx_power": radio.get("max_txpower"),
        "num_sta": client_count,
        "satisfaction": rng.randrange(90, 101) if client_count else -1,
        "cu_self_rx": receiving_percent,
        "cu_self_tx": sending_percent,
        "cu_total": receiving_percent + sending_percent + rng.randrange(20) + site.interference.get((mac, channel), 0),
        "tx_packets": rng.randrange(500, 5_000),
        "tx_retries": rng.randrange(300),
    }
