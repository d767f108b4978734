"""The step in Python on the way to format 3: a copy of the store without the secrets that older formats held."""

from duckdb import DuckDBPyConnection

import migrations
from store.fingerprints import Fingerprinter
from store.layout import Layout
from store.writing.forgetting import attached_as_old
from store.writing.migrate import format_of

_FIRST_SCRUBBED_FORMAT = 3


def may_hold_secrets(connection: DuckDBPyConnection) -> bool:
    """Return whether the store is about to leave the formats that were written with a weaker scrubber."""
    return 0 < format_of(connection) < _FIRST_SCRUBBED_FORMAT <= migrations.newest_version()


def copy_without_secrets(connection: DuckDBPyConnection, layout: Layout, fingerprint: Fingerprinter) -> None:
    """Fill an empty database with the master's tables and views, in the master's own format."""
    [(target,)] = connection.execute("SELECT current_database()").fetchall()
    with attached_as_old(connection, layout.master):
        connection.execute(f'COPY FROM DATABASE old TO "{target}"')
