"""An answer as compact text: notes start with "# ", and rows are tab-separated."""

from datetime import datetime

from analysis.answers.cells import printable, table
from analysis.answers.question import Answer
from analysis.text.phrases import counted

USUAL_CHARACTERS = 7_900
MOST_CHARACTERS = 19_900

_LONGEST_NOTE = 600
_LONGEST_VERDICT = 1200
_LONGEST_CELL = 300
_SHORTEST_CELL = 20
_ROOM_FOR_NOTES_ON_CUTS = 250
_ROOM_FOR_NOTE_ON_NOTES = 100
_CUT_CELLS = "A value that ends in … is cut. Ask for fewer rows, or select it alone with sql."


def render(answer: Answer, now: datetime, characters: int) -> str:
    """Return the answer in at most that many characters. Whatever is left out or cut, a note says so."""
    headline, grid = table(answer, now)
    notes = _fitting_notes(answer.notes, characters // 2)
    first = _cut(headline, _LONGEST_VERDICT) if answer.is_verdict else _note(headline)
    room = characters - _ROOM_FOR_NOTES_ON_CUTS - sum(len(note) + 1 for note in [first, *notes])
    # The fewer the cells, the more of each can be shown; the header and one row always fit.
    cells = sum(map(len, grid[1:])) or 1
    widest = min(max(_LONGEST_CELL, room // 2 // cells), room // 2 // len(grid[0]) - 2) if grid else _LONGEST_CELL
    if widest < _SHORTEST_CELL:
        return _note(f"{headline} Too wide to show: select fewer than {len(grid[0])} columns.")
    shown = [_cut_row(answer, grid[0], row, widest, max(widest, room // 3)) for row in grid]
    lines = _within([_line(row) for row in shown], room)
    if answer.is_record:
        left_out = len(grid) - len(lines)
        cuts = [f"Cut: {left_out} more fields. {answer.how_to_get_more}"] if left_out else []
    else:
        cuts = answer.paging_note(max(len(lines) - 1, 0))
    if shown[: len(lines)] != grid[: len(lines)]:
        cuts.append(_CUT_CELLS)
    return "\n".join([first, *lines, *map(_note, cuts), *notes])


def _fitting_notes(texts: list[str], room: int) -> list[str]:
    """The last note gives the age of the data, so it is always kept."""
    notes = [_note(text) for text in texts]
    if len(_within(notes, room)) == len(notes):
        return notes
    *others, last = notes
    kept = _within(others, room - len(last) - _ROOM_FOR_NOTE_ON_NOTES)
    more = counted(len(others) - len(kept), "more note")
    return [*kept, _note(f"{more} did not fit. Narrow the question, or give a limit for a longer reply."), last]


def _note(text: str) -> str:
    return "# " + _cut(printable(text), _LONGEST_NOTE)


def _cut_row(answer: Answer, header: list[str], row: list[str], usual_width: int, whole_width: int) -> list[str]:
    # In a record, each row is one field.
    names = ["field", row[0]] if answer.is_record else header
    return [
        _cut(text, whole_width if name in answer.whole_columns else usual_width)
        for name, text in zip(names, row, strict=True)
    ]


def _line(cells: list[str]) -> str:
    line = "\t".join(cells)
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
