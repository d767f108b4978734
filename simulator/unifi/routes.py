"""The routes of the Network application, as paths that follow the console's prefix."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from random import Random

from simulator.server import Request, Response
from simulator.unifi.clients import active_clients, known_clients
from simulator.unifi.devices import devices
from simulator.unifi.envelopes import error, ok
from simulator.unifi.site import Row, Site
from simulator.unifi.system import System, site_list, sysinfo

CLASSIC = "/api/s/{site}/"
V2 = "/v2/api/site/{site}/"
_SITE_NAME = re.compile(r"^(/api/s/|/v2/api/site/)([^/]+)")


@dataclass(frozen=True)
class Call:
    request: Request
    system: System
    rng: Random


def _rows(read: Callable[[Site, Random], list[Row]]) -> Callable[[Call, Site], Response]:
    """A classic list, in no dependable order."""

    def handler(call: Call, site: Site) -> Response:
        return _shuffled(read(site, call.rng), call.rng)

    return handler


def _shuffled(rows: list[Row], rng: Random) -> Response:
    return ok(rng.sample(rows, len(rows)))


CONSOLE_ROUTES: dict[tuple[str, str], Callable[[Call], Response]] = {
    ("GET", "/api/self/sites"): lambda call: _shuffled(site_list(call.system), call.rng),
}

SITE_ROUTES: dict[tuple[str, str], Callable[[Call, Site], Response]] = {
    ("GET", CLASSIC + "stat/sysinfo"): lambda call, site: ok([sysinfo(call.system)]),
    ("GET", CLASSIC + "stat/device"): _rows(devices),
    ("GET", CLASSIC + "stat/sta"): _rows(active_clients),
    ("GET", CLASSIC + "rest/user"): _rows(known_clients),
    ("GET", CLASSIC + "rest/networkconf"): _rows(lambda site, rng: site.networks),
    ("GET", CLASSIC + "rest/wlanconf"): _rows(lambda site, rng: site.wlans),
    ("GET", CLASSIC + "rest/portforward"): _rows(lambda site, rng: site.port_forwards),
}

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
    call = Call(request, system, Random(f"{path} {now.timestamp()}"))
    if site_name is None:
        return CONSOLE_ROUTES[route](call) if route in CONSOLE_ROUTES else error(404, "NotFound")
    site = next((site for site in system.sites if site.name == site_name), None)
    if site is None:
        return error(401, "NoSiteContext")
    site.now = now
    return SITE_ROUTES[route](call, site) if route in SITE_ROUTES else error(404, "NotFound")


def _split(path: str) -> tuple[str, str | None]:
    """The path with a placeholder for the site's name, and that name."""
    if match := _SITE_NAME.match(path):
        return match[1] + "{site}" + path[match.end() :], match[2]
    return path, None
