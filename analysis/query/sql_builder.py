"""Pieces of SQL that keep their parameters when they are put together."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from string.templatelib import Template
from typing import Any

from analysis.text.times import Window
from store.reading.snapshot import Snapshot

# From this length, a list is quicker to load as JSON and join.
_LONG_LIST = 200
_NOT_IN_AN_F_STRING = "An f-string would drop the parameters. Use a t-string with compose or fetch."


@dataclass(frozen=True)
class Sql:
    """A piece of a query, usually a condition, with the values of its `?` marks."""

    text: str
    parameters: Sequence[Any] = ()

    def and_(self, condition: Sql | Template | str) -> Sql:
        """Return a condition that holds where this one and the other both do."""
        if isinstance(condition, Template):
            other = compose(condition)
        elif isinstance(condition, str):
            other = Sql(condition)
        else:
            other = condition
        return Sql(f"({self.text}) AND ({other.text})", [*self.parameters, *other.parameters])

    def and_in(self, column: str, values: Collection[str] | Collection[int]) -> Sql:
        """Return this condition, narrowed to rows whose column has one of the values."""
        return self.and_(in_(column, values))

    def and_within(self, column: str, window: Window) -> Sql:
        """Return this condition, narrowed to rows whose time is after the window's start and up to its end."""
        where = self
        if window.start:
            where = where.and_(t"{column:sql} > {window.start}")
        if window.end:
            where = where.and_(t"{column:sql} <= {window.end}")
        return where

    def over(self, table: Sql | str) -> Source:
        """Return the rows of a table or subquery that meet this condition."""
        return Source(Sql(table) if isinstance(table, str) else table, self)

    def __format__(self, specification: str) -> str:
        raise TypeError(_NOT_IN_AN_F_STRING)


@dataclass(frozen=True)
class Source:
    """A table and a condition on its rows: all that follows FROM in a query."""

    table: Sql
    where: Sql

    def and_(self, condition: Sql | Template | str) -> Source:
        """Return those of the rows that also meet a condition."""
        return Source(self.table, self.where.and_(condition))

    @property
    def text(self) -> str:
        """The table, then its WHERE clause."""
        return f"{self.table.text} WHERE {self.where.text}"

    @property
    def parameters(self) -> Sequence[Any]:
        """The values of the `?` marks in `text`."""
        return [*self.table.parameters, *self.where.parameters]

    def __format__(self, specification: str) -> str:
        raise TypeError(_NOT_IN_AN_F_STRING)


EVERYTHING = Sql("true")
NOTHING = Sql("false")


def compose(query: Template) -> Sql:
    """Return the SQL of a template such as t"SELECT name FROM {source} AND sampled_at > {since}".

    An `Sql`, a `Source` or another template is put in with its parameters. Any other value is bound, and so is never
    read as SQL. A text of our own, such as the name of a column, is put in as it is by the format `{column:sql}`.
    """
    text = ""
    parameters: list[Any] = []
    for part in query:
        if isinstance(part, str):
            text += part
        elif part.format_spec == "sql":
            text += str(part.value)
        elif isinstance(part.value, Sql | Source | Template):
            inner = compose(part.value) if isinstance(part.value, Template) else part.value
            text += inner.text
            parameters += inner.parameters
        else:
            text += "?"
            parameters.append(part.value)
    return Sql(text, parameters)


def fetch(snapshot: Snapshot, query: Template) -> list[tuple[Any, ...]]:
    """Return the rows of a query, which is a template as for `compose`."""
    composed = compose(query)
    return snapshot.rows(composed.text, composed.parameters)


def join(separator: str, pieces: Iterable[Sql | Template]) -> Sql:
    """Return the pieces with a separator, such as a comma or UNION, between them."""
    composed = [compose(t"{piece}") for piece in pieces]
    return Sql(separator.join(piece.text for piece in composed), [*piece.parameters for piece in composed])


def or_(conditions: Iterable[Sql | Template]) -> Sql:
    """Return a condition that holds where any of these does."""
    bracketed = [t"({condition})" for condition in conditions]
    if not bracketed:
        return NOTHING
    return compose(t"({join(' OR ', bracketed)})")


def not_(condition: Sql) -> Sql:
    """Return a condition that holds where this one is false. As always in SQL, neither holds where it is NULL."""
    return compose(t"NOT ({condition})")


def in_(column: str, values: Collection[str] | Collection[int]) -> Sql:
    """Return a condition that a column has one of the values, in the form that is quickest for their number."""
    if not values:
        return NOTHING
    wanted = list(values)
    if len(wanted) == 1:
        return compose(t"{column:sql} = {wanted[0]}")
    if len(wanted) < _LONG_LIST:
        # The test is written twice on purpose. DuckDB uses a bare IN to skip whole blocks, but applies it to rows only
        # after unpacking all their columns. It applies the IS TRUE form before that, which is up to ten times quicker.
        return compose(t"({column:sql} IN {wanted} AND ({column:sql} IN {wanted}) IS TRUE)")
    sql_type = "INTEGER" if isinstance(wanted[0], int) else "VARCHAR"
    return compose(t"{column:sql} IN (SELECT unnest({json.dumps(wanted)}::JSON::{sql_type:sql}[]))")


def has_fields(**fields: object) -> str:
    """Return a condition that a stored version has these values, which must be constants of our own.

    Finding their stored text is much quicker than parsing each document.

    `has_fields(type="group")` gives `contains(fields, '"type":"group"')`.
    """
    stored_texts = [f'"{name}":{json.dumps(value, separators=(",", ":"))}' for name, value in fields.items()]
    return " AND ".join(f"contains(fields, '{text}')" for text in stored_texts)
