"""Numbers as people read them. A column's name ends in its unit."""

from datetime import timedelta
from typing import Any

from store.periods import format_period

_PREFIXES = ("", "k", "M", "G", "T", "P", "E")
_SYMBOLS = {"percent": "%", "celsius": " °C", "dbm": " dBm", "ms": " ms", "mbps": " Mb/s", "watts": " W"}


def has_unit(name: str) -> bool:
    return name.rpartition("_")[2] in ("bytes", "seconds", *_SYMBOLS) or name.endswith("bytes_per_second")


def rounded(name: str, value: float) -> str:
    unit = name.rpartition("_")[2]
    if name.endswith("bytes_per_second"):
        return f"{_in_bytes(value)}/s"
    if unit == "bytes":
        return _in_bytes(value)
    if unit == "seconds":
        return "-" * (value < 0) + format_period(timedelta(seconds=min(abs(value), 10**12)))
    return _three_figures(value) + _SYMBOLS.get(unit, "")


def rounded_if_measured(name: str, value: Any) -> Any:
    return rounded(name, value) if type(value) in (int, float) and has_unit(name) else value


def _in_bytes(value: float) -> str:
    """In powers of 1,000, as drives are sold and as Unraid and UniFi show them."""
    power = next((power for power in range(len(_PREFIXES)) if abs(value) < 999.5 * 1000**power), len(_PREFIXES) - 1)
    return f"{_three_figures(value / 1000**power)} {_PREFIXES[power]}B"


def _three_figures(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{round(value, 3) + 0:.3g}"
