"""An answer as compact text: notes start with "# ", and rows are tab-separated."""

from datetime import datetime

from store.asking.cells import printable, table
from store.asking.question import Answer

USUAL_CHARACTERS = 7_900
MOST_CHARACTERS = 19_900

_LONGEST_NOTE = 600
_LONGEST_VERDICT = 1200
_LONGEST_CELL = 300
_SHORTEST_CELL = 20
_ROOM_FOR_PAGING_NOTE = 150


def render(answer: Answer, now: datetime, characters: int) -> str:
    headline, grid = table(answer, now)
    notes = _within([_note(note) for note in answer.notes], characters // 2)
    first = _cut(headline, _LONGEST_VERDICT) if answer.is_verdict else _note(headline)
    room = characters - _ROOM_FOR_PAGING_NOTE - sum(len(note) + 1 for note in [first, *notes])
    # The fewer the cells, the more of each can be shown; the header and one row always fit.
    cells = sum(map(len, grid[1:])) or 1
    widest = min(max(_LONGEST_CELL, room // 2 // cells), room // 2 // len(grid[0]) - 2) if grid else _LONGEST_CELL
    if widest < _SHORTEST_CELL:
        return _note(f"{headline} Too wide to show: select fewer than {len(grid[0])} columns.")
    lines = _within([_line(row, widest) for row in grid], room)
    if answer.is_record:
        left_out = len(grid) - len(lines)
        paging = [f"Cut: {left_out} more fields. {answer.how_to_get_more}"] if left_out else []
    else:
        paging = answer.paging_note(max(len(lines) - 1, 0))
    return "\n".join([first, *lines, *map(_note, paging), *notes])


def _note(text: str) -> str:
    return "# " + _cut(printable(text), _LONGEST_NOTE)


def _line(cells: list[str], widest: int) -> str:
    line = "\t".join([_cut(cell, widest) for cell in cells])
    # Only notes may start with this.
    return "\\" + line if line.lstrip(" ").startswith("#") else line


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _within(lines: list[str], room: int) -> list[str]:
    for count, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return lines[:count]
    return lines
