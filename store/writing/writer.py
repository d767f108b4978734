"""The one writer of a store."""

import contextlib
import fcntl
import json
import os
import secrets
import shutil
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Self

import duckdb

from store.catalogue import SITE
from store.errors import StoreError, is_damage
from store.folders import sync_folder, write_through
from store.ingest import controller_identity as recognition
from store.ingest.batch import Batch, Fields, PollState
from store.ingest.batch_writer import Ingest, Outcome
from store.kinds import KINDS
from store.kinds.base import Entity
from store.layout import BLOCK_BYTES, OFFLINE, Layout
from store.secrets.fingerprints import Fingerprinter
from store.views.generate import refresh_views
from store.writing.clock_repair import redate_future_polls
from store.writing.integrity import is_as_published, read_everything
from store.writing.migrate import migrate
from store.writing.publisher import Publisher
from store.writing.purge import copy_all_but
from store.writing.retention import Retention, tidy
from store.writing.stored_secrets import copy_without_secrets, may_hold_secrets

# Shells from DuckDB 1.4 on can open this storage version.
_SETTINGS: dict[str, str | int] = {
    "storage_compatibility_version": "v1.4.0",
    "default_block_size": BLOCK_BYTES,
    "memory_limit": "512MB",
    "threads": 1,
}


class Writer:
    """Safe to share between threads. What is written reaches readers at the next `publish`."""

    def __init__(self, folder: Path, kinds: Sequence[type[Entity]] = KINDS) -> None:
        self._layout = Layout(folder)
        self._kinds = {kind.kind_name(): kind.declaration() for kind in kinds}
        self._turn = threading.Lock()
        self._master: duckdb.DuckDBPyConnection | None = None
        self._is_damaged = False
        with self._in_turn(), contextlib.ExitStack() as resources:
            self._refuse_another_users_store()
            self._layout.create()
            self._lock_out_other_collectors(resources)
            self.fingerprint = Fingerprinter(self._fingerprint_key())
            self._recover_master()
            if not is_as_published(self._layout):
                read_everything(self._connection())
            self._publisher = resources.enter_context(contextlib.closing(Publisher(self._layout)))
            # Before the format is raised, so that a step that was cut short is done again.
            if may_hold_secrets(self._connection()):
                self._rebuild(lambda copy: copy_without_secrets(copy, self._layout, self.fingerprint))
            migrate(self._connection(), self._layout)
            refresh_views(self._connection(), list(self._kinds.values()))
            # This also mends the link, and shows what was committed just before a crash.
            self._publish()
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def recall(self, controller: str) -> PollState:
        with self._in_turn():
            connection = self._connection()
            sites = connection.execute(
                "SELECT key FROM internal.entity WHERE controller = ? AND kind = ? ORDER BY key",
                [controller, SITE],
            ).fetchall()
            feeds = connection.execute(
                "SELECT site, kind, first_good_at, last_good_at, last_attempt_at, memory->>'cursor', "
                "memory->>'learned', (memory->'sizes')::MAP(VARCHAR, BIGINT), "
                "(memory->'awaits_confirmation')::BOOLEAN FROM internal.feed WHERE controller = ?",
                [controller],
            ).fetchall()
        names = ("first_good_at", "last_good_at", "last_attempt_at", "cursors", "learned", "sizes", "unconfirmed")
        by_feed = {
            name: {feed[:2]: feed[column] for feed in feeds if feed[column]} for column, name in enumerate(names, 2)
        }
        return PollState([key for (key,) in sites], **by_feed, stored=partial(self._stored_fields, controller))

    def _stored_fields(self, controller: str, kind: str) -> dict[str, Fields]:
        query = "SELECT key, fields FROM internal.entity WHERE controller = ? AND kind = ? ORDER BY entity_id"
        with self._in_turn():
            rows = self._connection().execute(query, [controller, kind]).fetchall()
        return {key: json.loads(fields) for key, fields in rows}

    def histories(self, product: str) -> dict[str, recognition.History]:
        """Return the stored controllers of one type, by name."""
        with self._in_turn():
            return recognition.histories(self._connection(), product)

    def recognise(self, batch: Batch) -> str | None:
        """Hand this controller the history that it had under a former name, and return that name.

        The batch is not stored. Raises if it is of another controller, or of one that is collected already.
        """
        with self._in_turn():
            connection = self._connection()
            connection.begin()
            found = recognition.recognise(batch, recognition.histories(connection, batch.type))
            recognition.apply(connection, batch, found)
            connection.commit()
            return found.former_name

    def set_aside(self, controller: str, first_name: str, now: datetime) -> None:
        """Mark a controller's history, if it has one, as a second history of another."""
        with self._in_turn():
            recognition.set_aside(self._connection(), controller, first_name, now)

    def write(self, batch: Batch) -> Outcome:
        with self._in_turn():
            connection = self._connection()
            connection.begin()
            found = recognition.recognise(batch, recognition.histories(connection, batch.type))
            if found.former_name:
                # It was polled as if for the first time, so it repeats the logs and traffic that are stored.
                raise StoreError(
                    f"{batch.controller} was called {found.former_name}; the next poll carries on from it."
                )
            recognition.apply(connection, batch, found)
            redate_future_polls(connection, batch.started_at)
            outcome = Ingest(connection, self._kinds, self.fingerprint, batch).run()
            connection.commit()
            return outcome

    def retire_all_but(self, controllers: Collection[str], now: datetime) -> None:
        """Marks what is no longer collected. Its history stays."""
        with self._in_turn():
            self._connection().execute(
                "UPDATE internal.controller SET retired_at = if(list_contains($1, controller), NULL, $2) "
                "WHERE list_contains($1, controller) <> (retired_at IS NULL)",
                [list(controllers), now],
            )

    def tidy(self, retention: Retention) -> bool:
        """One step, so that polls can be stored in between. False once there is nothing left to do."""
        with self._in_turn():
            connection = self._connection()
            connection.begin()
            did_something = tidy(connection, self._kinds.values(), retention)
            connection.commit()
            return did_something

    def forget(self, controller: str) -> None:
        """Remove all that is stored about a controller."""

        def copy_the_others(connection: duckdb.DuckDBPyConnection) -> None:
            migrate(connection, self._layout)
            copy_all_but(connection, self._layout.master, controller)
            refresh_views(connection, list(self._kinds.values()))

        with self._in_turn():
            self._rebuild(copy_the_others)

    def publish(self) -> None:
        with self._in_turn():
            self._publish()

    def close(self) -> None:
        with self._in_turn():
            self._disconnect()
            self._resources.close()

    def _damaged(self) -> StoreError:
        return StoreError(
            f"Cannot write the store: {self._layout.master} is damaged. Stop the collector, move that file away and "
            "start it again; it carries on from the last published snapshot."
        )

    def _rebuild(self, fill: Callable[[duckdb.DuckDBPyConnection], None]) -> None:
        """Replace the master and both snapshots with a new database, which `fill` writes.

        Rows that were only deleted or updated would stay readable in the old file's free blocks.
        """
        self._connection().execute("CHECKPOINT")
        self._disconnect()
        rebuilt = self._layout.private / "rebuilt.tmp"
        self._delete_work_files()
        try:
            with _connect(rebuilt) as connection:
                fill(connection)
                connection.execute("CHECKPOINT")
            rebuilt.replace(self._layout.master)
        finally:
            self._delete_work_files()
        sync_folder(self._layout.private)
        # Twice, because the snapshot before the current one is kept.
        self._publish()
        self._publish()

    def _delete_work_files(self) -> None:
        """Delete unfinished copies of the master, and what DuckDB spilled to disk while it worked on one."""
        for leftover in list(self._layout.private.glob("*.tmp*")):
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink()

    def _publish(self) -> None:
        if self._is_damaged:
            raise self._damaged()
        # Closing checkpoints too, but would not say if that failed.
        self._connection().execute("CHECKPOINT")
        self._disconnect()
        self._publisher.publish()

    @contextlib.contextmanager
    def _in_turn(self) -> Iterator[None]:
        with self._turn:
            try:
                yield
            except BaseException as error:
                # This rolls back, and is the only way on after one of DuckDB's fatal errors.
                self._disconnect()
                if isinstance(error, duckdb.Error) and is_damage(error):
                    self._is_damaged = True
                    raise self._damaged() from error
                if isinstance(error, OSError | duckdb.Error):
                    raise StoreError(f"Cannot write the store at {self._layout.folder}: {error}") from error
                raise

    def _connection(self) -> duckdb.DuckDBPyConnection:
        if self._master is None:
            self._master = _connect(self._layout.master)
        return self._master

    def _disconnect(self) -> None:
        master, self._master = self._master, None
        if master is not None:
            master.close()

    def _refuse_another_users_store(self) -> None:
        """Files that root left in it would stop its own collector."""
        is_open = os.access(self._layout.folder, os.X_OK)
        owned = self._layout.private if is_open else self._layout.folder
        if os.path.exists(owned) and (owner := owned.stat().st_uid) != os.geteuid():  # noqa: PTH110
            raise StoreError(
                f"The store at {self._layout.folder} belongs to another user. Run this as that user "
                f"(sudo -u '#{owner}' ...), or give the folder to this one with chown -R."
            )

    def _lock_out_other_collectors(self, resources: contextlib.ExitStack) -> None:
        lock = resources.enter_context(self._layout.lock.open("a+"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            raise StoreError(
                f"Another collector (process {lock.read().strip() or 'unknown'}) is already running on the "
                f"store at {self._layout.folder}. Stop it first, or give this one its own store.path."
            ) from None
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)

    def _fingerprint_key(self) -> bytes:
        path = self._layout.key
        if not path.exists() or not path.stat().st_size:
            path.touch(0o600)
            write_through(path, secrets.token_bytes(32))
        return path.read_bytes()

    def _recover_master(self) -> None:
        """Without a master, carry on from the newest snapshot: starting afresh would publish over it."""
        layout = self._layout
        copies = [file for file in (layout.link, *layout.snapshot_files()) if file.exists()]
        if copies and not layout.master.exists():
            layout.master.with_suffix(".duckdb.wal").unlink(missing_ok=True)
            Path(shutil.copyfile(copies[0], layout.private / "recovering.tmp")).replace(layout.master)


def _connect(path: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(path, config={**OFFLINE, **_SETTINGS})
    connection.execute("SET TimeZone = 'UTC'")
    return connection
