"""Readings that wander, as functions of a name and the time."""

import math
from datetime import datetime, timedelta
from zlib import crc32


def wave(name: str, now: datetime) -> float:
    """Between -1 and 1: a daily rhythm with a quicker one on top."""
    phase = crc32(name.encode()) % 628 / 100
    day = now.timestamp() / 86_400 * math.tau
    return 0.7 * math.sin(day + phase) + 0.3 * math.sin(17.3 * day + phase)


def age(period: timedelta) -> str:
    """A period as Docker words it."""
    seconds = int(period.total_seconds())
    for unit, length in (("weeks", 604_800), ("days", 86_400), ("hours", 3_600), ("minutes", 60), ("seconds", 1)):
        if seconds >= 2 * length:
            return f"{seconds // length} {unit}"
    return "Less than a second"
