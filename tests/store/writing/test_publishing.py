"""Readers always find a whole snapshot, whatever happens to the writer or its files."""

import contextlib
import os
import shutil
import subprocess
import sys
import weakref

import duckdb
import pytest

import migrations
from store.errors import StoreError
from store.layout import Layout
from store.reading.reader import Reader
from store.writing import publisher
from store.writing.writer import Writer
from tests.rig import DUCKDB, wait_for
from tests.store.batches import forward, write


def published_file(store):
    return Layout(store.folder).link.resolve()


def shell(store, *arguments):
    return subprocess.run([DUCKDB, *arguments], cwd=store.folder, capture_output=True, text=True, input="")


def test_a_shell_left_open_blocks_nobody_and_keeps_its_moment(store):
    write(store, [forward("web", "1")])
    command = [DUCKDB, "-readonly", "-csv", "-noheader", Layout(store.folder).link]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as open_shell:

        def ask(query):
            print(query, file=open_shell.stdin, flush=True)
            return open_shell.stdout.readline().strip()

        assert ask("SELECT 1;") == "1"
        for port in range(2, 7):
            write(store, [forward("web", str(port))])
            assert store.one("SELECT outside_ports FROM port_forward") == str(port)
        assert ask("SELECT outside_ports FROM port_forward_at(now());") == "1"
    assert len(Layout(store.folder).snapshot_files()) == 2


def test_a_shell_cannot_open_the_snapshot_for_writing(store):
    write(store, [forward("web")])
    assert shell(store, "yesternet.duckdb", "-c", "DELETE FROM internal.entity").returncode != 0
    assert "Web" in shell(store, "-readonly", "yesternet.duckdb", "-c", "SELECT name FROM port_forward").stdout


READ_UNTIL_THE_LAST_POLL = """
import pathlib, sys
from store.reading.reader import Reader

with Reader(pathlib.Path(sys.argv[1])) as reader:
    print("ready", flush=True)
    port = 0
    while port < 15:
        query = "SELECT outside_ports::INT, (SELECT count(*) FROM change) FROM port_forward"
        [(port, changes)] = reader.snapshot().rows(query)
        assert port == changes
"""


def test_several_readers_never_fail_or_see_half_a_poll(store):
    write(store, [forward("web", "0")])
    command = [sys.executable, "-c", READ_UNTIL_THE_LAST_POLL, store.folder]
    with contextlib.ExitStack() as stack:
        readers = [stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)) for _ in range(3)]
        for reader in readers:
            stack.callback(reader.kill)
            reader.stdout.readline()
        for port in range(1, 16):
            write(store, [forward("web", str(port))])
        assert [reader.wait(60) for reader in readers] == [0, 0, 0]


def is_snapshot_recycled(store):
    """Return whether the file that is published now is published again two polls later."""
    with published_file(store).open("rb") as held:
        write(store, [forward("web", "1")])
        write(store, [forward("web", "2")])
        return os.fstat(held.fileno()).st_ino == published_file(store).stat().st_ino


def test_an_unused_snapshot_is_recycled_into_an_exact_copy(store, monkeypatch):
    monkeypatch.setattr(publisher, "_has_reliable_locks", lambda folder: True)
    store.restart()
    assert is_snapshot_recycled(store)
    assert published_file(store).read_bytes() == Layout(store.folder).master.read_bytes()


def test_nothing_is_recycled_where_locks_cannot_be_trusted(store, tmp_path, monkeypatch):
    mounts = tmp_path / "mounts"
    mounts.write_text(f"/dev/sda / ext4 rw 0 0\nshfs {store.folder.resolve()} fuse.shfs rw 0 0\n")
    monkeypatch.setattr(publisher, "_MOUNTS", mounts)
    store.restart()
    assert not is_snapshot_recycled(store)


def test_a_hard_linked_snapshot_is_not_recycled(store, tmp_path):
    (tmp_path / "backup").hardlink_to(published_file(store))
    assert not is_snapshot_recycled(store)


def test_an_idle_reader_lets_go_of_a_superseded_snapshot(store):
    held = weakref.ref(store.reader.snapshot())
    assert held() is store.reader.snapshot()
    write(store, [forward("web")])
    assert wait_for(lambda: held() is None)


@pytest.mark.parametrize("step", ["_copy_differences", "sync_folder"])
def test_the_published_name_opens_wherever_a_publish_is_cut_short(store, monkeypatch, step):
    write(store, [forward("web", "1")])

    def fail(*_):
        raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(publisher, step, fail)
        for port in ("2", "3"):
            with pytest.raises(StoreError, match="Input/output error"):
                write(store, [forward("web", port)])
            assert store.one("SELECT outside_ports FROM port_forward") == "1"
    store.restart()
    assert store.one("SELECT outside_ports FROM port_forward") == "3"


def test_a_dangling_link_is_read_around_and_then_mended(store):
    write(store, [forward("web")])
    link = Layout(store.folder).link
    link.unlink()
    link.symlink_to("snapshots/gone.duckdb")
    assert store.one("SELECT name FROM port_forward") == "Web"
    store.restart()
    assert link.exists()


def test_a_lost_master_is_recovered_instead_of_published_over(store):
    write(store, [forward("web")])
    Layout(store.folder).master.unlink()
    store.restart()
    assert store.one("SELECT name FROM port_forward") == "Web"


def test_a_damaged_master_is_refused_and_the_snapshot_still_answers(store):
    write(store, [forward("web")])
    Layout(store.folder).master.write_bytes(b"damaged" * 4000)
    with pytest.raises(StoreError, match="Cannot write the store"):
        store.restart()
    assert store.one("SELECT name FROM port_forward") == "Web"


def test_a_store_can_be_moved(store, tmp_path):
    write(store, [forward("web")])
    store.writer.close()
    with Reader(shutil.move(store.folder, tmp_path / "it's elsewhere")) as reader:
        assert reader.snapshot().rows("SELECT name FROM port_forward") == [("Web",)]


def test_a_second_writer_is_refused(store):
    with pytest.raises(StoreError, match=rf"Another collector \(process {os.getpid()}\) is already running"):
        Writer(store.folder)


def test_only_the_owner_sees_the_key_and_the_master(store):
    layout = Layout(store.folder)
    assert layout.private.stat().st_mode & 0o077 == 0
    assert layout.snapshots.stat().st_mode & 0o007 == 0


def test_a_newer_format_is_refused_by_writer_and_reader(store):
    store.writer.close()
    layout = Layout(store.folder)
    with duckdb.connect(layout.master) as master:
        master.execute("INSERT INTO internal.migration VALUES (999, now())")
    published_file(store).chmod(0o644)
    shutil.copyfile(layout.master, published_file(store))
    for opening in (lambda: Writer(store.folder), store.reader.snapshot):
        with pytest.raises(StoreError, match=r"has format 999.*Upgrade Yesternet"):
            opening()


def test_a_migration_is_applied_once_and_a_failed_one_changes_nothing(store, tmp_path, monkeypatch):
    write(store, [forward("web")])
    script = tmp_path / "next.sql"
    scripts = migrations.scripts() | {migrations.newest_version() + 1: script}
    monkeypatch.setattr(migrations, "scripts", lambda: scripts)
    script.write_text("DELETE FROM internal.entity; CREATE TABLE internal.novel (n INTEGER); SELECT error('no')")
    with pytest.raises(StoreError):
        store.restart()
    with pytest.raises(StoreError, match="older format"):
        store.reader.snapshot()
    script.write_text("CREATE TABLE internal.novel AS SELECT 1")
    store.restart()
    store.restart()
    assert store.sql("SELECT name FROM port_forward, internal.novel") == [("Web",)]
