from datetime import timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from yesternet.cli import main
from yesternet.config import load_config

SHIPPED = Path(__file__).parents[2] / "config.toml"
HOME = '[controllers.home]\ntype = "unifi"\nurl = "https://unifi.test"\n'
KEY = 'api_key = "FAKE-SECRET"\n'


@pytest.fixture
def path(tmp_path, http):
    return tmp_path / "config.toml"


def collect(path):
    return CliRunner().invoke(main, ["--config", str(path), "collect", "--once"])


def test_the_shipped_config_contacts_nothing(path, http):
    path.write_bytes(SHIPPED.read_bytes())
    result = collect(path)
    assert (result.exit_code, len(http.calls)) == (2, 0)
    assert "names no controller" in result.stderr
    assert list(path.parent.iterdir()) == [path]


def test_the_shipped_examples_are_valid_once_uncommented(path):
    lines = SHIPPED.read_text().splitlines()
    is_example = lambda line: line.startswith("# [") or line[2:].split(" = ")[0].isidentifier()  # noqa: E731
    path.write_text("\n".join(line[2:] if line.startswith("# ") and is_example(line) else line for line in lines))
    config = load_config(path)
    assert list(config.controllers) == ["home", "office", "tower", "firewalls"]
    assert config.controllers["office"].password_file == path.parent / "secrets" / "office.password"


def test_defaults_and_relative_paths(path):
    path.write_text(HOME + KEY)
    config = load_config(path)
    assert config.store.path == path.parent / "data"
    assert (config.controllers["home"].interval, config.controllers["home"].seconds_per_request) == (
        timedelta(minutes=5),
        0.2,
    )
    assert "FAKE-SECRET" not in repr(config) + repr(config.controllers["home"].credentials())


@pytest.mark.parametrize(
    "url",
    [
        "https://unifi.test/",
        " HTTPS://unifi.test",
        "unifi.test",
        "https://unifi.test/network/default/dashboard",
        "https://unifi.test/manage/account/login?redirect=%2Fmanage",
        "https://unifi.test/proxy/network/",
    ],
)
def test_a_config_as_people_save_it_equals_a_clean_one(path, url):
    (path.parent / "key").write_bytes(b"\xef\xbb\xbfFAKE-SECRET\r\n")
    text = HOME.replace("https://unifi.test", url) + f'api_key_file = "key"\nfingerprint = "{":".join(["AB"] * 32)}"\n'
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    home = load_config(path).controllers["home"]
    assert (home.url, home.fingerprint, home.credentials().api_key) == ("https://unifi.test", "ab" * 32, "FAKE-SECRET")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HOME + 'apikey = "FAKE-SECRET"', "controllers.home.apikey: unknown key. Did you mean api_key?"),
        (HOME.replace("controllers", "controller") + KEY, "controller: unknown key. Did you mean controllers?"),
        ("[store]\npth = 'x'", "store.pth: unknown key. Did you mean path?"),
        ("[controllers]\n" + KEY, "controllers.api_key: expected a section"),
        (HOME.replace('"unifi"', '"ubiquiti"') + KEY, "controllers.home.type: choose from: unifi"),
        ('[controllers.home]\ntype = "unifi"\n' + KEY, "controllers.home.url: this key is required"),
        (HOME, "set either api_key, or username and password"),
        (HOME + 'password = "FAKE-SECRET"', "set either api_key, or username and password"),
        (HOME + KEY + 'api_key_env = "X"', "api_key and api_key_env are both set"),
        (
            HOME + 'api_key_env = "NO_SUCH_VARIABLE"',
            "api_key_env: the environment variable that it names is not set",
        ),
        (HOME + 'api_key_env = "FAKE-SECRET"', "the environment variable that it names is not set"),
        (HOME + 'api_key_file = "FAKE-SECRET"', "api_key_file: cannot read"),
        (HOME + 'api_key_file = "FAKE-SECRET.with/dots.inside"', "api_key_file: cannot read"),
        (HOME + 'FAKE-SECRET-7 = "x"', "controllers.home: unknown key"),
        (HOME + 'api_key = "FAKE-SECRET\\nmore"', "api_key: the secret has spaces, line breaks"),
        (HOME + 'api_key = ""', "the secret is empty"),
        (HOME + 'username = "a"\npassword = 1234', "password: expected text in quotes"),
        (HOME + "api_key = FAKE-SECRET", "not valid TOML: Invalid value (at line 4"),
        (HOME + KEY + "interval = 300", "interval: give a length of time with its unit"),
        (HOME + KEY + 'interval = "0s"', "interval: give a length of time"),
        (HOME + KEY + "requests_per_minute = 0", "requests_per_minute: Input should be greater than 0"),
        (HOME + KEY + 'fingerprint = "ab:cd"', "fingerprint: give the certificate's SHA-256"),
        (HOME + KEY + 'ca_file = "none.pem"', "controllers.home.ca_file: cannot use"),
        (HOME + KEY + 'ca_file = "a.pem"\ninsecure = true', "ca_file and insecure are different ways"),
        (HOME.replace("https", "http") + KEY, "unencrypted; use https://, or set insecure = true"),
        (HOME.replace("//", "//me:FAKE-SECRET@") + KEY, "take the user name and password out"),
        (HOME.replace("unifi.test", "unifi.test:port") + KEY, "url: give the address of the controller"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix_but_no_secret(path, text, message):
    path.write_text(text)
    result = collect(path)
    assert result.exit_code == 2
    assert str(path) in result.stderr
    assert message in result.stderr
    assert "FAKE-SECRET" not in result.output


def test_the_config_is_found_in_the_documented_order(tmp_path, monkeypatch):
    for place in ("flag", "variable", "here", "user/yesternet"):
        (tmp_path / place).mkdir(parents=True)
        (tmp_path / place / "config.toml").write_text("")
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user"))
    monkeypatch.setenv("YESTERNET_CONFIG", str(tmp_path / "variable/config.toml"))

    def store_tried(*options):
        return CliRunner().invoke(main, [*options, "status"]).stderr

    assert "flag/data" in store_tried("--config", "../flag/config.toml")
    assert "variable/data" in store_tried()
    monkeypatch.delenv("YESTERNET_CONFIG")
    assert "here/data" in store_tried()
    monkeypatch.chdir(tmp_path)
    assert "user/yesternet/data" in store_tried()
    assert "Cannot read the config file" in store_tried("--config", "absent.toml")
