import csv
import json
import subprocess

import duckdb
import pytest
from click.testing import CliRunner

from collector.prometheus import write_health
from simulator.server import Response
from tests.rig import PROGRAM, Rig
from tests.store.batches import forward, write, write_all
from yesternet.cli import main


def run(folder, *arguments, typed=None):
    return CliRunner().invoke(main, ["--store", folder, *map(str, arguments)], input=typed, catch_exceptions=False)


def test_a_collector_carries_on_from_a_backup_with_no_false_or_missed_change(rig, tmp_path):
    rig.poll()
    rig.poll()
    assert subprocess.run([PROGRAM, "--store", rig.folder, "backup", tmp_path / "copy"]).returncode == 0
    assert run(rig.folder, "backup", tmp_path / "copy").exit_code == 1
    assert run(tmp_path / "copy", "status").exit_code == 0
    assert (tmp_path / "copy" / "private" / "fingerprint.key").stat().st_mode & 0o777 == 0o600
    rig.row("wlans", "Maple")["x_passphrase"] = "FAKE-SECRET-new"
    restored = Rig(tmp_path / "copy", rig.clock, rig.console)
    restored.poll()
    assert [change[:3] for change in restored.changes()] == [("wlan", "Maple", "passphrase")]
    restored.close()


def test_the_configuration_is_exported_as_it_was(demo_store, tmp_path):
    def plex(rows):
        return next(row["outside_ports"] for row in rows if (row["kind"], row["name"]) == ("port_forward", "Plex"))

    assert run(demo_store, "export", tmp_path / "then.json", "--at", "2d").exit_code == 0
    then, now = json.loads((tmp_path / "then.json").read_text()), json.loads(run(demo_store, "export").stdout)
    assert (plex(then), plex(now)) == ("32400", "32401")
    assert {row["controller"] for row in now} == {"home", "tower", "office"}
    assert run(demo_store, "export", tmp_path / "then.json").exit_code == 1
    assert run(demo_store, "export", "--at", "30d").exit_code == 1


def test_everything_is_exported_as_parquet(demo_store, tmp_path):
    arguments = ["export", tmp_path / "it's", "--format", "parquet", "--controller", "HOME"]
    subprocess.run([PROGRAM, "--store", demo_store, *arguments], check=True)
    for view in ("change", "client_history", "client_sample", "exposure"):
        query = f"SELECT count(*) AS n FROM {view} WHERE controller = 'home'"
        [stored] = json.loads(run(demo_store, "sql", query, "--format", "json").stdout)
        assert len(duckdb.read_parquet(str(tmp_path / "it's" / f"{view}.parquet"))) == stored["n"] > 0


def test_an_export_is_closed_to_other_users_and_is_what_its_name_says(store, tmp_path):
    write(store, [forward("web")])

    def export(name):
        command = [PROGRAM, "--store", store.folder, "export", name]
        return subprocess.run(command, cwd=tmp_path, umask=0o022, capture_output=True, text=True, check=False)

    assert "give --format csv" in export("all.csv").stderr
    assert json.loads(export("-").stdout)[0]["key"] == "web"
    export("all.json")
    assert (tmp_path / "all.json").stat().st_mode & 0o777 == 0o640


def test_the_last_controller_can_be_retired_too(store, tmp_path):
    write(store, [forward("web")])
    store.writer.close()
    (tmp_path / "config.toml").write_text(f'[store]\npath = "{store.folder}"\n')
    assert "names no controller" in CliRunner().invoke(main, ["--config", tmp_path / "config.toml", "collect"]).output
    assert "no longer collected" in store.ask("inventory", kind="port_forward")


def test_csv_files_hold_no_formula(store, tmp_path):
    write_all(store, {"port_forward": [forward("a", name="=1+1"), forward("b", name=" @x"), forward("c", name="a=b")]})
    assert run(store.folder, "export", "--format", "csv", "-o", tmp_path / "out").exit_code == 0
    with (tmp_path / "out" / "port_forward_history.csv").open() as file:
        assert {row["name"] for row in csv.DictReader(file)} == {"'=1+1", "' @x", "a=b"}


def test_the_shell_is_duckdbs_and_cannot_write(demo_store):
    def shell(query):
        return subprocess.run(
            [PROGRAM, "--store", demo_store, "shell", "-csv", "-c", query], capture_output=True, text=True
        )

    assert shell("SELECT count(*) AS n FROM vm").stdout.split() == ["n", "3"]
    assert "read-only" in shell("DELETE FROM internal.change").stderr


def test_a_controller_that_left_the_config_keeps_its_history_until_it_is_forgotten(store):
    for port in ("1", "2"):
        for name in ("stays", "goes"):
            write_all(store, {"port_forward": [forward(f"zebra-{name}", port)]}, controller=name)
    store.writer.retire_all_but(["stays"], store.clock.now())
    store.clock.advance(minutes=60)
    write_all(store, {"port_forward": [forward("zebra-stays", "2")]}, controller="stays")
    reply = store.ask("what_changed")
    assert "Zebra-Goes" in reply
    assert "goes is no longer collected" in reply
    assert "\tno longer collected\t" in store.ask("status")
    assert "collector running" not in reply + store.ask("status")
    assert store.answer("overview").rows == []

    assert "Another collector" in run(store.folder, "forget", "goes", "--yes").stderr
    store.writer.close()
    assert run(store.folder, "forget", "goes", typed="y\n").exit_code == 1
    assert run(store.folder, "forget", "gone").exit_code == 2
    assert run(store.folder, "forget", "goes", typed="goes\n").exit_code == 0
    assert "'goes'" not in store.everything()
    assert [change[1] for change in store.changes()] == ["Zebra-Stays"]
    files = [file.read_bytes() for file in store.folder.rglob("*.duckdb")]
    assert (any(b"zebra-stays" in file for file in files), any(b"zebra-goes" in file for file in files)) == (
        True,
        False,
    )
    store.restart()
    write_all(store, {"port_forward": [forward("zebra-stays", "2")]}, controller="stays")
    assert len(store.changes()) == 1


@pytest.mark.parametrize(
    ("override", "lines"),
    [
        ({}, ['yesternet_up{controller="home"} 1.0']),
        (
            {"": Response(500)},
            ['yesternet_up{controller="home"} 0.0', 'yesternet_reads{controller="home",status="ok"} 0.0'],
        ),
    ],
)
def test_the_collectors_health_is_a_prometheus_file(rig, tmp_path, override, lines):
    rig.console.overrides |= override
    rig.poll()
    write_health(tmp_path / "health.prom", [rig.poller], 5, rig.folder / "yesternet.duckdb")
    assert {*lines, "yesternet_last_publish_timestamp_seconds 5.0"} <= set(
        (tmp_path / "health.prom").read_text().splitlines()
    )
