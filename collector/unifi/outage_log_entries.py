"""Marks the log entries that tell when a WAN or a device went down or came back.

A mark is the event's attribute OUTAGE, whose value is the edge of the outage: "began" or "ended".
"""

import re
from collections.abc import Callable

from collector.base.mapping import Row, as_number, nested_row
from store.durations import parse_duration
from store.kinds.events import Event
from store.outage_events import OUTAGE, OUTAGE_SECONDS, OutageEdge

# An entry's type may end in the version of its wording, such as _2 or _V3.
_VERSION_SUFFIX = re.compile(r"_V?[0-9]+$")
_WAN_KEY = re.compile("WAN[1-9]?")
# No log reaches back further than a year.
_MAX_OUTAGE_SECONDS = 366 * 86400

# By the type of an entry: whether it tells that an outage began or ended.
_WAN_EDGES: dict[str, OutageEdge] = {
    "NETWORK_WAN_FAILED": "began",
    "NETWORK_FAILED_OVER_TO_BACKUP_WAN": "began",
    "NETWORK_WAN_RESTORED": "ended",
    # A short outage gets one entry, once it is over.
    "NETWORK_WAN_FAILED_TEMPORARY": "ended",
    "NETWORK_FAILED_OVER_TO_BACKUP_WAN_TEMPORARY": "ended",
}
_DEVICE_EDGES: dict[str, OutageEdge] = {
    "DEVICE_UNREACHABLE": "began",
    "DEVICE_UNREACHABLE_WITH_DOWNLINKS": "began",
    "DEVICE_RECONNECTED": "ended",
    "DEVICE_RECONNECTED_WITH_DOWNLINKS": "ended",
}
_OLD_DEVICE_TYPE = re.compile("EVT_(?:AP|SW|GW|DM|XG)_(?P<what>Lost_Contact|Connected)")
# A line in the state failover works, and waits to be needed.
_OLD_WAN_EDGES: dict[str, OutageEdge] = {"inactive": "began", "active": "ended", "failover": "ended"}


def mark_outage(event: Event, row: Row) -> None:
    """Mark the event that was made of this entry of the system log, if it is an outage's beginning or end."""
    entry_type = _VERSION_SUFFIX.sub("", event.type.upper())
    parameters = nested_row(row, "parameters")
    if entry_type in _DEVICE_EDGES and event.subject_key:
        _mark(event, _DEVICE_EDGES[entry_type], "device", event.subject_key)
    elif entry_type in _WAN_EDGES:
        wan_key = _wan_key(parameters)
        if wan_key is None:
            return
        _mark(event, _WAN_EDGES[entry_type], "wan", wan_key)
        event.subject_name = wan_key
    else:
        return
    if event.attributes[OUTAGE] == "ended":
        seconds = _duration_seconds(nested_row(parameters, "DURATION"))
        if seconds:
            event.attributes[OUTAGE_SECONDS] = seconds


def mark_old_outage(event: Event, row: Row, wan_on_interface: Callable[[object], str | None]) -> None:
    """Mark the event that was made of this entry of the old event list, if it is an outage's beginning or end.

    That list names a WAN only by its interface. `wan_on_interface` returns the key of the WAN on one, or None.
    """
    entry_type = str(row.get("key"))
    device_match = _OLD_DEVICE_TYPE.fullmatch(entry_type)
    if device_match and event.subject_key:
        _mark(event, "began" if device_match["what"] == "Lost_Contact" else "ended", "device", event.subject_key)
    elif entry_type.endswith("_WANTransition"):
        wan_key = wan_on_interface(row.get("iface"))
        edge = _OLD_WAN_EDGES.get(str(row.get("state")))
        if wan_key and edge:
            _mark(event, edge, "wan", wan_key)


def _mark(event: Event, edge: OutageEdge, subject_kind: str, subject_key: str) -> None:
    """Mark an event as the beginning or the end of an entity's outage."""
    # The event keeps its own key, so one that was stored unmarked is replaced and not repeated.
    event.subject_kind = subject_kind
    event.subject_key = subject_key
    event.attributes = event.attributes | {OUTAGE: edge}


def _wan_key(parameters: Row) -> str | None:
    """Return the key of the WAN that an entry's parameters name, such as "WAN2". "WAN1" becomes "WAN", its key.

    The parameters are like {"WAN_ID": {"id": "WAN2", "name": ...}}. Three places are tried, and the first that holds
    such a key is taken.
    """
    for placeholder, part in (("WAN_ID", "id"), ("WAN_NAME", "id"), ("WAN_ID", "name")):
        text = str(nested_row(parameters, placeholder).get(part))
        if _WAN_KEY.fullmatch(text):
            return text.removesuffix("1")
    return None


def _duration_seconds(duration: Row) -> int | None:
    """Return the length of an outage, which a parameter gives in seconds or as text such as "5m".

    The seconds are in its "id", and the text in its "name".
    """
    seconds = as_number(duration.get("id"))
    if seconds is None:
        period = parse_duration(str(duration.get("name")))
        seconds = period.total_seconds() if period else 0
    return round(seconds) if 0 < seconds < _MAX_OUTAGE_SECONDS else None
