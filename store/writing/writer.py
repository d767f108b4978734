"""The writer: the one object through which polls are stored, old data is tidied and snapshots are published."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Self

from duckdb import DuckDBPyConnection

from store.errors import StoreError
from store.ingest import controller_recognition
from store.ingest.batch import Batch, PollState
from store.ingest.batch_writer import BatchWriter, StoredBatch
from store.ingest.listing import Fields
from store.kinds import KINDS
from store.kinds.base import Entity
from store.layout import Layout
from store.secrets.fingerprints import Fingerprinter
from store.views.generate import refresh_views
from store.writing.clock_repair import redate_future_polls
from store.writing.integrity import is_as_published, verify_checksums
from store.writing.master import Master
from store.writing.migrate import migrate
from store.writing.publisher import Publisher
from store.writing.purge import copy_all_but
from store.writing.read_poll_state import read_current_fields, read_poll_state
from store.writing.retention import Retention, tidy
from store.writing.scrub_old_store import copy_without_secrets, may_hold_secrets
from store.writing.startup import (
    collector_lock,
    read_or_create_key,
    recover_missing_master,
    refuse_another_users_store,
)


class Writer:
    """Writes to one store. It is safe to share between threads. Readers see what it wrote at the next `publish`."""

    def __init__(self, folder: Path, kinds: Sequence[type[Entity]] = KINDS) -> None:
        """Open the store, creating it or upgrading its format if need be, and lock other collectors out."""
        self._layout = Layout(folder)
        self._kinds = {kind.kind_name(): kind.declaration() for kind in kinds}
        self._master = Master(self._layout)
        with self._master.locked(), contextlib.ExitStack() as resources:
            refuse_another_users_store(self._layout)
            self._layout.create()
            resources.enter_context(collector_lock(self._layout))
            self.fingerprint = Fingerprinter(read_or_create_key(self._layout))
            recover_missing_master(self._layout)
            # After a clean stop the master equals the published snapshot. If it does not, it may be damaged.
            if not is_as_published(self._layout):
                verify_checksums(self._connection())
            self._publisher = resources.enter_context(contextlib.closing(Publisher(self._layout)))
            self._upgrade()
            # After a crash, this mends the link to the current snapshot, and shows readers what was last committed.
            self._publish()
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def poll_state(self, controller: str) -> PollState:
        """Return what earlier polls of a controller left behind."""

        def read_fields(kind: str) -> dict[str, Fields]:
            with self._master.locked():
                return read_current_fields(self._connection(), controller, kind)

        with self._master.locked():
            return read_poll_state(self._connection(), controller, read_fields)

    def histories(self, product: str) -> dict[str, controller_recognition.History]:
        """Return the stored controllers of one type, by name."""
        with self._master.locked():
            return controller_recognition.load_histories(self._connection(), product)

    def recognise(self, batch: Batch) -> str | None:
        """If the batch's controller is stored under a former name, move that history to its new name.

        Return the former name, or None if there is none. The batch only identifies the controller, and is not stored.
        Raises if the name's history is that of different hardware, or if this controller is already collected under
        another name.
        """
        with self._transaction() as connection:
            recognition = controller_recognition.recognise(
                batch, controller_recognition.load_histories(connection, batch.type)
            )
            controller_recognition.apply_recognition(connection, batch, recognition)
            return recognition.former_name

    def set_aside(self, controller: str, first_name: str, now: datetime) -> None:
        """Mark what is stored as `controller`, if anything, as a second history of the one called `first_name`."""
        with self._master.locked():
            controller_recognition.set_aside(self._connection(), controller, first_name, now)

    def write(self, batch: Batch) -> StoredBatch:
        """Store one poll of one controller, whole or not at all, and return what came of it."""
        with self._transaction() as connection:
            recognition = controller_recognition.recognise(
                batch, controller_recognition.load_histories(connection, batch.type)
            )
            if recognition.former_name:
                # Under its new name it was polled as if for the first time, so this batch repeats logs and traffic that
                # are stored. Refuse it; `recognise` is what moves the history to the new name.
                raise StoreError(
                    f"{batch.controller} was called {recognition.former_name}; the next poll carries on from it."
                )
            controller_recognition.apply_recognition(connection, batch, recognition)
            redate_future_polls(connection, batch.started_at)
            return BatchWriter(connection, self._kinds, self.fingerprint, batch).run()

    def retire_all_but(self, controllers: Collection[str], now: datetime) -> None:
        """Mark these controllers as collected, and all others as retired. Their history stays."""
        with self._master.locked():
            self._connection().execute(
                "UPDATE internal.controller SET retired_at = if(list_contains($1, controller), NULL, $2) "
                # Only the rows whose mark is wrong, so that a controller that is retired already keeps its date.
                "WHERE list_contains($1, controller) <> (retired_at IS NULL)",
                [list(controllers), now],
            )

    def tidy(self, retention: Retention) -> bool:
        """Do one step of rolling up or deleting old data, and return whether there was one to do.

        The steps are small, so that polls can be stored between them.
        """
        with self._transaction() as connection:
            return tidy(connection, self._kinds.values(), retention)

    def forget(self, controller: str) -> None:
        """Remove all that is stored about a controller."""

        def copy_the_others(connection: DuckDBPyConnection) -> None:
            migrate(connection, self._layout)
            copy_all_but(connection, self._layout.master, controller)
            refresh_views(connection, list(self._kinds.values()))

        with self._master.locked():
            self._rebuild(copy_the_others)

    def publish(self) -> None:
        """Show readers all that has been written, as a new snapshot."""
        with self._master.locked():
            self._publish()

    def close(self) -> None:
        """Close the master and release the store's locks, without publishing."""
        with self._master.locked():
            self._master.disconnect()
            self._resources.close()

    def _upgrade(self) -> None:
        """Bring the store's format and views up to those of this release."""
        # Older formats were written with a weaker scrubber, so such a store is scrubbed again. That is done before
        # `migrate` raises the format's number, so that a scrub that is cut short is repeated at the next start.
        if may_hold_secrets(self._connection()):
            self._rebuild(lambda connection: copy_without_secrets(connection, self._layout, self.fingerprint))
        migrate(self._connection(), self._layout)
        refresh_views(self._connection(), list(self._kinds.values()))

    def _rebuild(self, fill: Callable[[DuckDBPyConnection], None]) -> None:
        """Replace the master and both snapshots with a new database, which `fill` writes.

        Rows that were only deleted or updated would stay readable in the old file's free blocks.
        """
        self._master.replace(fill)
        # Twice, because the snapshot before the current one is kept.
        self._publish()
        self._publish()

    def _publish(self) -> None:
        """Publish a snapshot, for a caller that already holds the lock."""
        self._master.refuse_if_damaged()
        self._master.checkpoint_and_disconnect()
        self._publisher.publish()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[DuckDBPyConnection]:
        """Hold the lock and yield the connection. All that is written is committed together, or rolled back."""
        with self._master.locked():
            connection = self._connection()
            connection.begin()
            yield connection
            connection.commit()

    def _connection(self) -> DuckDBPyConnection:
        return self._master.connection()
