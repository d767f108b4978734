"""Prints an answer as a table for a person, or as JSON or CSV for a script."""

import csv
import json
import sys
import unicodedata
from datetime import datetime
from typing import Any

from analysis.answers.answer import Answer, Row
from analysis.answers.rendering import format_cell, printable, render_table, to_json_types

# It is slow to import, and a pipe does not need it.
lazy from yesternet.terminal_output import print_in_colour

FORMATS = ("table", "json", "csv")

# A longer cell is printed whole, but does not widen its column for the other rows.
_MAX_COLUMN_WIDTH = 48
# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


def print_answer(answer: Answer, now: datetime, output_format: str) -> None:
    """Print an answer in one of the `FORMATS`. With json and csv, its headline and notes go to standard error."""
    # With `is_record`, each row is one entity in full, and no note on paging is printed.
    paging = [] if answer.is_record else answer.paging_note(len(answer.rows))
    notes = [printable(note) for note in paging + answer.notes]
    if output_format == "table":
        _print_table(answer, notes, now)
        return
    rows = [to_json_types(row) for row in answer.rows]
    if output_format == "json":
        _print_json(rows)
    else:
        _print_csv(rows, now)
    print(printable(answer.headline), *notes, sep="\n", file=sys.stderr)


def _print_table(answer: Answer, notes: list[str], now: datetime) -> None:
    """Print the headline, the table and the notes: in colour to a terminal, and as plain text to a pipe."""
    headline, grid = render_table(answer, now, rounds=True)
    if sys.stdout.isatty():
        print_in_colour(headline, grid, notes)
        return
    paragraphs = [headline, _aligned(grid), "\n".join(notes)]
    print("\n\n".join(paragraph for paragraph in paragraphs if paragraph))


def _print_json(rows: list[Row]) -> None:
    """Print the rows as one JSON array, with a line for each row."""
    print("[" + ",\n ".join(json.dumps(row) for row in rows) + "]")


def _print_csv(rows: list[Row], now: datetime) -> None:
    """Print the rows under a header that has every column of any of them. Without rows, print nothing."""
    if not rows:
        return
    columns = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([_csv_cell(name, now) for name in columns])
    for row in rows:
        writer.writerow([_csv_cell(row.get(name), now) for name in columns])


def _csv_cell(value: Any, now: datetime) -> str:
    """Return a value as text that no spreadsheet runs as a formula. A leading apostrophe prevents that."""
    text = format_cell(value, now)
    if isinstance(value, str) and text.lstrip().startswith(_FORMULA_STARTS):
        return f"'{text}"
    return text


def _aligned(grid: list[list[str]]) -> str:
    """Return rows of cells as indented lines, with the cells padded so that they form columns."""
    widths = []
    for column in zip(*grid, strict=True):
        widest = max(_display_width(text) for text in column)
        widths.append(min(widest, _MAX_COLUMN_WIDTH))
    lines = []
    for row in grid:
        padded = [text + " " * (width - _display_width(text)) for text, width in zip(row, widths, strict=True)]
        lines.append(("  " + "  ".join(padded)).rstrip())
    return "\n".join(lines)


def _display_width(text: str) -> int:
    """Return how many places a text takes on a screen, where an accent takes none and a Chinese character two."""
    if text.isascii():
        return len(text)
    width = 0
    for character in text:
        if unicodedata.combining(character):
            continue
        is_wide = unicodedata.east_asian_width(character) in ("W", "F")
        width += 2 if is_wide else 1
    return width
