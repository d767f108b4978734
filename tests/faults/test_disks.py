import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from store.errors import StoreError
from store.layout import BLOCK_BYTES, Layout
from store.reading.reader import Reader
from store.writing.writer import Writer
from tests.faults.ledger import last_step, write_step

can_mount = pytest.mark.skipif(
    subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0, reason="no mount namespaces here"
)

ON_A_SMALL_DISK = """
import contextlib, shutil, subprocess, sys
from pathlib import Path
import pytest
from store.errors import StoreError
from store.reading.reader import Reader
from store.writing.writer import Writer
from tests.faults.ledger import last_step, write_step

disk, template = map(Path, sys.argv[1:])
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "none", disk], check=True)
folder = shutil.copytree(template, disk / "store", symlinks=True)

def published():
    with Reader(folder) as reader:
        return last_step(reader.snapshot())

with Writer(folder) as writer:
    write_step(writer, step := 0)
    writer.publish()
    for spare in (0, 4096, 70_000, 200_000):
        with contextlib.suppress(OSError):
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - spare))
        with pytest.raises(StoreError, match="No space left"):
            for _ in range(400):
                write_step(writer, step + 1)
                step += 1
                writer.publish()
                safe = step
        assert published() >= vars().get("safe", 0)
        (disk / "filler").unlink()
        writer.publish()
        write_step(writer, step := published() + 1)
        writer.publish()
        assert published() == step

subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
with pytest.raises(StoreError, match="Read-only file system"):
    Writer(folder)
assert published() == step
"""


@can_mount
def test_a_full_or_read_only_disk_is_a_clear_error_and_the_snapshot_still_answers(new_folder, tmp_path):
    command = ["unshare", "-rm", sys.executable, "-c", ON_A_SMALL_DISK, tmp_path, new_folder()]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.fixture
def layout(new_folder):
    layout = Layout(new_folder())
    with Writer(layout.folder) as writer:
        for step in range(4):
            write_step(writer, step)
            writer.publish()
    return layout


def published(layout):
    with Reader(layout.folder) as reader:
        return last_step(reader.snapshot())


def damage_changes(path):
    """A block that no poll needs to read."""
    with duckdb.connect(path, read_only=True) as connection:
        [(block,)] = connection.execute(
            "SELECT max(block_id) FROM pragma_storage_info('internal.change') WHERE column_name = 'new_value'"
        ).fetchall()
    path.chmod(0o644)
    with path.open("r+b") as file:
        file.seek(3 * 4096 + block * BLOCK_BYTES + 100)
        file.write(b"rot")


@pytest.mark.parametrize("damage", [damage_changes, lambda path: path.write_bytes(path.read_bytes()[:200_000])])
def test_a_damaged_master_is_never_published_and_the_way_back_works(layout, damage):
    damage(layout.master)
    with pytest.raises(StoreError, match="Stop the collector, move that file away"):
        Writer(layout.folder)
    assert published(layout) == 3
    layout.master.rename(layout.private / "damaged")
    with Writer(layout.folder) as writer:
        write_step(writer, 4)
        writer.publish()
    assert published(layout) == 4


def test_a_damaged_snapshot_is_a_clear_error_until_the_next_publish(layout):
    damage_changes(layout.link.resolve())
    with pytest.raises(StoreError, match="snapshot is damaged"):
        published(layout)
    with Writer(layout.folder) as writer:
        for _ in range(2):
            assert published(layout) == 3
            writer.publish()


def test_a_snapshot_that_will_not_open_is_read_around(layout):
    layout.link.resolve().chmod(0o644)
    layout.link.write_bytes(b"rot" * 5000)
    assert published(layout) == 2
