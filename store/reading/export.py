"""Writes every view to a file of its own, for other engines and for spreadsheets."""

from pathlib import Path

import duckdb

from store.errors import StoreError
from store.folders import new_folder
from store.layout import OFFLINE, Layout

_OPTIONS = {"parquet": "FORMAT parquet, COMPRESSION zstd", "csv": "FORMAT csv"}
# A spreadsheet runs text that starts like a formula, unless an apostrophe leads it.
_INERT = r"""regexp_replace("{0}", '^(\s*[=+@-]|[\t\r])', '''\1') AS "{0}" """


def export_views(folder: Path, destination: Path, file_format: str, controller: str = "") -> int:
    """Returns the number of files. A history stands beside each kind, so any past time can be read from them."""
    try:
        with (
            new_folder(destination),
            duckdb.connect(
                Layout(folder).link.resolve(), read_only=True, config={**OFFLINE, "temp_directory": ""}
            ) as connection,
        ):
            connection.execute("SET TimeZone = 'UTC'")
            views = connection.execute(
                "SELECT table_name, list(column_name) FILTER (data_type = 'VARCHAR') FROM duckdb_columns() "
                "WHERE schema_name = 'main' AND NOT internal GROUP BY 1 ORDER BY 1"
            ).fetchall()
            for view, texts in views:
                inert = f" REPLACE ({', '.join(map(_INERT.format, texts))})" if file_format == "csv" else ""
                connection.execute(
                    f"""COPY (SELECT *{inert} FROM "{view}" WHERE $1 IN ('', controller)) TO $2 """
                    f"""({_OPTIONS[file_format]})""",
                    [controller, str(destination / f"{view}.{file_format}")],
                )
    except duckdb.Error as error:
        raise StoreError(f"Cannot export to {destination}: {error}") from None
    return len(views)
