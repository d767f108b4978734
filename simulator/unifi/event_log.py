"""What has happened at a site, in time order. Every log route is a view of it."""

from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, field
from enum import Enum, auto
from operator import attrgetter
from typing import Any

_TIME = attrgetter("time")


class What(Enum):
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
class Happening:
    """`time` is in Unix milliseconds. `details` holds names as they were then."""

    id: str
    time: int
    what: What
    details: dict[str, Any]


@dataclass
class Log:
    happenings: list[Happening] = field(default_factory=list)

    def add(self, happening: Happening) -> None:
        insort(self.happenings, happening, key=_TIME)

    def between(self, start: int, end: int) -> list[Happening]:
        """Newest first, both ends included."""
        low, high = bisect_left(self.happenings, start, key=_TIME), bisect_right(self.happenings, end, key=_TIME)
        return self.happenings[low:high][::-1]
