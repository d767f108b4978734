"""Lengths of time as people write them: 90s, 5m, 1h30m, 2 weeks."""

import re
from datetime import timedelta

_UNIT_LENGTHS = frozendict(
    seconds=timedelta(seconds=1),
    minutes=timedelta(minutes=1),
    hours=timedelta(hours=1),
    days=timedelta(days=1),
    weeks=timedelta(weeks=1),
    years=timedelta(days=365),
)
# A number and its unit, such as "30m" or "1.5 hours". The group that matches the unit has the unit's name.
_PART = re.compile(
    r"(?P<number>[0-9]{1,9}(?:\.[0-9]+)?) ?(?:"
    r"(?P<seconds>s|secs?|seconds?)"
    r"|(?P<minutes>m|mins?|minutes?)"
    r"|(?P<hours>h|hrs?|hours?)"
    r"|(?P<days>d|days?)"
    r"|(?P<weeks>w|wks?|weeks?)"
    r"|(?P<years>y)"
    r")(?![a-z]) ?"
)


def parse_duration(text: str) -> timedelta | None:
    """Return the length of time that a text such as "1h30m" stands for, or None if it is not one."""
    text = text.strip().lower()
    leftover = _PART.sub("", text)
    if not text or leftover:
        return None
    period = timedelta()
    try:
        for part in _PART.finditer(text):
            unit = str(part.lastgroup)
            period += float(part["number"]) * _UNIT_LENGTHS[unit]
    except OverflowError:
        return None
    return period


def format_duration(period: timedelta) -> str:
    """Return a length of time in the largest unit of which it has at least two, such as "90 min" or "2.5 d"."""
    seconds = max(period.total_seconds(), 0)
    for unit, unit_seconds, decimals in (("d", 86400, 1), ("h", 3600, 1), ("min", 60, 0)):
        if seconds >= 2 * unit_seconds:
            return f"{round(seconds / unit_seconds, decimals):g} {unit}"
    return f"{seconds:.0f} s"
