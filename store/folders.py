"""Writing files and folders safely."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from store.errors import StoreError


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[None]:
    """For a command to fill. Nothing is written over, and nothing half-written is left."""
    try:
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise StoreError(f"{path} exists and is not an empty folder. Name a new one.")
        path.mkdir(0o750, parents=True, exist_ok=True)
        try:
            yield
        except BaseException:
            for child in path.iterdir():
                shutil.rmtree(child) if child.is_dir() and not child.is_symlink() else child.unlink()
            raise
    except OSError as error:
        raise StoreError(f"Cannot write to {path}: {error.strerror}.") from None


def write_through(path: Path, content: bytes) -> None:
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
    """What is made from the store is as private as the store."""
    os.umask(os.umask(0o777) | 0o027)
