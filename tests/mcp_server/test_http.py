import json
import socket
import subprocess

import pytest
import requests
from click.testing import CliRunner

from tests.rig import PROGRAM, http_server
from yesternet.cli import main

TOKEN = "FAKE-SECRET-token"


@pytest.fixture(scope="module")
def server(demo_store, tmp_path_factory):
    config = tmp_path_factory.mktemp("http") / "config.toml"
    config.write_text(
        f'[store]\npath = "{demo_store}"\n[mcp]\ndisabled_tools = ["SQL"]\nallowed_hosts = ["https://nas.test:8443/mcp"]'
    )
    with http_server(["--config", config], f"{TOKEN}\n") as running:
        yield running


def post(url, method="tools/list", params=None, **headers):
    headers = {"Accept": "application/json, text/event-stream", "Authorization": f"Bearer {TOKEN}"} | headers
    with requests.Session() as session:
        session.trust_env = False
        return session.post(
            url, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}, headers=headers
        )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "nas.test"}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer "}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Authorization": f"Basic {TOKEN}"}, 401),
        ({"Host": "stranger.test"}, 421),
        ({"Origin": "https://stranger.test"}, 403),
    ],
)
def test_token_host_and_origin_are_checked(server, headers, status):
    assert post(server.url, **headers).status_code == status


def test_the_config_switches_tools_off_and_calls_are_logged_without_arguments(server):
    names = [tool["name"] for tool in post(server.url).json()["result"]["tools"]]
    assert ("find" in names, "sql" in names) == (True, False)
    reply = post(server.url, "tools/call", {"name": "find", "arguments": {"text": "Thermostat"}})
    assert "192.168.20.105" in reply.text
    line = next(line for line in server.process.stderr if "tool called" in line)
    assert "Thermostat" not in line
    assert {"tool": "find", "failed": False}.items() <= json.loads(line).items()


@pytest.mark.parametrize(
    ("options", "token", "message"),
    [
        (["--http"], None, "needs a token"),
        (["--http"], " \n", "needs a token"),
        (["--http"], "pässword", "cannot carry"),
        (["--port", "1"], TOKEN, "need --http"),
        (["--disable", "sqk"], TOKEN, "Did you mean sql"),
    ],
)
def test_misuse_exits_with_2_before_anything_listens(tmp_path, options, token, message):
    result = CliRunner().invoke(main, ["--store", tmp_path, "serve", *options], env={"YESTERNET_HTTP_TOKEN": token})
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_port_in_use_is_a_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [PROGRAM, "--store", tmp_path, "serve", "--http", "--port", str(taken.getsockname()[1])]
        result = subprocess.run(command, env={"YESTERNET_HTTP_TOKEN": TOKEN}, capture_output=True, text=True)
    assert (result.returncode, "Cannot listen on 127.0.0.1" in result.stderr) == (1, True)
