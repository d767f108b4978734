"""The system log and the admin activity log, whose messages are templates."""

from collections.abc import Callable
from typing import NamedTuple

from simulator.server import Response
from simulator.unifi.calls import Call
from simulator.unifi.event_log import Happening, What
from simulator.unifi.site import Row, Site
from simulator.unifi.system import kept_since


class _Topic(NamedTuple):
    category: str
    subcategory: str


class _Entry(NamedTuple):
    key: str
    topic: _Topic
    severity: str
    title: str
    message: str


_WIFI = _Topic("CLIENT_DEVICES", "MONITORING_WIFI")
_WIRED = _Topic("CLIENT_DEVICES", "MONITORING_WIRED")
_DEVICES = _Topic("UNIFI_DEVICES", "SYSTEM_DEVICES")
_UPDATES = _Topic("SOFTWARE_UPDATES", "SYSTEM_UPDATES")
_INTERNET = _Topic("INTERNET_AND_WAN", "SYSTEM_WAN")
_THREATS = _Topic("SECURITY", "SECURITY_INTRUSION_PREVENTION")
_AUDIT = _Topic("AUDIT", "SYSTEM_ADMIN")

_ENTRIES = {
    What.WIRELESS_CONNECTED: _Entry(
        "CLIENT_CONNECTED_WIRELESS_2", _WIFI, "LOW", "WiFi Client Connected", "{CLIENT} joined {WLAN} on {DEVICE}."
    ),
    What.WIRELESS_DISCONNECTED: _Entry(
        "CLIENT_DISCONNECTED_WIRELESS_2", _WIFI, "LOW", "WiFi Client Disconnected", "{CLIENT} left {WLAN} on {DEVICE}."
    ),
    What.WIRED_CONNECTED: _Entry(
        "CLIENT_CONNECTED_WIRED_2", _WIRED, "LOW", "Wired Client Connected", "{CLIENT} joined {NETWORK} on {DEVICE}."
    ),
    What.WIRED_DISCONNECTED: _Entry(
        "CLIENT_DISCONNECTED_WIRED_2", _WIRED, "LOW", "Wired Client Disconnected", "{CLIENT} left {NETWORK}."
    ),
    What.ROAMED: _Entry(
        "CLIENT_ROAMED_2", _WIFI, "LOW", "WiFi Client Roamed", "{CLIENT} moved from {DEVICE_FROM} to {DEVICE_TO}."
    ),
    What.DEVICE_LOST: _Entry("DEVICE_UNREACHABLE", _DEVICES, "HIGH", "Device Offline", "{DEVICE} went offline."),
    What.DEVICE_BACK: _Entry("DEVICE_RECONNECTED", _DEVICES, "LOW", "Device Reconnected", "{DEVICE} is back online."),
    What.DEVICE_UPDATED: _Entry("DEVICE_UPDATED", _UPDATES, "LOW", "Device Updated", "{DEVICE} now runs {VERSION}."),
    What.CONTROLLER_UPDATED: _Entry(
        "NETWORK_UPDATED", _UPDATES, "LOW", "Network Updated", "UniFi Network has updated to {VERSION}."
    ),
    What.WAN_FAILED: _Entry(
        "NETWORK_WAN_FAILED_2", _INTERNET, "VERY_HIGH", "Internet Down", "{WAN_ID} on {DEVICE} is down."
    ),
    What.WAN_RESTORED: _Entry(
        "NETWORK_WAN_RESTORED_2", _INTERNET, "MEDIUM", "Internet Restored", "{WAN_ID} on {DEVICE} is up again."
    ),
    What.THREAT_BLOCKED: _Entry(
        "THREAT_BLOCKED_V3", _THREATS, "HIGH", "Threat Blocked", "An intrusion from {SRC_IP} to {DST_IP} was blocked."
    ),
    What.SIGNED_IN: _Entry(
        "ADMIN_ACCESS", _AUDIT, "LOW", "Network Accessed", "{ADMIN} signed in on the {PLATFORM} from {IP}."
    ),
    What.EDITED: _Entry(
        "MADE_CHANGES_ONE_SETTING_OBJECT",
        _AUDIT,
        "LOW",
        "Config Modified",
        "{ADMIN} changed {SETTING_NAME} of {OBJECT} under {SECTION} from {IP}.",
    ),
    What.EDITED_SEVERAL: _Entry(
        "MADE_CHANGES_MULTIPLE_SETTING_OBJECTS",
        _AUDIT,
        "LOW",
        "Config Modified",
        "{ADMIN} changed {COUNT} settings of {OBJECT} under {SECTION} from {IP}.",
    ),
    What.CREATED: _Entry(
        "CREATED_ENTITY", _AUDIT, "LOW", "Config Created", "{ADMIN} created {OBJECT} under {SECTION} from {IP}."
    ),
    What.DELETED: _Entry(
        "DELETED_ENTITY", _AUDIT, "LOW", "Config Removed", "{ADMIN} removed {OBJECT} under {SECTION} from {IP}."
    ),
}

_SECTIONS = {
    "device": "DEVICE",
    "dynamicdns": "DYNAMIC_DNS",
    "firewall_policy": "FIREWALL_POLICY",
    "firewall_zone": "FIREWALL_ZONE",
    "firewallgroup": "FIREWALL_GROUP",
    "firewallrule": "SECURITY",
    "networkconf": "NETWORK_LOCAL",
    "portconf": "PORT_PROFILE",
    "portforward": "PORT_FORWARD",
    "radiusprofile": "PROFILE",
    "routing": "ROUTING",
    "setting": "SYSTEM",
    "user": "CLIENT",
    "usergroup": "PROFILE",
    "wlanconf": "WIFI",
}
_PLATFORM = "web"


def everything(call: Call, site: Site) -> Response:
    return _page(call, _window(call, site), _log_row)


def admin_activity(call: Call, site: Site) -> Response:
    audited = [happening for happening in _window(call, site) if _ENTRIES[happening.what].topic == _AUDIT]
    return _page(call, audited, _activity_row)


def _window(call: Call, site: Site) -> list[Happening]:
    start = max(call.number("timestampFrom", 0), kept_since("others", site))
    return site.log.between(start, call.number("timestampTo", site.milliseconds))


def _page(call: Call, happenings: list[Happening], row: Callable[[Happening], Row]) -> Response:
    number, size = call.number("pageNumber", 0), call.number("pageSize", 100, minimum=1)
    return Response.json(
        {
            "data": [row(happening) for happening in happenings[number * size : (number + 1) * size]],
            "page_number": number,
            "total_element_count": len(happenings),
            "total_page_count": -(-len(happenings) // size),
        }
    )


def _log_row(happening: Happening) -> Row:
    entry = _ENTRIES[happening.what]
    details = happening.details | _audit_details(happening.details) if entry.topic == _AUDIT else happening.details
    return {
        "id": happening.id,
        "timestamp": happening.time,
        "key": entry.key,
        "event": entry.key.removesuffix("_2").removesuffix("_V3"),
        **entry.topic._asdict(),
        "severity": entry.severity,
        "status": "NEW",
        "title_raw": entry.title,
        "message_raw": entry.message,
        "parameters": {
            name.upper(): value if isinstance(value, dict) else {"id": str(value), "name": str(value)}
            for name, value in details.items()
            if f"{{{name.upper()}}}" in entry.message or isinstance(value, dict)
        },
    }


def _audit_details(details: Row) -> Row:
    if "collection" not in details:
        return {"platform": _PLATFORM}
    updates = details["updates"]
    extra = {"section": _section(details), "count": len(updates)}
    if len(updates) == 1:
        name = updates[0]["property"]
        extra["setting_name"] = {"id": name, "name": name, "collection": details["collection"]}
    return extra


def _activity_row(happening: Happening) -> Row:
    entry, details = _ENTRIES[happening.what], happening.details
    row = {
        "id": happening.id,
        "timestamp": happening.time,
        "key": entry.key,
        "message": entry.message,
        "admin": details["admin"],
        "ip": details["ip"],
        "platform": _PLATFORM,
    }
    if "collection" in details:
        row["updates"] = details["updates"]
        row["meta"] = {
            "actor": details["admin"]["name"],
            "section": _section(details),
            "collection": details["collection"],
            "display_property_name": "name",
            "display_property_value": details["object"],
        }
    return row


def _section(details: Row) -> str:
    return _SECTIONS.get(details["collection"], details["collection"].upper())
