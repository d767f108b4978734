"""Answers and their values as text or JSON. What a controller supplied stays inside its cell, whatever it contains."""

import json
import math
from collections.abc import Iterator
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from analysis.answers.answer import THING, Answer, Row
from analysis.text.lists import format_list, readable_summary
from analysis.text.times import format_time
from analysis.text.units import rounded_if_measured

_PLACE_COLUMNS = ("controller", "site")
# These hold a text such as `action=allow, sources=["a","b"]`.
_SUMMARY_COLUMNS = ("conditions", "more_conditions")


def printable(text: str) -> str:
    """Return the text with line breaks, tabs, escape codes and invisible characters spelt out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def format_cell(value: Any, now: datetime) -> str:
    """Return a value exactly, as the text of one cell of a table. A list is JSON."""
    if isinstance(value, str):
        return printable(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if _can_change_zone(value):
        return format_time(value, now)
    if isinstance(value, list | dict):
        return printable(json.dumps(value, ensure_ascii=False, default=str))
    return printable(str(value))


def to_json_types(value: Any) -> Any:
    """Return a value in the types that JSON has. Times are in UTC."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(name): to_json_types(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_types(member) for member in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if _can_change_zone(value):
        return value.astimezone(UTC).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    return str(value)


def render_table(answer: Answer, now: datetime, *, rounds: bool = False) -> tuple[str, list[list[str]]]:
    """Return an answer's headline, and its cells as a header followed by the rows. Without rows there is no header.

    `answer.brief`, if there is one, shortens a row to what a person reads. With `rounds`, the measured values in those
    short rows are rounded and given their units.

    The cells look like [["name", "ip"], ["nas", "10.0.0.5"]].
    """
    rows = answer.rows
    if answer.brief:
        rows = [answer.brief(row) for row in rows]
        if rounds:
            rows = [{name: rounded_if_measured(name, value) for name, value in row.items()} for row in rows]
    headline = answer.headline
    if not rows:
        return printable(headline), []
    # Each row is one entity in full, and is shown with a line for each field.
    if answer.is_record:
        return printable(headline), _record_cells(rows, now)

    columns = list(rows[0])
    if answer.brief:
        # A place that every row shares is said once, and a column with nothing in it not at all.
        shared = _shared_place(rows)
        columns = [name for name in columns if name not in shared and any(row.get(name) is not None for row in rows)]
        if shared:
            place = ", ".join(f"{name} {value}" for name, value in shared.items())
            headline += f" Shown: {place}."
    header = [printable(name) for name in columns]
    if not answer.shows_exact_values:
        rows = [{name: _readable(name, row[name]) for name in columns} for row in rows]
    cells = [[format_cell(row[name], now) for name in columns] for row in rows]
    return printable(headline), [header, *cells]


def _readable(column: str, value: Any) -> Any:
    """Return a list, or a summary that has lists in it, as people read it. Any other value is left as it is."""
    if isinstance(value, list):
        return format_list(value)
    if isinstance(value, str) and column in _SUMMARY_COLUMNS:
        return readable_summary(value)
    return value


def _can_change_zone(value: Any) -> bool:
    """Return whether a value is a time with a zone. The first and last years are left out: they could overflow."""
    return isinstance(value, datetime) and value.tzinfo is not None and 1 < value.year < 9999


def _shared_place(rows: list[Row]) -> Row:
    """Return the controller and the site, each only if it is the same in every row.

    For example, {"controller": "home"} if the rows are from several sites of that controller.
    """
    has_one_controller = len({row.get("controller") for row in rows}) == 1
    shared = {}
    for name in _PLACE_COLUMNS:
        if name not in rows[0]:
            continue
        values = {row[name] for row in rows}
        if has_one_controller:
            # Within one controller, what has no site belongs to every site.
            values.discard(None)
        if len(values) == 1 and None not in values:
            shared[name] = values.pop()
    return shared


def _record_cells(records: list[Row], now: datetime) -> list[list[str]]:
    """Return a header, then a line for each field that has a value. With several records, each line says whose.

    For example: [["field", "value"], ["ip", "10.0.0.5"], ["attributes.vlan", "20"]].
    """
    # Where a ref means several things, the column `THING` says which one a record is about.
    label_columns = [THING] if THING in records[0] else []
    lines = [[*label_columns, "field", "value"]]
    for record in records:
        labels = [printable(record[column]) for column in label_columns]
        for path, value in _flattened(record):
            if value is not None and path not in label_columns:
                lines.append([*labels, printable(path), format_cell(_readable(path, value), now)])
    return lines


def _flattened(record: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted path and the value of all that is inside nested dictionaries: ("attributes.vlan", 20)."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
