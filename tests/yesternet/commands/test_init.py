"""init and check, against real sockets."""

import contextlib
import socket

import pytest
from click.testing import CliRunner

from collector.poller import Poller
from simulator.fmc.api import Api as FmcApi
from simulator.fmc.example_office import office
from simulator.server import Response, serve
from simulator.unifi.console import Console
from simulator.unifi.generated import generated_site
from store.writing.writer import Writer
from tests.rig import api_error
from yesternet.cli import main
from yesternet.config import load_config


@pytest.fixture(autouse=True)
def _simulated_pace(monkeypatch, clock):
    for command in ("check", "init"):
        monkeypatch.setattr(f"yesternet.commands.{command}.SystemClock", lambda: clock)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "config.toml"


@pytest.fixture
def served():
    with contextlib.ExitStack() as stack:
        yield lambda app: stack.enter_context(serve(app))


def run(path, *arguments, typed=None):
    result = CliRunner().invoke(main, ["--config", path, *arguments], input=typed, catch_exceptions=False)
    assert "FAKE-SECRET" not in result.output
    return result


def test_init_asks_shows_the_certificate_tests_the_login_and_keeps_the_secret_apart(path, console, served):
    endpoint = served(console)
    result = run(
        path, "init", typed=f"unifi\n{endpoint.url}/network/default/dashboard\nMy home\n\ny\n {console.api_key}\n"
    )
    assert (result.exit_code, endpoint.fingerprint in result.output) == (0, True)
    home = load_config(path).controllers["My home"]
    assert (home.url, home.credentials().api_key) == (endpoint.url, console.api_key)
    assert "FAKE-SECRET" not in path.read_text()
    assert [one.stat().st_mode & 0o777 for one in (home.api_key_file, home.api_key_file.parent)] == [0o600, 0o700]
    checked = run(path, "check")
    assert checked.exit_code == 0
    assert "readable: acl_rule, address_object" in checked.output
    assert not (path.parent / "data").exists()


def test_init_from_flags_adds_to_a_config_and_keeps_what_was_there(path, clock, served):
    path.write_bytes(before := b'\xef\xbb\xbf# Mine\r\n[store]\r\npath = "elsewhere"')
    api = FmcApi(office(clock.now()), clock.now)
    flags = ["init", "--type", "fmc", "--url", served(api).url, "--username", api.username, "--secret-file", "-"]
    assert run(path, *flags, "--accept-certificate", typed=f"{api.password}\r\n").exit_code == 0
    assert path.read_bytes().startswith(before)
    assert load_config(path).controllers["fmc"].credentials().password == api.password
    assert (api.logins, api.logouts) == (1, 1)
    again = run(path, *flags, "--name", "twin", typed=api.password)
    assert (again.exit_code, "already has this controller and account" in again.output, api.logins) == (2, True, 1)


@pytest.mark.parametrize(
    ("options", "typed", "status", "message", "requests"),
    [
        ([], "home\n\nn\n", 1, "was not accepted", False),
        (["--secret-env", "HOME"], "", 2, "give --fingerprint or --accept-certificate", False),
        (["--secret-file", "-", "--fingerprint", "ab" * 32], "key", 1, "does not match", False),
        (["--secret-file", "-", "--accept-certificate"], "FAKE-SECRET-wrong", 1, "API key was refused", True),
        (["--secret-file", "-", "--accept-certificate"], "\n", 2, "the secret is empty", False),
    ],
)
def test_init_writes_nothing_unless_all_is_well(path, console, served, options, typed, status, message, requests):
    result = run(path, "init", "--type", "unifi", "--url", served(console).url, *options, typed=typed)
    assert (result.exit_code, message in result.output, bool(console.requests)) == (status, True, requests)
    assert list(path.parent.iterdir()) == []


def configure(path, endpoint, product="unifi", **keys):
    keys = {"type": product, "url": endpoint.url, "fingerprint": endpoint.fingerprint} | keys
    path.write_text("[controllers.it]\n" + "".join(f'{key} = "{value}"\n' for key, value in keys.items() if value))


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ("port", "UniFi OS Server on 11443"),
        ("key", "takes no API key"),
        ("mfa", "needs a second factor"),
        ("certificate", 'fingerprint = "'),
        ("redirect", "Set url to where the redirect leads"),
        ("product", "Check url and type"),
    ],
)
def test_check_turns_each_usual_mistake_into_advice(path, console, served, mistake, advice):
    console.standalone = mistake == "key"
    apps = {
        "mfa": lambda request: api_error(499, "Ubic2faTokenRequired") if request.method == "POST" else console(request),
        "redirect": lambda request: Response(302, headers=[("Location", "https://elsewhere.test/")]),
        "product": lambda request: Response(404),
    }
    keys = {"username": "viewer", "password": "FAKE-SECRET"} if mistake == "mfa" else {"api_key": console.api_key}
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        keys |= {
            "port": {"url": f"https://127.0.0.1:{unused.getsockname()[1]}"},
            "certificate": {"fingerprint": ""},
        }.get(mistake, {})
        configure(path, served(apps.get(mistake, console)), **keys)
        result = run(path, "check")
    assert (result.exit_code, advice in result.output) == (1, True), result.output


def test_check_explains_an_fmcs_role_and_leaves_a_running_collectors_session_alone(path, clock, served):
    api = FmcApi(office(clock.now()), clock.now)
    api.overrides["deployabledevices"] = Response(403)
    configure(path, served(api), "fmc", username=api.username, password=api.password)
    with Writer(path.parent / "data"):
        assert "Not contacted" in run(path, "check").output
        assert api.logins == 0
        result = run(path, "check", "--evict")
    assert (result.exit_code, api.logins, api.logouts) == (0, 1, 1)
    assert "forbidden: undeployed\n" in result.output
    assert "need the right to deploy" in result.output


def test_check_says_when_an_entry_is_a_second_one_or_leads_elsewhere(path, console, clock, served):
    def section(name, app):
        endpoint = served(app)
        keys = {"type": "unifi", "url": endpoint.url, "fingerprint": endpoint.fingerprint, "api_key": app.api_key}
        return f"[controllers.{name}]\n" + "".join(f'{key} = "{value}"\n' for key, value in keys.items())

    path.write_text(section("home", console) + section("again", console))
    result = run(path, "check")
    assert (result.exit_code, "again is the same controller as home" in result.output) == (1, True)

    home = load_config(path).controllers["home"]
    with Writer(path.parent / "data") as writer:
        with contextlib.closing(Poller("home", home, home.credentials(), writer, clock)) as poller:
            poller.poll()
        writer.publish()
    path.write_text(section("house", console))
    result = run(path, "check")
    assert (result.exit_code, "It is stored as home" in result.output) == (0, True)
    other = Console([generated_site("default", devices=3, clients=1, seed=7, now=clock.now())], clock.now)
    path.write_text(section("home", other))
    result = run(path, "check")
    assert (result.exit_code, "url leads to another controller" in result.output) == (1, True)
