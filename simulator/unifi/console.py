"""The console: decides who may ask what, and keeps count."""

import json
import threading
from collections.abc import Callable
from datetime import datetime, timedelta

from simulator.server import App, Request, Response
from simulator.unifi import routes
from simulator.unifi.envelopes import error, ok
from simulator.unifi.fake_ids import SECRET_PREFIX
from simulator.unifi.kinds import BAD_API_KEY, STANDALONE, TOO_MANY_LOGINS, UNIFI_OS, Kind
from simulator.unifi.sessions import Sessions
from simulator.unifi.site import Row, Site
from simulator.unifi.system import CONTROLLER_ID, System
from simulator.unifi.versions import OLD_EVENTS_FROZEN, release

_API_ROOTS = ("/api/", "/v2/api/", "/integration/")
_SESSION_PATHS = {path for kind in (UNIFI_OS, STANDALONE) for path in (kind.login_path, kind.logout_path)}


class Console:
    """An app for `serve`.

    `overrides` replaces the answer for paths that end with a key; the longest key wins. A request
    meets it only after passing whatever authentication its path needs, and a write never does.
    """

    def __init__(
        self,
        sites: list[Site],
        now: Callable[[], datetime],
        *,
        standalone: bool = False,
        api_key: str = f"{SECRET_PREFIX}api-key",
        username: str = "viewer",
        password: str = f"{SECRET_PREFIX}password",
        version: str = "10.5.67",
    ) -> None:
        self.sites = sites
        self.now = now
        self.standalone = standalone
        self.api_key = api_key
        self.username = username
        self.password = password
        self.pending_devices: list[Row] = []
        self.overrides: dict[str, Response | App] = {}
        self.requests: list[tuple[str, str]] = []
        self.logins = 0
        self.writes = 0
        self._started = now() - timedelta(days=12)
        self._version = version
        self._old_events_end = self._started
        self._sessions = Sessions()
        self._lock = threading.Lock()

    @property
    def version(self) -> str:
        return self._version

    @version.setter
    def version(self, version: str) -> None:
        # The old event feed keeps what it held when the last release that wrote to it was replaced.
        if release(self._version) < OLD_EVENTS_FROZEN:
            self._old_events_end = self.now()
        self._version = version
        for site in self.sites:
            site.pending_version = None

    def expire_sessions(self) -> None:
        self._sessions.close_all()

    def __call__(self, request: Request) -> Response:
        with self._lock:
            self._install_update()
            answer = self._admit(request)
        # Outside the lock, so an override that hangs holds up no other request.
        return answer if isinstance(answer, Response) else answer(request)

    @property
    def _kind(self) -> Kind:
        return STANDALONE if self.standalone else UNIFI_OS

    def _install_update(self) -> None:
        for site in self.sites:
            if site.pending_version:
                self.version = site.pending_version

    def _admit(self, request: Request) -> Response | App:
        kind, route = self._kind, (request.method, request.path)
        self.requests.append(route)
        if self._is_write(request):
            self.writes += 1
            return error(403, "NoPermission")
        if route == ("POST", kind.login_path):
            self.logins += 1
            return self._override(request) or self._log_in(request)
        if request.path == "/":
            return self._override(request) or kind.front_page
        if request.path == "/status" and self.standalone:
            return self._override(request) or ok([], up=True, server_version=self.version, uuid=CONTROLLER_ID)
        if not request.path.removeprefix(kind.prefix).startswith(_API_ROOTS):
            return self._override(request) or kind.wrong_path
        return self._refusal(request) or self._override(request) or self._answer

    def _is_write(self, request: Request) -> bool:
        # A read or a login sent to the wrong kind of console fails, but it is no write.
        path = request.path.removeprefix(UNIFI_OS.prefix)
        if request.method == "POST" and path in _SESSION_PATHS:
            return False
        return routes.is_write(request.method, path)

    def _override(self, request: Request) -> Response | App | None:
        suffixes = [suffix for suffix in self.overrides if request.path.endswith(suffix)]
        return self.overrides[max(suffixes, key=len)] if suffixes else None

    def _log_in(self, request: Request) -> Response:
        try:
            body = json.loads(request.body)
            credentials = body["username"], body["password"]
        except ValueError, KeyError, TypeError:
            return self._kind.wrong_password
        if credentials != (self.username, self.password):
            return self._kind.wrong_password
        session = self._sessions.open(self.now(), jwt=not self.standalone)
        if session is None:
            return TOO_MANY_LOGINS
        for site in self.sites:
            site.now = self.now()
            site.record_sign_in(self.username)
        return self._kind.logged_in(self.username, session)

    def _refusal(self, request: Request) -> Response | None:
        if "X-API-KEY" in request.headers and not self.standalone:
            return None if request.headers["X-API-KEY"] == self.api_key else BAD_API_KEY
        session = self._sessions.find(self._token(request), self.now())
        if session is None:
            return self._kind.no_session
        if request.method == "POST" and request.headers.get("X-CSRF-Token") != session.csrf_token:
            return self._kind.no_csrf_token
        return None

    def _token(self, request: Request) -> str:
        for cookie in request.headers.get("Cookie", "").split(";"):
            name, _, value = cookie.strip().partition("=")
            if name == self._kind.cookie:
                return value
        return ""

    def _answer(self, request: Request) -> Response:
        kind, now = self._kind, self.now()
        if (request.method, request.path) == ("POST", kind.logout_path):
            self._sessions.close(self._token(request))
            return kind.logged_out
        if not request.path.startswith(kind.prefix):
            return kind.wrong_path
        uptime = max(0, int((now - self._started).total_seconds()))
        system = System(self.version, self.standalone, uptime, self.sites, self.pending_devices, self._old_events_end)
        return routes.answer(request, request.path.removeprefix(kind.prefix), system, now)
