"""Keeps a damaged master from being published over the good snapshots."""

import filecmp

import duckdb

from store.layout import Layout


def is_as_published(layout: Layout) -> bool:
    """After a clean stop it is, and then it needs no further check."""
    return not layout.link.exists() or filecmp.cmp(layout.master, layout.link.resolve(), shallow=False)


def read_everything(connection: duckdb.DuckDBPyConnection) -> None:
    """DuckDB checks a block's checksum when it reads it."""
    for (table,) in connection.execute(
        "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'internal'"
    ).fetchall():
        connection.execute(f"SELECT bit_xor(hash(COLUMNS(*))) FROM internal.{table}").fetchall()
