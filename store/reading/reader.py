"""Keeps the newest snapshot open between questions, and lets go of it once it is superseded or unused."""

import threading
import time
from pathlib import Path
from typing import Self

from migrations import newest_version
from store.errors import StoreError
from store.layout import OFFLINE, Layout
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
    def __init__(self, folder: Path, threads: int = 1, *, in_local_time: bool = False) -> None:
        """One thread suits the built-in questions: they are short, and a second only adds latency and memory."""
        self._settings = {**OFFLINE, **_SETTINGS, "threads": threads}
        self._in_local_time = in_local_time
        self._last_used = 0.0
        self._layout = Layout(folder)
        self._turn = threading.Lock()
        self._closed = threading.Event()
        self._held: Snapshot | None = None
        self._held_target: Path | None = None
        threading.Thread(target=self._watch, name="snapshot watcher", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._held = None

    def snapshot(self) -> Snapshot:
        with self._turn:
            self._drop_if_outdated()
            self._last_used = time.monotonic()
            if self._held is None:
                self._held_target = self._target()
                self._held = self._open()
            return self._held

    def _watch(self) -> None:
        """The publisher can recycle a snapshot only if no idle reader still has it open."""
        while not self._closed.wait(_WATCH_SECONDS):
            with self._turn:
                self._drop_if_outdated()

    def _drop_if_outdated(self) -> None:
        is_idle = time.monotonic() - self._last_used > _IDLE_SECONDS
        if is_idle or self._held_target is None or self._target() != self._held_target:
            self._held = None

    def _target(self) -> Path | None:
        try:
            return self._layout.link.readlink()
        except OSError:
            return None

    def _open(self) -> Snapshot:
        # Importing DuckDB takes as long as the rest of a server's start, and listing tools needs none of it.
        import duckdb

        layout = self._layout
        problem: Exception | None = None
        # By its real name, because DuckDB caches databases by path. The others are for when that
        # one was replaced a moment ago, or someone has it open for writing.
        for path in [layout.link.resolve(), *self._snapshot_files()]:
            try:
                snapshot = Snapshot(duckdb.connect(path, read_only=True, config={**self._settings}))
                if not self._in_local_time:
                    # Python subtracts and compares two times of one zone by the wall clock, ignoring daylight saving.
                    snapshot.rows("SET GLOBAL TimeZone = 'UTC'")
                [(version,)] = snapshot.rows("SELECT max(version) FROM internal.migration")
            except (duckdb.Error, StoreError) as error:
                problem = problem or error
                continue
            layout.refuse_newer_format(version)
            if version < newest_version():
                raise StoreError(f"The store at {layout.folder} has an older format. Restart the collector.")
            return snapshot
        raise StoreError(f"Cannot open the store at {layout.folder}: {problem}")

    def _snapshot_files(self) -> list[Path]:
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
