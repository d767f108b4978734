"""Writes every view to a file of its own, for other engines and for spreadsheets."""

from pathlib import Path
from typing import Any

import duckdb

from store.errors import StoreError
from store.layout import OFFLINE_SETTINGS, Layout
from store.safe_files import new_folder

_COPY_OPTIONS = frozendict(parquet="FORMAT parquet, COMPRESSION zstd", csv="FORMAT csv")


def export_views(folder: Path, destination: Path, file_format: str, controller: str = "") -> int:
    """Write each view to a file in a new folder, and return the number of files.

    With `controller`, only its rows are written. Each kind's history is among the views, so any past time can be read
    from the files.
    """
    snapshot = Layout(folder).link
    settings: dict[str, Any] = {**OFFLINE_SETTINGS, "temp_directory": ""}
    try:
        with new_folder(destination), duckdb.connect(snapshot.resolve(), read_only=True, config=settings) as connection:
            connection.execute("SET TimeZone = 'UTC'")
            views = connection.execute(
                "SELECT table_name, list(column_name) FILTER (data_type = 'VARCHAR') FROM duckdb_columns() "
                "WHERE schema_name = 'main' AND NOT internal GROUP BY 1 ORDER BY 1"
            ).fetchall()
            for view, text_columns in views:
                columns = _columns_without_formulas(text_columns) if file_format == "csv" else "*"
                # $1 is the `controller` argument. If it is empty, every row passes.
                query = f"""SELECT {columns} FROM "{view}" WHERE $1 IN ('', controller)"""
                path = destination / f"{view}.{file_format}"
                connection.execute(f"COPY ({query}) TO $2 ({_COPY_OPTIONS[file_format]})", [controller, str(path)])
    except duckdb.Error as error:
        raise StoreError(f"Cannot export to {destination}: {error}") from None
    return len(views)


def _columns_without_formulas(text_columns: list[str]) -> str:
    """Return the SQL for all columns, with an apostrophe before any text that starts like a formula, such as =1+1.

    A spreadsheet would otherwise run that text.
    """
    replacements = [
        rf"""regexp_replace("{column}", '^(\s*[=+@-]|[\t\r])', '''\1') AS "{column}" """ for column in text_columns
    ]
    return f"* REPLACE ({', '.join(replacements)})"
