"""Guesses from its name and value what an unknown field of a device or client is likely to be."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from collector.base.mapping import as_number

# A word of a name, whether that is in snake_case or in camelCase.
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+")
_TIMESTAMP = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:")
# A number this large is a time since 1970, a running total or a set of flags.
_MAX_SETTING = 10**9


def _words(text: str) -> frozenset[str]:
    """Return the set of words in a text."""
    return frozenset(text.split())


_FIRST_WORDS_OF_READINGS = _words(
    "active actual can current detected has is last latest next num prev previous support supported supports total"
)
_LAST_WORDS_OF_SETTINGS = _words(
    "config configuration disable disabled enable enabled mode option options override overrides policy preference "
    "priority profile schedule setting settings timeout"
)
_LIMIT_WORDS = _words("limit quota threshold")
_READING_WORDS = _words(
    "bytes capabilities caps cfgversion count counter counters counts cpu crashes dropped drops errors failures "
    "latency load loadavg millis packets pkts reboots retries rpm satisfaction stat statistics stats temp temperature "
    "temperatures timestamp uptime usage utilization voltage"
)
_LAST_WORDS_OF_READINGS = _words("age at checksum digest hash since table")
_STATE_WORDS = _words("health info progress quality reason result score signal state states status version")


class Guess(Enum):
    """What a field's name suggests that it is."""

    SETTING = auto()
    # A counter, a measurement, a time or a capability.
    READING = auto()
    # Named like live state, as a few settings are too.
    STATE = auto()
    UNCLEAR = auto()


@lru_cache(maxsize=4096)
def guess_from_name(name: str) -> Guess:
    """Return what the name suggests, going by how UniFi has named its fields so far."""
    words = [word.lower() for word in _WORD.findall(name)]
    if not words:
        return Guess.UNCLEAR
    if name.startswith("_") or words[0] in _FIRST_WORDS_OF_READINGS:
        return Guess.READING
    if words[-1] in _LAST_WORDS_OF_SETTINGS or words[-1] in _LIMIT_WORDS:
        return Guess.SETTING
    if _LIMIT_WORDS.intersection(words):
        # A name such as data_limit_bytes has the words of a setting and of a reading.
        return Guess.UNCLEAR
    if words[-1] in _LAST_WORDS_OF_READINGS or _READING_WORDS.intersection(words):
        return Guess.READING
    return Guess.STATE if _STATE_WORDS.intersection(words) else Guess.UNCLEAR


def is_number(value: Any) -> bool:
    """Return whether the value is a number, which may arrive as text."""
    return not isinstance(value, bool) and as_number(value) is not None


def is_reading(name: str, value: Any) -> bool:
    """Return whether the field is so plainly a reading that it is not worth watching."""
    guess = guess_from_name(name)
    if guess is Guess.READING:
        return True
    if guess is Guess.SETTING:
        return False
    if is_number(value):
        # A number this large is a time, a running total or a set of flags, unless its name says that it is a limit.
        words = {word.lower() for word in _WORD.findall(name)}
        return abs(float(value)) >= _MAX_SETTING and not words & _LIMIT_WORDS
    return isinstance(value, str) and _TIMESTAMP.match(value) is not None
