"""Prints an answer for a person or for a script."""

import csv
import json
import sys
import unicodedata
from datetime import datetime
from typing import Any

from analysis.answers.cells import cell, plain, printable, table
from analysis.answers.question import Answer

FORMATS = ("table", "json", "csv")
_WIDEST_PADDING = 48


def print_answer(answer: Answer, now: datetime, output_format: str) -> None:
    paging = [] if answer.is_record else answer.paging_note(len(answer.rows))
    notes = [printable(note) for note in paging + answer.notes]
    if output_format == "table":
        headline, grid = table(answer, now, rounds=True)
        if sys.stdout.isatty():
            # Slow to import, and a pipe does not need it.
            from yesternet.terminal import print_in_colour

            print_in_colour(headline, grid, notes)
        else:
            print("\n\n".join(filter(None, (headline, _aligned(grid), "\n".join(notes)))))
        return
    rows = [plain(row) for row in answer.rows]
    if output_format == "json":
        print("[" + ",\n ".join(map(json.dumps, rows)) + "]")
    else:
        columns = list(dict.fromkeys(name for row in rows for name in row))
        lines = [columns, *([row.get(name) for name in columns] for row in rows)] if rows else []
        csv.writer(sys.stdout, lineterminator="\n").writerows([_inert(value, now) for value in line] for line in lines)
    print(printable(answer.headline), *notes, sep="\n", file=sys.stderr)


def _aligned(grid: list[list[str]]) -> str:
    widths = [min(max(map(_width, column)), _WIDEST_PADDING) for column in zip(*grid, strict=True)]
    padded = ([text + " " * (width - _width(text)) for text, width in zip(row, widths, strict=True)] for row in grid)
    return "\n".join(("  " + "  ".join(row)).rstrip() for row in padded)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def _inert(value: Any, now: datetime) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe leads it."""
    text = cell(value, now)
    return f"'{text}" if isinstance(value, str) and text.lstrip().startswith(("=", "+", "-", "@")) else text
