"""Marks the log entries that tell when a WAN or a device went down or came back."""

import re
from collections.abc import Callable

from collector.base.mapping import Row, as_number, nested_row
from store.event_marks import OUTAGE, OUTAGE_SECONDS, OutageEdge
from store.kinds.events import Event
from store.periods import parse_period

# A key may end in the version of its wording.
_VERSION = re.compile(r"_V?[0-9]+$")
_WAN_KEY = re.compile("WAN[1-9]?")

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
_OLD_DEVICE_KEY = re.compile("EVT_(?:AP|SW|GW|DM|XG)_(Lost_Contact|Connected)")
# A line in the state failover works, and waits to be needed.
_OLD_WAN_EDGES: dict[str, OutageEdge] = {"inactive": "began", "active": "ended", "failover": "ended"}


def mark_outage(event: Event, row: Row) -> None:
    """Mark the event that was made of this entry of the system log, if it is an outage's beginning or end."""
    sort = _VERSION.sub("", event.type.upper())
    parameters = nested_row(row, "parameters")
    if sort in _DEVICE_EDGES and event.subject_key:
        _mark(event, _DEVICE_EDGES[sort], "device", event.subject_key)
    elif sort in _WAN_EDGES and (key := _wan_key(parameters)):
        _mark(event, _WAN_EDGES[sort], "wan", key)
        event.subject_name = key
    else:
        return
    if event.attributes[OUTAGE] == "ended" and (seconds := _seconds(nested_row(parameters, "DURATION"))):
        event.attributes[OUTAGE_SECONDS] = seconds


def mark_old_outage(event: Event, row: Row, wan_on: Callable[[object], str | None]) -> None:
    """Do the same for an entry of the old event list, which knows a WAN by its interface."""
    sort = str(row.get("key"))
    if (found := _OLD_DEVICE_KEY.fullmatch(sort)) and event.subject_key:
        _mark(event, "began" if found[1] == "Lost_Contact" else "ended", "device", event.subject_key)
    elif sort.endswith("_WANTransition"):
        key, edge = wan_on(row.get("iface")), _OLD_WAN_EDGES.get(str(row.get("state")))
        if key and edge:
            _mark(event, edge, "wan", key)


def _mark(event: Event, edge: OutageEdge, kind: str, key: str) -> None:
    # The event keeps its own key, so one that was stored unmarked is replaced and not repeated.
    event.subject_kind, event.subject_key = kind, key
    event.attributes = event.attributes | {OUTAGE: edge}


def _wan_key(parameters: Row) -> str | None:
    for name, part in (("WAN_ID", "id"), ("WAN_NAME", "id"), ("WAN_ID", "name")):
        word = str(nested_row(parameters, name).get(part))
        if _WAN_KEY.fullmatch(word):
            return word.removesuffix("1")
    return None


def _seconds(duration: Row) -> int | None:
    seconds = as_number(duration.get("id"))
    if seconds is None and (period := parse_period(str(duration.get("name")))):
        seconds = period.total_seconds()
    # No log reaches back further than a year.
    return round(seconds) if seconds and 0 < seconds < 366 * 86400 else None
