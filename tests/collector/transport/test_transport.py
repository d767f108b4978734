import contextlib
import gzip
import itertools
import socket
import threading
import time

import pytest
import requests

from collector.base.clock import SystemClock
from collector.base.errors import ControllerError, ReadError, SettingError, StoppingError, TransientError
from collector.settings import ControllerSettings
from collector.transport.transport import Transport
from simulator.server import Response, serve
from tests.rig import URL

KEY = {"X-API-KEY": "FAKE-SECRET-key"}


@pytest.fixture
def connect(clock):
    with contextlib.ExitStack() as stack:

        def connect(url=URL, clock=clock, **settings):
            checked = ControllerSettings.model_validate({"type": "unifi", "url": url, "api_key": "k"} | settings)
            transport = Transport(checked, clock, lambda path, body: path == "/login")
            return stack.enter_context(contextlib.closing(transport))

        yield connect


def script(http, clock, *answers):
    """Serves the answers in turn, the last for ever. Returns the times of the requests."""
    times = []

    def answer(request):
        times.append(clock.monotonic())
        planned = answers[min(len(times), len(answers)) - 1]
        if isinstance(planned, Exception):
            raise planned
        status, headers = planned if isinstance(planned, tuple) else (planned, {})
        return status, headers, "{}"

    http.add_callback("GET", f"{URL}/list", answer)
    http.add_callback("POST", f"{URL}/login", answer)
    return times


def gaps(times):
    return [round(later - earlier, 3) for earlier, later in itertools.pairwise(times)]


def test_every_request_is_paced_including_logins_and_retries(connect, http, clock):
    times = script(http, clock, 200, 503, requests.ConnectionError(), 200)
    transport = connect(requests_per_minute=6)
    transport.post("/login", {}, {}, retry=False)
    transport.get("/list", KEY)
    transport.get("/list", KEY)
    assert gaps(times) == [10, 10, 10, 10]


def test_an_idle_spell_earns_no_burst(connect, http, clock):
    times = script(http, clock, 200)
    transport = connect(requests_per_minute=120)
    clock.advance(hours=1)
    for _ in range(3):
        transport.get("/list", KEY)
    assert gaps(times) == [0.5, 0.5]


@pytest.mark.parametrize("answer", [429, 502, 503, requests.ConnectionError()])
def test_retries_are_bounded_and_back_off(connect, http, clock, answer):
    times = script(http, clock, answer)
    with pytest.raises(TransientError):
        connect().get("/list", KEY)
    first, second = gaps(times)
    assert 0.5 <= first < second


@pytest.mark.parametrize("status", [400, 401, 403, 404, 500])
def test_a_definite_answer_is_not_retried(connect, http, clock, status):
    times = script(http, clock, status)
    assert connect().get("/list", KEY).status == status
    assert len(times) == 1


def test_a_login_is_never_retried(connect, http, clock):
    times = script(http, clock, 503)
    with pytest.raises(TransientError):
        connect().post("/login", {}, {}, retry=False)
    assert len(times) == 1


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": "17"},
        {"Retry-After": "Mon, 02 Mar 2026 12:00:17 GMT"},
        {"Retry-After": "Sat, 01 Jan 2000 00:00:17 GMT", "Date": "Sat, 01 Jan 2000 00:00:00 GMT"},
    ],
)
def test_retry_after_is_obeyed(connect, http, clock, headers):
    times = script(http, clock, (429, headers), 200)
    assert connect().get("/list", KEY).status == 200
    assert gaps(times) == [17]


def test_a_long_retry_after_ends_the_poll_and_silences_later_ones(connect, http, clock):
    times = script(http, clock, (429, {"Retry-After": "600"}), 200)
    transport = connect()
    for _ in range(2):
        with pytest.raises(ControllerError, match="asked for a pause"):
            transport.get("/list", KEY)
        clock.advance(minutes=5)
    transport.get("/list", KEY)
    assert gaps(times) == [600]


@pytest.mark.parametrize("path", ["/rest/wlanconf", "/login/../cmd", "/login?x=1", "@elsewhere.test/login"])
def test_a_post_off_the_list_is_never_sent(connect, http, path):
    with pytest.raises(ReadError, match="read-only"):
        connect().post(path, KEY, {})
    assert not http.calls


def test_a_redirect_is_reported_but_not_followed(connect, http):
    http.get(f"{URL}/list", status=302, headers={"Location": "https://sso.test/in?token=FAKE-SECRET"})
    with pytest.raises(ReadError, match=r"redirect to https://sso\.test; redirects are not followed"):
        connect().get("/list", KEY).json()
    assert len(http.calls) == 1


def test_errors_never_repeat_what_the_libraries_say(connect, http, clock):
    script(http, clock, requests.ConnectionError("sent X-API-KEY: FAKE-SECRET-key"))
    for headers in (KEY, {"X-API-KEY": "FAKE-SECRET\nkey"}):
        with pytest.raises(ReadError) as raised:
            connect().get("/list", headers)
        assert "FAKE-SECRET" not in str(raised.value)
        assert raised.value.__cause__ is None


def test_a_body_is_capped_after_decompression(connect, http):
    http.get(f"{URL}/list", body=gzip.compress(b"0" * 2**24), headers={"Content-Encoding": "gzip"})
    with pytest.raises(ReadError, match="over 1 MiB"):
        connect(max_response_mib=1).get("/list", KEY)


@pytest.mark.parametrize("body", ["[" * 100_000, '{"data": [1, 2', "", "<html>Sign in</html>"])
def test_what_is_not_json_is_an_error(connect, http, body):
    http.get(f"{URL}/list", body=body)
    with pytest.raises(ReadError, match=r"not (valid )?JSON"):
        connect().get("/list", KEY).json()


@pytest.fixture
def endpoint():
    received = []

    def app(request):
        received.append(request)
        if request.path == "/endless":
            return Response(302, itertools.repeat(b"x" * 65536), [("Location", "/")])
        return Response.json([])

    with serve(app) as endpoint:
        yield endpoint, received


def test_an_unknown_certificate_is_refused_with_the_line_to_paste(connect, endpoint):
    server, received = endpoint
    for trust, problem in (({}, "is not trusted"), ({"fingerprint": "ab" * 32}, "does not match")):
        with pytest.raises(ControllerError, match=f'{problem}.*fingerprint = "{server.fingerprint}"'):
            connect(server.url, **trust).get("/list", KEY)
    assert received == []


@pytest.mark.filterwarnings("error")
def test_a_certificate_can_be_pinned_signed_or_ignored(connect, endpoint, tmp_path):
    server, _ = endpoint
    (tmp_path / "ca.pem").write_bytes(server.ca_pem)
    for trust in ({"fingerprint": server.fingerprint}, {"ca_file": tmp_path / "ca.pem"}, {"insecure": True}):
        assert connect(server.url, **trust).get("/list", KEY).json() == []
    (tmp_path / "ca.pem").write_text("not a certificate")
    with pytest.raises(SettingError, match="no PEM certificate"):
        connect(server.url, ca_file=tmp_path / "ca.pem")


def test_the_environment_cannot_add_trust_or_credentials(connect, endpoint, tmp_path, monkeypatch):
    server, received = endpoint
    (tmp_path / "ca.pem").write_bytes(server.ca_pem)
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login a password b")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with pytest.raises(ControllerError):
        connect(server.url).get("/list", KEY)
    connect(server.url, fingerprint=server.fingerprint).get("/list", KEY)
    assert "Authorization" not in received[0].headers


def test_even_a_redirects_body_is_capped(connect, endpoint):
    server, _ = endpoint
    with pytest.raises(ReadError, match="over 1 MiB"):
        connect(server.url, fingerprint=server.fingerprint, max_response_mib=1).get("/endless", KEY)


@contextlib.contextmanager
def trickling(opening):
    """A server that sends the opening, and then one byte at a time without end."""
    accepted = threading.Event()

    def run(listener):
        with contextlib.suppress(OSError), listener.accept()[0] as connection:
            connection.recv(65536)
            accepted.set()
            connection.sendall(opening)
            for _ in range(6000):
                time.sleep(0.05)
                connection.sendall(b"1")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=run, args=[listener], daemon=True).start()
        yield listener.getsockname()[1], accepted


STALLS = pytest.mark.parametrize(
    ("scheme", "opening"),
    [
        ("https", b"\x16\x03\x03\x3f\xff"),
        ("http", b"HTTP/1.1 200 OK\r\nX-Slow: "),
        ("http", b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n"),
        ("http", b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"),
    ],
    ids=["handshake", "headers", "body", "body-of-no-stated-length"],
)


@STALLS
def test_a_trickle_cannot_outlast_the_deadline(connect, scheme, opening):
    with trickling(opening) as (port, _), pytest.raises(TransientError, match=r"timed out.*0\.5 s"):
        connect(f"{scheme}://127.0.0.1:{port}", timeout="0.5s").get("/list", KEY)


@STALLS
def test_a_stop_cuts_a_request_short(connect, scheme, opening):
    with trickling(opening) as (port, accepted), pytest.raises(StoppingError):
        transport = connect(f"{scheme}://127.0.0.1:{port}", SystemClock(), timeout="1h")
        threading.Thread(target=lambda: accepted.wait() and transport.interrupt(), daemon=True).start()
        transport.get("/list", KEY)


def test_a_closed_port_is_named(connect):
    with socket.socket() as reserved, pytest.raises(TransientError, match="connection refused"):
        reserved.bind(("127.0.0.1", 0))
        connect(f"https://127.0.0.1:{reserved.getsockname()[1]}").get("/list", KEY)
