"""The routes of the Network application, as paths that follow the console's prefix."""

import re
from collections.abc import Callable
from datetime import datetime
from fnmatch import fnmatchcase
from functools import partial
from random import Random

from simulator.server import Request, Response
from simulator.unifi import dpi, integration, old_events, reports, system_log
from simulator.unifi import live_fields as ticking
from simulator.unifi.calls import BadRequestError, Call
from simulator.unifi.clients import active_clients, known_clients
from simulator.unifi.devices import devices
from simulator.unifi.envelopes import error, ok, v2_error
from simulator.unifi.health import health, load_balancing
from simulator.unifi.site import Row, Site
from simulator.unifi.system import System, site_list, sysinfo
from simulator.unifi.versions import OLD_EVENTS_GONE, SYSTEM_LOG, ZONE_FIREWALL

CLASSIC = "/api/s/{site}/"
V2 = "/v2/api/site/{site}/"
_SITE_NAME = re.compile(r"^(/api/s/|/v2/api/site/)([^/]+)")

Handler = Callable[[Call, Site], Response]
Reader = Callable[[Site, Random], list[Row]]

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


def _stored(path: str) -> Reader:
    return lambda site, rng: site.collections.get(path, [])


def _rows(read: Reader) -> Handler:
    """A classic list, in no dependable order."""
    return lambda call, site: _shuffled(read(site, call.rng), call.rng)


def _array(read: Reader) -> Handler:
    """A V2 list. Even rules are shuffled: their order is in a field."""

    def handler(call: Call, site: Site) -> Response:
        rows = read(site, call.rng)
        return Response.json(call.rng.sample(rows, len(rows)))

    return handler


def _shuffled(rows: list[Row], rng: Random) -> Response:
    return ok(rng.sample(rows, len(rows)))


CONSOLE_ROUTES: dict[tuple[str, str], Callable[[Call], Response]] = {
    ("GET", "/api/self/sites"): lambda call: _shuffled(site_list(call.system), call.rng),
}

SITE_ROUTES: dict[tuple[str, str], Handler] = {
    ("GET", CLASSIC + "stat/sysinfo"): lambda call, site: ok([sysinfo(call.system)]),
    ("GET", CLASSIC + "stat/device"): _rows(devices),
    ("GET", CLASSIC + "stat/sta"): _rows(active_clients),
    ("GET", CLASSIC + "rest/user"): _rows(known_clients),
    ("GET", CLASSIC + "rest/networkconf"): _rows(lambda site, rng: site.networks),
    ("GET", CLASSIC + "rest/wlanconf"): _rows(lambda site, rng: site.wlans),
    ("GET", CLASSIC + "rest/portforward"): _rows(lambda site, rng: site.port_forwards),
    ("GET", CLASSIC + "stat/health"): _rows(health),
    ("GET", CLASSIC + "stat/voucher"): _rows(ticking.vouchers),
    ("GET", CLASSIC + "stat/rogueap"): _rows(ticking.neighbours),
    ("POST", CLASSIC + "stat/rogueap"): _rows(ticking.neighbours),
    ("POST", CLASSIC + "stat/sitedpi"): dpi.site_totals,
    ("POST", CLASSIC + "stat/event"): old_events.events,
    ("GET", CLASSIC + "stat/alarm"): old_events.alarms,
    ("POST", CLASSIC + "stat/ips/event"): old_events.threats,
    ("GET", V2 + "firewall-policies"): _array(ticking.policies),
    ("GET", V2 + "wan/load-balancing/status"): lambda call, site: Response.json(load_balancing(site)),
    ("GET", V2 + "traffic"): dpi.traffic_in_period,
    ("POST", V2 + "system-log/all"): system_log.everything,
    ("POST", V2 + "system-log/admin-activity"): system_log.admin_activity,
    **{("GET", CLASSIC + path): _rows(_stored(path)) for path in _CLASSIC_COLLECTIONS},
    **{("GET", V2 + path): _array(_stored(path)) for path in _V2_COLLECTIONS},
    **{
        (method, f"{CLASSIC}stat/report/{scale}.{kind}"): partial(reports.report, scale, kind)
        for method in ("GET", "POST")
        for scale in reports.SCALES
        for kind in reports.SUBJECTS
    },
}

_ADDED_IN = {
    V2 + "traffic": dpi.TRAFFIC_BY_PERIOD,
    V2 + "system-log/all": SYSTEM_LOG,
    V2 + "system-log/admin-activity": SYSTEM_LOG,
    V2 + "firewall-policies": ZONE_FIREWALL,
    V2 + "firewall/zone": ZONE_FIREWALL,
    V2 + "site-feature-migration": ZONE_FIREWALL,
}
_REMOVED_IN = {CLASSIC + path: OLD_EVENTS_GONE for path in ("stat/event", "stat/alarm", "stat/ips/event")}

# Listed apart from the routes, because trying a read that is not served here is still no write.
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
_WRITE_ROUTES = tuple(f"{CLASSIC}{verb}/" for verb in ("cmd", "set", "upd"))


def is_write(method: str, path: str) -> bool:
    template, _ = _split(path)
    if method == "POST":
        return not any(fnmatchcase(template, pattern) for pattern in _READ_POSTS)
    return method not in ("GET", "HEAD") or template.startswith(_WRITE_ROUTES)


def answer(request: Request, path: str, system: System, now: datetime) -> Response:
    template, site_name = _split(path)
    route = request.method, template
    call = Call(request, system, now, Random(f"{path} {now.timestamp()}"))
    if path.startswith(integration.ROOT):
        return integration.answer(call, path)
    if site_name is None:
        return CONSOLE_ROUTES[route](call) if route in CONSOLE_ROUTES else error(404, "NotFound")
    site = next((site for site in system.sites if site.name == site_name), None)
    if site is None:
        return error(401, "NoSiteContext")
    site.now = now
    refuse = v2_error if template.startswith(V2) else error
    if route not in SITE_ROUTES or not _is_served(template, system):
        return refuse(404, "NotFound")
    try:
        return SITE_ROUTES[route](call, site)
    except BadRequestError:
        return refuse(400, "InvalidPayload")


def _is_served(template: str, system: System) -> bool:
    removed = template in _REMOVED_IN and system.release >= _REMOVED_IN[template]
    return system.release >= _ADDED_IN.get(template, ()) and not removed


def _split(path: str) -> tuple[str, str | None]:
    """The path with a placeholder for the site's name, and that name."""
    if match := _SITE_NAME.match(path):
        return match[1] + "{site}" + path[match.end() :], match[2]
    return path, None
