"""Copies a store without the secrets that formats 1 and 2 held. It is a step of the upgrade to format 3.

Only the texts that hold a secret are altered. The step can be done again at any point, with the same result.
"""

import shutil
from collections.abc import Callable
from typing import NamedTuple

import structlog
from duckdb import DuckDBPyConnection

import migrations
from store.errors import StoreError
from store.layout import Layout
from store.safe_files import write_and_sync
from store.secrets.fingerprints import Fingerprinter
from store.secrets.text import CLUE
from store.writing.migrate import format_of
from store.writing.purge import attached_as_old
from store.writing.scrub_old_values import StoredTexts

log = structlog.get_logger()

_FIRST_SCRUBBED_FORMAT = 3
_TEXTS_AT_ONCE = 2000
_ROWS_AT_ONCE = 50_000
# Nothing in these comes from a controller.
_TABLES_WITHOUT_SECRETS = ("catalogue", "controller", "generated", "migration", "upkeep")
_COLUMNS_WITHOUT_SECRETS = (
    "controller",
    "kind",
    "op",
    "category",
    "significance",
    "severity",
    "status",
    "actor_certainty",
)
_CHANGE_VALUES = ("old_value", "new_value", "old_reference", "new_reference")


class _Rewrite(NamedTuple):
    """How one column is scrubbed."""

    column: str
    # Given the values of `inputs`, it returns the column's new value.
    scrub: Callable[..., str]
    # The column itself, then any others that say how to read it.
    inputs: tuple[str, ...]


def may_hold_secrets(connection: DuckDBPyConnection) -> bool:
    """Return whether the store is about to leave the formats that were written with a weaker scrubber."""
    current_format = format_of(connection)
    is_new_store = current_format == 0
    return not is_new_store and current_format < _FIRST_SCRUBBED_FORMAT <= migrations.newest_version()


def copy_without_secrets(connection: DuckDBPyConnection, layout: Layout, fingerprint: Fingerprinter) -> None:
    """Fill an empty database with the master's tables and views, in the master's own format.

    The files that say what notifications have told are scrubbed too.
    """
    _require_room(layout)
    log.info("hiding the secrets that an earlier release stored", megabytes=layout.master.stat().st_size // 10**6)
    [(target,)] = connection.execute("SELECT current_database()").fetchall()
    with attached_as_old(connection, layout.master):
        connection.execute(f'COPY FROM DATABASE old TO "{target}" (SCHEMA)')
        declarations = connection.execute("SELECT declaration FROM old.internal.catalogue").fetchall()
        texts = StoredTexts(fingerprint, [declaration for (declaration,) in declarations])
        for table, columns in _column_types(connection).items():
            rewrites = [] if table in _TABLES_WITHOUT_SECRETS else _rewrites(table, columns, texts)
            _copy_table(connection, table, columns, rewrites)
        _scrub_notification_state(connection, layout, texts)
    log.info("secrets hidden; backups and exports that were made before still hold them")


def _require_room(layout: Layout) -> None:
    """Raise unless the disk has room for two more copies of the master.

    The new master is written beside the old one, and a snapshot that is being read cannot be reused.
    """
    needed = 2 * layout.master.stat().st_size
    free = shutil.disk_usage(layout.private).free
    if free < needed:
        raise StoreError(
            f"Cannot upgrade the store at {layout.folder}: it must be rewritten once, which needs "
            f"{needed / 10**6:.0f} MB of free disk space, and there are {free / 10**6:.0f} MB. Nothing was altered."
        )


def _column_types(connection: DuckDBPyConnection) -> dict[str, dict[str, str]]:
    """Return the types of the columns, by table and column."""
    tables: dict[str, dict[str, str]] = {}
    for table, column, sql_type in connection.execute(
        "SELECT table_name, column_name, data_type "
        "FROM duckdb_columns() JOIN duckdb_tables() USING (database_name, schema_name, table_name) "
        "WHERE database_name = 'old' AND schema_name = 'internal' ORDER BY table_name, column_index"
    ).fetchall():
        tables.setdefault(table, {})[column] = sql_type
    return tables


def _rewrites(table: str, columns: dict[str, str], texts: StoredTexts) -> list[_Rewrite]:
    """Return how to scrub each column of a table that can hold a controller's text.

    `columns` has each column's SQL type, by name. A rewrite is a column, the function that scrubs it, and the columns
    whose values that function is given.
    """
    rewrites = []
    for column, sql_type in columns.items():
        if column == "search":
            rewrites.append(_Rewrite(column, texts.search, (column, "key", "fields")))
        elif table == "change" and column in _CHANGE_VALUES:
            rewrites.append(_Rewrite(column, texts.change_value, (column, "kind", "field")))
        elif column == "memory":
            rewrites.append(_Rewrite(column, texts.memory, (column,)))
        elif sql_type == "JSON":
            rewrites.append(_Rewrite(column, texts.document, (column,)))
        elif sql_type == "VARCHAR" and column not in _COLUMNS_WITHOUT_SECRETS:
            rewrites.append(_Rewrite(column, texts.text, (column,)))
    return rewrites


def _copy_table(connection: DuckDBPyConnection, table: str, columns: dict[str, str], rewrites: list[_Rewrite]) -> None:
    """Copy a table's rows from the old master, in their order, with each value that holds a secret scrubbed.

    `columns` has each column's SQL type, by name. `rewrites` say which columns to scrub, and how.
    """
    # This also fills a temporary table of replacements for each column, which the statement below joins.
    needed = [rewrite for rewrite in rewrites if _stage_replacements(connection, table, columns, rewrite)]
    [(row_id_limit,)] = connection.execute(f"SELECT coalesce(max(rowid) + 1, 0) FROM old.internal.{table}").fetchall()
    if needed:
        statement = _copy_statement(table, columns, needed)
        # In portions, so that putting them back in order after the joins takes little memory.
        for start in range(0, row_id_limit, _ROWS_AT_ONCE):
            connection.execute(statement, [start, start + _ROWS_AT_ONCE])
    else:
        connection.execute(f"INSERT INTO internal.{table} FROM old.internal.{table}")
    if row_id_limit:
        log.info("table rewritten", table=table, columns_with_secrets=[rewrite.column for rewrite in needed])


def _stage_replacements(connection: DuckDBPyConnection, table: str, columns: dict[str, str], rewrite: _Rewrite) -> bool:
    """Put the values that hold a secret in a temporary table with their replacements, and say if there are any.

    The table is `new_<column>`. Its columns are `replacement` and the rewrite's inputs, which the copy joins on.
    """
    staged_columns = ", ".join(f'"{name}" VARCHAR' for name in rewrite.inputs)
    connection.execute(f"CREATE OR REPLACE TEMP TABLE new_{rewrite.column} (replacement VARCHAR, {staged_columns})")
    has_any = False
    with connection.cursor() as candidates:
        # CLUE is a pattern that picks the texts that may hold a secret, so that only those are fetched.
        candidates.execute(_candidates_query(table, columns, rewrite), [CLUE])
        while rows := candidates.fetchmany(_TEXTS_AT_ONCE):
            replacements = []
            for value, *other_inputs in rows:
                scrubbed = rewrite.scrub(value, *other_inputs)
                if scrubbed != value:
                    replacements.append((scrubbed, value, *other_inputs))
            if replacements:
                appender = connection.appender(f"temp.main.new_{rewrite.column}")
                appender.append_rows(replacements)
                appender.flush()
                has_any = True
    return has_any


def _candidates_query(table: str, columns: dict[str, str], rewrite: _Rewrite) -> str:
    """Return the query for the rows that may hold a secret in the column that `rewrite` scrubs.

    It selects `rewrite.inputs`: that column, then any that say how to read it. `columns` has each column's SQL type, by
    name. The query's one parameter is CLUE, a pattern that matches the lower case of every text with a secret.
    """
    searched = []
    for name in rewrite.inputs:
        if columns[name] == "JSON":
            # Drop the names of a document's fields: one such as "passphrase" would make a candidate of every row.
            searched.append(f"""regexp_replace("{name}", '"[a-z_0-9]{{1,30}}":', '', 'g')""")
        else:
            searched.append(f'"{name}"')
    inputs = ", ".join(f'"{name}"::VARCHAR' for name in rewrite.inputs)
    return (
        f'SELECT DISTINCT {inputs} FROM old.internal.{table} WHERE "{rewrite.column}" IS NOT NULL '
        f"AND regexp_matches(lower(concat_ws(' ', {', '.join(searched)})), ?)"
    )


def _copy_statement(table: str, columns: dict[str, str], rewrites: list[_Rewrite]) -> str:
    """Return the statement that copies the rows between two row ids, taking the staged replacements."""
    values = {column: f'source."{column}"' for column in columns}
    joins = []
    for rewrite in rewrites:
        staged = f"new_{rewrite.column}"
        matches = (f'source."{name}"::VARCHAR IS NOT DISTINCT FROM {staged}."{name}"' for name in rewrite.inputs)
        joins.append(f"LEFT JOIN {staged} ON {' AND '.join(matches)}")
        values[rewrite.column] = f"coalesce({staged}.replacement, {values[rewrite.column]}::VARCHAR)"
    if "digest" in columns:
        # A scrubbed version loses its digest, so that the next poll cannot skip it as unchanged and stores it afresh.
        replacements = ", ".join(f"new_{rewrite.column}.replacement" for rewrite in rewrites)
        values["digest"] = f"if(coalesce({replacements}) IS NULL, source.digest, NULL)"
    return (
        f"INSERT INTO internal.{table} SELECT {', '.join(values.values())} FROM old.internal.{table} source "
        f"{' '.join(joins)} WHERE source.rowid >= ? AND source.rowid < ? ORDER BY source.rowid"
    )


def _scrub_notification_state(connection: DuckDBPyConnection, layout: Layout, texts: StoredTexts) -> None:
    """Scrub the files that record what each destination of notifications has been told."""
    folder = layout.notifications
    for leftover in folder.glob("*.tmp"):
        leftover.unlink()
    for path in sorted(folder.glob("*.json")):
        # The entity names that may hold a secret, as they were before scrubbing. The file may quote them.
        names = connection.execute(
            "SELECT DISTINCT name FROM old.internal.identity WHERE regexp_matches(lower(name), ?)", [CLUE]
        ).fetchall()
        try:
            scrubbed = texts.notification_state(path.read_text(encoding="utf-8"), [name for (name,) in names])
        except ValueError, TypeError, AttributeError, SyntaxError:
            # Notifications cannot read a damaged file either, and start from a new baseline without it.
            path.unlink()
            continue
        work = path.with_suffix(".tmp")
        write_and_sync(work, scrubbed.encode())
        work.replace(path)
