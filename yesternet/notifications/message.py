"""A notification, short enough for a phone."""

from collections.abc import Sequence
from typing import NamedTuple

from analysis.answers.rendering import printable

_MAX_LINES = 15
_MAX_LINE_LENGTH = 300
# Lines about changes may be longer, because one about a rule gives all the rule's conditions.
_MAX_CHANGE_LINE_LENGTH = 1000


class Message(NamedTuple):
    """One notification, as plain text."""

    title: str
    body: str
    # Whether the service should show it as a warning.
    is_trouble: bool = False


def build_message(
    title: str, lines: Sequence[str], command: str, *, notes: Sequence[str] = (), is_trouble: bool = False
) -> Message:
    """Return a message of the first lines, then all the notes.

    `command` is the subcommand that shows every line, such as "audit". The message names it if lines are left out.
    """
    # A line about a change may be longer, because one about a rule gives all the rule's conditions.
    max_length = _MAX_CHANGE_LINE_LENGTH if command == "what-changed" else _MAX_LINE_LENGTH
    body_lines = [_shorten(printable(line), max_length) for line in [*first_lines(lines, _MAX_LINES, command), *notes]]
    return Message(printable(title), "\n".join(body_lines), is_trouble)


def first_lines(lines: Sequence[str], max_lines: int, command: str) -> list[str]:
    """Return the first lines and, if any are left out, one more that names the command which shows them."""
    if len(lines) <= max_lines:
        return list(lines)
    return [*lines[:max_lines], f"And {len(lines) - max_lines} more. Run `yesternet {command}`."]


def _shorten(line: str, max_length: int) -> str:
    """Return a line, cut off with an ellipsis if it is too long."""
    return line if len(line) <= max_length else f"{line[:max_length]}…"
