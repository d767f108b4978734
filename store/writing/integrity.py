"""Keeps a damaged master from being published over the good snapshots."""

import filecmp

import duckdb

from store.layout import Layout


def is_as_published(layout: Layout) -> bool:
    """Return whether the master equals the published snapshot, as after a clean stop. It then needs no check."""
    return not layout.link.exists() or filecmp.cmp(layout.master, layout.link.resolve(), shallow=False)


def verify_checksums(connection: duckdb.DuckDBPyConnection) -> None:
    """Read every table in full, so that damage raises now. DuckDB checks a block's checksum when it reads it."""
    tables = connection.execute("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'internal'").fetchall()
    for (table,) in tables:
        connection.execute(f"SELECT bit_xor(hash(COLUMNS(*))) FROM internal.{table}").fetchall()
