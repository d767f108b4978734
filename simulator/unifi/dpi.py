"""The catalogue of applications, and a site's traffic by application."""

from collections import Counter, defaultdict
from random import Random
from zlib import crc32

from simulator.server import Response
from simulator.unifi.calls import Call
from simulator.unifi.envelopes import ok
from simulator.unifi.noise import wan_traffic
from simulator.unifi.site import Row, Site

_CATEGORIES = {
    0: "Instant messengers",
    3: "File sharing",
    4: "Media streaming",
    5: "Email",
    6: "VoIP",
    8: "Online games",
    13: "Web services",
    24: "Social networks",
}
_APPLICATIONS_PER_CATEGORY = 32
NAMED_APPLICATIONS = {
    (0, 9): "WhatsApp",
    (3, 4): "Dropbox",
    (4, 12): "YouTube",
    (4, 17): "Netflix",
    (4, 25): "Spotify",
    (6, 7): "Zoom",
    (8, 21): "Steam",
    (24, 30): "Instagram",
}
UNIDENTIFIED = (255, 65_535)
# From this release the running totals are empty, and traffic is reported by period.
TRAFFIC_BY_PERIOD = (9, 1)
_STEP_SECONDS = 300
_APPLICATIONS_PER_CLIENT = 3
_COUNTERS = ("rx_bytes", "tx_bytes", "rx_packets", "tx_packets")


def application_id(category: int, application: int) -> int:
    return category * 65_536 + application


CATEGORIES: list[Row] = [{"id": category, "name": name} for category, name in _CATEGORIES.items()]
APPLICATIONS: list[Row] = [
    {"id": application_id(category, number), "name": NAMED_APPLICATIONS.get((category, number), f"{name} {number}")}
    for category, name in _CATEGORIES.items()
    for number in range(1, _APPLICATIONS_PER_CATEGORY + 1)
]


def site_totals(call: Call, site: Site) -> Response:
    """A stored row needs only `cat` and `app`. The gateway does the counting, so its reboot resets everything."""
    if call.system.release >= TRAFFIC_BY_PERIOD:
        return ok([{}])
    booted = site.gateway.get("startup_timestamp", site.timestamp)
    rows = []
    for row in site.collections.get("stat/sitedpi", []):
        key = f"{site.seed} {row['cat']} {row['app']}"
        counters = wan_traffic(key, 1_000 + crc32(key.encode()) % 50_000, booted, site.timestamp)
        rows.append({name: counters[name] for name in _COUNTERS} | row)
    if not rows:
        return ok([{}])
    if call.body.get("type") == "by_cat":
        return ok([{"by_cat": _by_category(rows)}])
    return ok([{"by_app": call.rng.sample(rows, len(rows))}])


def traffic_in_period(call: Call, site: Site) -> Response:
    """Each connected client's traffic by application, in the finished five-minute steps that start in the period."""
    first_step = -(-call.number("start", 0) // 1_000 // _STEP_SECONDS)
    last_step = min(call.number("end", 0) // 1_000 // _STEP_SECONDS, site.timestamp // _STEP_SECONDS - 1)
    start, end = first_step * _STEP_SECONDS, (last_step + 1) * _STEP_SECONDS
    applications = [(row["cat"], row["app"]) for row in site.collections.get("stat/sitedpi", [])]
    clients = []
    totals: defaultdict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    for user in site.users:
        mac = user.get("mac")
        if mac not in site.connections or start >= end or not applications:
            continue
        usage = []
        for category, number in Random(mac).sample(applications, min(len(applications), _APPLICATIONS_PER_CLIENT)):
            rate = site.links[mac].bytes_per_second // _APPLICATIONS_PER_CLIENT
            counters = wan_traffic(f"{mac} {category} {number}", rate, start, end)
            amounts = {"bytes_received": counters["rx_bytes"], "bytes_transmitted": counters["tx_bytes"]}
            amounts["total_bytes"] = sum(amounts.values())
            usage.append({"category": category, "application": number, "activity_seconds": end - start, **amounts})
            totals[category, number].update(amounts | {"client_count": 1})
        client = {name: user[name] for name in ("mac", "name", "hostname") if name in user}
        clients.append({"client": client, "usage_by_app": usage})
    by_application = [
        {"category": category, "application": number, **own} for (category, number), own in totals.items()
    ]
    return Response.json({"client_usage_by_app": clients, "total_usage_by_app": by_application})


def _by_category(rows: list[Row]) -> list[Row]:
    totals: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for row in rows:
        totals[row["cat"]].update({name: row[name] for name in _COUNTERS})
    return [{"cat": category, **counters} for category, counters in totals.items()]
