"""Folders that commands fill. Nothing is ever written over, and nothing half-written is left."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from store.errors import StoreError


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[None]:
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
