import json

import pytest
from mcp import Client
from mcp.shared.exceptions import MCPError

from mcp_server.server import build_server
from yesternet.store_access import reading

pytestmark = pytest.mark.anyio


@pytest.fixture
async def client(demo_store):
    with reading(demo_store) as new_context:
        async with Client(build_server(new_context)) as client:
            yield client


async def read_all(client, uri):
    rows, pages = [], 0
    while uri:
        [content] = (await client.read_resource(uri)).contents
        assert len(content.text) < 20_000
        page = json.loads(content.text)
        rows, uri, pages = rows + page["rows"], page["next"], pages + 1
    assert len(rows) == page["total"]
    return rows, pages


@pytest.mark.parametrize(
    ("uri", "column", "expected"),
    [
        ("yesternet://schema", "view", "port_forward"),
        ("yesternet://schema?table=wlan", "column", "security"),
        ("yesternet://inventory/tower/container", "name", "plex"),
        ("yesternet://inventory/home/port_forward?at=144h", "name", "Temp SSH"),
        ("yesternet://inventory/home/client?where=ip%3D192.168.1.10", "name", "Tower"),
        ("fmc://system/info", "name", "FMC"),
        ("fmc://devices/list?controller=office", "name", "branch-fw"),
        ("fmc://device/hq-fw-1/interfaces", "logical_name", "dmz"),
        ("fmc://objects/network?domain=Global", "name", "db-servers"),
        ("fmc://objects/ports", "name", "SSH"),
    ],
)
async def test_a_resource_holds_whole_rows(client, uri, column, expected):
    rows, _ = await read_all(client, uri)
    assert expected in [row[column] for row in rows]


async def test_the_configuration_is_paged_and_has_settings_but_no_state_or_secret(client):
    rows, pages = await read_all(client, "yesternet://configuration/home")
    assert pages > 2
    assert len({(row["kind"], row["key"]) for row in rows}) == len(rows)
    by_name = {(row["kind"], row["name"]): row for row in rows}
    assert by_name["port_forward", "Plex"]["outside_ports"] == "32401"
    assert by_name["client", "Tower"]["fixed_ip"] == "192.168.1.10"
    assert ("client", "ESP-7C41A2") not in by_name
    assert "online" not in by_name["device", "Gateway"]
    assert "FAKE-SECRET" not in json.dumps(rows)


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("fmc://devices/list?controler=office", "Did you mean controller"),
        ("fmc://devices/list?controller=home", "one of: office"),
        ("fmc://device/moon/interfaces", "Nothing is called 'moon'"),
        ("yesternet://inventory/home/gadget", "Choose from: acl_rule"),
        ("yesternet://configuration/home?offset=-1", "whole number"),
        ("yesternet://configuration/home?at=30d", "not collected"),
    ],
)
async def test_a_wrong_uri_names_the_cause(client, uri, message):
    with pytest.raises(MCPError, match=message):
        await client.read_resource(uri)
