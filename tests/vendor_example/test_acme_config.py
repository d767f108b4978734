"""The config and the advice for a new type of controller follow from its record."""

import subprocess
import sys

import pytest
from pydantic import ValidationError

from collector.probe import advice_for
from collector.settings import ControllerSettings
from collector.vendors import VENDORS
from tests.vendor_example.vendor import ACME

URL = "https://acme.test"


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
    assert advice_for(settings.type, "forbidden", "HTTP 403", nothing_was_read=False) == "Make a read-only token."


def test_the_list_of_vendors_loads_no_slow_library():
    script = "import sys, collector.vendors; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"pydantic", "requests", "duckdb"}.isdisjoint(modules)
