import csv
import io
import json
import re
import shlex
import subprocess
import sys
from datetime import timedelta

import pytest
from click.testing import CliRunner

from simulator.unifi.generated import generated_site
from store.questions import QUESTIONS
from tests.rig import PROGRAM
from yesternet.cli import main


def run(folder, *arguments):
    return CliRunner().invoke(main, ["--store", str(folder), *arguments], catch_exceptions=False)


def test_every_question_is_a_command():
    assert {name.replace("_", "-") for name in QUESTIONS} < main.commands.keys()


def test_json_is_an_array_of_whole_rows_with_notes_on_stderr(demo_store):
    result = run(demo_store, "what-changed", "--since", "yesterday", "--format", "json")
    assert [(row["name"], row["field"] or row["op"]) for row in json.loads(result.stdout)] == [
        ("db-reporting", "added"),
        ("db-servers", "members"),
        ("Maple Guest", "passphrase"),
        ("Plex", "outside_ports"),
        ("vendor-to-db", "added"),
        ("changes for branch-fw", "added"),
        ("changes for hq-fw", "added"),
        ("disk2", "errors"),
        ("Garage AP", "online"),
        ("Garage AP", "online"),
        ("plex", "image_id"),
        ("Office Switch", "firmware"),
        ("ESP-7C41A2", "added"),
    ]
    assert "Data is" in result.stderr


def test_the_subject_can_be_bare_or_named(demo_store):
    bare, named = (run(demo_store, "show", *given, "--format", "json") for given in (["Plex"], ["--ref", "Plex"]))
    assert json.loads(bare.stdout) == json.loads(named.stdout) != []


def test_a_script_gets_every_row_and_a_person_one_page(rig):
    rig.console.sites[:] = [generated_site("big", devices=3, clients=150, seed=1, now=rig.clock.now())]
    rig.poll()
    assert len(json.loads(run(rig.folder, "inventory", "client", "--format", "json").stdout)) == 150
    assert "Rows 1-100 of 150" in run(rig.folder, "inventory", "client").stdout


def test_sql_values_keep_their_types_in_json(demo_store):
    query = "SELECT 1 AS a, 1.5 AS b, 'nan'::DOUBLE AS c, '{\"x\": [1]}'::JSON AS d, '2026-01-01 00:00Z'::TIMESTAMPTZ e"
    assert json.loads(run(demo_store, "sql", query, "--format", "json").stdout) == [
        {"a": 1, "b": 1.5, "c": None, "d": {"x": [1]}, "e": "2026-01-01T00:00:00+00:00"}
    ]


def test_a_host_name_drives_no_terminal_and_no_spreadsheet(rig):
    hostile = '=HYPERLINK("x")\x1b[2J\x9b\n'
    rig.row("users", "Tower")["name"] = hostile
    rig.poll()
    outputs = {form: run(rig.folder, "find", "192.168.1.10", "--format", form) for form in ("table", "csv", "json")}
    assert all(result.output.replace("\n", "").isprintable() for result in outputs.values())
    assert next(csv.DictReader(io.StringIO(outputs["csv"].stdout)))["name"].startswith("'=HYPERLINK")
    assert json.loads(outputs["json"].stdout)[0]["name"] == hostile


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["status"], 0),
        (["find", "Narnia"], 0),
        (["show", "Narnia"], 1),
        (["inventory", "device", "--at", "30d"], 1),
        (["inventory"], 2),
        (["inventory", "device", "--kind", "wlan"], 2),
        (["what-changed", "--since", "whenever"], 2),
        (["sql", "DROP VIEW device"], 2),
    ],
)
def test_the_exit_status_tells_failure_from_misuse(demo_store, arguments, status):
    assert run(demo_store, *arguments).exit_code == status


def test_a_name_that_the_terminal_cannot_show_is_spelt_out(rig):
    rig.row("users", "Tower")["name"] = "Zoë"
    rig.poll()
    command = [PROGRAM, "--store", rig.folder, "find", "Zo", "--kind", "client"]
    assert b"Zo\\xeb" in subprocess.run(command, env={"PYTHONIOENCODING": "ascii"}, capture_output=True).stdout


def test_reading_loads_nothing_of_the_collectors(demo_store):
    command = [sys.executable, "-X", "importtime", PROGRAM, "--store", demo_store, "status"]
    imported = set(re.findall(r"\| +(\w+)$", subprocess.run(command, capture_output=True, text=True).stderr, re.M))
    assert "duckdb" in imported
    assert not imported & {"sqlmodel", "requests", "pydantic", "mcp"}


def test_the_demo_prints_lines_that_work_and_can_be_run_again(tmp_path, monkeypatch):
    output = subprocess.run([PROGRAM, "demo"], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert re.search(r"Plex +outside_ports +32400 +32401", output)
    store = tmp_path / "yesternet-demo"
    assert f"claude mcp add yesternet -- {PROGRAM} --store {store} serve" in output
    [hosts] = re.findall(r'\{"mcpServers.*', output)
    assert json.loads(hosts)["mcpServers"]["yesternet"] == {
        "command": PROGRAM,
        "args": ["--store", str(store), "serve"],
    }
    [shell] = re.findall(r".* -readonly .*", output)
    answer = subprocess.run([*shlex.split(shell), "-c", "FROM change"], capture_output=True, text=True, check=True)
    assert answer.stdout
    assert not any(b"FAKE-SECRET" in file.read_bytes() for file in store.rglob("*") if file.is_file())

    monkeypatch.setattr("yesternet.demo._INTERVAL", timedelta(days=1))
    assert run(store, "demo").exit_code == 0
    assert run(store, "sql", "SELECT count(DISTINCT started_at) AS n FROM poll", "--format", "csv").stdout == "n\n8\n"


def test_the_demo_never_erases_a_real_store(rig):
    rig.poll()
    result = run(rig.folder, "demo")
    assert (result.exit_code, rig.one("SELECT count(*) FROM device")) == (1, 6)
    assert "is not an earlier demo" in result.stderr
