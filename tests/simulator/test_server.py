"""The loopback HTTPS server that every simulator runs on."""

import hashlib
import socket
import ssl
import threading
from urllib.parse import urlsplit

import pytest
import requests

from simulator.server import Response, serve


def echo(request):
    """Answer with the request's method, path, query, X-Test header and body."""
    return Response.json(
        [request.method, request.path, request.query, request.headers.get("x-TEST"), request.body.decode()]
    )


def address(server):
    """Return the host and port of a server, or of a client's server."""
    return "127.0.0.1", urlsplit(server.url).port


def test_the_app_sees_the_request_as_sent(connect):
    answer = connect(echo).post("/a/b?x=1&y=", headers={"X-Test": "yes"}, data="hello")

    assert answer.json() == ["POST", "/a/b", {"x": "1", "y": ""}, "yes", "hello"]


def test_unusual_statuses_and_repeated_headers_arrive(connect):
    response = Response(499, b"", [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")])

    answer = connect(lambda request: response).get("/")

    assert (answer.status_code, answer.cookies.get_dict()) == (499, {"a": "1", "b": "2"})


def test_the_fingerprint_is_that_of_the_certificate_served():
    with serve(echo) as server:
        served = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(address(server)))

    assert server.fingerprint == hashlib.sha256(served).digest().hex(":")


def test_one_connection_carries_many_requests(connect):
    threads = set()

    def app(request):
        threads.add(threading.current_thread())
        return Response.html("hello")

    client = connect(app)

    assert [client.request(method, "/").text for method in ("GET", "HEAD", "GET")] == ["hello", "", "hello"]
    assert len(threads) == 1


def test_an_iterable_body_is_sent_as_it_is_produced(connect):
    first_arrived = threading.Event()

    def body():
        yield b"first"
        first_arrived.wait()
        yield b""
        yield b"second"

    chunks = connect(lambda request: Response(body=body())).get("/", stream=True).iter_content(None)

    assert next(chunks) == b"first"
    first_arrived.set()
    assert list(chunks) == [b"second"]


def test_shutdown_closes_kept_alive_connections():
    with serve(echo) as server:
        tls = ssl.create_default_context(cadata=server.ca_pem.decode())
        connection = tls.wrap_socket(socket.create_connection(address(server), 10), server_hostname="127.0.0.1")
        connection.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert connection.recv(4096).startswith(b"HTTP/1.1 200")

    with connection:
        assert connection.recv(4096) == b""


def test_silent_and_distrustful_clients_disturb_nobody(connect, capsys):
    client = connect(echo)

    with socket.create_connection(address(client)):
        with pytest.raises(requests.exceptions.SSLError):
            client.get("/", verify=True)
        assert client.get("/").ok

    assert capsys.readouterr().err == ""
