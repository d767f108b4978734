"""The event, alarm and IPS feeds that came before the system log."""

from datetime import UTC, datetime
from typing import NamedTuple

from simulator.server import Response
from simulator.unifi.calls import Call
from simulator.unifi.envelopes import ok
from simulator.unifi.event_log import Happening, What
from simulator.unifi.site import Row, Site
from simulator.unifi.system import kept_since
from simulator.unifi.versions import OLD_EVENTS_FROZEN, OLD_THREATS_EMPTY

_MAX_ROWS = 3_000


class _Event(NamedTuple):
    """Both are filled in from the row's own fields; `unit` and `mac` stand for its device."""

    key: str
    message: str


_EVENTS = {
    What.WIRELESS_CONNECTED: _Event("EVT_WU_Connected", 'User[{user}] joined "{ssid}" on AP[{ap}]'),
    What.WIRELESS_DISCONNECTED: _Event("EVT_WU_Disconnected", 'User[{user}] left "{ssid}" on AP[{ap}]'),
    What.WIRED_CONNECTED: _Event("EVT_LU_Connected", "User[{user}] joined {network}"),
    What.WIRED_DISCONNECTED: _Event("EVT_LU_Disconnected", "User[{user}] left {network}"),
    What.ROAMED: _Event("EVT_WU_Roam", "User[{user}] moved from AP[{ap_from}] to AP[{ap_to}]"),
    What.DEVICE_LOST: _Event("EVT_{unit}_Lost_Contact", "{unit}[{mac}] went offline"),
    What.DEVICE_BACK: _Event("EVT_{unit}_Connected", "{unit}[{mac}] is back online"),
    What.DEVICE_UPDATED: _Event("EVT_{unit}_Upgraded", '{unit}[{mac}] now runs "{version_to}"'),
    What.WAN_FAILED: _Event("EVT_GW_WANTransition", "GW[{mac}] lost {iface}"),
    What.WAN_RESTORED: _Event("EVT_GW_WANTransition", "GW[{mac}] regained {iface}"),
    What.THREAT_BLOCKED: _Event("EVT_IPS_IpsAlert", "IPS blocked {src_ip} to {dest_ip}: {inner_alert_signature}"),
    What.SIGNED_IN: _Event("EVT_AD_Login", "Admin[{admin}] signed in from {ip}"),
}
_ALARMS = (What.DEVICE_LOST, What.WAN_FAILED, What.THREAT_BLOCKED)

# The old field for each detail that is copied as it is.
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
# The old field for each part of a detail that names something.
_NAMED_FIELDS = {
    ("client", "id"): "user",
    ("client", "hostname"): "hostname",
    ("wlan", "name"): "ssid",
    ("network", "name"): "network",
    ("device_from", "id"): "ap_from",
    ("device_to", "id"): "ap_to",
    ("admin", "name"): "admin",
}
_UNITS = {"uap": "ap", "usw": "sw"}
_THREAT: Row = {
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


def events(call: Call, site: Site) -> Response:
    start = site.milliseconds - call.number("within", 720) * 3_600_000
    return _page(call, site, [each for each in _window(call, site, start, site.milliseconds) if each.what in _EVENTS])


def alarms(call: Call, site: Site) -> Response:
    happenings = _window(call, site, 0, site.milliseconds)
    return ok([_row(each, site) | {"archived": False} for each in happenings if each.what in _ALARMS])


def threats(call: Call, site: Site) -> Response:
    if call.system.release >= OLD_THREATS_EMPTY:
        return ok([])
    happenings = _window(call, site, call.number("start", 0), call.number("end", site.milliseconds))
    return _page(call, site, [each for each in happenings if each.what is What.THREAT_BLOCKED])


def _window(call: Call, site: Site, start: int, end: int) -> list[Happening]:
    if call.system.release >= OLD_EVENTS_FROZEN:
        end = min(end, int(call.system.old_events_end.timestamp() * 1_000))
    return site.log.between(max(start, kept_since("others", site)), end)


def _page(call: Call, site: Site, happenings: list[Happening]) -> Response:
    skip, limit = call.number("_start", 0), min(call.number("_limit", _MAX_ROWS), _MAX_ROWS)
    return ok([_row(happening, site) for happening in happenings[skip : skip + limit]])


def _row(happening: Happening, site: Site) -> Row:
    details, seconds = happening.details, happening.time // 1_000
    row = {
        "_id": happening.id,
        "site_id": site.id,
        "time": happening.time,
        "datetime": f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}",
        **{field: details[name] for name, field in _FIELDS.items() if name in details},
        **{
            field: details[name][part] for (name, part), field in _NAMED_FIELDS.items() if part in details.get(name, ())
        },
    }
    device = details.get("device", {})
    unit = "ap" if "wlan" in details else _UNITS.get(device.get("type"), "gw")
    if device:
        row |= {unit: device["id"], f"{unit}_name": device["name"]}
    row["subsystem"] = "wlan" if unit == "ap" else "lan"
    if happening.what is What.THREAT_BLOCKED:
        row |= _THREAT | {"timestamp": seconds}
    event, words = _EVENTS[happening.what], row | {"unit": unit.upper(), "mac": device.get("id")}
    return row | {"key": event.key.format_map(words), "msg": event.message.format_map(words)}
