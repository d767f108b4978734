"""Where each file is in a store's folder, and which formats this release can open."""

import fcntl
from dataclasses import dataclass
from pathlib import Path

from migrations import newest_version
from store.errors import StoreError

# DuckDB would otherwise download an extension whenever a query names one of its functions.
OFFLINE_SETTINGS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}

# A quarter of DuckDB's usual block. A poll dirties a block in each table, so this cuts the bytes written.
BLOCK_BYTES = 64 * 1024


@dataclass(frozen=True)
class Layout:
    """The paths inside one store's folder."""

    folder: Path

    @property
    def link(self) -> Path:
        """The symbolic link to the published snapshot, which readers open."""
        return self.folder / "yesternet.duckdb"

    @property
    def snapshots(self) -> Path:
        """The folder of snapshots: read-only copies of the master."""
        return self.folder / "snapshots"

    @property
    def private(self) -> Path:
        """The folder that only the collector's user may read."""
        return self.folder / "private"

    @property
    def master(self) -> Path:
        """The database that the collector writes to."""
        return self.private / "master.duckdb"

    @property
    def key(self) -> Path:
        """The file with the key for the fingerprints of secrets."""
        return self.private / "fingerprint.key"

    @property
    def lock(self) -> Path:
        """The file that a running collector holds a lock on."""
        return self.private / "collector.lock"

    @property
    def demo_marker(self) -> Path:
        """The file that marks a store as simulated, so that the next demo may replace it."""
        return self.folder / "DEMO"

    @property
    def notifications(self) -> Path:
        """The folder of the notifications' state files."""
        return self.private / "notifications"

    def notification_file(self, destination: str) -> Path:
        """Return the file that records what one destination of notifications has been told."""
        return self.notifications / f"{destination}.json"

    def create(self) -> None:
        """Make the store's folders, where they are missing."""
        self.folder.mkdir(0o750, parents=True, exist_ok=True)
        self.snapshots.mkdir(0o750, exist_ok=True)
        self.private.mkdir(0o700, exist_ok=True)

    def has_collector(self) -> bool:
        """Return whether a collector is running on this store."""
        try:
            with self.lock.open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def snapshot_files(self) -> list[Path]:
        """Return the snapshot files, newest first."""
        return sorted(self.snapshots.glob("yesternet_*.duckdb"), reverse=True)

    def refuse_newer_format(self, version: int) -> None:
        """Raise StoreError if a store's format is newer than this release can read."""
        if version > newest_version():
            raise StoreError(
                f"The store at {self.folder} has format {version}, but this release of Yesternet reads "
                f"only up to {newest_version()}. Upgrade Yesternet."
            )
