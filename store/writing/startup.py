"""Prepares a store's private folder for its writer: the owner, the lock, the fingerprint key and a lost master."""

import contextlib
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator

from store.errors import StoreError
from store.layout import Layout
from store.safe_files import write_and_sync

_KEY_BYTES = 32


def refuse_another_users_store(layout: Layout) -> None:
    """Raise if the store belongs to another user. Files that root left in it would stop its own collector."""
    # The private folder's owner decides. If we cannot get that far, the owner of the store's folder does.
    can_enter = os.access(layout.folder, os.X_OK)
    folder = layout.private if can_enter else layout.folder
    if not os.path.exists(folder):  # noqa: PTH110
        return
    owner = folder.stat().st_uid
    if owner != os.geteuid():
        raise StoreError(
            f"The store at {layout.folder} belongs to another user. Run this as that user "
            f"(sudo -u '#{owner}' ...), or give the folder to this one with chown -R."
        )


@contextlib.contextmanager
def collector_lock(layout: Layout) -> Iterator[None]:
    """Hold the lock that keeps other collectors out, or raise if one has it. The file names the holder's process."""
    with layout.lock.open("a+") as lock_file:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock_file.seek(0)
            process_id = lock_file.read().strip() or "unknown"
            raise StoreError(
                f"Another collector (process {process_id}) is already running on the "
                f"store at {layout.folder}. Stop it first, or give this one its own store.path."
            ) from None
        lock_file.truncate(0)
        print(os.getpid(), file=lock_file, flush=True)
        yield


def read_or_create_key(layout: Layout) -> bytes:
    """Return the key with which secrets are fingerprinted, making a random one if the store has none."""
    if not layout.key.exists() or layout.key.stat().st_size == 0:
        layout.key.touch(0o600)
        write_and_sync(layout.key, secrets.token_bytes(_KEY_BYTES))
    return layout.key.read_bytes()


def recover_missing_master(layout: Layout) -> None:
    """If the master is missing, make it from the newest snapshot. Starting afresh would publish over that."""
    # The link leads to the published snapshot. The files follow it, newest first.
    snapshots = [file for file in (layout.link, *layout.snapshot_files()) if file.exists()]
    if snapshots and not layout.master.exists():
        # The lost master's write-ahead log must not be replayed onto the copy.
        layout.master.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        work_file = layout.private / "recovering.tmp"
        shutil.copyfile(snapshots[0], work_file)
        work_file.replace(layout.master)
