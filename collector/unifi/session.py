"""Stays signed in to a console with as few logins as possible: too many lock the account out."""

import contextlib
import re
from collections import deque
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

from collector.base.clock import Clock
from collector.base.credentials import Credentials
from collector.base.errors import ControllerError, RateLimitedError, ReadError
from collector.base.settings import SourceSettings
from collector.transport.reply import Reply
from collector.transport.transport import Transport
from collector.unifi.envelopes import error_code, http_status, is_signed_out, unwrap
from store.durations import format_duration


class ConsolePaths(NamedTuple):
    """Where one sort of console serves the Network API, and where it signs users in and out."""

    prefix: str
    login: str
    logout: str


_UNIFI_OS = ConsolePaths(prefix="/proxy/network", login="/api/auth/login", logout="/api/auth/logout")
_STANDALONE = ConsolePaths(prefix="", login="/api/login", logout="/api/logout")
# By the value of the config key `console`.
_CONSOLES = {"unifi-os": _UNIFI_OS, "standalone": _STANDALONE}

# A POST anywhere else creates or changes something.
_READ_ONLY_POSTS = re.compile(
    r"/api(/auth)?/log(in|out)"
    r"|(/proxy/network)?/api/s/[^/]+/stat/(event|ips/event|sitedpi|report/(5minutes|hourly|daily)\.(site|ap|gw|user))"
    r"|(/proxy/network)?/v2/api/site/[^/]+/system-log/(all|admin-activity)"
)

# Consoles allow five logins a minute; one is left for whoever else uses the account.
_MAX_LOGINS_PER_MINUTE = 4
_TOO_SOON_TO_LOG_IN_AGAIN = "the session keeps ending; not logging in again yet, to avoid a lockout"
# After a refused login, the next waits this long. The wait doubles with each further refusal.
_FIRST_BACKOFF = timedelta(minutes=15)
_MAX_BACKOFF = timedelta(hours=12)


def _is_read_only(path: str, body: Any) -> bool:
    """Return whether a POST to this path is known to change nothing. The transport sends no other."""
    return _READ_ONLY_POSTS.fullmatch(path) is not None


class Session:
    """Sends requests to one console, with its API key or with a login that lasts from poll to poll."""

    def __init__(self, settings: SourceSettings, credentials: Credentials, clock: Clock) -> None:
        self.transport = Transport(settings, clock, _is_read_only)
        self._credentials = credentials
        self._clock = clock
        self._configured_paths = _CONSOLES.get(settings.console or "")
        self._paths = self._configured_paths or _UNIFI_OS
        self._cookies: dict[str, str] = {}
        self._csrf_token: str | None = None
        # Times are by the monotonic clock.
        self._login_times: deque[float] = deque(maxlen=_MAX_LOGINS_PER_MINUTE)
        self._refusal_reason = ""
        self._backoff = timedelta()
        self._next_login_at = 0.0
        # Whether the current poll has tried a login, and whether it has had a request accepted.
        self._has_tried_login = False
        self._was_accepted = False

    def begin_poll(self) -> None:
        """Start a poll, in which one login is allowed."""
        if not (self._was_accepted or self._has_tried_login):
            # A proxy may answer an expired session with its own page, and never with a 401. So after a poll in which
            # nothing was accepted and no login was tried, the session is dropped, to force a login.
            self._cookies = {}
        self._has_tried_login = False
        self._was_accepted = False

    @property
    def has_api_key(self) -> bool:
        """Whether requests carry an API key, and so need no login."""
        return self._credentials.api_key is not None

    def get(self, path: str, query: dict[str, Any] | None = None) -> Reply:
        """Return the reply to a GET from the Network API."""
        return self._send_signed_in(lambda: self.transport.get(self._paths.prefix + path, self._headers(), query))

    def post(self, path: str, body: dict[str, Any]) -> Reply:
        """Return the reply to a query that the Network API takes as a POST."""
        return self._send_signed_in(lambda: self.transport.post(self._paths.prefix + path, self._headers(), body))

    def api_key_advice(self) -> str | None:
        """Return advice for the user if this console takes no API key, and one is configured.

        It costs a request, so it is only for when nothing can be read.
        """
        with contextlib.suppress(ReadError):
            if self._credentials.api_key and self._identify_console() == _STANDALONE:
                return "this looks like a stand-alone controller, which takes no API key: use username and password"
        return None

    def close(self) -> None:
        """Sign out, and close the connection."""
        if self._cookies:
            self.transport.sign_out(self._paths.logout, self._headers())
        self.transport.close()

    def _send_signed_in(self, send: Callable[[], Reply]) -> Reply:
        """Return the reply to a request, logging in first if there is no session or if it has ended."""
        uses_password = not self._credentials.api_key
        if uses_password and not self._cookies:
            self._log_in()
        reply = send()
        self._keep_tokens(reply)
        if uses_password and is_signed_out(reply) and self._may_log_in():
            self._log_in()
            reply = send()
            self._keep_tokens(reply)
        if is_signed_out(reply):
            raise self._signed_out_error()
        if http_status(reply) == 200 and reply.payload is not None:
            # The credentials work, so the wait after a refused login starts again from its shortest.
            self._was_accepted = True
            self._backoff = timedelta()
        return reply

    def _signed_out_error(self) -> ReadError:
        """Return the error for a request that was refused as not signed in, when no further login may be tried.

        A ControllerError ends the poll. If a fresh login has not helped, this also postpones the next login.
        """
        if self._was_accepted:
            # Other requests of this poll worked, so this costs only one kind.
            return ReadError("the controller refused this request as not signed in (HTTP 401)")
        if self._credentials.api_key:
            advice = self.api_key_advice() or "make one in the Network application, under Integrations"
            return ControllerError(f"the API key was refused (HTTP 401); {advice}")
        if self._has_tried_login:
            return self._back_off("the controller accepted the login, but then not its session")
        # The session has expired, and the last login was too recent to try another.
        return ControllerError(_TOO_SOON_TO_LOG_IN_AGAIN)

    def _may_log_in(self) -> bool:
        """Return whether another login is within the limits for one poll and for one minute."""
        if self._has_tried_login:
            return False
        if len(self._login_times) < _MAX_LOGINS_PER_MINUTE:
            return True
        # Only the latest logins are kept, so this asks whether the oldest of them is a minute old.
        return self._clock.monotonic() - self._login_times[0] >= 60

    def _log_in(self) -> None:
        """Start a new session. Any failure is a ControllerError, because nothing can be read without one."""
        now = self._clock.monotonic()
        if now < self._next_login_at:
            raise self._refusal_error(wait=timedelta(seconds=self._next_login_at - now))
        if not self._may_log_in():
            raise ControllerError(_TOO_SOON_TO_LOG_IN_AGAIN)
        try:
            self._paths = self._identify_console()
            self._has_tried_login = True
            self._cookies = {}
            self._csrf_token = None
            self._login_times.append(now)
            body = {"username": self._credentials.username, "password": self._credentials.password, "rememberMe": True}
            self._accept_login(self.transport.post(self._paths.login, {}, body, retry=False))
        except RateLimitedError:
            raise self._back_off("too many logins (HTTP 429); an API key has no such limit") from None
        except ControllerError:
            raise
        except ReadError as error:
            raise ControllerError(f"cannot log in: {error}") from None

    def _accept_login(self, reply: Reply) -> None:
        """Keep the session that the reply to a login gives, or raise the reason why it gives none."""
        status = http_status(reply)
        code = error_code(reply)
        if status == 499 or code == "api.err.Ubic2faTokenRequired":
            raise self._back_off("this account needs a second factor (MFA); use an API key or a local account")
        if status in (400, 401, 403) or code == "api.err.Invalid":
            raise self._back_off(f"the username or password was refused (HTTP {status})")
        # A success with a cookie and no body is accepted as it is: it has no JSON to unwrap.
        is_bare_success = status == 200 and bool(reply.cookies) and not reply.body
        if not is_bare_success:
            # This raises any error that the reply reports.
            unwrap(reply)
        if not reply.cookies:
            raise ReadError("the answer has no session cookie")
        self._keep_tokens(reply)

    def _identify_console(self) -> ConsolePaths:
        """Return the paths of this sort of console. Only UniFi OS serves its front page without a redirect.

        This is asked again at each login, because a console that is starting can answer like the other sort.
        """
        if self._configured_paths:
            return self._configured_paths
        front_page = self.transport.get("/", {"Accept": "text/html"})
        if front_page.status >= 500:
            # This raises the error that fits the status.
            front_page.json()
        return _UNIFI_OS if front_page.status == 200 else _STANDALONE

    def _headers(self) -> dict[str, str]:
        """Return the headers that prove who is asking."""
        if self._credentials.api_key:
            return {"X-API-KEY": self._credentials.api_key}
        headers = {"Cookie": "; ".join(f"{name}={value}" for name, value in self._cookies.items())}
        if self._csrf_token:
            headers["X-CSRF-Token"] = self._csrf_token
        return headers

    def _keep_tokens(self, reply: Reply) -> None:
        """Keep the cookies and the CSRF token of a reply. Any reply may renew them."""
        if self._credentials.api_key:
            return
        self._cookies |= reply.cookies
        header_token = reply.headers.get("X-Updated-CSRF-Token") or reply.headers.get("X-CSRF-Token")
        self._csrf_token = header_token or reply.cookies.get("csrf_token", self._csrf_token)

    def _back_off(self, reason: str) -> ControllerError:
        """Put off the next login after a refusal, and return the error to raise."""
        self._refusal_reason = reason
        self._cookies = {}
        self._backoff = min(self._backoff * 2, _MAX_BACKOFF) if self._backoff else _FIRST_BACKOFF
        self._next_login_at = self._clock.monotonic() + self._backoff.total_seconds()
        return self._refusal_error(wait=self._backoff)

    def _refusal_error(self, wait: timedelta) -> ControllerError:
        """Return an error that says why the last login was refused, and when the next is."""
        return ControllerError(
            f"{self._refusal_reason}; the next login is in {format_duration(wait)}, or when the collector restarts"
        )
