"""Putting lists and counts into words."""

from collections.abc import Iterable


def listed(names: Iterable[str], max_names: int) -> str:
    """Return the names with commas between them. A longer list is cut, as in "a, b and 3 more"."""
    names = list(names)
    text = ", ".join(names[:max_names])
    if len(names) > max_names:
        text += f" and {len(names) - max_names} more"
    return text


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, such as "1 rule" or "2 rules". Give `plural` where an s will not do."""
    if number == 1:
        return f"{number} {noun}"
    return f"{number} {plural or noun + 's'}"
