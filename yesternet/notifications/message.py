"""A notification, short enough for a phone."""

from collections.abc import Sequence
from typing import NamedTuple

from analysis.answers.cells import printable

_MAX_LINES = 15
_MAX_LINE_LENGTH = 300
# A line about a rule gives all its conditions.
_MAX_CHANGE_LENGTH = 1000


class Message(NamedTuple):
    title: str
    body: str
    is_trouble: bool = False


def at_most(most: int, lines: Sequence[str], command: str) -> list[str]:
    """Return the first lines, and one more that names the command which shows the rest."""
    if len(lines) <= most:
        return list(lines)
    return [*lines[:most], f"And {len(lines) - most} more. Run `yesternet {command}`."]


def compose(
    title: str, lines: Sequence[str], command: str, *, notes: Sequence[str] = (), is_trouble: bool = False
) -> Message:
    """Return a message of the first lines, then all the notes. `command` is the one that shows every line."""
    length = _MAX_CHANGE_LENGTH if command == "what-changed" else _MAX_LINE_LENGTH
    shown = map(printable, [*at_most(_MAX_LINES, lines, command), *notes])
    body = "\n".join(line if len(line) <= length else f"{line[:length]}…" for line in shown)
    return Message(printable(title), body, is_trouble)
