"""Renders an answer as compact text for a model: notes start with "# ", and rows are tab-separated."""

from collections import Counter
from datetime import datetime

from analysis.answers.answer import Answer
from analysis.answers.rendering import printable, render_table
from analysis.text.phrases import counted

# The size of a reply, and the size that it may grow to when the caller gives a limit.
USUAL_CHARACTERS = 7_900
MAX_CHARACTERS = 19_900

_MAX_NOTE_LENGTH = 600
_MAX_VERDICT_LENGTH = 1200
_MAX_ERROR_LENGTH = 4000
# A cell is cut at about this length, but never below the minimum.
_USUAL_CELL_LENGTH = 300
_MIN_CELL_LENGTH = 20
# Characters that are set aside for the notes which say what was left out.
_ROOM_FOR_NOTES_ON_CUTS = 250
_ROOM_FOR_NOTE_ON_OMITTED_NOTES = 100
_CUT_CELLS_NOTE = "A value that ends in … is cut. Ask for fewer rows, or select it alone with sql."

# Rows of cells, of which the first is the header. A record, which is one entity in full, has a row for each field:
# ["field", "value"], ["ip", "10.0.0.5"] and so on. With several records, each row starts with its entity's label.
type _Grid = list[list[str]]


def render(answer: Answer, now: datetime, characters: int) -> str:
    """Return the answer in at most that many characters. Whatever is left out or cut, a note says so."""
    headline, grid = render_table(answer, now)
    # A verdict such as ALLOW must be the reply's first word, so that headline gets no "# ".
    first_line = _cut(headline, _MAX_VERDICT_LENGTH) if answer.is_verdict else _note(headline)
    notes = _notes_that_fit(answer.notes, characters // 2)
    room_for_rows = characters - _ROOM_FOR_NOTES_ON_CUTS - _length([first_line, *notes])

    # First shorten the long cells, and then keep as many rows as fit.
    max_cell_length = _max_cell_length(grid, room_for_rows)
    if max_cell_length < _MIN_CELL_LENGTH:
        return _note(f"{headline} Too wide to show: select fewer than {len(grid[0])} columns.")
    cut_grid = _cut_cells(answer, grid, max_cell_length, room_for_rows)
    all_lines = [_line(row) for row in cut_grid]
    by_priority = _positions_by_priority(answer, grid)
    line_count = len(_lines_that_fit([all_lines[position] for position in by_priority], room_for_rows))
    shown_positions = sorted(by_priority[:line_count])
    lines = [all_lines[position] for position in shown_positions]

    notes_on_cuts = _notes_on_omitted_rows(answer, len(lines), len(grid))
    if any(cut_grid[position] != grid[position] for position in shown_positions):
        notes_on_cuts.append(_CUT_CELLS_NOTE)
    return "\n".join([first_line, *lines, *(_note(text) for text in notes_on_cuts), *notes])


def error_text(error: Exception) -> str:
    """Return an error's message as one line of a bounded length."""
    return _cut(printable(str(error).replace("\n", " ")), _MAX_ERROR_LENGTH)


def _max_cell_length(grid: _Grid, room: int) -> int:
    """Return the length at which cells are cut. The fewer cells there are, the more of each can be shown.

    `grid` is a header followed by the rows, all as text. `room` is how many characters the whole table may take.
    """
    if not grid:
        return _USUAL_CELL_LENGTH
    header, *rows = grid
    cell_count = sum(len(row) for row in rows) or 1
    # Cells get more than the usual length if they could all have it, and still take only half of the room.
    wanted_length = max(_USUAL_CELL_LENGTH, room // 2 // cell_count)
    # With this, the header and one row always fit. Two characters of each cell are left for tabs and escapes.
    fitting_length = room // 2 // len(header) - 2
    return min(wanted_length, fitting_length)


def _cut_cells(answer: Answer, grid: _Grid, max_cell_length: int, room: int) -> _Grid:
    """Return the grid with its long cells cut. A cell of one of the answer's `whole_columns` gets far more room.

    `grid` is a header followed by the rows, all as text. `room` is how many characters the whole table may take.
    """
    max_whole_length = max(max_cell_length, room // 3)
    cut_grid = []
    for row in grid:
        columns = grid[0]
        if answer.is_record:
            # A record is shown a field to a row, as [field, value] with perhaps a label first. So it is the row's
            # field, and not the heading "value", that `whole_columns` may list.
            *_label, field_name, _value = row
            columns = [field_name if column == "value" else column for column in columns]
        cut_row = []
        for column, text in zip(columns, row, strict=True):
            max_length = max_whole_length if column in answer.whole_columns else max_cell_length
            cut_row.append(_cut(text, max_length))
        cut_grid.append(cut_row)
    return cut_grid


def _positions_by_priority(answer: Answer, grid: _Grid) -> list[int]:
    """Return the positions of the grid's rows, in the order in which they are given room.

    That is from the top down, except that several records take turns, so that a long one cannot crowd out the rest.
    """
    positions = list(range(len(grid)))
    if not answer.is_record or len(answer.rows) == 1:
        return positions
    # A row's turn is its number within its own record, so every record's first row comes before any second one.
    lines_so_far: Counter[str] = Counter()
    turns = []
    # A record is one entity, shown a field to a row. With several, a row's first cell says whose it is.
    for label, *_cells in grid:
        turns.append(lines_so_far[label])
        lines_so_far[label] += 1
    return sorted(positions, key=lambda position: turns[position])


def _notes_on_omitted_rows(answer: Answer, lines_shown: int, lines_in_all: int) -> list[str]:
    """Return a note that says which rows are shown and how to get the rest, unless all are."""
    if not answer.is_record:
        # The first line is the header.
        return answer.paging_note(max(lines_shown - 1, 0))
    if lines_shown < lines_in_all:
        return [f"Cut: {lines_in_all - lines_shown} more fields. {answer.how_to_get_more}"]
    return []


def _notes_that_fit(texts: list[str], room: int) -> list[str]:
    """Return as many of the notes as fit, as lines. The last one gives the age of the data, so it is always kept."""
    notes = [_note(text) for text in texts]
    if _length(notes) <= room:
        return notes
    *others, last = notes
    kept = _lines_that_fit(others, room - len(last) - _ROOM_FOR_NOTE_ON_OMITTED_NOTES)
    omitted = counted(len(others) - len(kept), "more note")
    return [*kept, _note(f"{omitted} did not fit. Narrow the question, or give a limit for a longer reply."), last]


def _lines_that_fit(lines: list[str], room: int) -> list[str]:
    """Return the first lines, for as long as they fit in that many characters with their line ends."""
    for count, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return lines[:count]
    return lines


def _length(lines: list[str]) -> int:
    """Return the number of characters in the lines, with their line ends."""
    return sum(len(line) + 1 for line in lines)


def _note(text: str) -> str:
    """Return a text as a line that is marked as a note."""
    return "# " + _cut(printable(text), _MAX_NOTE_LENGTH)


def _line(cells: list[str]) -> str:
    """Return a row as a tab-separated line. One that would look like a note gets a backslash in front."""
    line = "\t".join(cells)
    if line.lstrip(" ").startswith("#"):
        return "\\" + line
    return line


def _cut(text: str, max_length: int) -> str:
    """Return a text, shortened to end in an ellipsis if it is too long."""
    return text if len(text) <= max_length else text[: max_length - 1] + "…"
