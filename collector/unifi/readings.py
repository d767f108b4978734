"""Measurements, without the placeholders that a controller sends where it has none."""

from typing import Any

from collector.base.mapping import as_number


def reading(value: Any) -> float | None:
    """Return a measurement that cannot be negative. The controller says -1 for one that it lacks."""
    parsed = as_number(value)
    return None if parsed is None or parsed < 0 else parsed


def positive_reading(value: Any) -> float | None:
    """Return a measurement for which zero is a placeholder too, such as a round trip or a link's speed."""
    return reading(value) or None


def address(value: Any) -> Any:
    """Return an IP address as it was sent, or None for the placeholder of an interface that has none."""
    return None if value in ("", "0.0.0.0") else value
