"""Traffic counters that are worked out from the time, so that nothing has to be stored or advanced."""

import math
from zlib import crc32

from simulator.unifi.site import Row

DEVICE_BYTES_PER_SECOND = 300_000

_RADIANS_PER_SECOND = math.tau / 86_400
# Below 1, so the rate stays positive and a counter never falls.
_DAILY_SWING = 0.8


def daily_phase(key: str) -> float:
    """Return an angle in radians that is fixed for a key, so that each curve peaks at its own time of day."""
    # 628 / 100 is about 2 pi.
    return crc32(key.encode()) % 628 / 100


def traffic(key: str, bytes_per_second: int, since: int, now: int, prefix: str = "") -> Row:
    """Return the counters and rates at `now` of a sender whose counters were zero at `since`.

    Its rate swings around `bytes_per_second` once a day, and the total is the integral of that rate.

    `key` is any text that stands for the sender, such as its MAC, and fixes the time of its daily peak. Times are Unix
    seconds. Four fifths of the bytes are sent and one fifth received. A field that ends in "-r" is a rate in bytes per
    second. `prefix` goes before each field's name, as in "wired-tx_bytes".
    """
    phase = daily_phase(key)
    start_angle = since * _RADIANS_PER_SECOND + phase
    end_angle = max(since, now) * _RADIANS_PER_SECOND + phase
    # The integral of 1 + swing * cos(angle): how long the same bytes would take at the average rate.
    weighted_seconds = (
        end_angle - start_angle + _DAILY_SWING * (math.sin(end_angle) - math.sin(start_angle))
    ) / _RADIANS_PER_SECOND
    total = int(bytes_per_second * weighted_seconds)
    rate = bytes_per_second * (1 + _DAILY_SWING * math.cos(end_angle))
    return {
        f"{prefix}tx_bytes": total * 4 // 5,
        f"{prefix}rx_bytes": total // 5,
        f"{prefix}tx_packets": total // 1_400,
        f"{prefix}rx_packets": total // 2_600,
        f"{prefix}tx_bytes-r": round(rate * 0.8, 3),
        f"{prefix}rx_bytes-r": round(rate * 0.2, 3),
    }


def wan_traffic(key: str, bytes_per_second: int, since: int, now: int) -> Row:
    """Return `traffic` with its directions swapped, because a WAN receives more than it sends."""
    counters = traffic(key, bytes_per_second, since, now)
    return {
        "rx_bytes": counters["tx_bytes"],
        "tx_bytes": counters["rx_bytes"],
        "rx_packets": counters["tx_packets"],
        "tx_packets": counters["rx_packets"],
        "rx_bytes-r": counters["tx_bytes-r"],
        "tx_bytes-r": counters["rx_bytes-r"],
    }
