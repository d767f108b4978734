"""Values as text. What a controller supplied stays inside its cell, whatever it contains."""

import json
import math
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from analysis.answers.question import Answer, Row
from analysis.text.times import format_time
from analysis.text.units import rounded_if_measured

_PLACE = ("controller", "site")


def printable(text: str) -> str:
    """Line breaks, tabs, escape codes and invisible characters are spelt out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def cell(value: Any, now: datetime) -> str:
    if isinstance(value, str):
        return printable(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime) and value.tzinfo and 1 < value.year < 9999:
        return format_time(value, now)
    if isinstance(value, list | dict):
        return printable(json.dumps(value, ensure_ascii=False, default=str))
    return printable(str(value))


def plain(value: Any) -> Any:
    """The value in JSON's types."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, datetime) and value.tzinfo and 1 < value.year < 9999:
        return value.astimezone(UTC).isoformat()
    return value.isoformat() if isinstance(value, date) else str(value)


def table(answer: Answer, now: datetime, *, rounds: bool = False) -> tuple[str, list[list[str]]]:
    """The headline, and a header followed by the rows. Nothing at all if there are no rows."""
    rows = list(map(answer.brief, answer.rows)) if answer.brief else answer.rows
    if rounds and answer.brief:
        rows = [{name: rounded_if_measured(name, value) for name, value in row.items()} for row in rows]
    headline = answer.headline
    if not rows:
        return printable(headline), []
    if answer.is_record:
        lines = [[printable(path), cell(value, now)] for path, value in _by_path(rows[0]) if value is not None]
        return printable(headline), [["field", "value"], *lines]
    columns = list(rows[0])
    if answer.brief:
        # A place that every row shares is said once, and a column with nothing in it not at all.
        # Within one controller, what has no site belongs to every site.
        nowhere = {None} if len({row.get("controller") for row in rows}) == 1 else set()
        places = {name: {row[name] for row in rows} - nowhere for name in _PLACE if name in columns}
        shared = {name: values.pop() for name, values in places.items() if len(values) == 1 and None not in values}
        columns = [name for name in columns if name not in shared and any(row.get(name) is not None for row in rows)]
        if shared:
            headline += f" Shown: {', '.join(f'{name} {value}' for name, value in shared.items())}."
    cells = [[cell(row[name], now) for name in columns] for row in rows]
    return printable(headline), [list(map(printable, columns)), *cells]


def _by_path(row: Row, prefix: str = "") -> list[tuple[str, Any]]:
    pairs = []
    for name, value in row.items():
        pairs += _by_path(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]
    return pairs
