import os
import re
import shlex
import socket
import subprocess
import tomllib
from pathlib import Path

import pytest

from simulator.server import serve
from tests.rig import PROGRAM, http_server, needs_program

DEPLOY = Path(__file__).parents[1] / "deploy"


@needs_program("systemd-analyze")
@pytest.mark.parametrize("name", ["yesternet.service", "yesternet-http.service"])
def test_a_unit_is_valid_and_scores_under_two(tmp_path, name):
    unit = tmp_path / name
    unit.write_text((DEPLOY / name).read_text().replace("/opt/yesternet/bin/yesternet", PROGRAM))
    for check in (["verify", "--recursive-errors=no"], ["security", "--offline=true", "--threshold=19"]):
        result = subprocess.run(["systemd-analyze", *check, unit], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
    [command] = re.findall("^ExecStart=(.*)", unit.read_text(), re.M)
    assert subprocess.run([*shlex.split(command), "--help"], capture_output=True).returncode == 0


@pytest.fixture
def systemd(tmp_path_factory, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(address := str(tmp_path_factory.mktemp("run") / "notify"))
        listener.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", address)
        yield listener


def test_the_collector_takes_its_secret_from_systemd_and_keeps_saying_that_it_lives(tmp_path, systemd, console):
    (tmp_path / "loaded").mkdir()
    (tmp_path / "loaded" / "secrets_home.api_key").write_text(console.api_key)
    with serve(console) as endpoint:
        (tmp_path / "config.toml").write_text(
            f'[controllers.home]\ntype = "unifi"\nurl = "{endpoint.url}"\nfingerprint = "{endpoint.fingerprint}"\n'
            'api_key_file = "secrets/home.api_key"\n'
        )
        environment = os.environ | {"CREDENTIALS_DIRECTORY": str(tmp_path / "loaded")}
        with subprocess.Popen([PROGRAM, "collect"], cwd=tmp_path, env=environment, umask=0o027) as collector:
            try:
                assert [systemd.recv(100) for _ in range(2)] == [b"READY=1\nWATCHDOG=1"] * 2
            finally:
                collector.terminate()
    assert collector.returncode == 0
    assert len(console.requests) > 1
    modes = [(tmp_path / "data" / name).stat().st_mode & 0o777 for name in ("", "snapshots", "private")]
    assert modes == [0o750, 0o750, 0o700]


def test_the_http_server_says_when_it_is_ready(tmp_path, systemd):
    with http_server(["--store", tmp_path], "token"):
        assert systemd.recv(100).startswith(b"READY=1")


def test_the_image_is_given_every_package():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert {f"!{name}" for name in packages} <= set((DEPLOY / "Dockerfile.dockerignore").read_text().split())
