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
from collector.transport.connection_errors import explain
from collector.transport.connections import Line, LineAdapter
from collector.transport.rate_limit import Pace
from collector.transport.reply import Reply
from collector.transport.scrubbed_json import ScrubbingDecoder
from store.durations import format_duration

log = structlog.get_logger()

_MAX_ATTEMPTS = 3
_BUSY_STATUSES = (429, 502, 503, 504)
_FIRST_BACK_OFF_SECONDS = 0.5
_RATE_LIMIT_BACK_OFF_SECONDS = 2.0
# A longer wait is not slept through: the poll ends, and nothing is sent until the wait is over.
_MAX_SLEEP_SECONDS = 60.0
_MAX_HOLD_SECONDS = 6 * 3600.0
_CONNECT_SECONDS = 5.0
_SIGN_OUT_SECONDS = 2.0
_HEADERS = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "yesternet"}
# An answer may have one value for every so many bytes of max_response_mib. Real answers spend about twenty bytes on a
# value. One of nothing but "[]," would take twenty times its size in memory to parse.
_MIN_BYTES_PER_VALUE = 16
_CHUNK_BYTES = 256 * 1024


class _TimedOutError(TransientError):
    """An answer took too long. This is not retried: a controller so slow is not helped by being asked again."""


class Transport:
    """The connection to one controller. It sends GET and the POSTs that only read, and has no other method."""

    def __init__(self, settings: SourceSettings, clock: Clock, is_read: Callable[[str, Any], bool]) -> None:
        """`is_read` is the allow-list: given a POST's path and body, it returns whether that may be sent."""
        self._settings = settings
        self._clock = clock
        self._is_read_only = is_read
        self._pace = Pace(settings.seconds_per_request, clock.monotonic)
        self._stopping = threading.Event()
        self._line = Line()
        self._decoder = ScrubbingDecoder()
        # Not a Session, which would take proxies and .netrc from the environment, and read a redirect's whole body.
        self._adapter = LineAdapter(self._line, settings.fingerprint)
        self._verify = _verify_option(settings)

    def get(self, path: str, headers: Mapping[str, str], query: Mapping[str, Any] | None = None) -> Reply:
        """Send a GET, and try again while the controller is busy or does not answer."""
        return self._send(requests.Request("GET", path, dict(headers), params=query), _MAX_ATTEMPTS)

    def post(self, path: str, headers: Mapping[str, str], body: Any, *, retry: bool = True) -> Reply:
        """Send a POST that the allow-list accepts.

        Logins must pass `retry=False`: controllers count them and lock accounts.
        """
        return self._send(requests.Request("POST", path, dict(headers), json=body), _MAX_ATTEMPTS if retry else 1)

    def sign_out(self, path: str, headers: Mapping[str, str]) -> None:
        """Make one quick try to sign out, even after `interrupt`. A session that is left behind expires by itself."""
        self._stopping.clear()
        request = self._prepare(requests.Request("POST", path, dict(headers)))
        if self._pace.seconds_to_wait() <= _SIGN_OUT_SECONDS:
            with contextlib.suppress(ReadError, StoppingError):
                self._attempt(request, _SIGN_OUT_SECONDS)

    def pause(self, seconds: float) -> None:
        """Wait for so many seconds, or until `interrupt` is called."""
        self._clock.sleep(seconds, self._stopping)

    def interrupt(self) -> None:
        """End the current wait or request with StoppingError. This is called from another thread."""
        self._stopping.set()
        self._line.cut()

    def close(self) -> None:
        """Close the connection."""
        self._adapter.close()

    def _prepare(self, request: requests.Request) -> requests.PreparedRequest:
        """Return a request that is ready to send, given one whose url is only a path. Refuse any that could write."""
        path = str(request.url)
        if not _is_plain_path(path) or (request.method == "POST" and not self._is_read_only(path, request.json)):
            raise ReadError(f"refused to send a {request.method} that is not on the read-only list")
        request.url = self._settings.url + path
        request.headers = _HEADERS | dict(request.headers)
        try:
            return request.prepare()
        except requests.RequestException, ValueError:
            raise ControllerError("the url, a credential or a session token cannot be sent over HTTP") from None

    def _send(self, request: requests.Request, max_attempts: int) -> Reply:
        """Return the first answer that is not "busy", waiting longer after each attempt."""
        prepared = self._prepare(request)
        attempt = 0
        while True:
            attempt += 1
            try:
                reply = self._attempt(prepared, self._settings.timeout.total_seconds())
            except TransientError as error:
                # A timeout is not retried: a controller so slow is not helped by being asked again.
                if attempt == max_attempts or isinstance(error, _TimedOutError):
                    raise
                problem = str(error)
                wait_seconds = _back_off(_FIRST_BACK_OFF_SECONDS, attempt)
            else:
                if reply.status not in _BUSY_STATUSES:
                    return reply
                problem = f"HTTP {reply.status}"
                wait_seconds = self._note_busy_reply(reply, attempt)
                if attempt == max_attempts:
                    raise _busy_error(reply)
            log.debug("retrying", path=prepared.path_url, problem=problem, wait_seconds=round(wait_seconds, 1))
            self._clock.sleep(wait_seconds, self._stopping)

    def _note_busy_reply(self, reply: Reply, attempt: int) -> float:
        """Return the seconds to sleep before retrying after a busy reply, or put all requests on hold and return 0.

        A Retry-After or an HTTP 429 binds every later request too, so that wait is given to `_pace`, which spaces the
        requests and makes the next attempt wait.
        """
        retry_after_seconds = reply.retry_after(self._clock.now())
        if retry_after_seconds is None and reply.status != 429:
            return _back_off(_FIRST_BACK_OFF_SECONDS, attempt)
        wait = _back_off(_RATE_LIMIT_BACK_OFF_SECONDS, attempt) if retry_after_seconds is None else retry_after_seconds
        self._pace.hold(min(wait, _MAX_HOLD_SECONDS))
        return 0

    def _wait_for_slot(self) -> None:
        """Sleep until the next request may be sent. Raise ControllerError instead if a long Retry-After is in force."""
        held_seconds = self._pace.seconds_held()
        if held_seconds > _MAX_SLEEP_SECONDS:
            wait = format_duration(timedelta(seconds=held_seconds))
            raise ControllerError(f"the controller asked for a pause (Retry-After); {wait} of it is left")
        if wait_seconds := self._pace.seconds_to_wait():
            self._clock.sleep(wait_seconds, self._stopping)

    def _attempt(self, request: requests.PreparedRequest, seconds: float) -> Reply:
        """Send a request once, in its turn, and cut the line unless the whole answer comes within so many seconds.

        Cutting the line shuts the socket down. Both the timer here and `interrupt` do that, and `_stopping` tells which
        it was: StoppingError is raised for an interrupt, and _TimedOutError for the timer.
        """
        self._wait_for_slot()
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
            # This is reported below, like a cut.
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
        """Send a request and read its whole answer.

        `seconds` limits each wait on the socket, and not the whole exchange.
        """
        timeout = (min(_CONNECT_SECONDS, seconds), seconds)
        with self._adapter.send(request, stream=True, timeout=timeout, verify=self._verify) as response:
            body = _read_body(response, self._settings.max_response_mib)
            cookies = {cookie.name: cookie.value or "" for cookie in response.cookies}
            return Reply(response.status_code, response.headers, cookies, body, self._decoder)


def _is_plain_path(path: str) -> bool:
    """Return whether a path leads where it seems to. Parts of it come from the controller, which is not trusted."""
    has_dot_segment = any(segment in (".", "..") for segment in path.split("/"))
    return path.startswith("/") and not has_dot_segment and "?" not in path and "#" not in path


def _read_body(response: requests.Response, max_mib: float) -> bytes:
    """Return an answer's body, decompressed. Raise ReadError if it would take too much memory to hold or to parse."""
    max_bytes = max_mib * 2**20
    body = bytearray()
    for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=True):
        body += chunk
        if len(body) > max_bytes:
            raise ReadError(f"the answer is over {max_mib:g} MiB (max_response_mib)")
    max_values = max_bytes / _MIN_BYTES_PER_VALUE
    # Commas and opening brackets give an estimate of the number of values, without parsing.
    if len(body) > max_values and body.count(b",") + body.count(b"[") + body.count(b"{") > max_values:
        raise ReadError(f"the answer has over {max_values:.0f} values (max_response_mib)")
    return bytes(body)


def _back_off(first_seconds: float, attempt: int) -> float:
    """Return a wait that doubles with each attempt, and is a little longer at random."""
    return first_seconds * 2.0 ** (attempt - 1) * random.uniform(1, 1.25)


def _busy_error(reply: Reply) -> ReadError:
    """Return the error for a controller that was still busy at the last attempt."""
    if reply.status == 429:
        return RateLimitedError("HTTP 429: the controller is limiting requests")
    return TransientError(f"HTTP {reply.status}: the controller is restarting or overloaded")


def _verify_option(settings: SourceSettings) -> bool | str:
    """Return `verify` for `requests`: the file of authorities to trust, or whether to ask the public ones."""
    if settings.insecure:
        # The collector logs this once at start, instead.
        warnings.filterwarnings("ignore", category=urllib3.exceptions.InsecureRequestWarning)
    if not settings.ca_file:
        # A pinned fingerprint is checked by LineAdapter, in place of any authority.
        return not (settings.fingerprint or settings.insecure)
    try:
        ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        reason = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise SettingError("ca_file", f"cannot use {settings.ca_file}: {reason}") from None
    return str(settings.ca_file)
