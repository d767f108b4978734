"""Copies a store while its collector runs."""

import contextlib
import fcntl
import os
import shutil
from pathlib import Path

from store.errors import StoreError
from store.folders import new_folder, write_through
from store.layout import Layout
from store.reading.reader import Reader
from store.writing.publisher import Publisher

_ATTEMPTS = 5


def back_up(folder: Path, destination: Path) -> None:
    """A snapshot is an exact copy of the master, so with the key beside it a collector can carry on from it."""
    source, target = Layout(folder), Layout(destination)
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
        write_through(target.key, key)
        _copy_snapshot(source, target.master)
        with contextlib.closing(Publisher(target)) as publisher:
            publisher.publish()


def _copy_snapshot(source: Layout, copy: Path) -> None:
    for _ in range(_ATTEMPTS):
        path = source.link.resolve()
        with contextlib.suppress(FileNotFoundError, BlockingIOError), path.open("rb") as snapshot:
            # The collector does not recycle a file with this lock. It renames one before it does.
            fcntl.lockf(snapshot, fcntl.LOCK_SH | fcntl.LOCK_NB)
            if path.exists():
                with copy.open("wb") as file:
                    shutil.copyfileobj(snapshot, file)
                    file.flush()
                    os.fsync(file.fileno())
                return
    raise StoreError(f"The snapshot at {source.link} is missing, or open for writing.")
