"""The noise that makes readings such as temperatures wander over time."""

import math
from datetime import datetime
from zlib import crc32


def wave(name: str, now: datetime) -> float:
    """Return a number between -1 and 1 that follows a daily rhythm, with a quicker one on top.

    It depends only on the name and the time, so runs repeat.
    """
    # An angle from 0 to 2 pi (6.28), so that each name peaks at its own time of day.
    phase = crc32(name.encode()) % 628 / 100
    day_angle = now.timestamp() / 86_400 * math.tau
    return 0.7 * math.sin(day_angle + phase) + 0.3 * math.sin(17.3 * day_angle + phase)
