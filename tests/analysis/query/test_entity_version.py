"""Reading the columns and attributes of a stored version."""

import pytest

from analysis.query.entity_version import EntityVersion
from store.kinds.clients import Client
from tests.rig import START


def client(fields, attributes_json="{}"):
    return EntityVersion(
        1, "home", "default", "client", "key", "PC", START, fields, attributes_json, Client.declaration()
    )


def test_reading_an_undeclared_column_raises():
    with pytest.raises(KeyError, match="client has no column ip_address"):
        client({"ip": "10.0.0.5"})["ip_address"]


def test_a_declared_column_is_none_where_it_is_unknown():
    version = client({"ip": "10.0.0.5"})

    assert version["ip"] == "10.0.0.5"
    assert version["fixed_ip"] is None


def test_get_allows_the_column_of_another_kind():
    assert client({}).get("subnet") is None


def test_an_attribute_of_the_wrong_shape_is_read_without_an_error():
    version = client({}, '{"source": "any", "ports": 443, "zones": ["lan", 2]}')

    assert version.attribute("source", "port") is None
    assert version.attribute_texts("ports") == ["443"]
    assert version.attribute_texts("zones") == ["lan", "2"]
    assert version.attribute_texts("missing") == []
