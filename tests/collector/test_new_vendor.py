"""A new type of controller needs only its own code and one entry in the list of vendors."""

import contextlib
import subprocess
import sys

import pytest
from pydantic import ValidationError

from collector.base.mapping import map_rows
from collector.base.vendor import Vendor
from collector.poller import Poller
from collector.probe import advice
from collector.settings import ControllerSettings
from collector.transport.transport import Transport
from collector.vendors import VENDORS
from store.ingest.batch import NO_SITE
from store.ingest.listing import Listing
from store.kinds.networks import PortForward

URL = "https://acme.test"


class AcmeSource:
    """Reads the one list that an Acme router has."""

    def __init__(self, settings, credentials, clock, fingerprint):
        self._transport = Transport(settings, clock, is_read=lambda path, body: False)
        self._headers = {"Authorization": credentials.token}

    def read_all(self, poll):
        poll.read("port_forward", NO_SITE, self._read_forwards)

    def read_identity(self, poll):
        pass

    def interrupt(self):
        self._transport.interrupt()

    def close(self):
        self._transport.close()

    def _read_forwards(self):
        def to_forward(key, row):
            return PortForward(key=key, name=row["label"], outside_ports=row["port"])

        rows = self._transport.get("/forwards", self._headers).json()
        return map_rows(rows, lambda row: row["id"], to_forward, Listing())


ACME = Vendor(
    name="acme",
    source_class=lambda: AcmeSource,
    requests_per_minute=30,
    sign_in_methods=(("token",),),
    page_path_pattern=r"/ui(/.*)?$",
    address_advice="Use the address of the web UI.",
    rights_advice="Make a read-only token.",
    secret_without_username="token",
)


@pytest.fixture
def settings(monkeypatch):
    monkeypatch.setitem(VENDORS, ACME.name, ACME)
    return ControllerSettings.model_validate({"type": "acme", "url": f"{URL}/ui/home", "token": "t"})


def test_the_config_is_checked_by_the_vendors_record(settings):
    assert settings.url == URL
    assert settings.seconds_per_request == 2
    with pytest.raises(ValidationError, match="set token"):
        ControllerSettings.model_validate({"type": "acme", "url": URL, "api_key": "k"})
    with pytest.raises(ValidationError, match='page_size is only for type = "fmc"'):
        ControllerSettings.model_validate({"type": "acme", "url": URL, "token": "t", "page_size": 10})


def test_advice_comes_from_the_vendors_record(settings):
    assert advice(settings.type, "forbidden", "HTTP 403", is_all=False) == "Make a read-only token."


def test_its_edits_are_stored_as_changes(settings, store, http):
    http.get(f"{URL}/forwards", json=[{"id": 1, "label": "Web", "port": "80"}])
    with contextlib.closing(Poller("lab", settings, settings.credentials(), store.writer, store.clock)) as poller:
        poller.poll()
        http.replace("GET", f"{URL}/forwards", json=[{"id": 1, "label": "Web", "port": "443"}])
        store.clock.advance(minutes=5)
        poller.poll()
    store.writer.publish()

    assert store.changes() == [("port_forward", "Web", "outside_ports", "80", "443")]


def test_the_list_of_vendors_loads_no_slow_library():
    script = "import sys, collector.vendors; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"pydantic", "requests", "duckdb"}.isdisjoint(modules)
