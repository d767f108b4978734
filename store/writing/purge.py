"""Leaves one controller out of a copy of the store."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from duckdb import DuckDBPyConnection


@contextlib.contextmanager
def attached_as_old(connection: DuckDBPyConnection, source: Path) -> Iterator[None]:
    """Make the database that is being copied readable under the name `old`."""
    quoted = str(source).replace("'", "''")
    connection.execute(f"ATTACH '{quoted}' AS old (READ_ONLY)")
    yield
    connection.execute("DETACH old")


def copy_all_but(connection: DuckDBPyConnection, source: Path, controller: str) -> None:
    """Copy all that is not about one controller from `source` into an empty store of the same format."""
    with attached_as_old(connection, source):
        _copy_rows(connection, controller)
    connection.execute("UPDATE internal.controller SET same_as = NULL WHERE same_as = ?", [controller])


def _copy_rows(connection: DuckDBPyConnection, controller: str) -> None:
    """Copy every row that is not about `controller` from the database attached as `old` into the new store.

    The tables that a new store fills for itself are left out.
    """
    tables = connection.execute(
        "SELECT table_name, bool_or(column_name = 'controller'), bool_or(column_name = 'entity_id') "
        "FROM duckdb_columns() JOIN duckdb_tables() USING (database_name, schema_name, table_name) "
        "WHERE database_name = 'old' AND table_name NOT IN ('migration', 'generated', 'catalogue') GROUP BY 1"
    ).fetchall()
    for table, has_controller, has_entity_id in tables:
        copy = f"INSERT INTO internal.{table} BY NAME FROM old.internal.{table}"
        if has_controller:
            connection.execute(f"{copy} WHERE controller <> ?", [controller])
        elif has_entity_id:
            kept_ids = "SELECT entity_id FROM old.internal.identity WHERE controller <> ?"
            connection.execute(f"{copy} WHERE entity_id IN ({kept_ids})", [controller])
        else:
            connection.execute(copy)
