import contextlib
import csv
import io
import json
import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from PIL import Image

from analysis.questions import QUESTIONS
from simulator.unifi.generated import generated_site
from tests.rig import DEMO_PROGRAM, PROGRAM
from yesternet.cli import main


def run(folder, *arguments):
    return CliRunner().invoke(main, ["--store", str(folder), *arguments], catch_exceptions=False)


def test_every_question_is_a_command():
    assert {name.replace("_", "-") for name in QUESTIONS} < main.commands.keys()


def test_json_is_an_array_of_whole_rows_with_notes_on_stderr(demo_store):
    result = run(demo_store, "what-changed", "--since", "24h", "--format", "json")
    assert [(row["name"], row["field"] or row["op"]) for row in json.loads(result.stdout)] == [
        ("db-reporting", "added"),
        ("Maple Guest", "passphrase"),
        ("db-servers", "members"),
        ("Plex", "outside_ports"),
        ("vendor-to-db", "added"),
        ("Garage AP", "online"),
        ("Garage AP", "online"),
        ("changes for branch-fw", "added"),
        ("changes for hq-fw", "added"),
        ("disk2", "errors"),
        ("Garage AP", "reboot"),
        ("plex", "image_id"),
        ("Office Switch", "firmware"),
        ("Office Switch", "reboot"),
        ("ESP-7C41A2", "added"),
    ]
    assert "Data is" in result.stderr


def test_the_subject_can_be_bare_or_named(demo_store):
    bare, named = (run(demo_store, "show", *given, "--format", "json") for given in (["disk1"], ["--ref", "disk1"]))
    assert json.loads(bare.stdout) == json.loads(named.stdout) != []


def rows_of(folder, command_line):
    result = run(folder, *shlex.split(command_line), "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("bare", "named"),
    [
        ("check-flow IoT Default", "check-flow --source IoT --destination Default"),
        ("check-flow IoT --destination Default", "check-flow --source IoT --destination Default"),
        ("exposure web", "exposure --text web"),
        ("exposure 3389", "exposure --text 3389"),
        ("exposure 192.168.1.10", "exposure --text 192.168.1.10"),
        ("exposure plex --at 6d", "exposure --text plex --at 6d"),
        ("exposure 6d", "exposure --at 6d"),
        ("exposure yesterday", "exposure --at yesterday"),
        ("exposure 'last upgrade'", "exposure --at 'last upgrade'"),
        ("exposure 6d --text plex", "exposure --at 6d --text plex"),
        ("events reboot --since 7d", "events --text reboot --since 7d"),
    ],
)
def test_bare_values_mean_what_their_options_do(demo_store, bare, named):
    assert rows_of(demo_store, bare) == rows_of(demo_store, named) != []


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
        (["what-changed", "whenever"], 2),
        (["exposure", "whenever", "--text", "web"], 2),
        (["exposure", "6d", "--at", "5d"], 2),
        (["check-flow", "IoT"], 2),
        (["check-flow", "IoT", "Default", "--destination", "internet"], 2),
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


def test_the_demo_prints_lines_that_work_and_can_be_run_again(demo_run, demo_store, tmp_path, monkeypatch):
    output, store = (demo_run / "output").read_text(), demo_store
    assert re.search(r"Plex +outside_ports +32400 +32401", output)
    assert f"claude mcp add yesternet -- {DEMO_PROGRAM} --store {store} serve" in output
    [hosts] = re.findall(r'\{"mcpServers.*', output)
    assert json.loads(hosts)["mcpServers"]["yesternet"] == {
        "command": DEMO_PROGRAM,
        "args": ["--store", str(store), "serve"],
    }
    [shell] = re.findall(r".* -readonly .*", output)
    answer = subprocess.run([*shlex.split(shell), "-c", "FROM change"], capture_output=True, text=True, check=True)
    assert answer.stdout
    assert not any(b"FAKE-SECRET" in file.read_bytes() for file in store.rglob("*") if file.is_file())

    store = shutil.copytree(store, tmp_path / "again", symlinks=True)
    monkeypatch.setattr("yesternet.demo_week._STEP", timedelta(days=1))
    assert run(store, "demo").exit_code == 0
    assert run(store, "sql", "SELECT count(DISTINCT started_at) AS n FROM poll", "--format", "csv").stdout == "n\n8\n"


def test_the_demo_never_erases_a_real_store(rig):
    rig.poll()
    result = run(rig.folder, "demo")
    assert (result.exit_code, rig.one("SELECT count(*) FROM device")) == (1, 6)
    assert "is not an earlier demo" in result.stderr


@pytest.mark.parametrize("command", main.commands)
def test_help_has_examples_and_those_of_questions_work(demo_store, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"^ +yesternet (.*)", run(demo_store, command, "--help").stdout, re.M)
    assert examples
    for example in examples if command.replace("-", "_") in QUESTIONS else ():
        result = run(demo_store, *shlex.split(example))
        assert result.exit_code == 0, result.output
        assert len(result.stdout.splitlines()) > 2


def test_a_chart_goes_to_the_file_named(demo_store, tmp_path):
    assert run(demo_store, "metrics", "traffic", "--chart", tmp_path / "top.png").exit_code == 0
    assert Image.open(tmp_path / "top.png").size == (880, 400)
    assert run(demo_store, "metrics", "wrong", "--chart", tmp_path / "none.png").exit_code == 2
    assert not (tmp_path / "none.png").exists()


def test_a_table_rounds_units_and_a_script_gets_them_exact(demo_store):
    assert re.search(r"disk1 .* 12 TB", run(demo_store, "inventory", "disk").stdout)
    assert "12000138571776" in run(demo_store, "inventory", "disk", "--format", "csv").stdout
    assert "\x1b" not in run(demo_store, "what-changed").stdout


def on_a_terminal(folder, *arguments, **environment):
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", "COLUMNS": "100", "LANG": "C.UTF-8"} | environment
    with subprocess.Popen([PROGRAM, "--store", folder, *arguments], stdout=theirs, env=environment):
        os.close(theirs)
        output = b""
        with contextlib.suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(65536):
                output += chunk
    return output.decode()


def test_a_terminal_gets_a_coloured_diff_and_marks_within_its_width(demo_store):
    diff = on_a_terminal(demo_store, "what-changed")
    assert "outside_ports: \x1b[31m32400\x1b[0m → \x1b[32m32401" in diff
    assert "\x1b[31m" not in on_a_terminal(demo_store, "what-changed", NO_COLOR="1")
    containers = on_a_terminal(demo_store, "inventory", "container")
    assert "\x1b[32m✓" in containers
    assert max(map(len, click.unstyle(diff + containers).splitlines())) <= 100


def test_a_name_is_no_markup_on_a_terminal(rig):
    rig.poll()
    rig.row("users", "Tower")["name"] = "[red]:smile:[/]\x1b[2J"
    rig.poll()
    for arguments in (["what-changed", "2026-01-01"], ["show", "192.168.1.10"]):
        assert "[red]:smile:[/]\\x1b[2J" in on_a_terminal(rig.folder, *arguments)


def test_bash_completes_commands_kinds_and_names(demo_store):
    def completions(*words):
        words = ["yesternet", "--store", str(demo_store), *words]
        script = (
            f'eval "$(yesternet completion bash)"; COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; '
            '_yesternet_completion yesternet; printf "%s\\n" "${COMPREPLY[@]}"'
        )
        path = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"
        return subprocess.run(["bash", "-c", script], env={"PATH": path}, capture_output=True, text=True).stdout.split()

    assert completions("wh") == ["what-changed"]
    assert completions("inventory", "port_") == ["port_forward", "port_object", "port_profile"]
    assert completions("status", "--controller", "to") == ["tower"]
    assert completions("history", "thermo") == ["Thermostat"]
