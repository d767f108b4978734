"""The installed command, real sockets, real signals and a real MCP client."""

import contextlib
import json
import signal
import subprocess
import threading
from datetime import UTC, datetime

import pytest
from mcp import Client, StdioServerParameters

from simulator.server import Response, serve
from simulator.unifi.console import Console
from simulator.unifi.example_home import home_site
from simulator.unifi.generated import generated_site
from store.errors import StoreError
from store.reading.reader import Reader
from tests.rig import PROGRAM, rows, wait_for


def new_console():
    return Console([home_site(datetime.now(UTC))], lambda: datetime.now(UTC))


def configure(folder, **endpoints):
    sections = (
        f'[controllers.{name}]\ntype = "unifi"\nurl = "{endpoint.url}"\nfingerprint = "{endpoint.fingerprint}"\n'
        'username = "viewer"\npassword = "FAKE-SECRET-password"\n'
        'interval = "1s"\ntimeout = "1h"\nrequests_per_minute = 60000\n'
        for name, endpoint in endpoints.items()
    )
    (folder / "config.toml").write_text("".join(sections))
    return [PROGRAM, "--config", str(folder / "config.toml")]


def collect_once(command):
    return subprocess.run([*command, "collect", "--once"], capture_output=True, text=True)


@pytest.mark.anyio
async def test_an_assistant_gets_the_change_with_the_controller_switched_off(tmp_path):
    console = new_console()
    with serve(console) as endpoint:
        command = configure(tmp_path, home=endpoint)
        assert collect_once(command).returncode == 0
        console.sites[0].named(console.sites[0].port_forwards, "Plex")["fwd"] = "192.168.1.99"
        console.overrides["rest/wlanconf"] = Response(500)
        second = collect_once(command)
    assert second.returncode == 1
    logs = [json.loads(line) for line in second.stderr.splitlines()]
    assert [(line["event"], line["controller"]) for line in logs] == [
        ("read incomplete", "home"),
        ("poll finished", "home"),
    ]
    assert logs[0]["poll"] == logs[1]["poll"]

    server = StdioServerParameters(command=PROGRAM, args=["--store", str(tmp_path / "data"), "serve"])
    async with Client(server) as client:
        changed = await client.call_tool("what_changed", {"since": "yesterday"})
        greedy = await client.call_tool("sql", {"query": "SELECT repeat('x', 2000000000)"})
        counted = await client.call_tool("sql", {"query": "SELECT count(*) AS n FROM change"})
    assert "port_forward\tPlex\tinside_ip\t192.168.1.10\t192.168.1.99" in changed.content[0].text
    assert "wlan: last poll failed" in changed.content[0].text
    assert greedy.is_error
    assert "\nn\n1\n" in counted.content[0].text


def test_the_service_polls_each_controller_alone_and_stops_cleanly(tmp_path):
    healthy, release = new_console(), threading.Event()
    other_site = generated_site("default", devices=4, clients=5, seed=7, now=datetime.now(UTC))
    stuck = Console([other_site], lambda: datetime.now(UTC))
    stuck.overrides["stat/sta"] = lambda request: release.wait(600) and rows([])

    def polls(controller):
        with contextlib.suppress(StoreError):
            query = "SELECT count(DISTINCT started_at) FROM poll WHERE controller = ?"
            return reader.snapshot().rows(query, [controller])[0][0]
        return 0

    with serve(healthy) as one, serve(stuck) as other, Reader(tmp_path / "data") as reader:
        command = configure(tmp_path, healthy=one, stuck=other)
        with subprocess.Popen([*command, "collect"], stderr=subprocess.PIPE, text=True) as service:
            try:
                assert wait_for(lambda: polls("healthy") >= 3)
                rival = collect_once(command)
                service.send_signal(signal.SIGTERM)
                _, logs = service.communicate(timeout=60)
            finally:
                release.set()
                service.kill()
        assert polls("stuck") == 1

    assert service.returncode == 0
    assert rival.returncode == 1
    assert f"Another collector (process {service.pid})" in rival.stderr
    assert sum(path.endswith("stat/sta") for _, path in stuck.requests) == 1
    for console in (healthy, stuck):
        assert (console.logins, console.writes, console.requests[-1]) == (1, 0, ("POST", "/api/auth/logout"))
    events = [json.loads(line)["event"] for line in logs.splitlines()]
    assert "poll skipped: the last one is still running" in events
    assert events[-1] == "collector stopped"
    assert "FAKE-SECRET" not in logs
