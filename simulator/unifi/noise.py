"""What a console works out for a device: traffic counters, radio channels and the version of its configuration."""

import hashlib
import json
import math
import re
from zlib import crc32

from simulator.unifi.site import Row

DEVICE_BYTES_PER_SECOND = 300_000

_RADIANS_PER_SECOND = math.tau / 86_400
# Below 1, so the rate stays positive and a counter never falls.
_DAILY_SWING = 0.8
_CHANNELS = {"ng": (1, 6, 11), "na": (36, 52, 100, 149), "6e": (37, 69)}
# The fields of a stored device that it reports itself.
_REPORTED = re.compile(r"cfgversion|ip|state|version|wan\d|.*_(at|status|table|timestamp)|up(link|grad).*|last_.*")


def traffic(key: str, bytes_per_second: int, since: int, now: int, prefix: str = "") -> Row:
    """Counters that start from zero at `since` and grow with a daily rhythm of their own."""
    phase = crc32(key.encode()) % 628 / 100
    start, end = (moment * _RADIANS_PER_SECOND + phase for moment in (since, max(since, now)))
    busy_seconds = (end - start + _DAILY_SWING * (math.sin(end) - math.sin(start))) / _RADIANS_PER_SECOND
    total = int(bytes_per_second * busy_seconds)
    rate = bytes_per_second * (1 + _DAILY_SWING * math.cos(end))
    return {
        f"{prefix}tx_bytes": total * 4 // 5,
        f"{prefix}rx_bytes": total // 5,
        f"{prefix}tx_packets": total // 1_400,
        f"{prefix}rx_packets": total // 2_600,
        f"{prefix}tx_bytes-r": round(rate * 0.8, 3),
        f"{prefix}rx_bytes-r": round(rate * 0.2, 3),
    }


def wan_traffic(key: str, bytes_per_second: int, since: int, now: int) -> Row:
    """The same, seen from the side that receives more than it sends."""
    counters = traffic(key, bytes_per_second, since, now)
    return {("rx" if name.startswith("tx") else "tx") + name[2:]: value for name, value in counters.items()}


def configuration_version(device: Row) -> str:
    """Return the device's `cfgversion`, which is new whenever one of its settings has been edited."""
    settings = {name: value for name, value in device.items() if name == "radio_table" or not _REPORTED.fullmatch(name)}
    return hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()[:16]


def channel(device_mac: str, radio: Row) -> int:
    """The channel in use. A radio set to "auto" picks one and keeps it."""
    if str(radio.get("channel")).isdigit():
        return int(radio["channel"])
    choices = _CHANNELS[radio["radio"]]
    return choices[crc32(device_mac.encode()) % len(choices)]
