"""The Integration API: the one family with an API key of its own, pages and a published contract."""

import re
from collections.abc import Callable
from datetime import UTC
from http import HTTPStatus
from typing import Any

from simulator.server import Response
from simulator.unifi import dpi
from simulator.unifi.calls import BadRequestError, Call
from simulator.unifi.envelopes import error
from simulator.unifi.fake_ids import external_id
from simulator.unifi.site import Row, Site
from simulator.unifi.versions import INTEGRATION_API, STACK_UNITS, Release

ROOT = "/integration/"
_SITE_PATH = re.compile(r"sites/([^/]+)/(.+)")
_DEFAULT_LIMIT, _MAX_LIMIT = 25, 200
_STATES = {
    0: "OFFLINE",
    1: "ONLINE",
    2: "PENDING_ADOPTION",
    4: "UPDATING",
    5: "GETTING_READY",
    6: "CONNECTION_INTERRUPTED",
    7: "ADOPTING",
    8: "DELETING",
    11: "ISOLATED",
}
_FEATURES = {"uap": ["accessPoint"], "usw": ["switching"], "udm": ["switching", "gateway"], "ugw": ["gateway"]}
_INTERFACES = {"port_table": "ports", "radio_table": "radios"}


def pending_device(mac: str, ip: str, model: str = "U6 Lite") -> Row:
    """A row for `console.pending_devices`."""
    return {
        "macAddress": mac,
        "ipAddress": ip,
        "model": model,
        "state": "PENDING_ADOPTION",
        "supported": True,
        "firmwareVersion": "6.6.77",
        "firmwareUpdatable": True,
        "features": ["accessPoint"],
    }


def _sites(call: Call) -> list[Row]:
    return [{"id": site.external_id, "internalReference": site.name, "name": site.desc} for site in call.system.sites]


def _pending_devices(call: Call) -> list[Row]:
    targets = [site.external_id for site in call.system.sites]
    return [{"adoptionTargetSiteIds": targets} | row for row in call.system.pending_devices]


def _devices(site: Site) -> list[Row]:
    return [
        {
            "id": device.get("external_id"),
            "macAddress": device.get("mac"),
            "ipAddress": device.get("ip"),
            "name": device.get("name", device.get("model")),
            "model": device.get("model"),
            "state": _STATES.get(device.get("state", 0), "OFFLINE"),
            "supported": not device.get("unsupported"),
            "firmwareVersion": device.get("version"),
            "firmwareUpdatable": device.get("upgradable", False),
            "features": _FEATURES.get(device.get("type", ""), []),
            "interfaces": [name for table, name in _INTERFACES.items() if device.get(table)],
        }
        for device in site.devices
    ]


def _site_list(call: Call, site: Site, route: str) -> list[Row]:
    if route == "devices":
        return _devices(site)
    rows = site.collections.get(route, [])
    if call.system.release < STACK_UNITS:
        return rows
    macs = {device.get("external_id"): device.get("mac") for device in site.devices}
    if route == "switching/switch-stacks":
        return [_stack_of_units(row, macs) for row in rows]
    return [_bundle_of_units(row, macs) if row.get("type") == "SWITCH_STACK" else row for row in rows]


def _stack_of_units(stack: Row, macs: dict[Any, Any]) -> Row:
    """Return a stack as it is listed from Network 10.6 on. The first switch is in control."""
    units = [
        {"id": number, "macAddress": macs.get(member["deviceId"]), "order": number, "role": "MEMBER"}
        for number, member in enumerate(stack["members"], 1)
    ]
    units[0]["role"] = "ACTIVE_CONTROLLER"
    rest = {name: value for name, value in stack.items() if name != "members"}
    return rest | {"deviceId": stack["members"][0]["deviceId"], "units": units}


def _bundle_of_units(bundle: Row, macs: dict[Any, Any]) -> Row:
    members = [
        {"unitId": number, "unitMacAddress": macs.get(member["deviceId"]), "portIdxs": member["portIdxs"]}
        for number, member in enumerate(bundle["members"], 1)
    ]
    return bundle | {"members": members}


_CONSOLE_LISTS: dict[str, Callable[[Call], list[Row]]] = {
    "sites": _sites,
    "pending-devices": _pending_devices,
    "dpi/categories": lambda call: dpi.CATEGORIES,
    "dpi/applications": lambda call: dpi.APPLICATIONS,
}
_SITE_LISTS = ("devices", "device-tags", "switching/lags", "switching/switch-stacks", "switching/mc-lag-domains")
_SINCE: dict[str, Release] = {"pending-devices": (10,), "dpi": (10,), "device-tags": (10,), "switching": (10, 2)}


def answer(call: Call, path: str) -> Response:
    if call.system.standalone or call.system.release < INTEGRATION_API:
        return error(404, "NotFound")
    if "X-API-KEY" not in call.request.headers:
        return _error(call, path, 401, "api.authentication.missing-credentials", "An API key is required.")
    try:
        return _read(call, path)
    except BadRequestError as problem:
        return _error(call, path, 400, "api.request.argument-validation-error", str(problem))


def _read(call: Call, path: str) -> Response:
    route = path.removeprefix(f"{ROOT}v1/")
    if route == "info":
        return Response.json({"applicationVersion": call.system.version})
    if route in _CONSOLE_LISTS and _is_released(call, route):
        return _page(call, _CONSOLE_LISTS[route](call))
    if (match := _SITE_PATH.fullmatch(route)) and match[2] in _SITE_LISTS and _is_released(call, match[2]):
        for site in call.system.sites:
            if site.external_id == match[1]:
                site.now = call.now
                return _page(call, _site_list(call, site, match[2]))
        return _error(call, path, 404, "api.site.not-found", "No site has that id.")
    return _error(call, path, 404, "api.request.not-found", "No such endpoint.")


def _is_released(call: Call, route: str) -> bool:
    return call.system.release >= _SINCE.get(route.partition("/")[0], INTEGRATION_API)


def _page(call: Call, rows: list[Row]) -> Response:
    offset, limit = call.number("offset", 0), min(call.number("limit", _DEFAULT_LIMIT), _MAX_LIMIT)
    data = rows[offset : offset + limit]
    return Response.json({"offset": offset, "limit": limit, "count": len(data), "totalCount": len(rows), "data": data})


def _error(call: Call, path: str, status: int, code: str, message: str) -> Response:
    body = {
        "statusCode": status,
        "statusName": HTTPStatus(status).name,
        "code": code,
        "message": message,
        "timestamp": f"{call.now.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "requestPath": path,
        "requestId": external_id(path, call.now.timestamp()),
    }
    return Response.json(body, status)
