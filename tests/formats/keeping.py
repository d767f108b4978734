"""Keeps a store that the demo made as the fixture of its format: `python -m tests.formats.keeping FOLDER`.

Run it once for each new format. A fixture that has been released is never made again.
"""

import hashlib
import json
import lzma
import sys
from pathlib import Path

import duckdb

from analysis.answers.rendering import to_json_types
from store.layout import Layout

FOLDER = Path(__file__).parent


def contents(connection, view, columns):
    """How many rows, and a digest of every value."""
    selected = ", ".join(f'"{column}"' for column in columns)
    rows = sorted(
        json.dumps(to_json_types(row)) for row in connection.execute(f'SELECT {selected} FROM "{view}"').fetchall()
    )
    return {"columns": " ".join(columns), "rows": len(rows), "digest": hashlib.sha256(repr(rows).encode()).hexdigest()}


def keep(store):
    with duckdb.connect(Layout(store).link, read_only=True) as connection:
        [(version,)] = connection.execute("SELECT max(version) FROM internal.migration").fetchall()
        views = connection.execute(
            "SELECT table_name, list(column_name ORDER BY column_index) FROM duckdb_columns() "
            "WHERE schema_name = 'main' AND NOT internal GROUP BY 1 ORDER BY 1"
        ).fetchall()
        lines = [f'"{view}": {json.dumps(contents(connection, view, columns))}' for view, columns in views]
    with (FOLDER / f"{version}.duckdb.xz").open("xb") as file:
        file.write(lzma.compress(Layout(store).link.read_bytes(), preset=9))
    (FOLDER / f"{version}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    keep(Path(sys.argv[1]))
