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
    hours = int(seconds / 3_600 + 0.5)
    if seconds < 1:
        return "Less than a second"
    if seconds < 60:
        return "1 second" if seconds == 1 else f"{seconds} seconds"
    if seconds < 3_600:
        return "About a minute" if seconds < 120 else f"{seconds // 60} minutes"
    if hours == 1:
        return "About an hour"
    for unit, length, below in (("hours", 1, 48), ("days", 24, 336), ("weeks", 168, 1_440), ("months", 720, 17_520)):
        if hours < below:
            return f"{hours // length} {unit}"
    return f"{seconds // 3_600 // 8_760} years"
