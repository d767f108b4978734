"""Whatever field a controller puts a secret in, it reaches neither the store nor a log, and hiding it is no change."""

import contextlib
import json
import re
import zlib

import pytest

from collector.base import scrubbing
from collector.probe import poll_without_storing
from collector.settings import ControllerSettings
from collector.transport import scrubbed_json
from simulator.fmc.api import Api as FmcApi
from simulator.fmc.example_office import office
from simulator.server import Response
from simulator.unifi.console import Console
from simulator.unifi.example_home import home_site
from simulator.unraid.api import Api as UnraidApi
from simulator.unraid.example_server import tower
from store.layout import Layout
from store.secrets.format_2 import former_spellings
from tests.rig import URL, CollectorRig, route

SECRET = "s3cretword"
PRODUCTS = ("unifi", "unraid", "fmc")
# What people type. Mappings rely on the form of other fields, and give up a row in which all of them are damaged.
TYPED = re.compile(r"(?i).*(names?|note|comment|description|message(_raw)?|msg|title|subject|desc|users?|label|ssid)")
IS_NO_NAME = ("ifname", "moduleID")


def is_typed(field):
    return bool(TYPED.fullmatch(field)) and field not in IS_NO_NAME


class Planting:
    """A simulator whose answers have a labelled secret after the text of chosen fields."""

    def __init__(self, app):
        self.app = app
        self.suffix = f" password: {SECRET} and {SECRET}"
        self.is_chosen = is_typed
        self.failing = None
        self.planted = 0

    def __call__(self, request):
        if self.failing and re.search(self.failing, f"{request.path} {request.body}"):
            return Response.json({"error": {"messages": [{"description": f"refused{self.suffix}"}]}}, 500)
        response = self.app(request)
        if not response.body.startswith((b"{", b"[")) or request.path.endswith("/sites"):
            return response
        body = json.dumps(self._plant(json.loads(response.body), "")).encode()
        return Response(response.status, body, response.headers)

    def _plant(self, value, field):
        if isinstance(value, dict):
            return {name: self._plant(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._plant(item, field) for item in value]
        if isinstance(value, str) and value.strip() and self.is_chosen(field):
            self.planted += 1
            return value + self.suffix
        return value


@pytest.fixture
def planted(request, new_folder, clock, http):
    """A rig for the product, with its `Planting` as `app`."""
    if request.param == "fmc":
        api = FmcApi(office(clock.now()), clock.now)
        account = {"username": api.username, "password": api.password}
    else:
        is_unifi = request.param == "unifi"
        api = Console([home_site(clock.now())], clock.now) if is_unifi else UnraidApi(tower(clock.now()), clock.now)
        account = {"api_key": api.api_key}
    app = Planting(api)
    route(http, app)
    with contextlib.closing(CollectorRig(new_folder(), clock, request.param, **{"api_key": None} | account)) as rig:
        rig.app = app
        rig.settings = ControllerSettings.model_validate({"type": request.param, "url": URL} | account)
        yield rig


def poll_everything(rig):
    rig.clock.advance(minutes=5)
    rig.poller.poll(is_full=True)
    rig.writer.publish()


def holds_the_secret(rig):
    """Compression can take a text apart, so the values are searched as well as the bytes."""
    files = [path.read_bytes() for path in rig.folder.rglob("*") if path.is_file()]
    return SECRET in rig.everything().lower() or any(SECRET.encode() in content.lower() for content in files)


def edits(rig):
    return rig.changes("category = 'config' OR op IN ('added', 'removed')")


@pytest.mark.parametrize("planted", PRODUCTS, indirect=True)
def test_a_secret_in_any_field_reaches_neither_the_store_nor_a_log(planted, capsys):
    def a_third_of_the_fields(third):
        frame = ("id", "_id", "mac", "uuid", "rc")
        return lambda field: field not in frame and zlib.crc32(field.encode()) % 3 == third

    for is_chosen in (is_typed, *map(a_third_of_the_fields, range(3)), lambda field: True):
        planted.app.is_chosen = is_chosen
        poll_everything(planted)
    planted.app.is_chosen = is_typed
    planted.app.failing = "accessrules|hitcounts|physicalinterfaces|rest/user|firewall-policies|containers"
    poll_everything(planted)
    readings = poll_without_storing(
        planted.settings, planted.settings.credentials(), planted.clock, lambda reading: True
    )

    logs = capsys.readouterr().err
    assert planted.app.planted > 500
    assert "read incomplete" in logs
    assert "password: hidden:" in planted.everything()
    assert not holds_the_secret(planted)
    assert SECRET not in logs + repr(readings)


@pytest.mark.parametrize("planted", ["fmc"], indirect=True)
def test_names_that_are_built_from_a_name_keep_their_other_words(planted):
    fmc_state = planted.app.app.fmc_state
    fmc_state.now = planted.clock.now()
    fmc_state.add_host(f"jump password={SECRET}", "10.9.9.9", by="sam")
    planted.app.is_chosen = lambda field: field == "name"
    planted.app.suffix = f" pw: {SECRET}"
    planted.app.failing = "accessrules"
    poll_everything(planted)

    hidden = planted.writer.fingerprint(SECRET)
    assert f"pw: {hidden}: HTTP 500" in repr(planted.sql("SELECT error FROM poll"))
    assert planted.sql("FROM nat_rule WHERE contains(name, ?)", f"pw: {hidden} to ")
    assert not holds_the_secret(planted)


@contextlib.contextmanager
def scrubbing_as_format_2_did(rig):
    def former(text, fingerprint):
        return next(former_spellings(text, fingerprint.hide), text)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scrubbed_json, "hide_secrets", former)
        patch.setattr(scrubbing.Scrubber, "text", lambda self, value: value)
        rig.restart()
        yield


@pytest.mark.parametrize("planted", PRODUCTS, indirect=True)
def test_other_rules_and_a_lost_key_are_no_change_but_a_new_secret_is(planted):
    with scrubbing_as_format_2_did(planted):
        poll_everything(planted)
    assert f"and {SECRET}" in planted.everything()

    planted.restart()
    poll_everything(planted)
    assert edits(planted) == []
    assert not planted.sql("FROM internal.entity WHERE contains(fields, ?)", SECRET)

    Layout(planted.folder).key.unlink()
    planted.restart()
    poll_everything(planted)
    assert edits(planted) == []

    planted.app.suffix += "2"
    poll_everything(planted)
    assert len(edits(planted)) > 5
