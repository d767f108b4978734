"""The Network releases at which behaviour changes."""

import re
from functools import cache

type Release = tuple[int, ...]

SYSTEM_LOG: Release = (8,)
ZONE_FIREWALL: Release = (9,)
INTEGRATION_API: Release = (9,)
# The running totals by application are empty, and traffic is reported by period.
TRAFFIC_BY_PERIOD: Release = (9, 1)
# stat/ips/event still answers, but with no rows.
OLD_THREATS_EMPTY: Release = (9, 3)
# stat/event and stat/alarm still answer, but gain no new rows.
OLD_EVENTS_FROZEN: Release = (10, 0, 162)
# All three answer 404.
OLD_EVENTS_GONE: Release = (10, 3)
# A switch stack lists numbered units in place of member devices.
STACK_UNITS: Release = (10, 6)


@cache
def parse_release(version: str) -> Release:
    """Return the numbers of a version such as "10.5.67", so that versions can be compared."""
    return tuple(int(number) for number in re.findall(r"\d+", version))
