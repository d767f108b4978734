"""Copies a store while its collector runs."""

import contextlib
import fcntl
import os
import shutil
from pathlib import Path

from store.errors import StoreError
from store.layout import Layout
from store.reading.reader import Reader
from store.safe_files import new_folder, write_and_sync
from store.writing.publisher import Publisher

_MAX_ATTEMPTS = 5


def back_up(folder: Path, destination: Path) -> None:
    """Make a new store at `destination` from the published snapshot and the fingerprint key.

    A snapshot is an exact copy of the master, so a collector can carry on from the backup.
    """
    source = Layout(folder)
    target = Layout(destination)
    # This raises, with advice, if there is no store or it cannot be opened.
    with Reader(folder) as reader:
        reader.snapshot()
    try:
        key = source.key.read_bytes()
    except OSError as error:
        raise StoreError(
            f"Cannot read {source.key}: {error.strerror}. Run this as the collector's user: "
            "without that key, a restored collector could miss a changed password."
        ) from None
    with new_folder(destination):
        target.create()
        target.key.touch(0o600)
        write_and_sync(target.key, key)
        _copy_snapshot(source, target.master)
        with contextlib.closing(Publisher(target)) as publisher:
            publisher.publish()


def _copy_snapshot(source: Layout, copy: Path) -> None:
    """Copy the published snapshot, trying again if the collector replaces it just then."""
    for _ in range(_MAX_ATTEMPTS):
        path = source.link.resolve()
        with contextlib.suppress(FileNotFoundError, BlockingIOError), path.open("rb") as snapshot:
            # The collector does not overwrite a file with this lock. It renames a snapshot before it reuses one, so
            # if the path still exists once we have the lock, the content is whole.
            fcntl.lockf(snapshot, fcntl.LOCK_SH | fcntl.LOCK_NB)
            if path.exists():
                with copy.open("wb") as file:
                    shutil.copyfileobj(snapshot, file)
                    file.flush()
                    os.fsync(file.fileno())
                return
    raise StoreError(f"The snapshot at {source.link} is missing, or open for writing.")
