"""Lengths of time as people write them: 90s, 5m, 1h30m, 2 weeks."""

import re
from datetime import timedelta

_UNITS = {
    "seconds": "s|secs?|seconds?",
    "minutes": "m|mins?|minutes?",
    "hours": "h|hrs?|hours?",
    "days": "d|days?",
    "weeks": "w|wks?|weeks?",
    "years": "y",
}
_LENGTHS = {unit: timedelta(days=365) if unit == "years" else timedelta(**{unit: 1}) for unit in _UNITS}
_PART = re.compile(
    r"([0-9]{1,9}(?:\.[0-9]+)?) ?(?:{})(?![a-z]) ?".replace(
        "{}", "|".join(f"(?P<{unit}>{spellings})" for unit, spellings in _UNITS.items())
    )
)


def parse_period(text: str) -> timedelta | None:
    text = text.strip().lower()
    if not text or _PART.sub("", text):
        return None
    try:
        return sum((float(part[1]) * _LENGTHS[str(part.lastgroup)] for part in _PART.finditer(text)), timedelta())
    except OverflowError:
        return None


def format_period(period: timedelta) -> str:
    seconds = max(period.total_seconds(), 0)
    for unit, size, digits in (("d", 86400, 1), ("h", 3600, 1), ("min", 60, 0)):
        if seconds >= 2 * size:
            return f"{round(seconds / size, digits):g} {unit}"
    return f"{seconds:.0f} s"
