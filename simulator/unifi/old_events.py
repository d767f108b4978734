"""The routes that came before the system log: stat/event, stat/alarm and stat/ips/event (the old feeds)."""

from datetime import UTC, datetime
from typing import NamedTuple

from simulator.server import Response
from simulator.unifi.api_call import ApiCall
from simulator.unifi.envelopes import ok
from simulator.unifi.event_log import Event, EventType
from simulator.unifi.site import Row, Site
from simulator.unifi.system_info import retention_start
from simulator.unifi.versions import OLD_EVENTS_FROZEN, OLD_THREATS_EMPTY

_MAX_ROWS = 3_000


class _Wording(NamedTuple):
    """The templates of an event's key and message.

    Both are filled in from the row's own fields. `unit` is the type of its device (AP, SW or GW), and `mac` is the
    device's MAC.
    """

    key: str
    message: str


_WORDINGS = {
    EventType.WIRELESS_CONNECTED: _Wording("EVT_WU_Connected", 'User[{user}] joined "{ssid}" on AP[{ap}]'),
    EventType.WIRELESS_DISCONNECTED: _Wording("EVT_WU_Disconnected", 'User[{user}] left "{ssid}" on AP[{ap}]'),
    EventType.WIRED_CONNECTED: _Wording("EVT_LU_Connected", "User[{user}] joined {network}"),
    EventType.WIRED_DISCONNECTED: _Wording("EVT_LU_Disconnected", "User[{user}] left {network}"),
    EventType.ROAMED: _Wording("EVT_WU_Roam", "User[{user}] moved from AP[{ap_from}] to AP[{ap_to}]"),
    EventType.DEVICE_LOST: _Wording("EVT_{unit}_Lost_Contact", "{unit}[{mac}] went offline"),
    EventType.DEVICE_BACK: _Wording("EVT_{unit}_Connected", "{unit}[{mac}] is back online"),
    EventType.DEVICE_UPDATED: _Wording("EVT_{unit}_Upgraded", '{unit}[{mac}] now runs "{version_to}"'),
    EventType.WAN_FAILED: _Wording("EVT_GW_WANTransition", "GW[{mac}] lost {iface}"),
    EventType.WAN_RESTORED: _Wording("EVT_GW_WANTransition", "GW[{mac}] regained {iface}"),
    EventType.THREAT_BLOCKED: _Wording(
        "EVT_IPS_IpsAlert", "IPS blocked {src_ip} to {dest_ip}: {inner_alert_signature}"
    ),
    EventType.SIGNED_IN: _Wording("EVT_AD_Login", "Admin[{admin}] signed in from {ip}"),
}
_ALARMS = (EventType.DEVICE_LOST, EventType.WAN_FAILED, EventType.THREAT_BLOCKED)

# For each key of `Event.details` whose value is copied as it is, its name in the old feeds.
_FIELDS = {
    "bytes": "bytes",
    "duration": "duration",
    "ip": "ip",
    "radio": "radio",
    "interface": "iface",
    "state": "state",
    "previous_version": "version_from",
    "version": "version_to",
    "src_ip": "src_ip",
    "dst_ip": "dest_ip",
    "dst_port": "dest_port",
    "signature": "inner_alert_signature",
}
# The same for values one level down: details["client"]["id"] becomes the field `user`.
_NESTED_FIELDS = {
    ("client", "id"): "user",
    ("client", "hostname"): "hostname",
    ("wlan", "name"): "ssid",
    ("network", "name"): "network",
    ("device_from", "id"): "ap_from",
    ("device_to", "id"): "ap_to",
    ("admin", "name"): "admin",
}
_DEVICE_ABBREVIATIONS = {"uap": "ap", "usw": "sw"}
# The fields that are the same in every blocked intrusion attempt.
_THREAT_FIELDS: Row = {
    "subsystem": "www",
    "event_type": "alert",
    "proto": "TCP",
    "src_port": 48_213,
    "dstipCountry": False,
    "catname": "emerging-scan",
    "inner_alert_action": "blocked",
    "inner_alert_category": "Attempted Information Leak",
    "inner_alert_severity": 2,
    "inner_alert_signature_id": 2_900_001,
}


def events(call: ApiCall, site: Site) -> Response:
    """Answer stat/event: the events of the last `within` hours."""
    start = site.milliseconds - call.integer("within", 720) * 3_600_000
    found = _events_between(call, site, start, site.milliseconds)
    return _page(call, site, [event for event in found if event.type in _WORDINGS])


def alarms(call: ApiCall, site: Site) -> Response:
    """Answer stat/alarm: the events that raise an alarm, none of them archived."""
    found = _events_between(call, site, 0, site.milliseconds)
    return ok([_row(event, site) | {"archived": False} for event in found if event.type in _ALARMS])


def threats(call: ApiCall, site: Site) -> Response:
    """Answer stat/ips/event: the blocked intrusion attempts."""
    if call.system.release >= OLD_THREATS_EMPTY:
        return ok([])
    found = _events_between(call, site, call.integer("start", 0), call.integer("end", site.milliseconds))
    return _page(call, site, [event for event in found if event.type is EventType.THREAT_BLOCKED])


def _events_between(call: ApiCall, site: Site, start: int, end: int) -> list[Event]:
    """Return the events between two Unix milliseconds that the old feeds hold, newest first."""
    if call.system.release >= OLD_EVENTS_FROZEN:
        end = min(end, int(call.system.old_events_end.timestamp() * 1_000))
    return site.log.between(max(start, retention_start("others", site)), end)


def _page(call: ApiCall, site: Site, found: list[Event]) -> Response:
    """Return the page of events that the request's `_start` and `_limit` ask for."""
    offset = call.integer("_start", 0)
    limit = min(call.integer("_limit", _MAX_ROWS), _MAX_ROWS)
    return ok([_row(event, site) for event in found[offset : offset + limit]])


def _row(event: Event, site: Site) -> Row:
    """Return an event as the old feeds show it."""
    seconds = event.time // 1_000
    row = {
        "_id": event.id,
        "site_id": site.id,
        "time": event.time,
        "datetime": f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}",
        **_old_fields(event.details),
    }
    device = event.details.get("device", {})
    # The type of device, which is also the name of the field for its MAC: "ap", "sw", or else "gw" for a gateway.
    unit = "ap" if "wlan" in event.details else _DEVICE_ABBREVIATIONS.get(device.get("type"), "gw")
    if device:
        row |= {unit: device["id"], f"{unit}_name": device["name"]}
    row["subsystem"] = "wlan" if unit == "ap" else "lan"
    if event.type is EventType.THREAT_BLOCKED:
        row |= _THREAT_FIELDS | {"timestamp": seconds}
    wording = _WORDINGS[event.type]
    placeholders = row | {"unit": unit.upper(), "mac": device.get("id")}
    return row | {"key": wording.key.format_map(placeholders), "msg": wording.message.format_map(placeholders)}


def _old_fields(details: Row) -> Row:
    """Return an event's details under the names that the old feeds use."""
    fields = {}
    for detail, old_name in _FIELDS.items():
        if detail in details:
            fields[old_name] = details[detail]
    for (detail, part), old_name in _NESTED_FIELDS.items():
        if part in details.get(detail, {}):
            fields[old_name] = details[detail][part]
    return fields
