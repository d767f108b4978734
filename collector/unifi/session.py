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
from collector.unifi.envelopes import error_code, is_signed_out, status_of, unwrap
from store.periods import format_period


class ConsoleKind(NamedTuple):
    prefix: str
    login: str
    logout: str


UNIFI_OS = ConsoleKind("/proxy/network", "/api/auth/login", "/api/auth/logout")
STANDALONE = ConsoleKind("", "/api/login", "/api/logout")
_CONSOLES = {"unifi-os": UNIFI_OS, "standalone": STANDALONE}

# A POST anywhere else creates or changes something.
_READ_POSTS = re.compile(
    r"/api(/auth)?/log(in|out)"
    r"|(/proxy/network)?/api/s/[^/]+/stat/(event|ips/event|sitedpi|report/(5minutes|hourly|daily)\.(site|ap|gw|user))"
    r"|(/proxy/network)?/v2/api/site/[^/]+/system-log/(all|admin-activity)"
)

# Consoles allow five logins a minute; one is left for whoever else uses the account.
_LOGINS_A_MINUTE = 4
_TOO_SOON = "the session keeps ending; not logging in again yet, to avoid a lockout"
_FIRST_HOLD = timedelta(minutes=15)
_LONGEST_HOLD = timedelta(hours=12)


def _is_read(path: str, body: Any) -> bool:
    return _READ_POSTS.fullmatch(path) is not None


class Session:
    def __init__(self, settings: SourceSettings, credentials: Credentials, clock: Clock) -> None:
        self.transport = Transport(settings, clock, _is_read)
        self._credentials, self._clock = credentials, clock
        self._configured_console = _CONSOLES.get(settings.console or "")
        self._console = self._configured_console or UNIFI_OS
        self._cookies: dict[str, str] = {}
        self._csrf_token: str | None = None
        self._logins: deque[float] = deque(maxlen=_LOGINS_A_MINUTE)
        self._refusal, self._hold, self._held_until = "", timedelta(), 0.0
        self._has_logged_in = self._was_accepted = False

    def begin_poll(self) -> None:
        if not (self._was_accepted or self._has_logged_in):
            # A proxy may answer an expired session with its own page, and never with a 401.
            self._cookies = {}
        self._has_logged_in = self._was_accepted = False

    @property
    def has_api_key(self) -> bool:
        return self._credentials.api_key is not None

    def get(self, path: str, query: dict[str, Any] | None = None) -> Reply:
        return self._request(lambda: self.transport.get(self._console.prefix + path, self._headers(), query))

    def post(self, path: str, body: dict[str, Any]) -> Reply:
        return self._request(lambda: self.transport.post(self._console.prefix + path, self._headers(), body))

    def key_advice(self) -> str | None:
        """Costs a request, so it is only for when nothing can be read."""
        with contextlib.suppress(ReadError):
            if self._credentials.api_key and self._identify_console() == STANDALONE:
                return "this looks like a stand-alone controller, which takes no API key: use username and password"
        return None

    def close(self) -> None:
        if self._cookies:
            self.transport.sign_out(self._console.logout, self._headers())
        self.transport.close()

    def _request(self, send: Callable[[], Reply]) -> Reply:
        if not self._credentials.api_key and not self._cookies:
            self._log_in()
        reply = self._keep_tokens(send())
        if is_signed_out(reply) and not self._credentials.api_key and self._may_log_in():
            self._log_in()
            reply = self._keep_tokens(send())
        if not is_signed_out(reply):
            if status_of(reply) == 200 and reply.payload is not None:
                self._was_accepted, self._hold = True, timedelta()
            return reply
        if self._was_accepted:
            raise ReadError("the controller refused this request as not signed in (HTTP 401)")
        if self._credentials.api_key:
            advice = self.key_advice() or "make one in the Network application, under Integrations"
            raise ControllerError(f"the API key was refused (HTTP 401); {advice}")
        if self._has_logged_in:
            raise self._refused("the controller accepted the login, but then not its session")
        raise ControllerError(_TOO_SOON)

    def _may_log_in(self) -> bool:
        is_at_limit = len(self._logins) == _LOGINS_A_MINUTE and self._clock.monotonic() - self._logins[0] < 60
        return not (self._has_logged_in or is_at_limit)

    def _log_in(self) -> None:
        now = self._clock.monotonic()
        if now < self._held_until:
            raise self._refused_until(self._held_until - now)
        if not self._may_log_in():
            raise ControllerError(_TOO_SOON)
        try:
            self._console = self._identify_console()
            self._has_logged_in, self._cookies, self._csrf_token = True, {}, None
            self._logins.append(now)
            body = {"username": self._credentials.username, "password": self._credentials.password}
            reply = self.transport.post(self._console.login, {}, body | {"rememberMe": True}, retry=False)
            self._accept_login(reply)
        except RateLimitedError:
            raise self._refused("too many logins (HTTP 429); an API key has no such limit") from None
        except ControllerError:
            raise
        except ReadError as error:
            raise ControllerError(f"cannot log in: {error}") from None

    def _accept_login(self, reply: Reply) -> None:
        status, code = status_of(reply), error_code(reply)
        if status == 499 or code == "api.err.Ubic2faTokenRequired":
            raise self._refused("this account needs a second factor (MFA); use an API key or a local account")
        if status in (400, 401, 403) or code == "api.err.Invalid":
            raise self._refused(f"the username or password was refused (HTTP {status})")
        if reply.body or status != 200 or not reply.cookies:
            unwrap(reply)
        if not reply.cookies:
            raise ReadError("the answer has no session cookie")
        self._keep_tokens(reply)

    def _identify_console(self) -> ConsoleKind:
        """Asked again at each login, because a console that is starting can answer like the other kind."""
        if self._configured_console:
            return self._configured_console
        front_page = self.transport.get("/", {"Accept": "text/html"})
        if front_page.status >= 500:
            front_page.json()
        return UNIFI_OS if front_page.status == 200 else STANDALONE

    def _headers(self) -> dict[str, str]:
        if self._credentials.api_key:
            return {"X-API-KEY": self._credentials.api_key}
        headers = {"Cookie": "; ".join(f"{name}={value}" for name, value in self._cookies.items())}
        return headers | ({"X-CSRF-Token": self._csrf_token} if self._csrf_token else {})

    def _keep_tokens(self, reply: Reply) -> Reply:
        if not self._credentials.api_key:
            self._cookies |= reply.cookies
            offered = (reply.headers.get(name) for name in ("X-Updated-CSRF-Token", "X-CSRF-Token"))
            self._csrf_token = next(filter(None, offered), reply.cookies.get("csrf_token", self._csrf_token))
        return reply

    def _refused(self, reason: str) -> ControllerError:
        self._refusal, self._cookies = reason, {}
        self._hold = min(self._hold * 2 or _FIRST_HOLD, _LONGEST_HOLD)
        self._held_until = self._clock.monotonic() + self._hold.total_seconds()
        return self._refused_until(self._hold.total_seconds())

    def _refused_until(self, seconds: float) -> ControllerError:
        wait = format_period(timedelta(seconds=seconds))
        return ControllerError(f"{self._refusal}; the next login is in {wait}, or when the collector restarts")
