"""The master database: the one private file that is written to, and of which each snapshot is a copy."""

import contextlib
import shutil
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb

from store.errors import StoreError, is_damage
from store.layout import BLOCK_BYTES, OFFLINE_SETTINGS, Layout
from store.safe_files import sync_folder

_SETTINGS: dict[str, str | int] = {
    # Shells from DuckDB 1.4 on can open this storage version.
    "storage_compatibility_version": "v1.4.0",
    "default_block_size": BLOCK_BYTES,
    "memory_limit": "512MB",
    "threads": 1,
}


class Master:
    """Opens and closes the master, and lets one thread use it at a time. Call the other methods inside `locked`."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._lock = threading.Lock()
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._is_damaged = False

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other threads out. On any error, roll back; an error of the disk or DuckDB becomes a StoreError."""
        with self._lock:
            try:
                yield
            except BaseException as error:
                # This rolls back, and is the only way on after one of DuckDB's fatal errors.
                self.disconnect()
                if isinstance(error, duckdb.Error) and is_damage(error):
                    self._is_damaged = True
                    raise self._damage_error() from error
                if isinstance(error, OSError | duckdb.Error):
                    raise StoreError(f"Cannot write the store at {self._layout.folder}: {error}") from error
                raise

    def connection(self) -> duckdb.DuckDBPyConnection:
        """Return the connection to the master, opening it if it is closed."""
        if self._connection is None:
            self._connection = _connect(self._layout.master)
        return self._connection

    def disconnect(self) -> None:
        """Close the connection, if it is open. What has not been committed is rolled back."""
        connection = self._connection
        self._connection = None
        if connection is not None:
            connection.close()

    def refuse_if_damaged(self) -> None:
        """Raise if the master has been found damaged since it was first opened."""
        if self._is_damaged:
            raise self._damage_error()

    def checkpoint_and_disconnect(self) -> None:
        """Write all that is committed into the file itself, and close it so that it can be copied."""
        # Closing checkpoints too, but would not say if that failed.
        self.connection().execute("CHECKPOINT")
        self.disconnect()

    def replace(self, fill: Callable[[duckdb.DuckDBPyConnection], None]) -> None:
        """Replace the master with a new database, which `fill` writes. If that fails, the old one stays."""
        self.checkpoint_and_disconnect()
        work_file = self._layout.private / "rebuilt.tmp"
        self._delete_work_files()
        try:
            with _connect(work_file) as connection:
                fill(connection)
                connection.execute("CHECKPOINT")
            work_file.replace(self._layout.master)
        finally:
            self._delete_work_files()
        sync_folder(self._layout.private)

    def _delete_work_files(self) -> None:
        """Delete unfinished copies of the master, and what DuckDB spilled to disk while it worked on one."""
        for leftover in list(self._layout.private.glob("*.tmp*")):
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink()

    def _damage_error(self) -> StoreError:
        return StoreError(
            f"Cannot write the store: {self._layout.master} is damaged. Stop the collector, move that file away and "
            "start it again; it carries on from the last published snapshot."
        )


def _connect(path: Path) -> duckdb.DuckDBPyConnection:
    """Open a database for writing, with the master's settings."""
    connection = duckdb.connect(path, config={**OFFLINE_SETTINGS, **_SETTINGS})
    connection.execute("SET TimeZone = 'UTC'")
    return connection
