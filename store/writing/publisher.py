"""Publishes the master as a read-only snapshot, writing only the blocks that differ from a recycled one."""

import contextlib
import fcntl
import os
import secrets
from pathlib import Path
from typing import BinaryIO

from store.folders import sync_folder
from store.layout import BLOCK_BYTES, Layout

# Reading this first aligns the chunks with DuckDB's blocks. It affects how much is written, never what.
_HEADER_BYTES = 3 * 4096

_LOCAL_FILESYSTEMS = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_MOUNTS = Path("/proc/self/mounts")


class Publisher:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._recycles = _has_reliable_locks(layout.snapshots)
        self._pinned: BinaryIO | None = None

    def publish(self) -> None:
        """The master must be closed. Whenever this is cut short, the link still names a whole snapshot."""
        layout = self._layout
        files = layout.snapshot_files()
        number = int(files[0].stem.split("_")[1]) + 1 if files else 1
        # Names are never reused: DuckDB caches databases by path, and would replay a stray WAL.
        snapshot = layout.snapshots / f"yesternet_{number:010d}_{secrets.token_hex(4)}.duckdb"
        work = layout.snapshots / "next.tmp"
        self._set_aside(files, work)
        with self._claim(work) as target, layout.master.open("rb") as master:
            _copy_differences(master, target)
        work.chmod(0o444)
        work.replace(snapshot)
        self._pin(snapshot)
        sync_folder(layout.snapshots)
        link = layout.folder / "link.tmp"
        link.unlink(missing_ok=True)
        link.symlink_to(snapshot.relative_to(layout.folder))
        link.replace(layout.link)
        sync_folder(layout.folder)

    def close(self) -> None:
        if self._pinned:
            self._pinned.close()

    def _set_aside(self, files: list[Path], work: Path) -> None:
        """Keep the published snapshot, make the newest other one the work file, and delete the rest."""
        published = self._layout.link.resolve().name
        spares = [file for file in files if file.name != published]
        if spares:
            spares[0].replace(work)
        for leftover in [*spares[1:], *self._layout.snapshots.glob("*.wal")]:
            leftover.unlink()

    def _claim(self, work: Path) -> BinaryIO:
        """The work file if nobody else is using it; else an empty one, while they keep the old inode."""
        if self._recycles and work.exists() and work.stat().st_nlink == 1:
            with contextlib.ExitStack() as cleanup, contextlib.suppress(BlockingIOError, PermissionError):
                work.chmod(0o644)
                file = cleanup.enter_context(work.open("r+b"))
                # The lock that DuckDB's readers take. It belongs to a process, so ours must not be one of them.
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                cleanup.pop_all()
                return file
        work.unlink(missing_ok=True)
        return work.open("x+b")

    def _pin(self, snapshot: Path) -> None:
        """Hold a shared lock, so that not even root's shell can open the snapshot for writing."""
        self.close()
        self._pinned = snapshot.open("rb")
        with contextlib.suppress(OSError):
            fcntl.lockf(self._pinned, fcntl.LOCK_SH | fcntl.LOCK_NB)


def _copy_differences(master: BinaryIO, target: BinaryIO) -> None:
    position = 0
    while block := master.read(BLOCK_BYTES if position else _HEADER_BYTES):
        if os.pread(target.fileno(), len(block), position) != block:
            target.seek(position)
            target.write(block)
        position += len(block)
    target.truncate(position)
    target.flush()
    os.fsync(target.fileno())


def _has_reliable_locks(folder: Path) -> bool:
    """On NFS, FUSE or a VM's shared folder, a lock may not show that a reader has a file open."""
    if not _MOUNTS.exists():
        return False
    mounts = (line.split() for line in _MOUNTS.read_text(errors="replace").splitlines())
    types = {Path(point.replace("\\040", " ")): filesystem for _, point, filesystem, *_ in mounts}
    folder = folder.resolve()
    return next((types[path] for path in (folder, *folder.parents) if path in types), "") in _LOCAL_FILESYSTEMS
