"""Tells from its name and value what an unknown field of a device or client is likely to be."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from collector.base.mapping import as_number

_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+")
_MOMENT = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:")
# A number this large is a time since 1970, a running total or a set of flags.
_LARGEST_SETTING = 10**9


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_REPORTING_FIRST = _words(
    "active actual can current detected has is last latest next num prev previous support supported supports total"
)
_SETTING_LAST = _words(
    "config configuration disable disabled enable enabled mode option options override overrides policy preference "
    "priority profile schedule setting settings timeout"
)
_LIMITS = _words("limit quota threshold")
_READINGS = _words(
    "bytes capabilities caps cfgversion count counter counters counts cpu crashes dropped drops errors failures "
    "latency load loadavg millis packets pkts reboots retries rpm satisfaction stat statistics stats temp temperature "
    "temperatures timestamp uptime usage utilization voltage"
)
_READING_LAST = _words("age at checksum digest hash since table")
_STATES = _words("health info progress quality reason result score signal state states status version")


class Likeness(Enum):
    SETTING = auto()
    # A counter, a measurement, a time or a capability.
    READING = auto()
    # Named like live state, as a few settings are too.
    STATE = auto()
    UNCLEAR = auto()


@lru_cache(maxsize=4096)
def likeness_of(name: str) -> Likeness:
    """Return what the name suggests, going by how UniFi has named its fields so far."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words:
        return Likeness.UNCLEAR
    if name.startswith("_") or words[0] in _REPORTING_FIRST:
        return Likeness.READING
    if words[-1] in _SETTING_LAST or words[-1] in _LIMITS:
        return Likeness.SETTING
    if _LIMITS.intersection(words):
        return Likeness.UNCLEAR
    if words[-1] in _READING_LAST or _READINGS.intersection(words):
        return Likeness.READING
    return Likeness.STATE if _STATES.intersection(words) else Likeness.UNCLEAR


def is_number(value: Any) -> bool:
    """Return whether the value is a number, which may arrive as text."""
    return not isinstance(value, bool) and as_number(value) is not None


def is_reading(name: str, value: Any) -> bool:
    """Return whether the field is so plainly a reading that it is not worth watching."""
    likeness = likeness_of(name)
    if likeness in (Likeness.READING, Likeness.SETTING):
        return likeness is Likeness.READING
    if is_number(value):
        return abs(float(value)) >= _LARGEST_SETTING and not _LIMITS.intersection(_WORD.findall(name))
    return isinstance(value, str) and _MOMENT.match(value) is not None
