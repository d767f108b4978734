"""A notification, short enough for a phone."""

from collections.abc import Sequence
from typing import NamedTuple

from store.asking.cells import printable

_MOST_LINES, _LONGEST_LINE = 15, 300


class Message(NamedTuple):
    title: str
    body: str
    is_trouble: bool = False


def at_most(most: int, lines: Sequence[str]) -> list[str]:
    return [*lines[:most], *[f"And {len(lines) - most} more."] * (len(lines) > most)]


def compose(title: str, lines: Sequence[str], *, notes: Sequence[str] = (), is_trouble: bool = False) -> Message:
    """The notes are never cut off by the lines."""
    shown = map(printable, [*at_most(_MOST_LINES, lines), *notes])
    body = "\n".join(line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in shown)
    return Message(printable(title), body, is_trouble)
