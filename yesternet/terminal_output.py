"""Prints an answer on a terminal: tables that fit its width, status marks, and changes as a coloured diff."""

from itertools import groupby
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from analysis.text.lists import is_marked_edit


class _Mark(NamedTuple):
    """A symbol that goes before a text, and the colour or style of both."""

    symbol: str
    style: str


_GOOD = _Mark("✓", "green")
_IDLE = _Mark("○", "dim")
_DOUBTFUL = _Mark("!", "yellow")
_BAD = _Mark("✗", "red")

_STATUS_COLUMNS = ("status", "state", "health", "severity", "online", "up", "enabled", "action")
_STATUS_MARKS = {
    **dict.fromkeys(("true", "ok", "running", "started", "healthy", "green", "completed", "online", "allow"), _GOOD),
    **dict.fromkeys(("false", "exited", "shutoff", "created", "unsupported", "unavailable", "unknown"), _IDLE),
    **dict.fromkeys(("warning", "medium", "partial", "overdue", "paused", "restarting", "yellow"), _DOUBTFUL),
    **dict.fromkeys(("error", "critical", "high", "failed", "forbidden", "crashed", "unhealthy", "red"), _BAD),
    **dict.fromkeys(("missing", "disabled", "invalid", "wrong", "stopped", "block"), _BAD),
}
_COLUMN_STYLES = {"before": "red", "after": "green"}

# A table that has these columns is a list of changes.
_CHANGE_COLUMNS = {"between", "category", "kind", "change"}
_CATEGORY_HEADINGS = {"config": "Configuration", "state": "State"}
_ADDED_OR_REMOVED_MARKS = {"added": _Mark("+", "green"), "removed": _Mark("-", "red")}
_EDITED_MARK = _Mark("~", "yellow")

# The value before an edit and the value after it share a line if neither is longer than this.
_MAX_INLINE_VALUE_LENGTH = 40
# A longer word, such as a key or a fingerprint, may be broken.
_MAX_UNBROKEN_WORD_LENGTH = 24
_COLUMN_GAP = 2


def print_in_colour(headline: str, grid: list[list[str]], notes: list[str]) -> None:
    """Print a headline, a grid of cells whose first row is its header, and notes."""
    # Everything is passed as Text, so that nothing in a name is read as markup.
    console = Console(highlight=False)
    console.print(Text(headline, "bold"))
    if grid:
        header, *rows = grid
        if _CHANGE_COLUMNS.issubset(header):
            _print_diff(console, [dict(zip(header, row, strict=True)) for row in rows])
        elif _narrowest_table_width(grid) > console.width:
            _print_paragraphs(console, header, rows)
        else:
            _print_table(console, header, rows)
    for note in notes:
        console.print(Text(note, "dim"))


def _narrowest_table_width(grid: list[list[str]]) -> int:
    """Return the width below which a table of these cells would have to break words."""
    width = 0
    for column in zip(*grid, strict=True):
        longest_word = max((len(word) for text in column for word in text.split()), default=0)
        width += min(longest_word, _MAX_UNBROKEN_WORD_LENGTH) + _COLUMN_GAP
    return width


def _print_table(console: Console, header: list[str], rows: list[list[str]]) -> None:
    """Print rows as a table whose cells wrap to fit the terminal."""
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1), collapse_padding=True, pad_edge=False)
    for column in header:
        table.add_column(Text(column), overflow="fold")
    for row in rows:
        cells = [_styled_cell(column, text) for column, text in zip(header, row, strict=True)]
        table.add_row(*cells)
    console.print(table)


def _print_paragraphs(console: Console, header: list[str], rows: list[list[str]]) -> None:
    """Print each row as a paragraph, in which each value follows the name of its column."""
    for row in rows:
        labelled_cells = []
        for column, text in zip(header, row, strict=True):
            if text:
                labelled_cells.append(Text.assemble((f"{column} ", "dim"), _styled_cell(column, text)))
        console.print(Padding(Text("  ").join(labelled_cells), (1, 0, 0, 1), expand=False))
    console.print()


def _styled_cell(column: str, text: str) -> Text:
    """Return a cell in the colour that suits it, with a mark before a status."""
    if column in _STATUS_COLUMNS and text in _STATUS_MARKS:
        mark = _STATUS_MARKS[text]
        return Text(f"{mark.symbol}\N{NO-BREAK SPACE}{text}", mark.style)
    return Text(text, _COLUMN_STYLES.get(column, ""))


def _print_diff(console: Console, changes: list[dict[str, str]]) -> None:
    """Print changes under a heading for each category. Neighbours that would have the same title share it.

    Each change is a row of cells by column, such as {"category": "config", "kind": "wlan", "name": "Guest", "change":
    "vlan", "before": "10", "after": "20", "between": ...}. Those of one category must be next to each other.
    """
    for category, changes_in_category in groupby(changes, lambda change: change["category"]):
        console.print(Text(f"\n{_CATEGORY_HEADINGS[category]}", "bold underline"))
        previous_title = None
        for change in changes_in_category:
            title = _diff_title(change)
            if title.plain != previous_title:
                console.print(title)
                previous_title = title.plain
            for line in _diff_lines(change):
                console.print(Padding(line, (0, 0, 0, 4), expand=False))
    console.print()


def _diff_title(change: dict[str, str]) -> Text:
    """Return the line that says which entity changed, where, when and by whom."""
    mark = _ADDED_OR_REMOVED_MARKS.get(change["change"], _EDITED_MARK)
    title = Text()
    title.append(f"{mark.symbol} ", mark.style)
    title.append(f"{change['kind']} ")
    title.append(change["name"], f"bold {mark.style}")
    place = " / ".join(change[column] for column in ("controller", "site", "policy") if change.get(column))
    if place:
        title.append(f"  {place}", "dim")
    title.append(f"  {change['between']}", "dim")
    if change.get("actor"):
        title.append(f"  by {change['actor']}", "cyan")
    return title


def _diff_lines(change: dict[str, str]) -> list[Text]:
    """Return the lines that show the values before and after a change."""
    # This is the name of the column that was edited, or "added" or "removed".
    what = change["change"]
    before = change.get("before", "")
    after = change.get("after", "")
    if what in _ADDED_OR_REMOVED_MARKS:
        # One of the two describes the entity, and the other is empty.
        description = before + after
        return [Text(description, _ADDED_OR_REMOVED_MARKS[what].style)] if description else []
    if not before and not after:
        return [Text(what)]
    # An edit of a list, whose two sides already mark the members that were removed and added.
    if is_marked_edit(before, after):
        sides = [Text(before, "red"), Text(after, "green")]
        return [Text(f"{what}: ") + Text(", ").join(side for side in sides if side)]
    if max(len(before), len(after)) <= _MAX_INLINE_VALUE_LENGTH:
        return [Text.assemble(f"{what}: ", (before or "unset", "red"), " → ", (after or "unset", "green"))]
    return [Text(f"{what}:"), Text(f"- {before}", "red"), Text(f"+ {after}", "green")]
