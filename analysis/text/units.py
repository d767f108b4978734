"""Numbers as people read them. The unit of a value is told by the end of its column's name, as in `size_bytes`."""

from datetime import timedelta
from typing import Any

from store.durations import format_duration

_BYTE_PREFIXES = ("", "k", "M", "G", "T", "P", "E")
_SYMBOLS = {"percent": "%", "celsius": " °C", "dbm": " dBm", "ms": " ms", "mbps": " Mb/s", "watts": " W"}
_UNITS = ("bytes", "bytes_per_second", "seconds", *_SYMBOLS)
# Much more than this would overflow a timedelta.
_MAX_SECONDS = 10**12


def format_measurement(name: str, value: float) -> str:
    """Return a value to about three figures, with the unit that its column's name gives, such as "1.5 GB"."""
    unit = _unit_of(name)
    if unit == "bytes_per_second":
        return f"{_format_bytes(value)}/s"
    if unit == "bytes":
        return _format_bytes(value)
    if unit == "seconds":
        length = format_duration(timedelta(seconds=min(abs(value), _MAX_SECONDS)))
        return f"-{length}" if value < 0 else length
    return _three_figures(value) + _SYMBOLS.get(unit, "")


def rounded_if_measured(name: str, value: Any) -> Any:
    """Return a number that has a unit as `format_measurement` gives it, and any other value as it is."""
    if type(value) in (int, float) and _unit_of(name) in _UNITS:
        return format_measurement(name, value)
    return value


def _unit_of(name: str) -> str:
    """Return the end of a column's name, which is its unit if it has one."""
    if name.endswith("bytes_per_second"):
        return "bytes_per_second"
    _, _, last_word = name.rpartition("_")
    return last_word


def _format_bytes(value: float) -> str:
    """Return a size in powers of 1,000, as drives are sold and as Unraid and UniFi show them."""
    power = 0
    # From 999.5, three figures would round to 1000.
    while power < len(_BYTE_PREFIXES) - 1 and abs(value) >= 999.5 * 1000**power:
        power += 1
    return f"{_three_figures(value / 1000**power)} {_BYTE_PREFIXES[power]}B"


def _three_figures(value: float) -> str:
    """Return a number to three significant figures. One of 100 or more is given whole."""
    if abs(value) >= 100:
        return f"{value:.0f}"
    # The z shows a negative zero as 0.
    return f"{round(value, 3):z.3g}"
