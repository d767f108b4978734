"""The simulated UniFi console: it authenticates requests, refuses writes and counts what clients did."""

import json
import threading
from collections.abc import Callable
from datetime import datetime, timedelta

from simulator.server import App, Request, Response
from simulator.unifi import api_routes
from simulator.unifi.envelopes import error, ok
from simulator.unifi.fake_ids import SECRET_PREFIX
from simulator.unifi.platforms import BAD_API_KEY, STANDALONE, TOO_MANY_LOGINS, UNIFI_OS, Platform
from simulator.unifi.sessions import Sessions
from simulator.unifi.site import Row, Site
from simulator.unifi.system_info import CONTROLLER_ID, SystemInfo
from simulator.unifi.versions import OLD_EVENTS_FROZEN, parse_release

_API_ROOTS = ("/api/", "/v2/api/", "/integration/")
_SESSION_PATHS = {UNIFI_OS.login_path, UNIFI_OS.logout_path, STANDALONE.login_path, STANDALONE.logout_path}


class Console:
    """A simulated UniFi console, to be passed to `serve`.

    With `standalone` it is the self-hosted Network application, and otherwise a console that runs UniFi OS.

    `overrides` holds answers that replace the usual ones, by the end of a path, such as "stat/device"; the longest
    match wins. An override applies only after the request has passed whatever authentication its path needs, and never
    to a write.

    `requests`, `logins` and `writes` record what clients did, for tests to check.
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
        # The devices that await adoption, as `integration.pending_device` builds them.
        self.pending_devices: list[Row] = []
        self.overrides: dict[str, Response | App] = {}
        # (method, path) of each request.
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
        """The version of UniFi Network. Setting it upgrades or downgrades the console."""
        return self._version

    @version.setter
    def version(self, version: str) -> None:
        # stat/event and stat/alarm gain no rows from OLD_EVENTS_FROZEN on. Note when the console leaves an older
        # release, because that is where their rows end.
        if parse_release(self._version) < OLD_EVENTS_FROZEN:
            self._old_events_end = self.now()
        self._version = version
        for site in self.sites:
            # A site's script asks for an update by setting this. Any such request is now settled.
            site.pending_version = None

    def expire_sessions(self) -> None:
        """End every session, so that clients must log in again."""
        self._sessions.close_all()

    def __call__(self, request: Request) -> Response:
        """Answer one request."""
        with self._lock:
            self._install_update()
            answer = self._dispatch(request)
        # Outside the lock, so an override that hangs holds up no other request.
        if isinstance(answer, Response):
            return answer
        return answer(request)

    @property
    def _platform(self) -> Platform:
        """The platform that the console runs on."""
        return STANDALONE if self.standalone else UNIFI_OS

    def _install_update(self) -> None:
        """Take on the new version, if a site's script has asked for an update."""
        for site in self.sites:
            if site.pending_version:
                self.version = site.pending_version

    def _dispatch(self, request: Request) -> Response | App:
        """Count a request, and return its response or the function that will produce it."""
        platform = self._platform
        route = (request.method, request.path)
        self.requests.append(route)
        if self._is_write(request):
            self.writes += 1
            return error(403, "NoPermission")
        if route == ("POST", platform.login_path):
            self.logins += 1
            return self._find_override(request) or self._log_in(request)
        if request.path == "/":
            return self._find_override(request) or platform.front_page
        if request.path == "/status" and self.standalone:
            return self._find_override(request) or ok([], up=True, server_version=self.version, uuid=CONTROLLER_ID)
        if not request.path.removeprefix(platform.prefix).startswith(_API_ROOTS):
            return self._find_override(request) or platform.wrong_path
        if refusal := self._check_authentication(request):
            return refusal
        return self._find_override(request) or self._answer_authenticated

    def _is_write(self, request: Request) -> bool:
        """Return whether a request would change something on a real console."""
        # Accept the paths of both platforms here: a read or a login meant for the other one fails, but is no write.
        path = request.path.removeprefix(UNIFI_OS.prefix)
        if request.method == "POST" and path in _SESSION_PATHS:
            return False
        return api_routes.is_write(request.method, path)

    def _find_override(self, request: Request) -> Response | App | None:
        """Return the override with the longest key that the request's path ends with, if any."""
        suffixes = [suffix for suffix in self.overrides if request.path.endswith(suffix)]
        if not suffixes:
            return None
        return self.overrides[max(suffixes, key=len)]

    def _log_in(self, request: Request) -> Response:
        """Check a user name and password, and open a session."""
        try:
            body = json.loads(request.body)
            credentials = body["username"], body["password"]
        except ValueError, KeyError, TypeError:
            return self._platform.wrong_password
        if credentials != (self.username, self.password):
            return self._platform.wrong_password
        session = self._sessions.open(self.now(), jwt=not self.standalone)
        if session is None:
            return TOO_MANY_LOGINS
        for site in self.sites:
            site.now = self.now()
            site.record_sign_in(self.username)
        return self._platform.logged_in(self.username, session)

    def _check_authentication(self, request: Request) -> Response | None:
        """Return the refusal for a request that has no valid API key or session, or else None."""
        # The self-hosted application ignores an API key, and so needs a session.
        if "X-API-KEY" in request.headers and not self.standalone:
            if request.headers["X-API-KEY"] != self.api_key:
                return BAD_API_KEY
            return None
        session = self._sessions.find(self._session_token(request), self.now())
        if session is None:
            return self._platform.no_session
        if request.method == "POST" and request.headers.get("X-CSRF-Token") != session.csrf_token:
            return self._platform.no_csrf_token
        return None

    def _session_token(self, request: Request) -> str:
        """Return the value of the request's session cookie, or an empty string."""
        for cookie in request.headers.get("Cookie", "").split(";"):
            name, _, value = cookie.strip().partition("=")
            if name == self._platform.cookie:
                return value
        return ""

    def _answer_authenticated(self, request: Request) -> Response:
        """Answer a request that has passed authentication: a logout, or a read of a route."""
        platform = self._platform
        now = self.now()
        if (request.method, request.path) == ("POST", platform.logout_path):
            self._sessions.close(self._session_token(request))
            return platform.logged_out
        # Such as /api/s/... on UniFi OS, where it lacks /proxy/network.
        if not request.path.startswith(platform.prefix):
            return platform.wrong_path
        system = SystemInfo(
            version=self.version,
            standalone=self.standalone,
            uptime=max(0, int((now - self._started).total_seconds())),
            sites=self.sites,
            pending_devices=self.pending_devices,
            old_events_end=self._old_events_end,
        )
        return api_routes.answer(request, request.path.removeprefix(platform.prefix), system, now)
