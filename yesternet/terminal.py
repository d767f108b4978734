"""An answer on a terminal: tables that fit its width, status marks, and changes as a coloured diff."""

from itertools import groupby

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

_GOOD, _IDLE, _DOUBTFUL, _BAD = ("✓", "green"), ("○", "dim"), ("!", "yellow"), ("✗", "red")
_MARKS = {
    **dict.fromkeys(("true", "ok", "running", "started", "healthy", "green", "completed", "online", "allow"), _GOOD),
    **dict.fromkeys(("false", "exited", "shutoff", "created", "unsupported", "unavailable", "unknown"), _IDLE),
    **dict.fromkeys(("warning", "medium", "partial", "overdue", "paused", "restarting", "yellow"), _DOUBTFUL),
    **dict.fromkeys(("error", "critical", "high", "failed", "forbidden", "crashed", "unhealthy", "red"), _BAD),
    **dict.fromkeys(("missing", "disabled", "invalid", "wrong", "stopped", "block"), _BAD),
}
_MARKED = ("status", "state", "health", "severity", "online", "up", "enabled", "action")
_SIDES = {"before": "red", "after": "green"}
_OPS = {"added": ("+", "green"), "removed": ("-", "red")}
_HEADINGS = {"config": "Configuration", "state": "State"}
_ONE_LINE = 40


def print_in_colour(headline: str, grid: list[list[str]], notes: list[str]) -> None:
    # Everything is passed as Text, so that nothing in a name is read as markup.
    console = Console(highlight=False)
    console.print(Text(headline, "bold"))
    if grid:
        header, *rows = grid
        if {"between", "category", "kind", "change"} <= set(header):
            _print_diff(console, [dict(zip(header, row, strict=True)) for row in rows])
        else:
            _print_table(console, header, rows)
    for note in notes:
        console.print(Text(note, "dim"))


def _print_table(console: Console, header: list[str], rows: list[list[str]]) -> None:
    cells = [[_cell(name, text) for name, text in zip(header, row, strict=True)] for row in rows]
    longest_words = (
        max(len(word) for text in column for word in [*text.split(), ""]) for column in zip(header, *rows, strict=True)
    )
    if sum(min(width, 24) + 2 for width in longest_words) > console.width:
        # Columns would be broken in mid-word, so each row becomes a paragraph.
        for row in cells:
            pairs = (Text.assemble((f"{name} ", "dim"), text) for name, text in zip(header, row, strict=True) if text)
            console.print(Padding(Text("  ").join(pairs), (1, 0, 0, 1), expand=False))
        console.print()
        return
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 1), collapse_padding=True, pad_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in cells:
        table.add_row(*row)
    console.print(table)


def _cell(column: str, text: str) -> Text:
    if column in _MARKED and text in _MARKS:
        mark, style = _MARKS[text]
        return Text(f"{mark}\N{NO-BREAK SPACE}{text}", style)
    return Text(text, _SIDES.get(column, ""))


def _print_diff(console: Console, changes: list[dict[str, str]]) -> None:
    for category, own in groupby(changes, lambda change: change["category"]):
        console.print(Text(f"\n{_HEADINGS[category]}", "bold underline"))
        for _, fields in groupby(own, lambda change: _title(change).plain):
            first, *others = fields
            console.print(_title(first))
            for line in (line for change in (first, *others) for line in _lines(change)):
                console.print(Padding(line, (0, 0, 0, 4), expand=False))
    console.print()


def _title(change: dict[str, str]) -> Text:
    mark, style = _OPS.get(change["change"], ("~", "yellow"))
    place = " / ".join(filter(None, map(change.get, ("controller", "site", "policy"))))
    title = Text.assemble((f"{mark} ", style), f"{change['kind']} ", (change["name"], f"bold {style}"))
    title.append(f"  {place}" * bool(place) + f"  {change['between']}", "dim")
    return title.append(f"  by {change['actor']}", "cyan") if change.get("actor") else title


def _lines(change: dict[str, str]) -> list[Text]:
    field, before, after = change["change"], change.get("before", ""), change.get("after", "")
    if field in _OPS:
        return [Text(before + after, _OPS[field][1])] if before + after else []
    if not before + after:
        return [Text(field)]
    if max(len(before), len(after)) <= _ONE_LINE:
        return [Text.assemble(f"{field}: ", (before or "unset", "red"), " → ", (after or "unset", "green"))]
    return [Text(f"{field}:"), Text(f"- {before}", "red"), Text(f"+ {after}", "green")]
