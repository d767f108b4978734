"""Sends requests to one controller, one at a time."""

import contextlib
import random
import ssl
import threading
import warnings
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

import requests
import structlog
import urllib3

from collector.base.clock import Clock
from collector.base.errors import (
    ControllerError,
    RateLimitedError,
    ReadError,
    SettingError,
    StoppingError,
    TransientError,
)
from collector.base.settings import SourceSettings
from collector.transport.connections import Line, LineAdapter
from collector.transport.faults import explain
from collector.transport.pace import Pace
from collector.transport.reply import Reply
from collector.transport.scrubbed_json import ScrubbingDecoder
from store.periods import format_period

log = structlog.get_logger()

_ATTEMPTS = 3
_BUSY = (429, 502, 503, 504)
_FIRST_BACK_OFF_SECONDS = 0.5
_RATE_LIMIT_BACK_OFF_SECONDS = 2.0
# A longer wait is not slept through: the poll ends, and nothing is sent until the wait is over.
_LONGEST_SLEEP_SECONDS = 60.0
_LONGEST_HOLD_SECONDS = 6 * 3600.0
_CONNECT_SECONDS = 5.0
_PARTING_SECONDS = 2.0
_HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "yesternet"}
# Real answers spend about twenty bytes on a value. One of nothing but "[]," would take twenty times its size to parse.
_BYTES_A_VALUE = 16
_CHUNK_BYTES = 256 * 1024


class _TimedOutError(TransientError):
    """Not retried: a controller that is this slow is not helped by being asked again."""


class Transport:
    """`is_read` is the allow-list: it is given each POST's path and body. Other methods cannot be sent."""

    def __init__(self, settings: SourceSettings, clock: Clock, is_read: Callable[[str, Any], bool]) -> None:
        self._settings, self._clock, self._is_read = settings, clock, is_read
        self._pace = Pace(settings.seconds_per_request, clock.monotonic)
        self._stopping = threading.Event()
        self._line = Line()
        self._decoder = ScrubbingDecoder()
        # Not a Session, which would take proxies and .netrc from the environment, and read a redirect's whole body.
        self._adapter = LineAdapter(self._line, settings.fingerprint)
        self._verify = _verification(settings)

    def get(self, path: str, headers: Mapping[str, str], query: Mapping[str, Any] | None = None) -> Reply:
        return self._send(requests.Request("GET", path, dict(headers), params=query), _ATTEMPTS)

    def post(self, path: str, headers: Mapping[str, str], body: Any, *, retry: bool = True) -> Reply:
        """Logins must pass `retry=False`: controllers count them and lock accounts."""
        return self._send(requests.Request("POST", path, dict(headers), json=body), _ATTEMPTS if retry else 1)

    def sign_out(self, path: str, headers: Mapping[str, str]) -> None:
        """One quick try, even after `interrupt`. A session that is left behind expires by itself."""
        self._stopping.clear()
        request = self._prepare(requests.Request("POST", path, dict(headers)))
        if self._pace.seconds_to_wait() <= _PARTING_SECONDS:
            with contextlib.suppress(ReadError, StoppingError):
                self._attempt(request, _PARTING_SECONDS)

    def pause(self, seconds: float) -> None:
        self._clock.sleep(seconds, self._stopping)

    def interrupt(self) -> None:
        """From another thread: end the current wait or request with StoppingError."""
        self._stopping.set()
        self._line.cut()

    def close(self) -> None:
        self._adapter.close()

    def _prepare(self, request: requests.Request) -> requests.PreparedRequest:
        path = str(request.url)
        # Parts of a path come from the controller, and must not lead it somewhere else.
        is_plain = path.startswith("/") and not {".", ".."} & set(path.split("/")) and not {"?", "#"} & set(path)
        if not is_plain or (request.method == "POST" and not self._is_read(path, request.json)):
            raise ReadError(f"refused to send a {request.method} that is not on the read-only list")
        request.url = self._settings.url + path
        request.headers = _HEADERS | dict(request.headers)
        try:
            return request.prepare()
        except requests.RequestException, ValueError:
            raise ControllerError("the url, a credential or a session token cannot be sent over HTTP") from None

    def _send(self, request: requests.Request, attempts: int) -> Reply:
        prepared = self._prepare(request)
        attempt = 0
        while True:
            attempt += 1
            try:
                reply = self._attempt(prepared, self._settings.timeout.total_seconds())
            except TransientError as error:
                if attempt == attempts or isinstance(error, _TimedOutError):
                    raise
                problem, wait = str(error), _back_off(_FIRST_BACK_OFF_SECONDS, attempt)
            else:
                if reply.status not in _BUSY:
                    return reply
                problem, wait = f"HTTP {reply.status}", self._wait_after(reply, attempt)
                if attempt == attempts:
                    raise _gave_up(reply)
            log.debug("retrying", path=prepared.path_url, problem=problem, wait_seconds=round(wait, 1))
            self._clock.sleep(wait, self._stopping)

    def _wait_after(self, reply: Reply, attempt: int) -> float:
        """A wait that the controller asks for binds every later request too, so it goes to the pace."""
        asked = reply.retry_after(self._clock.now())
        if asked is None and reply.status != 429:
            return _back_off(_FIRST_BACK_OFF_SECONDS, attempt)
        wait = _back_off(_RATE_LIMIT_BACK_OFF_SECONDS, attempt) if asked is None else asked
        self._pace.hold(min(wait, _LONGEST_HOLD_SECONDS))
        return 0

    def _attempt(self, request: requests.PreparedRequest, seconds: float) -> Reply:
        if (held := self._pace.seconds_held()) > _LONGEST_SLEEP_SECONDS:
            wait = format_period(timedelta(seconds=held))
            raise ControllerError(f"the controller asked for a pause (Retry-After); {wait} of it is left")
        if wait_seconds := self._pace.seconds_to_wait():
            self._clock.sleep(wait_seconds, self._stopping)
        self._line.is_cut = False
        if self._stopping.is_set():
            raise StoppingError
        self._pace.take_slot()
        deadline = threading.Timer(seconds, self._line.cut)
        deadline.daemon = True
        deadline.start()
        try:
            reply = self._exchange(request, seconds)
            # Without a Content-Length, a cut looks like the end of the body.
            if not self._line.is_cut:
                return reply
        except requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError:
            pass
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            if not self._line.is_cut:
                raise explain(error, self._settings.url) from None
        finally:
            deadline.cancel()
        if self._stopping.is_set():
            raise StoppingError
        raise _TimedOutError(f"timed out: no complete answer within {seconds:g} s")

    def _exchange(self, request: requests.PreparedRequest, seconds: float) -> Reply:
        timeout = (min(_CONNECT_SECONDS, seconds), seconds)
        with self._adapter.send(request, stream=True, timeout=timeout, verify=self._verify) as response:
            body = bytearray()
            for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=True):
                body += chunk
                if len(body) > self._settings.max_response_mib * 2**20:
                    raise ReadError(f"the answer is over {self._settings.max_response_mib:g} MiB (max_response_mib)")
            most_values = self._settings.max_response_mib * 2**20 / _BYTES_A_VALUE
            if len(body) > most_values and sum(map(body.count, b",[{")) > most_values:
                raise ReadError(f"the answer has over {most_values:.0f} values (max_response_mib)")
            cookies = {cookie.name: cookie.value or "" for cookie in response.cookies}
            return Reply(response.status_code, response.headers, cookies, bytes(body), self._decoder)


def _back_off(first_seconds: float, attempt: int) -> float:
    return first_seconds * 2.0 ** (attempt - 1) * random.uniform(1, 1.25)


def _gave_up(reply: Reply) -> ReadError:
    if reply.status == 429:
        return RateLimitedError("HTTP 429: the controller is limiting requests")
    return TransientError(f"HTTP {reply.status}: the controller is restarting or overloaded")


def _verification(settings: SourceSettings) -> bool | str:
    if settings.insecure:
        # The collector logs this once at start, instead.
        warnings.filterwarnings("ignore", category=urllib3.exceptions.InsecureRequestWarning)
    if not settings.ca_file:
        return not (settings.fingerprint or settings.insecure)
    try:
        ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise SettingError("ca_file", f"cannot use {settings.ca_file}: {reason}") from None
    return str(settings.ca_file)
