"""Deep packet inspection: the catalogue of applications, and a site's traffic by application."""

import math
from collections import Counter, defaultdict
from random import Random
from zlib import crc32

from simulator.server import Response
from simulator.unifi.api_call import ApiCall
from simulator.unifi.envelopes import ok
from simulator.unifi.site import Row, Site
from simulator.unifi.traffic_counters import wan_traffic
from simulator.unifi.versions import TRAFFIC_BY_PERIOD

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
# By category and number within the category.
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
# The (category, number) under which UniFi counts traffic that it cannot identify.
UNIDENTIFIED = (255, 65_535)
_STEP_SECONDS = 300
_APPLICATIONS_PER_CLIENT = 3
_COUNTERS = ("rx_bytes", "tx_bytes", "rx_packets", "tx_packets")


def application_id(category: int, application: int) -> int:
    """Return the single id that combines a category and an application's number within it."""
    return category * 65_536 + application


def _application_catalogue() -> list[Row]:
    """Return every application. Those that have no real name are called after their category."""
    applications = []
    for category, category_name in _CATEGORIES.items():
        for number in range(1, _APPLICATIONS_PER_CATEGORY + 1):
            name = NAMED_APPLICATIONS.get((category, number), f"{category_name} {number}")
            applications.append({"id": application_id(category, number), "name": name})
    return applications


CATEGORIES: list[Row] = [{"id": category, "name": name} for category, name in _CATEGORIES.items()]
APPLICATIONS = _application_catalogue()


def site_totals(call: ApiCall, site: Site) -> Response:
    """Answer stat/sitedpi: the running totals by application or by category.

    A stored row needs only `cat` and `app`. The gateway does the counting, so its reboot resets everything.
    """
    # Newer releases report traffic by period instead. One empty row is how this route says that it has nothing.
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


def traffic_in_period(call: ApiCall, site: Site) -> Response:
    """Answer the V2 route `traffic`: each connected client's traffic by application, and the totals."""
    start, end = _finished_period(call, site)
    applications = [(row["cat"], row["app"]) for row in site.collections.get("stat/sitedpi", [])]
    clients = []
    if start < end and applications:
        for user in site.users:
            if user.get("mac") in site.connections:
                client = {name: user[name] for name in ("mac", "name", "hostname") if name in user}
                usage = _client_usage(site, user["mac"], applications, start, end)
                clients.append({"client": client, "usage_by_app": usage})
    return Response.json({"client_usage_by_app": clients, "total_usage_by_app": _total_usage(clients)})


def _finished_period(call: ApiCall, site: Site) -> tuple[int, int]:
    """Return the start and end, in Unix seconds, of the finished five-minute steps that start in the asked period.

    The request's `start` and `end` are Unix milliseconds. If no step qualifies, the start returned is not before the
    end.
    """
    step_milliseconds = _STEP_SECONDS * 1_000
    first_step = math.ceil(call.integer("start", 0) / step_milliseconds)
    last_finished_step = site.timestamp // _STEP_SECONDS - 1
    last_step = min(call.integer("end", 0) // step_milliseconds, last_finished_step)
    return first_step * _STEP_SECONDS, (last_step + 1) * _STEP_SECONDS


def _client_usage(site: Site, mac: str, applications: list[tuple[int, int]], start: int, end: int) -> list[Row]:
    """Return a client's traffic in a period, shared among a few applications that are always the same for it.

    `applications` are (category, number) pairs to choose from, and `start` and `end` are Unix seconds.
    """
    bytes_per_second = site.links[mac].bytes_per_second // _APPLICATIONS_PER_CLIENT
    usage = []
    for category, number in Random(mac).sample(applications, min(len(applications), _APPLICATIONS_PER_CLIENT)):
        counters = wan_traffic(f"{mac} {category} {number}", bytes_per_second, start, end)
        usage.append(
            {
                "category": category,
                "application": number,
                "activity_seconds": end - start,
                "bytes_received": counters["rx_bytes"],
                "bytes_transmitted": counters["tx_bytes"],
                "total_bytes": counters["rx_bytes"] + counters["tx_bytes"],
            }
        )
    return usage


def _total_usage(clients: list[Row]) -> list[Row]:
    """Return each application's traffic over all clients, and how many used it.

    Each client is {"client": {...}, "usage_by_app": <the rows of `_client_usage`>}.
    """
    totals: defaultdict[tuple[int, int], Counter[str]] = defaultdict(Counter)
    for client in clients:
        for usage in client["usage_by_app"]:
            total = totals[usage["category"], usage["application"]]
            for name in ("bytes_received", "bytes_transmitted", "total_bytes"):
                total[name] += usage[name]
            total["client_count"] += 1
    return [{"category": category, "application": number, **total} for (category, number), total in totals.items()]


def _by_category(rows: list[Row]) -> list[Row]:
    """Return the counters of applications added up by category."""
    totals: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for row in rows:
        totals[row["cat"]].update({name: row[name] for name in _COUNTERS})
    return [{"cat": category, **counters} for category, counters in totals.items()]
