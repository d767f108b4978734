"""Where things are in a store's folder, and which formats this release can open."""

import fcntl
from dataclasses import dataclass
from pathlib import Path

from migrations import newest_version
from store.errors import StoreError

# DuckDB would otherwise download an extension whenever a query names one of its functions.
OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}

# A quarter of DuckDB's usual block. A poll dirties a block in each table, so this cuts the bytes written.
BLOCK_BYTES = 64 * 1024


@dataclass(frozen=True)
class Layout:
    folder: Path

    @property
    def link(self) -> Path:
        return self.folder / "yesternet.duckdb"

    @property
    def snapshots(self) -> Path:
        return self.folder / "snapshots"

    @property
    def private(self) -> Path:
        return self.folder / "private"

    @property
    def master(self) -> Path:
        return self.private / "master.duckdb"

    @property
    def key(self) -> Path:
        return self.private / "fingerprint.key"

    @property
    def lock(self) -> Path:
        return self.private / "collector.lock"

    @property
    def demo_marker(self) -> Path:
        """Where this exists, the store is simulated and the next demo replaces it."""
        return self.folder / "DEMO"

    def told(self, destination: str) -> Path:
        return self.private / "notifications" / f"{destination}.json"

    def create(self) -> None:
        self.folder.mkdir(0o750, parents=True, exist_ok=True)
        self.snapshots.mkdir(0o750, exist_ok=True)
        self.private.mkdir(0o700, exist_ok=True)

    def has_collector(self) -> bool:
        try:
            with self.lock.open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def snapshot_files(self) -> list[Path]:
        """Newest first."""
        return sorted(self.snapshots.glob("yesternet_*.duckdb"), reverse=True)

    def refuse_newer_format(self, version: int) -> None:
        if version > newest_version():
            raise StoreError(
                f"The store at {self.folder} has format {version}, but this release of Yesternet reads "
                f"only up to {newest_version()}. Upgrade Yesternet."
            )
