"""Keeps the newest snapshot open between questions, and lets go of it once it is superseded or unused."""

import threading
import time
from pathlib import Path
from typing import Self

# Importing DuckDB takes as long as the rest of a server's start, and listing tools needs none of it.
lazy import duckdb

from migrations import newest_version
from store.errors import StoreError
from store.layout import OFFLINE_SETTINGS, Layout
from store.reading.snapshot import Snapshot

_SETTINGS: dict[str, str | int] = {
    "enable_external_access": False,
    "allowed_configs": "[TimeZone]",
    "lock_configuration": True,
    "python_enable_replacements": False,
    "temp_directory": "",
    "memory_limit": "1GB",
}
_WATCH_SECONDS = 1.0
# After this long without a question, the memory is worth more than the 20 ms that reopening takes.
_IDLE_SECONDS = 30.0


class Reader:
    """Gives each question the newest snapshot of a store. It is safe to share between threads."""

    def __init__(self, folder: Path, threads: int = 1, *, in_local_time: bool = False) -> None:
        """Prepare to read a store. Nothing is opened until the first call of `snapshot`.

        `threads` is how many DuckDB uses. One suits the built-in questions: they are short, and a second only adds
        latency and memory. Times are in UTC, unless `in_local_time` is set.
        """
        self._settings = {**OFFLINE_SETTINGS, **_SETTINGS, "threads": threads}
        self._in_local_time = in_local_time
        self._last_used = 0.0
        self._layout = Layout(folder)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._snapshot: Snapshot | None = None
        self._opened_target: Path | None = None
        threading.Thread(target=self._watch, name="snapshot watcher", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._snapshot = None

    def snapshot(self) -> Snapshot:
        """Return the newest snapshot, opening it if need be. Raises StoreError if there is none that can be read."""
        with self._lock:
            self._drop_if_outdated()
            self._last_used = time.monotonic()
            if self._snapshot is None:
                self._opened_target = self._link_target()
                self._snapshot = self._open()
            return self._snapshot

    def _watch(self) -> None:
        """Keep checking for a snapshot to let go of. The publisher can recycle only one that no reader has open."""
        while not self._closed.wait(_WATCH_SECONDS):
            with self._lock:
                self._drop_if_outdated()

    def _drop_if_outdated(self) -> None:
        """Let go of the open snapshot if a newer one is published, or if it has not been used for a while."""
        is_idle = time.monotonic() - self._last_used > _IDLE_SECONDS
        if is_idle or self._opened_target is None or self._link_target() != self._opened_target:
            self._snapshot = None

    def _link_target(self) -> Path | None:
        """Return the file that the store's link points at, or None if there is no link."""
        try:
            return self._layout.link.readlink()
        except OSError:
            return None

    def _open(self) -> Snapshot:
        """Open the published snapshot, or else the newest one that can be opened."""
        layout = self._layout
        first_error: Exception | None = None
        # Open the link's target and not the link, because DuckDB caches databases by path. The other files are for
        # when the target was replaced a moment ago, or someone has it open for writing.
        for path in [layout.link.resolve(), *self._snapshot_files()]:
            try:
                snapshot = Snapshot(duckdb.connect(path, read_only=True, config={**self._settings}))
                if not self._in_local_time:
                    # Use UTC: Python subtracts two times of one zone by the wall clock, ignoring daylight saving.
                    snapshot.rows("SET GLOBAL TimeZone = 'UTC'")
                [(version,)] = snapshot.rows("SELECT max(version) FROM internal.migration")
            except (duckdb.Error, StoreError) as error:
                if first_error is None:
                    first_error = error
                continue
            layout.refuse_newer_format(version)
            if version < newest_version():
                raise StoreError(f"The store at {layout.folder} has an older format. Restart the collector.")
            return snapshot
        raise StoreError(f"Cannot open the store at {layout.folder}: {first_error}")

    def _snapshot_files(self) -> list[Path]:
        """Return the snapshot files, newest first. Raises StoreError if there is no store."""
        layout = self._layout
        try:
            if layout.link.exists() or layout.snapshot_files():
                return layout.snapshot_files()
        except OSError as error:
            raise StoreError(f"Cannot read the store at {layout.folder}: {error.strerror}.") from None
        raise StoreError(
            f"There is no store at {layout.folder} yet. Run `yesternet collect --once` to make one, "
            "or `yesternet demo` for a simulated one."
        )
