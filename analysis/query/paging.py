"""Fetching one page of a query's rows, and counting the rows of all pages."""

from typing import Any, NamedTuple

from analysis.query.sql_builder import Source, Sql, fetch
from store.reading.snapshot import Snapshot


class Page[Item](NamedTuple):
    """Some of the results of a query."""

    items: list[Item]
    # How many there are in all pages.
    total: int


def fetch_page(
    snapshot: Snapshot, columns: str, source: Source, order: Sql, limit: int, offset: int, *, is_costly: bool = False
) -> Page[tuple[Any, ...]]:
    """Return one page of a source's rows, each a tuple of `columns`, which is SQL such as "key, name".

    With `is_costly`, the rows of all pages are counted in the same query, so that the source is read only once.
    """
    rest_of_query = t"FROM {source} ORDER BY {order} LIMIT {limit:sql} OFFSET {offset:sql}"
    if is_costly:
        counted_rows = fetch(snapshot, t"SELECT count(*) OVER (), {columns:sql} {rest_of_query}")
        rows = [tuple(values) for _total, *values in counted_rows]
        if counted_rows:
            total, *_values = counted_rows[0]
            return Page(rows, total)
    else:
        rows = fetch(snapshot, t"SELECT {columns:sql} {rest_of_query}")

    # A page that is not full is the last one, which gives the total, unless the offset has gone past the end.
    if len(rows) < limit and (rows or not offset):
        return Page(rows, offset + len(rows))
    [(total,)] = fetch(snapshot, t"SELECT count(*) FROM {source}")
    return Page(rows, total)
