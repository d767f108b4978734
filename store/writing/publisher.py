"""Publishes the master as a read-only snapshot, writing only the blocks that differ from a recycled one."""

import contextlib
import fcntl
import os
import secrets
from pathlib import Path
from typing import BinaryIO

from store.layout import BLOCK_BYTES, Layout
from store.safe_files import sync_folder

# Reading this first aligns the chunks with DuckDB's blocks. It affects how much is written, never what.
_HEADER_BYTES = 3 * 4096

_LOCAL_FILESYSTEMS = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_MOUNTS = Path("/proc/self/mounts")


class Publisher:
    """Copies the master to a new snapshot file, and points the store's link at it."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._can_recycle = _has_reliable_locks(layout.snapshots)
        self._locked_snapshot: BinaryIO | None = None

    def publish(self) -> None:
        """Publish the master, which must be closed. If this is cut short, the link still names a whole snapshot."""
        layout = self._layout
        files = layout.snapshot_files()
        snapshot = layout.snapshots / _next_snapshot_name(files)
        work = layout.snapshots / "next.tmp"
        # An old snapshot, if there is a spare one, becomes the work file, so that few blocks need to be written.
        self._recycle_old_snapshots(files, work)
        with self._open_work_file(work) as target, layout.master.open("rb") as master:
            _copy_differences(master, target)
        work.chmod(0o444)
        work.replace(snapshot)
        self._lock_against_writing(snapshot)
        sync_folder(layout.snapshots)
        self._point_link_at(snapshot)

    def close(self) -> None:
        """Release the lock on the published snapshot."""
        if self._locked_snapshot:
            self._locked_snapshot.close()

    def _point_link_at(self, snapshot: Path) -> None:
        """Replace the link that readers follow, in one step."""
        layout = self._layout
        new_link = layout.folder / "link.tmp"
        new_link.unlink(missing_ok=True)
        new_link.symlink_to(snapshot.relative_to(layout.folder))
        new_link.replace(layout.link)
        sync_folder(layout.folder)

    def _recycle_old_snapshots(self, files: list[Path], work: Path) -> None:
        """Keep the published snapshot, make the newest other one the work file, and delete the rest.

        `files` are the snapshots, newest first. Any write-ahead log (*.wal) beside them is a stray, and is deleted too.
        """
        published = self._layout.link.resolve().name
        spares = [file for file in files if file.name != published]
        if spares:
            spares[0].replace(work)
        for leftover in [*spares[1:], *self._layout.snapshots.glob("*.wal")]:
            leftover.unlink()

    def _open_work_file(self, work: Path) -> BinaryIO:
        """Return the work file, open for writing: the recycled snapshot if it is safe to overwrite, or else a new one.

        Unlinking the old one does not disturb whoever still has it open.
        """
        # A file with a second hard link is also someone's copy, such as a backup, so it must not be overwritten.
        if self._can_recycle and work.exists() and work.stat().st_nlink == 1:
            with contextlib.ExitStack() as cleanup, contextlib.suppress(BlockingIOError, PermissionError):
                work.chmod(0o644)
                file = cleanup.enter_context(work.open("r+b"))
                # This fails while a DuckDB reader has the file open. Such locks only keep other processes out, so
                # the collector's own process must never read a snapshot.
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # It is ours: keep it open for the caller.
                cleanup.pop_all()
                return file
        work.unlink(missing_ok=True)
        return work.open("x+b")

    def _lock_against_writing(self, snapshot: Path) -> None:
        """Hold a shared lock, so that not even root's shell can open the snapshot for writing."""
        self.close()
        self._locked_snapshot = snapshot.open("rb")
        with contextlib.suppress(OSError):
            fcntl.lockf(self._locked_snapshot, fcntl.LOCK_SH | fcntl.LOCK_NB)


def _next_snapshot_name(files: list[Path]) -> str:
    """Return a file name such as yesternet_0000000042_9f3c01ab.duckdb, given the existing files, newest first."""
    number = 1
    if files:
        newest_number, _, _ = files[0].stem.removeprefix("yesternet_").partition("_")
        number = int(newest_number) + 1
    # Names are never reused: DuckDB caches databases by path, and would replay a stray WAL.
    return f"yesternet_{number:010d}_{secrets.token_hex(4)}.duckdb"


def _copy_differences(master: BinaryIO, target: BinaryIO) -> None:
    """Make the target an exact copy of the master, writing only the blocks that differ."""
    position = 0
    # The first read is just the file's header, so that the later ones line up with DuckDB's blocks.
    while block := master.read(BLOCK_BYTES if position else _HEADER_BYTES):
        if os.pread(target.fileno(), len(block), position) != block:
            target.seek(position)
            target.write(block)
        position += len(block)
    target.truncate(position)
    target.flush()
    os.fsync(target.fileno())


def _has_reliable_locks(folder: Path) -> bool:
    """Return whether a folder is on a local filesystem.

    On NFS, FUSE or a VM's shared folder, a lock may not show that a reader has a file open.
    """
    if not _MOUNTS.exists():
        return False
    filesystems = {}
    for line in _MOUNTS.read_text(errors="replace").splitlines():
        _, mount_point, filesystem, *_ = line.split()
        # The kernel writes a space in a path as an octal escape.
        filesystems[Path(mount_point.replace("\\040", " "))] = filesystem
    folder = folder.resolve()
    for path in (folder, *folder.parents):
        if path in filesystems:
            return filesystems[path] in _LOCAL_FILESYSTEMS
    return False
