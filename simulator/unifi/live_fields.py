"""Adds the fields that change by themselves to stored rows: hit counts, signals and countdowns.

Each function is a `routes.Reader`, and so takes `rng` whether it needs it or not.
"""

from random import Random
from zlib import crc32

from simulator.unifi.site import Row, Site

# In dBm. A neighbour that is at least this loud is heard in every scan.
_STEADY_SIGNAL = -80
_SCAN_SECONDS = 1_800


def policies(site: Site, rng: Random) -> list[Row]:
    """Return the firewall policies with their hit counts.

    An enabled policy counts hits from its stored `last_hit`. Before the first hit, both fields are absent.
    """
    rows = []
    for stored in site.collections.get("firewall-policies", []):
        row = dict(stored)
        if row.get("enabled") and "last_hit" in row:
            # Each policy has its own steady rate, of one hit every 2 to 62 seconds.
            milliseconds_per_hit = 2_000 + crc32(str(row.get("name")).encode()) % 60_000
            new_hits = max(0, site.milliseconds - row["last_hit"]) // milliseconds_per_hit
            row["hits"] = row.get("hits", 0) + new_hits
            row["last_hit"] += new_hits * milliseconds_per_hit
        if not row.get("hits"):
            row.pop("hits", None)
            row.pop("last_hit", None)
        rows.append(row)
    return rows


def neighbours(site: Site, rng: Random) -> list[Row]:
    """Return the neighbouring networks that the latest scan heard. A faint one is heard in about half of the scans."""
    scan_number = site.timestamp // _SCAN_SECONDS
    rows = []
    for row in site.collections.get("stat/rogueap", []):
        usual_signal = row.get("signal", -60)
        is_heard = usual_signal >= _STEADY_SIGNAL or Random(f"{row.get('bssid')} {scan_number}").random() < 0.5
        if is_heard:
            signal = usual_signal + rng.randint(-4, 4)
            age = rng.randrange(300)
            # `rssi` is the signal's height above a noise floor of -96 dBm.
            rows.append(row | {"signal": signal, "rssi": signal + 96, "age": age, "last_seen": site.timestamp - age})
    return rows


def vouchers(site: Site, rng: Random) -> list[Row]:
    """Return the hotspot vouchers, each with the seconds that it has left."""
    stored = site.collections.get("stat/voucher", [])
    return [row | {"status_expires": max(0, row.get("end_time", 0) - site.timestamp)} for row in stored]
