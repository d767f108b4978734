"""The table of the classic and V2 routes of UniFi Network, and the choice of a handler for a request.

A `template` is a path with "{site}" in place of the site's name, such as "/api/s/{site}/stat/device".
"""

import re
from collections.abc import Callable
from datetime import datetime
from fnmatch import fnmatchcase
from functools import partial
from itertools import product
from random import Random

from simulator.server import Request, Response
from simulator.unifi import dpi, integration_api, live_fields, old_events, reports, system_log
from simulator.unifi.api_call import ApiCall, BadRequestError
from simulator.unifi.client_rows import active_clients, known_clients
from simulator.unifi.device_rows import device_rows
from simulator.unifi.envelopes import error, ok, v2_error
from simulator.unifi.health import health, load_balancing
from simulator.unifi.site import Row, Site
from simulator.unifi.system_info import SystemInfo, site_list, sysinfo
from simulator.unifi.versions import OLD_EVENTS_GONE, SYSTEM_LOG, TRAFFIC_BY_PERIOD, ZONE_FIREWALL

CLASSIC = "/api/s/{site}/"
V2 = "/v2/api/site/{site}/"
_SITE_PATH = re.compile(r"^(?P<prefix>/api/s/|/v2/api/site/)(?P<site>[^/]+)")

# A handler answers a request to one site. A reader only produces the rows of a list.
type Handler = Callable[[ApiCall, Site], Response]
type Reader = Callable[[Site, Random], list[Row]]

# These lists are served just as `Site.collections` holds them.
_CLASSIC_COLLECTIONS = (
    "rest/account",
    "rest/dynamicdns",
    "rest/firewallgroup",
    "rest/firewallrule",
    "rest/portconf",
    "rest/radiusprofile",
    "rest/routing",
    "rest/setting",
    "rest/usergroup",
)
_V2_COLLECTIONS = (
    "acl-rules",
    "apgroups",
    "content-filtering",
    "firewall/zone",
    "nat",
    "object-oriented-network-configs",
    "qos-rules",
    "site-feature-migration",
    "static-dns",
    "trafficroutes",
    "trafficrules",
)


def _collection_reader(path: str) -> Reader:
    """Return a reader for one of a site's `collections`."""
    return lambda site, rng: site.collections.get(path, [])


def _classic_list(read: Reader) -> Handler:
    """Return a handler that serves the reader's rows in the classic envelope, in no dependable order."""

    def handler(call: ApiCall, site: Site) -> Response:
        return ok(_shuffled(read(site, call.rng), call.rng))

    return handler


def _v2_list(read: Reader) -> Handler:
    """Return a handler that serves the reader's rows as a bare array.

    The rows are shuffled. That goes for firewall rules too, whose order is given by a field such as `index`.
    """

    def handler(call: ApiCall, site: Site) -> Response:
        return Response.json(_shuffled(read(site, call.rng), call.rng))

    return handler


def _shuffled(rows: list[Row], rng: Random) -> list[Row]:
    """Return a copy of the rows in random order."""
    return rng.sample(rows, len(rows))


def _report_routes() -> dict[tuple[str, str], Handler]:
    """Return the routes of every report, such as stat/report/hourly.ap."""
    routes: dict[tuple[str, str], Handler] = {}
    for method, scale, subject_type in product(("GET", "POST"), reports.SECONDS_PER_BUCKET, reports.SUBJECTS):
        routes[method, f"{CLASSIC}stat/report/{scale}.{subject_type}"] = partial(reports.report, scale, subject_type)
    return routes


CONSOLE_ROUTES: dict[tuple[str, str], Callable[[ApiCall], Response]] = {
    ("GET", "/api/self/sites"): lambda call: ok(_shuffled(site_list(call.system), call.rng)),
}

SITE_ROUTES: dict[tuple[str, str], Handler] = {
    ("GET", CLASSIC + "stat/sysinfo"): lambda call, site: ok([sysinfo(call.system)]),
    ("GET", CLASSIC + "stat/device"): _classic_list(device_rows),
    ("GET", CLASSIC + "stat/sta"): _classic_list(active_clients),
    ("GET", CLASSIC + "rest/user"): _classic_list(known_clients),
    ("GET", CLASSIC + "rest/networkconf"): _classic_list(lambda site, rng: site.networks),
    ("GET", CLASSIC + "rest/wlanconf"): _classic_list(lambda site, rng: site.wlans),
    ("GET", CLASSIC + "rest/portforward"): _classic_list(lambda site, rng: site.port_forwards),
    ("GET", CLASSIC + "stat/health"): _classic_list(health),
    ("GET", CLASSIC + "stat/voucher"): _classic_list(live_fields.vouchers),
    ("GET", CLASSIC + "stat/rogueap"): _classic_list(live_fields.neighbours),
    ("POST", CLASSIC + "stat/rogueap"): _classic_list(live_fields.neighbours),
    ("POST", CLASSIC + "stat/sitedpi"): dpi.site_totals,
    ("POST", CLASSIC + "stat/event"): old_events.events,
    ("GET", CLASSIC + "stat/alarm"): old_events.alarms,
    ("POST", CLASSIC + "stat/ips/event"): old_events.threats,
    ("GET", V2 + "firewall-policies"): _v2_list(live_fields.policies),
    ("GET", V2 + "wan/load-balancing/status"): lambda call, site: Response.json(load_balancing(site)),
    ("GET", V2 + "traffic"): dpi.traffic_in_period,
    ("POST", V2 + "system-log/all"): system_log.all_entries,
    ("POST", V2 + "system-log/admin-activity"): system_log.admin_activity,
    **{("GET", CLASSIC + path): _classic_list(_collection_reader(path)) for path in _CLASSIC_COLLECTIONS},
    **{("GET", V2 + path): _v2_list(_collection_reader(path)) for path in _V2_COLLECTIONS},
    **_report_routes(),
}

# The releases that added and removed routes. Every other route is in all releases.
_ADDED_IN = {
    V2 + "traffic": TRAFFIC_BY_PERIOD,
    V2 + "system-log/all": SYSTEM_LOG,
    V2 + "system-log/admin-activity": SYSTEM_LOG,
    V2 + "firewall-policies": ZONE_FIREWALL,
    V2 + "firewall/zone": ZONE_FIREWALL,
    V2 + "site-feature-migration": ZONE_FIREWALL,
}
_REMOVED_IN = {CLASSIC + path: OLD_EVENTS_GONE for path in ("stat/event", "stat/alarm", "stat/ips/event")}

# The POSTs that only read, as glob patterns. They are not taken from SITE_ROUTES, because a read that the simulator
# does not serve must not be counted as a write either.
_READ_POSTS = (
    CLASSIC + "stat/report/*",
    CLASSIC + "stat/event",
    CLASSIC + "stat/ips/event",
    CLASSIC + "stat/session",
    CLASSIC + "stat/sitedpi",
    CLASSIC + "stat/stadpi",
    CLASSIC + "stat/alluser",
    CLASSIC + "stat/rogueap",
    V2 + "system-log/*",
    V2 + "traffic-flows",
)
# Any request under these counts as a write, even a GET.
_WRITE_ROUTES = tuple(f"{CLASSIC}{verb}/" for verb in ("cmd", "set", "upd"))


def is_write(method: str, path: str) -> bool:
    """Return whether a request would change something on a real console. Some reads are POSTs."""
    template, _ = _split_site(path)
    if method == "POST":
        return not any(fnmatchcase(template, pattern) for pattern in _READ_POSTS)
    return method not in ("GET", "HEAD") or template.startswith(_WRITE_ROUTES)


def answer(request: Request, path: str, system: SystemInfo, now: datetime) -> Response:
    """Answer an authenticated request. `path` is its path without the platform's prefix."""
    call = ApiCall(request, system, now, Random(f"{path} {now.timestamp()}"))
    if path.startswith(integration_api.ROOT):
        return integration_api.answer(call, path)
    template, site_name = _split_site(path)
    if site_name is not None:
        return _answer_for_site(call, template, site_name)
    handler = CONSOLE_ROUTES.get((request.method, template))
    if handler is None:
        return error(404, "NotFound")
    return handler(call)


def _answer_for_site(call: ApiCall, template: str, site_name: str) -> Response:
    """Answer a request to a classic or V2 route of one site."""
    site = next((site for site in call.system.sites if site.name == site_name), None)
    if site is None:
        return error(401, "NoSiteContext")
    site.now = call.now
    error_response = v2_error if template.startswith(V2) else error
    handler = SITE_ROUTES.get((call.request.method, template))
    if handler is None or not _is_in_release(template, call.system):
        return error_response(404, "NotFound")
    try:
        return handler(call, site)
    except BadRequestError:
        return error_response(400, "InvalidPayload")


def _is_in_release(template: str, system: SystemInfo) -> bool:
    """Return whether the console's release has a route."""
    if template in _ADDED_IN and system.release < _ADDED_IN[template]:
        return False
    is_removed = template in _REMOVED_IN and system.release >= _REMOVED_IN[template]
    return not is_removed


def _split_site(path: str) -> tuple[str, str | None]:
    """Return the path with "{site}" in place of the site's name, and that name if it has one."""
    if match := _SITE_PATH.match(path):
        return match["prefix"] + "{site}" + path[match.end() :], match["site"]
    return path, None
