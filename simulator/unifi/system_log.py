"""The system log and the admin activity log, whose messages are templates."""

from collections.abc import Callable
from typing import NamedTuple

from simulator.server import Response
from simulator.unifi.api_call import ApiCall
from simulator.unifi.event_log import Event, EventType
from simulator.unifi.site import Row, Site
from simulator.unifi.system_info import retention_start


class _Topic(NamedTuple):
    """The category and subcategory that the system log files an entry under."""

    category: str
    subcategory: str


class _Wording(NamedTuple):
    """How the system log words one type of event. The message is a template, which the client fills in."""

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

_WORDINGS = {
    EventType.WIRELESS_CONNECTED: _Wording(
        "CLIENT_CONNECTED_WIRELESS_2", _WIFI, "LOW", "WiFi Client Connected", "{CLIENT} joined {WLAN} on {DEVICE}."
    ),
    EventType.WIRELESS_DISCONNECTED: _Wording(
        "CLIENT_DISCONNECTED_WIRELESS_2", _WIFI, "LOW", "WiFi Client Disconnected", "{CLIENT} left {WLAN} on {DEVICE}."
    ),
    EventType.WIRED_CONNECTED: _Wording(
        "CLIENT_CONNECTED_WIRED_2", _WIRED, "LOW", "Wired Client Connected", "{CLIENT} joined {NETWORK} on {DEVICE}."
    ),
    EventType.WIRED_DISCONNECTED: _Wording(
        "CLIENT_DISCONNECTED_WIRED_2", _WIRED, "LOW", "Wired Client Disconnected", "{CLIENT} left {NETWORK}."
    ),
    EventType.ROAMED: _Wording(
        "CLIENT_ROAMED_2", _WIFI, "LOW", "WiFi Client Roamed", "{CLIENT} moved from {DEVICE_FROM} to {DEVICE_TO}."
    ),
    EventType.DEVICE_LOST: _Wording("DEVICE_UNREACHABLE", _DEVICES, "HIGH", "Device Offline", "{DEVICE} went offline."),
    EventType.DEVICE_BACK: _Wording(
        "DEVICE_RECONNECTED", _DEVICES, "LOW", "Device Reconnected", "{DEVICE} is back online."
    ),
    EventType.DEVICE_UPDATED: _Wording(
        "DEVICE_UPDATED", _UPDATES, "LOW", "Device Updated", "{DEVICE} now runs {VERSION}."
    ),
    EventType.CONTROLLER_UPDATED: _Wording(
        "NETWORK_UPDATED", _UPDATES, "LOW", "Network Updated", "UniFi Network has updated to {VERSION}."
    ),
    EventType.WAN_FAILED: _Wording(
        "NETWORK_WAN_FAILED_2", _INTERNET, "VERY_HIGH", "Internet Down", "{WAN_ID} on {DEVICE} is down."
    ),
    EventType.WAN_RESTORED: _Wording(
        "NETWORK_WAN_RESTORED_2", _INTERNET, "MEDIUM", "Internet Restored", "{WAN_ID} on {DEVICE} is up again."
    ),
    EventType.THREAT_BLOCKED: _Wording(
        "THREAT_BLOCKED_V3", _THREATS, "HIGH", "Threat Blocked", "An intrusion from {SRC_IP} to {DST_IP} was blocked."
    ),
    EventType.SIGNED_IN: _Wording(
        "ADMIN_ACCESS", _AUDIT, "LOW", "Network Accessed", "{ADMIN} signed in on the {PLATFORM} from {IP}."
    ),
    EventType.EDITED: _Wording(
        "MADE_CHANGES_ONE_SETTING_OBJECT",
        _AUDIT,
        "LOW",
        "Config Modified",
        "{ADMIN} changed {SETTING_NAME} of {OBJECT} under {SECTION} from {IP}.",
    ),
    EventType.EDITED_SEVERAL: _Wording(
        "MADE_CHANGES_MULTIPLE_SETTING_OBJECTS",
        _AUDIT,
        "LOW",
        "Config Modified",
        "{ADMIN} changed {COUNT} settings of {OBJECT} under {SECTION} from {IP}.",
    ),
    EventType.CREATED: _Wording(
        "CREATED_ENTITY", _AUDIT, "LOW", "Config Created", "{ADMIN} created {OBJECT} under {SECTION} from {IP}."
    ),
    EventType.DELETED: _Wording(
        "DELETED_ENTITY", _AUDIT, "LOW", "Config Removed", "{ADMIN} removed {OBJECT} under {SECTION} from {IP}."
    ),
}

# The section of the web interface, by the collection of the row that was edited.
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
# How the administrator signed in. It has nothing to do with `platforms.Platform`.
_PLATFORM = "web"


def all_entries(call: ApiCall, site: Site) -> Response:
    """Answer system-log/all."""
    return _page(call, _requested_events(call, site), _log_row)


def admin_activity(call: ApiCall, site: Site) -> Response:
    """Answer system-log/admin-activity: sign-ins and edits."""
    audited = [event for event in _requested_events(call, site) if _WORDINGS[event.type].topic == _AUDIT]
    return _page(call, audited, _activity_row)


def _requested_events(call: ApiCall, site: Site) -> list[Event]:
    """Return the events in the period that the request asks for, newest first."""
    start = max(call.integer("timestampFrom", 0), retention_start("others", site))
    return site.log.between(start, call.integer("timestampTo", site.milliseconds))


def _page(call: ApiCall, events: list[Event], to_row: Callable[[Event], Row]) -> Response:
    """Return the page of events that the request asks for."""
    page_number = call.integer("pageNumber", 0)
    page_size = call.integer("pageSize", 100, minimum=1)
    offset = page_number * page_size
    return Response.json(
        {
            "data": [to_row(event) for event in events[offset : offset + page_size]],
            "page_number": page_number,
            "total_element_count": len(events),
            "total_page_count": (len(events) + page_size - 1) // page_size,
        }
    )


def _log_row(event: Event) -> Row:
    """Return an event as the system log shows it."""
    wording = _WORDINGS[event.type]
    details = event.details
    if wording.topic == _AUDIT:
        details = details | _audit_details(details)
    return {
        "id": event.id,
        "timestamp": event.time,
        "key": wording.key,
        # The key without the suffix that gives its version.
        "event": wording.key.removesuffix("_2").removesuffix("_V3"),
        "category": wording.topic.category,
        "subcategory": wording.topic.subcategory,
        "severity": wording.severity,
        "status": "NEW",
        "title_raw": wording.title,
        "message_raw": wording.message,
        "parameters": _parameters(details, wording.message),
    }


def _parameters(details: Row, message: str) -> Row:
    """Return an entry's parameters: every reference to another row, and each plain value that the message uses.

    Each is keyed by its placeholder. For "{DEVICE} now runs {VERSION}." they are {"DEVICE": {"id": <its MAC>, "name":
    "Office Switch", ...}, "VERSION": {"id": "7.4.1", "name": "7.4.1"}}.
    """
    parameters = {}
    for name, value in details.items():
        placeholder = name.upper()
        if isinstance(value, dict):
            parameters[placeholder] = value
        elif "{" + placeholder + "}" in message:
            parameters[placeholder] = {"id": str(value), "name": str(value)}
    return parameters


def _audit_details(details: Row) -> Row:
    """Return the further details that the message about a sign-in or an edit uses.

    Only the details of an edit have a "collection". Its "updates" are like [{"property": "enabled", "previous_value":
    True, "new_value": False, ...}].
    """
    if "collection" not in details:
        return {"platform": _PLATFORM}
    updates = details["updates"]
    extra = {"section": _section(details), "count": len(updates)}
    if len(updates) == 1:
        name = updates[0]["property"]
        extra["setting_name"] = {"id": name, "name": name, "collection": details["collection"]}
    return extra


def _activity_row(event: Event) -> Row:
    """Return a sign-in or an edit as the admin activity log shows it, with old and new values in clear."""
    wording = _WORDINGS[event.type]
    details = event.details
    row = {
        "id": event.id,
        "timestamp": event.time,
        "key": wording.key,
        "message": wording.message,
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
    """Return the section of the web interface in which an edit was made."""
    return _SECTIONS.get(details["collection"], details["collection"].upper())
