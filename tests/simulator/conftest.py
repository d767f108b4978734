"""Fixtures for testing the simulators: a clock, an HTTPS client, and a UniFi console with the example home."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
import requests

from simulator.server import serve
from simulator.unifi.console import Console
from simulator.unifi.example_home import home_site


class Client(requests.Session):
    """A session that trusts one server, takes paths for URLs and follows no redirect."""

    def __init__(self, url, ca_file):
        super().__init__()
        self.url = url
        self.verify = str(ca_file)
        self.trust_env = False

    def request(self, method, path, **options):
        options.update(timeout=10, allow_redirects=False)
        return super().request(method, self.url + path, **options)


@pytest.fixture
def connect(tmp_path):
    """A function that serves an app until the test ends, and returns a client for it."""
    with ExitStack() as stack:

        def connect(app):
            server = stack.enter_context(serve(app))
            ca_file = tmp_path / f"{server.fingerprint}.pem"
            ca_file.write_bytes(server.ca_pem)
            return stack.enter_context(Client(server.url, ca_file))

        yield connect


class Clock:
    """A clock that stands still until it is advanced. Calling it returns the time."""

    def __init__(self):
        self.time = datetime(2026, 3, 10, 9, 0, tzinfo=UTC)

    def __call__(self):
        return self.time

    def advance(self, **duration):
        self.time += timedelta(**duration)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def site(clock):
    return home_site(clock())


@pytest.fixture
def console(site, clock):
    return Console([site], clock)


@pytest.fixture
def client(connect, console):
    return connect(console)


@pytest.fixture
def read(client, console):
    """A function that returns the rows of a classic route of the console's first site, read with the API key."""

    def read(route):
        path = route if route.startswith("/") else f"/api/s/{console.sites[0].name}/{route}"
        answer = client.get(f"/proxy/network{path}", headers={"X-API-KEY": console.api_key}).json()
        assert answer["meta"] == {"rc": "ok"}
        return answer["data"]

    return read


@pytest.fixture
def ask(client, console):
    """A function that sends the API key to a path after the console's prefix: a POST if there is a body, else a GET."""

    def ask(path, body=None, **query):
        method = "GET" if body is None else "POST"
        headers = {"X-API-KEY": console.api_key}
        return client.request(method, f"/proxy/network{path}", json=body, params=query, headers=headers)

    return ask


@pytest.fixture
def classic(ask):
    """A function like `ask` for a classic route of the default site."""
    return lambda route, body=None: ask(f"/api/s/default/{route}", body)


@pytest.fixture
def v2(ask):
    """A function like `ask` for a V2 route of the default site."""
    return lambda route, body=None: ask(f"/v2/api/site/default/{route}", body)
