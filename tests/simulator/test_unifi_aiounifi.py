"""The simulated UniFi console, as read by aiounifi, a client that others wrote."""

import asyncio
import ssl
from urllib.parse import urlsplit

import pytest
from aiohttp import ClientSession, CookieJar
from aiounifi.controller import Controller
from aiounifi.models.configuration import Configuration

from simulator.server import serve

# Releases that need a newer Python also know the last three.
HANDLERS = ["sites", "system_information", "devices", "clients", "clients_all", "wlans", "port_forwarding"]
HANDLERS += ["traffic_rules", "traffic_routes", "firewall_policies", "firewall_zones", "vouchers"]


async def read_everything(server, console):
    """Log in with aiounifi, check that each of its handlers finds rows, and return its controller."""
    address = urlsplit(server.url)
    # The default jar refuses cookies from a bare IP address.
    async with ClientSession(cookie_jar=CookieJar(unsafe=True)) as session:
        configuration = Configuration(
            session,
            address.hostname,
            port=address.port,
            username=console.username,
            password=console.password,
            ssl_context=ssl.create_default_context(cadata=server.ca_pem.decode()),
        )
        controller = Controller(configuration)
        await controller.login()
        for name in HANDLERS:
            if hasattr(controller, name):
                await getattr(controller, name).update()
                assert list(getattr(controller, name).values()), name
        return controller


@pytest.mark.parametrize("standalone", [False, True], ids=["unifi-os", "standalone"])
def test_an_independent_client_logs_in_and_reads_the_home(console, site, standalone):
    console.standalone = standalone

    with serve(console) as server:
        controller = asyncio.run(read_everything(server, console))

    assert controller.connectivity.is_unifi_os != standalone
    assert {device.name for device in controller.devices.values()} == {row["name"] for row in site.devices}
    assert {client.mac for client in controller.clients.values()} == site.connections.keys()
    assert {wlan.name for wlan in controller.wlans.values()} == {"Maple", "Maple IoT", "Maple Guest"}
    assert {rule.name for rule in controller.port_forwarding.values() if rule.enabled} == {"Plex", "WireGuard"}
    assert [rule.description for rule in controller.traffic_rules.values()] == ["No guest internet at night"]
    assert (console.logins, console.writes) == (1, 0)
