"""The upgrade to format 3 hides the secrets that older formats stored, and alters nothing else."""

import json
import lzma
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import duckdb
import pytest

from store.errors import StoreError
from store.layout import Layout
from store.secrets.fingerprints import Fingerprinter
from store.writing.scrub_old_values import StoredTexts
from store.writing.writer import Writer
from tests.formats.keeping import FOLDER

KEY = b"an invented key"
SECRET = "S3cretWord"
fingerprint = Fingerprinter(KEY)
HIDDEN = fingerprint(SECRET)

# Each puts the text `$1` somewhere in the store of format 2, as that format spells it there.
PLANTINGS = (
    *(
        f"UPDATE internal.{table} SET name = $1, search = lower($1) || chr(10) || '10.1.2.3', "
        """fields = '{"name":"' || $1 || '","note":"password:\\n' || $2 || '\\nrack 4","ip":"10.1.2.3"}', """
        """attributes = '{"tags":["a","' || $1 || '"],"psk":"required"}' WHERE name = 'Driveway camera'"""
        for table in ("entity", "closed_version")
    ),
    "UPDATE internal.identity SET name = $1, key = 'share/' || $1 WHERE name = 'Driveway camera'",
    "UPDATE internal.change SET name = $1, actor = $1, old_value = $1 WHERE field = 'outside_ports'",
    """UPDATE internal.change SET new_value = '["' || $1 || '","b"]' WHERE field = 'members'""",
    "UPDATE internal.change SET new_value = 'hostname=' || $1 || ', ip=10.1.2.3' "
    "WHERE op = 'added' AND kind = 'client'",
    "UPDATE internal.event SET key = key || '/' || $1, message = 'Saved ' || $1, subject_name = $1, actor = $1, "
    """attributes = '{"title":"' || $1 || '"}' WHERE rowid % 50 = 0""",
    "UPDATE internal.poll SET error = 'accessrules of ' || $1 WHERE rowid % 1000 = 0",
    "INSERT INTO internal.gap VALUES ('2026-01-01', '2026-01-02', 'home', '', 'client', 'failed: row ' || $1)",
    "UPDATE internal.rule_order SET policy = $1",
    "UPDATE internal.feed SET error = $1, "
    """memory = '{"sizes":{"' || $1 || '":2},"cursor":"[1, [\\"' || $1 || '\\"]]"}' WHERE kind = 'wlan'""",
)


def write_format_2(folder, secret):
    """Return the layout of a published store of format 2 that has the secret in every table and in a deleted row."""
    layout = Layout(folder)
    layout.create()
    layout.key.write_bytes(KEY)
    layout.master.write_bytes(lzma.decompress((FOLDER / "2.duckdb.xz").read_bytes()))
    name = f"Lab pw: {secret}"
    with duckdb.connect(layout.master) as master:
        master.execute("SET force_compression = 'uncompressed'")
        for statement in PLANTINGS:
            parameters = [name, secret] if "$2" in statement else [name]
            [(count,)] = master.execute(statement, parameters).fetchall()
            assert count, statement
        master.execute("CREATE TABLE deleted AS SELECT ? || i AS text FROM range(20000) r(i)", [name])
        master.execute("CHECKPOINT; CREATE TABLE later AS SELECT 1; CHECKPOINT; DROP TABLE deleted; DROP TABLE later")
    for number in (1, 2):
        snapshot = shutil.copyfile(layout.master, layout.snapshots / f"yesternet_{number:010d}_00000000.duckdb")
    layout.link.symlink_to(snapshot.relative_to(folder))
    layout.notification_file("phone").parent.mkdir()
    layout.notification_file("phone").write_text(json.dumps(told(secret, secret)))
    return layout


def told(secret, in_evidence):
    """Return a destination's notification state, with a secret in a finding and in a new client's details."""
    without_figures = "".join(character for character in in_evidence if not character.isdigit())
    finding = repr(["home", "", "client", f"share/Lab pw: {secret}", f"Lab pw: {without_figures} is open."])
    arrival = ["home", "site", "02:00:00:00:00:01", "2026-03-02T12:00:00Z", f"hostname=pw: {secret}, ip=10.1.2.3"]
    return {"findings": {"audit": [finding]}, "nameless": [arrival]}


def tables(path, like=None):
    """Return the rows of each table in their order, in the columns that the store `like` has."""
    with duckdb.connect(like or path, read_only=True) as connection:
        columns = connection.execute(
            "SELECT table_name, string_agg('\"' || column_name || '\"', ', ' ORDER BY column_index) "
            "FROM duckdb_columns() JOIN duckdb_tables() USING (schema_name, table_name) "
            "WHERE table_name NOT IN ('migration', 'generated', 'catalogue') AND column_name <> 'digest' GROUP BY 1"
        ).fetchall()
    with duckdb.connect(path, read_only=True) as connection:
        query = "SELECT count(*), md5(string_agg(row({})::VARCHAR, '' ORDER BY rowid)) FROM internal.{}"
        return {table: connection.execute(query.format(names, table)).fetchall() for table, names in columns}


def files_with_the_secret(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in paths if b"cretword" in path.read_bytes().lower()]


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """A store with secrets, and what it would hold if they had been hidden from the start."""
    clean = write_format_2(tmp_path_factory.mktemp("clean"), HIDDEN)
    return SimpleNamespace(leaky=write_format_2(tmp_path_factory.mktemp("leaky"), SECRET), clean=clean)


@pytest.fixture
def layout(stores, tmp_path):
    return Layout(shutil.copytree(stores.leaky.folder, tmp_path / "store", symlinks=True))


def assert_is_upgraded(layout, stores):
    assert files_with_the_secret(layout.folder) == []
    assert tables(layout.link, like=stores.clean.master) == tables(stores.clean.master)


def test_secrets_go_from_every_table_and_file_and_all_else_stays(layout, stores, capsys):
    assert len(files_with_the_secret(layout.folder)) == 5
    Writer(layout.folder).close()
    assert_is_upgraded(layout, stores)
    assert json.loads(layout.notification_file("phone").read_text()) == told(HIDDEN, HIDDEN)
    assert "table rewritten" in capsys.readouterr().err

    Writer(layout.folder).close()
    assert capsys.readouterr().err == ""


def test_a_store_that_is_restored_from_one_snapshot_gets_the_same(layout, stores):
    layout.master.unlink()
    layout.snapshot_files()[1].unlink()
    Writer(layout.folder).close()
    assert_is_upgraded(layout, stores)


KILLED_AT = """
import importlib, itertools, os, pathlib, signal, sys
from store.writing.writer import Writer

folder, module_name, name, fatal_call = sys.argv[1:]
module = importlib.import_module(f"store.writing.{module_name}")
step = getattr(module, name)
calls = itertools.count(1)

def step_or_die(*arguments):
    if next(calls) == int(fatal_call):
        os.kill(os.getpid(), signal.SIGKILL)
    return step(*arguments)

setattr(module, name, step_or_die)
Writer(pathlib.Path(folder))
"""


def test_a_kill_at_any_step_loses_nothing_and_skips_nothing(layout, stores):
    for step in ("scrub_old_store _copy_table 5", "publisher _copy_differences 2", "writer migrate 1"):
        run = subprocess.run([sys.executable, "-c", KILLED_AT, layout.folder, *step.split()], capture_output=True)
        assert run.returncode == -signal.SIGKILL, run.stderr
        assert tables(layout.link)["change"][0][0] == tables(stores.clean.master)["change"][0][0]
    assert files_with_the_secret(layout.folder) == []
    Writer(layout.folder).close()
    assert_is_upgraded(layout, stores)


def test_without_room_the_upgrade_says_so_and_alters_nothing(layout, stores, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**6))
    with pytest.raises(StoreError, match=r"needs \d+ MB of free disk space, and there are 1 MB"):
        Writer(layout.folder)
    assert tables(layout.master) == tables(stores.leaky.master)
    assert not list(layout.private.glob("*tmp*"))


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (f"**Password:{fingerprint('**')} {SECRET}", f"**Password:** {HIDDEN}"),
        (f"password: {fingerprint('|')}\n  {SECRET}", f"password: |\n  {HIDDEN}"),
        (f"passphrase: {fingerprint('correct')} {SECRET}", f"passphrase: {fingerprint('correct')} {HIDDEN}"),
        (f"password: {HIDDEN}\nrack 4", f"password: {HIDDEN}\nrack 4"),
        (f"Exit code: {fingerprint('-')} at noon", f"Exit code: {fingerprint('-')} at noon"),
    ],
)
def test_what_only_looked_hidden_is_hidden(stored, expected):
    assert StoredTexts(fingerprint, []).text(stored) == expected
