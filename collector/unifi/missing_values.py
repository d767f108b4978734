"""Turns into None the placeholders that a controller sends where it has no value, such as -1 and 0.0.0.0."""

from typing import Any

from collector.base.mapping import as_number


def measurement(value: Any) -> float | None:
    """Return a measurement that cannot be negative. The controller says -1 for one that it lacks."""
    number = as_number(value)
    if number is None or number < 0:
        return None
    return number


def positive_measurement(value: Any) -> float | None:
    """Return a measurement for which zero is a placeholder too, such as a round trip or a link's speed."""
    return measurement(value) or None


def assigned_ip(value: Any) -> Any:
    """Return an IP address as it was sent, or None for the placeholder of an interface that has none."""
    return None if value in ("", "0.0.0.0") else value
