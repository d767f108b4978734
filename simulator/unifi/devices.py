"""Device rows as a console reports them at the site's `now`."""

from collections import defaultdict
from random import Random

from simulator.unifi.noise import DEVICE_BYTES_PER_SECOND, channel, configuration_version, traffic, wan_traffic
from simulator.unifi.site import OFFLINE, Link, Row, Site

_MEMORY_BYTES = 512 * 2**20
_STANDBY_BYTES_PER_SECOND = 5_000


def devices(site: Site, rng: Random) -> list[Row]:
    links: defaultdict[str, list[Link]] = defaultdict(list)
    for mac in site.connections:
        links[site.links[mac].device_mac].append(site.links[mac])
    downlinks: defaultdict[str, set[int]] = defaultdict(set)
    for device in site.devices:
        uplink = device.get("uplink", {})
        if device.get("state") != OFFLINE and "uplink_remote_port" in uplink:
            downlinks[uplink["uplink_mac"]].add(uplink["uplink_remote_port"])
    names = {device.get("mac"): device.get("name", "") for device in site.devices}

    rows = []
    for device in site.devices:
        row = _configured(device, names)
        if row.get("state") == OFFLINE:
            row.pop("startup_timestamp", None)
        elif "mac" in row:
            row |= _running(row, links[row["mac"]], downlinks[row["mac"]], site, rng)
            row |= _wans(row, site)
        rows.append(row)
    return rows


def _configured(device: Row, names: dict[object, str]) -> Row:
    row = dict(device)
    if "cfgversion" in row:
        row["cfgversion"] = configuration_version(device)
    if "port_table" in row:
        overrides = {override["port_idx"]: override for override in row.get("port_overrides", [])}
        row["port_table"] = [port | overrides.get(port["port_idx"], {}) for port in row["port_table"]]
    if "uplink_mac" in row.get("uplink", {}):
        row["uplink"] = row["uplink"] | {"uplink_device_name": names.get(row["uplink"]["uplink_mac"], "")}
    return row


def _running(device: Row, links: list[Link], downlinks: set[int], site: Site, rng: Random) -> Row:
    now = site.timestamp
    mac, booted = device["mac"], device.get("startup_timestamp", now)
    uptime = max(0, now - booted)
    # An access point's totals are the controller's own sums, which go on when it restarts.
    counting_since = site.first_boots[mac] if device.get("type") == "uap" and mac in site.first_boots else booted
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
        row["port_table"] = _ports(device, links, downlinks, now, rng)
    if "radio_table" in device:
        row["radio_table_stats"] = [_radio_stats(mac, radio, links, site, rng) for radio in device["radio_table"]]
    return row


def _wans(device: Row, site: Site) -> Row:
    mac, now = device["mac"], site.timestamp
    booted = device.get("startup_timestamp", now)
    rows = {}
    for key, curve, rate in (
        ("wan1", mac, DEVICE_BYTES_PER_SECOND),
        ("wan2", f"{mac}/wan2", _STANDBY_BYTES_PER_SECOND),
    ):
        if key not in device:
            continue
        if device[key].get("up"):
            rows[key] = device[key] | wan_traffic(curve, rate, booted, now)
        else:
            stopped = wan_traffic(curve, rate, booted, site.failed_over_at or booted)
            rows[key] = device[key] | stopped | {"rx_bytes-r": 0, "tx_bytes-r": 0}
    return rows


def _ports(device: Row, links: list[Link], downlinks: set[int], now: int, rng: Random) -> list[Row]:
    booted = device.get("startup_timestamp", now)
    uplink_port = device.get("uplink", {}).get("port_idx")
    plugged = {uplink_port, *downlinks, *(link.port for link in links)}
    rows = []
    for port in device["port_table"]:
        index = port["port_idx"]
        up = index in plugged and port.get("enable", True)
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
            watts = rng.uniform(4, 8) if up and index in downlinks else 0
            row["poe_power"] = f"{watts:.2f}"
            row["poe_voltage"] = "53.00" if watts else "0.00"
            row["poe_current"] = f"{watts / 53 * 1_000:.2f}"
        # What the stored port says wins, so a test can give it a slow link or errors.
        rows.append(row | port)
    return rows


def _radio_stats(mac: str, radio: Row, links: list[Link], site: Site, rng: Random) -> Row:
    in_use = channel(mac, radio)
    clients = sum(link.wlan_id is not None and link.radio == radio["radio"] for link in links)
    received, sent = rng.randrange(1, 15), rng.randrange(1, 10)
    return {
        "name": radio["name"],
        "radio": radio["radio"],
        "state": "RUN",
        "channel": in_use,
        "bw": radio.get("ht"),
        "tx_power": radio.get("max_txpower"),
        "num_sta": clients,
        "satisfaction": rng.randrange(90, 101) if clients else -1,
        "cu_self_rx": received,
        "cu_self_tx": sent,
        "cu_total": received + sent + rng.randrange(20) + site.interference.get((mac, in_use), 0),
        "tx_packets": rng.randrange(500, 5_000),
        "tx_retries": rng.randrange(300),
    }
