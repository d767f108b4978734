"""What has happened at a site, in time order. Every log route is a view of it."""

from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, field
from enum import Enum, auto
from operator import attrgetter
from typing import Any

_TIME = attrgetter("time")


class EventType(Enum):
    """What an event reports. Each log route has its own keys and messages for these."""

    WIRELESS_CONNECTED = auto()
    WIRELESS_DISCONNECTED = auto()
    WIRED_CONNECTED = auto()
    WIRED_DISCONNECTED = auto()
    ROAMED = auto()
    DEVICE_LOST = auto()
    DEVICE_BACK = auto()
    DEVICE_UPDATED = auto()
    CONTROLLER_UPDATED = auto()
    WAN_FAILED = auto()
    WAN_RESTORED = auto()
    THREAT_BLOCKED = auto()
    SIGNED_IN = auto()
    EDITED = auto()
    EDITED_SEVERAL = auto()
    CREATED = auto()
    DELETED = auto()


@dataclass(slots=True)
class Event:
    """One entry in a site's log. `time` is in Unix milliseconds, and `details` holds names as they were then.

    For example, a device's update has the details {"device": {"id": <its MAC>, "name": "Office Switch", ...},
    "previous_version": ..., "version": ...}. The `record` methods of `Site` build them.
    """

    id: str
    time: int
    type: EventType
    details: dict[str, Any]


@dataclass
class EventLog:
    """A site's events, oldest first."""

    events: list[Event] = field(default_factory=list)

    def add(self, event: Event) -> None:
        """Insert an event at its place in time."""
        insort(self.events, event, key=_TIME)

    def between(self, start: int, end: int) -> list[Event]:
        """Return the events from `start` to `end` in Unix milliseconds, both included, newest first."""
        first = bisect_left(self.events, start, key=_TIME)
        after_last = bisect_right(self.events, end, key=_TIME)
        return list(reversed(self.events[first:after_last]))
