"""A notification, short enough for a phone."""

from collections.abc import Sequence
from typing import NamedTuple

from store.asking.cells import printable

_MOST_LINES, _LONGEST_LINE = 15, 300


class Message(NamedTuple):
    title: str
    body: str
    is_trouble: bool = False


def compose(title: str, lines: Sequence[str], *, notes: Sequence[str] = (), is_trouble: bool = False) -> Message:
    """The notes are never cut off by the lines."""
    more = [f"And {len(lines) - _MOST_LINES} more."] * (len(lines) > _MOST_LINES)
    shown = map(printable, [*lines[:_MOST_LINES], *more, *notes])
    body = "\n".join(line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in shown)
    return Message(printable(title), body, is_trouble)
