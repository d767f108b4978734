from contextlib import ExitStack

import pytest
import requests

from simulator.server import serve


class Client(requests.Session):
    """A session that trusts one server, takes paths for URLs and follows no redirect."""

    def __init__(self, url, ca_file):
        super().__init__()
        self.url = url
        self.verify = str(ca_file)
        self.trust_env = False

    def request(self, method, path, **options):
        return super().request(method, self.url + path, **options | {"timeout": 10, "allow_redirects": False})


@pytest.fixture
def connect(tmp_path):
    with ExitStack() as stack:

        def connect(app):
            server = stack.enter_context(serve(app))
            ca_file = tmp_path / f"{server.fingerprint}.pem"
            ca_file.write_bytes(server.ca_pem)
            return stack.enter_context(Client(server.url, ca_file))

        yield connect
