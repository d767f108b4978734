"""Stored rows that a console reports with something that moves: hits, signals and countdowns."""

from random import Random
from zlib import crc32

from simulator.unifi.site import Row, Site

_STEADY_SIGNAL = -80
_SCAN_SECONDS = 1_800


def policies(site: Site, rng: Random) -> list[Row]:
    """An enabled policy counts hits from its stored `last_hit`. Before the first, both fields are absent."""
    rows = []
    for stored in site.collections.get("firewall-policies", []):
        row = dict(stored)
        if row.get("enabled") and "last_hit" in row:
            gap = 2_000 + crc32(str(row.get("name")).encode()) % 60_000
            new_hits = max(0, site.milliseconds - row["last_hit"]) // gap
            row.update(hits=row.get("hits", 0) + new_hits, last_hit=row["last_hit"] + new_hits * gap)
        rows.append(row if row.get("hits") else {key: row[key] for key in row if key not in ("hits", "last_hit")})
    return rows


def neighbours(site: Site, rng: Random) -> list[Row]:
    """A faint neighbour is heard in about half of the scans."""
    scan = site.timestamp // _SCAN_SECONDS
    rows = []
    for row in site.collections.get("stat/rogueap", []):
        usual = row.get("signal", -60)
        if usual >= _STEADY_SIGNAL or Random(f"{row.get('bssid')} {scan}").random() < 0.5:
            signal, age = usual + rng.randint(-4, 4), rng.randrange(300)
            rows.append(row | {"signal": signal, "rssi": signal + 96, "age": age, "last_seen": site.timestamp - age})
    return rows


def vouchers(site: Site, rng: Random) -> list[Row]:
    return [
        row | {"status_expires": max(0, row.get("end_time", 0) - site.timestamp)}
        for row in site.collections.get("stat/voucher", [])
    ]
