"""The Network releases at which behaviour changes."""

import re

Release = tuple[int, ...]

SYSTEM_LOG: Release = (8,)
ZONE_FIREWALL: Release = (9,)
INTEGRATION_API: Release = (9,)
OLD_THREATS_EMPTY: Release = (9, 3)
OLD_EVENTS_FROZEN: Release = (10, 0, 162)
OLD_EVENTS_GONE: Release = (10, 3)
STACK_UNITS: Release = (10, 6)


def release(version: str) -> Release:
    return tuple(map(int, re.findall(r"\d+", version)))
