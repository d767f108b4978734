"""Writes files and folders safely: never over others, never half, and so that they survive a power cut."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from store.errors import StoreError


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[None]:
    """Create a folder for a command to fill, and empty it again if that fails. Raises if it holds anything already."""
    try:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise StoreError(f"{path} exists and is not an empty folder. Name a new one.")
        path.mkdir(0o750, parents=True, exist_ok=True)
        try:
            yield
        except BaseException:
            _delete_contents(path)
            raise
    except OSError as error:
        raise StoreError(f"Cannot write to {path}: {error.strerror}.") from None


def _delete_contents(folder: Path) -> None:
    for child in folder.iterdir():
        if child.is_dir() and not child.is_symlink():
            shutil.rmtree(child)
        else:
            child.unlink()


def write_and_sync(path: Path, content: bytes) -> None:
    """Write a file, and wait until it is on the disk."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make the renames in a folder survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def close_new_files_to_others() -> None:
    """Keep other users from reading the files that this process makes. They are as private as the store."""
    # The only way to read the mask is to set it.
    current_mask = os.umask(0o777)
    os.umask(current_mask | 0o027)
