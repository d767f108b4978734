"""The Integration API: UniFi's documented API, which needs an API key and answers in pages."""

import re
from collections.abc import Callable
from datetime import UTC
from http import HTTPStatus
from typing import Any

from simulator.server import Response
from simulator.unifi import dpi
from simulator.unifi.api_call import ApiCall, BadRequestError
from simulator.unifi.envelopes import error
from simulator.unifi.fake_ids import external_id
from simulator.unifi.site import Row, Site
from simulator.unifi.versions import INTEGRATION_API, STACK_UNITS, Release

ROOT = "/integration/"
_SITE_PATH = re.compile(r"sites/(?P<site_id>[^/]+)/(?P<route>.+)")
_DEFAULT_LIMIT = 25
_MAX_LIMIT = 200
# This API's name for each value of a stored device's `state`.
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
# A device's `features` by its stored `type`, and its `interfaces` by the tables that it has.
_FEATURES = {"uap": ["accessPoint"], "usw": ["switching"], "udm": ["switching", "gateway"], "ugw": ["gateway"]}
_INTERFACES = {"port_table": "ports", "radio_table": "radios"}


def pending_device(mac: str, ip: str, model: str = "U6 Lite") -> Row:
    """Return a device that awaits adoption, for `Console.pending_devices`."""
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


def _sites(call: ApiCall) -> list[Row]:
    """Return the console's sites."""
    return [{"id": site.external_id, "internalReference": site.name, "name": site.desc} for site in call.system.sites]


def _pending_devices(call: ApiCall) -> list[Row]:
    """Return the devices that await adoption, which any site may adopt."""
    targets = [site.external_id for site in call.system.sites]
    return [{"adoptionTargetSiteIds": targets} | row for row in call.system.pending_devices]


def _device_row(device: Row) -> Row:
    """Return an adopted device in this API's field names."""
    return {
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


def _site_list(call: ApiCall, site: Site, route: str) -> list[Row]:
    """Return the rows of one of a site's lists, in the shape that the console's release gives them."""
    if route == "devices":
        return [_device_row(device) for device in site.devices]
    rows = site.collections.get(route, [])
    # Stacks and their link aggregation groups are stored in the older shape, and converted for newer releases.
    if call.system.release < STACK_UNITS:
        return rows
    macs_by_id = {device.get("external_id"): device.get("mac") for device in site.devices}
    if route == "switching/switch-stacks":
        return [_stack_of_units(row, macs_by_id) for row in rows]
    return [_lag_of_units(row, macs_by_id) if row.get("type") == "SWITCH_STACK" else row for row in rows]


def _stack_of_units(stack: Row, macs_by_id: dict[Any, Any]) -> Row:
    """Return a stack as it is listed from Network 10.6 on. The first switch is in control.

    The stored stack has "members": [{"deviceId": ...}, ...], which become numbered "units".
    """
    units = []
    for number, member in enumerate(stack["members"], 1):
        role = "ACTIVE_CONTROLLER" if number == 1 else "MEMBER"
        units.append({"id": number, "macAddress": macs_by_id.get(member["deviceId"]), "order": number, "role": role})
    other_fields = {name: value for name, value in stack.items() if name != "members"}
    return other_fields | {"deviceId": stack["members"][0]["deviceId"], "units": units}


def _lag_of_units(lag: Row, macs_by_id: dict[Any, Any]) -> Row:
    """Return a stack's link aggregation group as it is listed from Network 10.6 on.

    Each stored member is {"deviceId": ..., "portIdxs": [13, 14]}, and is named by unit number and MAC instead.
    """
    members = []
    for number, member in enumerate(lag["members"], 1):
        mac = macs_by_id.get(member["deviceId"])
        members.append({"unitId": number, "unitMacAddress": mac, "portIdxs": member["portIdxs"]})
    return lag | {"members": members}


_CONSOLE_LISTS: dict[str, Callable[[ApiCall], list[Row]]] = {
    "sites": _sites,
    "pending-devices": _pending_devices,
    "dpi/categories": lambda call: dpi.CATEGORIES,
    "dpi/applications": lambda call: dpi.APPLICATIONS,
}
_SITE_LISTS = ("devices", "device-tags", "switching/lags", "switching/switch-stacks", "switching/mc-lag-domains")
# The release that added a route, by the route's first segment.
_ADDED_IN: dict[str, Release] = {"pending-devices": (10,), "dpi": (10,), "device-tags": (10,), "switching": (10, 2)}


def answer(call: ApiCall, path: str) -> Response:
    """Answer a request to the Integration API."""
    if call.system.standalone or call.system.release < INTEGRATION_API:
        # A console without this API answers in the classic API's envelope, and not in that of `_error`.
        return error(404, "NotFound")
    if "X-API-KEY" not in call.request.headers:
        return _error(call, path, 401, "api.authentication.missing-credentials", "An API key is required.")
    try:
        return _read(call, path)
    except BadRequestError as problem:
        return _error(call, path, 400, "api.request.argument-validation-error", str(problem))


def _read(call: ApiCall, path: str) -> Response:
    """Answer a request that has an API key."""
    route = path.removeprefix(f"{ROOT}v1/")
    if route == "info":
        return Response.json({"applicationVersion": call.system.version})
    if route in _CONSOLE_LISTS and _is_in_release(call, route):
        return _page(call, _CONSOLE_LISTS[route](call))
    match = _SITE_PATH.fullmatch(route)
    if match is None or match["route"] not in _SITE_LISTS or not _is_in_release(call, match["route"]):
        return _error(call, path, 404, "api.request.not-found", "No such endpoint.")
    for site in call.system.sites:
        if site.external_id == match["site_id"]:
            site.now = call.now
            return _page(call, _site_list(call, site, match["route"]))
    return _error(call, path, 404, "api.site.not-found", "No site has that id.")


def _is_in_release(call: ApiCall, route: str) -> bool:
    """Return whether the console's release has a route."""
    first_segment, _, _ = route.partition("/")
    return call.system.release >= _ADDED_IN.get(first_segment, INTEGRATION_API)


def _page(call: ApiCall, rows: list[Row]) -> Response:
    """Return the page of rows that the request's offset and limit ask for."""
    offset = call.integer("offset", 0)
    limit = min(call.integer("limit", _DEFAULT_LIMIT), _MAX_LIMIT)
    data = rows[offset : offset + limit]
    return Response.json({"offset": offset, "limit": limit, "count": len(data), "totalCount": len(rows), "data": data})


def _error(call: ApiCall, path: str, status: int, code: str, message: str) -> Response:
    """Return an error in this API's own envelope."""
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
