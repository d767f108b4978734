"""Brings the master up to this release's format."""

from duckdb import DuckDBPyConnection

import migrations
from store.layout import Layout


def format_of(connection: DuckDBPyConnection) -> int:
    """Return the number of the last migration that was applied, or 0 for a new store."""
    connection.execute(
        "CREATE SCHEMA IF NOT EXISTS internal;"
        "CREATE TABLE IF NOT EXISTS internal.migration (version INTEGER NOT NULL, applied_at TIMESTAMPTZ)"
    )
    [(current,)] = connection.execute("SELECT coalesce(max(version), 0) FROM internal.migration").fetchall()
    return int(current)


def migrate(connection: DuckDBPyConnection, layout: Layout) -> None:
    """Apply each missing migration in a transaction of its own."""
    current = format_of(connection)
    layout.refuse_newer_format(current)
    for version, script in migrations.scripts().items():
        if version > current:
            connection.begin()
            connection.execute(script.read_text(encoding="utf-8"))
            connection.execute("INSERT INTO internal.migration VALUES (?, now())", [version])
            connection.commit()
