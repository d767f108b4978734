"""The simulated FMC's REST API: it enforces limits, sessions and permissions, and counts what clients did."""

import base64
import json
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from urllib.parse import urlencode

from simulator.fmc.api_routes import Routes
from simulator.fmc.errors import RefusalError, not_found, whole_number
from simulator.fmc.paging import DEFAULT_LIMIT, ApiList, Renderer
from simulator.fmc.rows import GLOBAL
from simulator.fmc.session import Session
from simulator.fmc.state import FmcState
from simulator.server import Request, Response

CLOUD_PREFIX = "/firewall/v1/cdfmc"
MAX_REQUESTS_PER_MINUTE = 120
MAX_CONCURRENT_REQUESTS = 10
_MINUTE = timedelta(minutes=1)
_AUTH = "/api/fmc_platform/v1/auth"


class Api:
    """A simulated FMC, to be passed to `serve`.

    With a `cloud_token` it is a cloud-delivered FMC, which takes that bearer token and serves under CLOUD_PREFIX.
    """

    def __init__(
        self,
        fmc: FmcState,
        now: Callable[[], datetime],
        *,
        username: str = "yesternet",
        password: str = "FAKE-SECRET-fmc-password",
        cloud_token: str | None = None,
    ) -> None:
        self.fmc_state = fmc
        self.username = username
        self.password = password
        self.cloud_token = cloud_token
        self.max_per_page = 1000
        self.refuses_refresh = False
        # The start of the links in answers. With None they point to https://fmc.invalid, because a real FMC's links can
        # be wrong too.
        self.own_url: str | None = None
        # Paths that end with one of these are refused with 403.
        self.forbidden: set[str] = set()
        # Responses that replace the usual ones, by the end of a path. A function that returns None replaces nothing.
        self.overrides: dict[str, Response | Callable[[Request], Response | None]] = {}
        # What clients did, for tests to check.
        self.requests: list[tuple[datetime, Request]] = []
        self.logins = 0
        self.refreshes = 0
        self.logouts = 0
        self.refusals_429 = 0
        self.writes = 0
        self._now = now
        self._session: Session | None = None
        self._admitted_times: list[datetime] = []
        self._in_flight = 0
        self._routes = Routes(fmc)
        self._renderer = Renderer(fmc.by_id)
        self._lock = threading.RLock()
        # `_lock` guards the FMC's state, and this one the counts of requests. They are separate so that a request that
        # is waiting for `_lock` already counts as in flight.
        self._limits_lock = threading.Lock()
        self._session_routes = {
            f"{_AUTH}/generatetoken": self._log_in,
            f"{_AUTH}/refreshtoken": self._refresh,
            f"{_AUTH}/revokeaccess": self._log_out,
        }

    def evict(self) -> None:
        """End the session, as another login to the account would."""
        self._session = None

    def __call__(self, request: Request) -> Response:
        """Answer one request, or refuse it with 429 if it is over a limit."""
        with self._limits_lock:
            now = self._now()
            self.requests.append((now, request))
            if request.method != "GET" and not self._is_session_request(request):
                self.writes += 1
            if not self._admit(now):
                self.refusals_429 += 1
                return RefusalError(429, "Too many requests.").response
        try:
            return self._answer(request, now)
        except RefusalError as refusal:
            return refusal.response
        finally:
            with self._limits_lock:
                self._in_flight -= 1

    def _admit(self, now: datetime) -> bool:
        """Return whether the limits allow one more request, and count it against them if they do."""
        # Keep only the last minute's times. Future ones are dropped too, because a simulated clock can go back.
        window_start = now - _MINUTE
        self._admitted_times = [time for time in self._admitted_times if window_start < time <= now]
        if len(self._admitted_times) >= MAX_REQUESTS_PER_MINUTE or self._in_flight >= MAX_CONCURRENT_REQUESTS:
            return False
        self._admitted_times.append(now)
        self._in_flight += 1
        return True

    def _is_session_request(self, request: Request) -> bool:
        """Return whether a request is a login, a refresh of tokens or a logout."""
        return request.method == "POST" and request.path in self._session_routes

    def _answer(self, request: Request, now: datetime) -> Response:
        """Answer a request that is within the limits."""
        self.fmc_state.now = max(self.fmc_state.now, now)
        if self.cloud_token and not request.path.startswith(f"{CLOUD_PREFIX}/"):
            raise not_found()
        if self._is_session_request(request):
            if override := self._overridden_response(request):
                return override
            with self._lock:
                return self._session_routes[request.path](request, now)
        self._authenticate(request, now)
        try:
            response = self._overridden_response(request) or self._read(request)
        except RefusalError as refusal:
            response = refusal.response
        self._audit_request(request, response, now)
        return response

    def _audit_request(self, request: Request, response: Response, now: datetime) -> None:
        """Write a request to the audit log, as a real FMC does even for reads."""
        # The domain is the one whose UUID is in the path, or else Global.
        domain = next((part for part in request.path.split("/") if part in self.fmc_state.domains), GLOBAL)
        message = f"{request.method} https://fmc.invalid{request.path} ({response.status})"
        with self._lock:
            self.fmc_state.audit.write(now, domain, self.username, "API", message)

    def _overridden_response(self, request: Request) -> Response | None:
        """Return the response of the first override that applies to a request, if any does."""
        for suffix, override in list(self.overrides.items()):
            if not request.path.endswith(suffix):
                continue
            response = override(request) if callable(override) else override
            if response:
                return response
        return None

    def _authenticate(self, request: Request, now: datetime) -> None:
        """Refuse a request unless it carries a valid token."""
        if self.cloud_token:
            is_known = request.headers.get("Authorization") == f"Bearer {self.cloud_token}"
        else:
            session = self._session
            is_known = session is not None and session.accepts(request.headers.get("X-auth-access-token"), now)
        if not is_known:
            raise RefusalError(401, "Access token invalid.")

    def _log_in(self, request: Request, now: datetime) -> Response:
        """Check the user name and password, and start a session that replaces any earlier one."""
        credentials = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        if request.headers.get("Authorization") != f"Basic {credentials}":
            raise RefusalError(401, "User authentication failed.")
        self.logins += 1
        self.fmc_state.audit.write(now, GLOBAL, self.username, "Login", "Login Success")
        return self._start_session(Session(self.logins, now))

    def _refresh(self, request: Request, now: datetime) -> Response:
        """Exchange the session's tokens for new ones."""
        refresh_token = request.headers.get("X-auth-refresh-token")
        if not refresh_token:
            raise RefusalError(400, "No refresh token found")
        session = None
        if self._session is not None:
            session = self._session.refreshed(request.headers.get("X-auth-access-token"), refresh_token, now)
        if session is None or self.refuses_refresh:
            raise RefusalError(401, "Invalid refresh token")
        self.refreshes += 1
        return self._start_session(session)

    def _log_out(self, request: Request, now: datetime) -> Response:
        """End the session."""
        self._authenticate(request, now)
        self.logouts += 1
        self._session = None
        return Response(204)

    def _start_session(self, session: Session) -> Response:
        """Make a session the current one, and return the response that carries its tokens in headers."""
        self._session = session
        headers = {
            "X-auth-access-token": session.access_token,
            "X-auth-refresh-token": session.refresh_token,
            "USER_UUID": "f3c00000-0000-4000-8000-000000000002",
            "DOMAIN_ID": "111",
            "DOMAIN_UUID": GLOBAL,
            "global": GLOBAL,
            "DOMAINS": json.dumps([{"name": name, "uuid": uuid} for uuid, name in self.fmc_state.domains.items()]),
        }
        return Response(204, headers=list(headers.items()))

    def _read(self, request: Request) -> Response:
        """Answer an authenticated request with a page of a list, or with one row."""
        if request.method != "GET":
            raise RefusalError(405, "Method not allowed.")
        if request.path.endswith(tuple(self.forbidden)):
            raise RefusalError(403, "The user is not authorized to access this resource.")
        path = request.path.removeprefix(CLOUD_PREFIX) if self.cloud_token else request.path
        # Such as ["api", "fmc_config", "v1", "domain", <its UUID>, "object", "hosts"].
        segments = path.split("/")[1:]
        url = (self.own_url or "https://fmc.invalid") + request.path
        with self._lock:
            api_list = self._routes.find(segments, request.query)
            if api_list is None:
                return self._read_one(segments, request.query, url)
            return self._read_page(api_list, request.query, url)

    def _read_page(self, api_list: ApiList, query: dict[str, str], url: str) -> Response:
        """Return the page of a list that the query asks for."""
        _refuse_unknown_parameters(query, "offset", "limit", "expanded", *api_list.parameters)
        offset = whole_number("offset", query.get("offset", "0"))
        # A limit of 0 means the same as none.
        asked_limit = whole_number("limit", query.get("limit", "0")) or DEFAULT_LIMIT
        limit = min(asked_limit, self.max_per_page)
        expanded = query.get("expanded", "").lower() == "true"
        # The links to the next pages repeat the rest of the query only if they point to this server.
        other_parameters = {key: value for key, value in query.items() if key not in ("offset", "limit")}
        link_suffix = ""
        if self.own_url and other_parameters:
            link_suffix = f"&{urlencode(other_parameters)}"
        return Response.json(self._renderer.page(api_list, url, offset, limit, expanded, link_suffix))

    def _read_one(self, segments: list[str], query: dict[str, str], url: str) -> Response:
        """Return one row, for a path that is a list's path followed by an id."""
        *list_segments, row_id = segments or [""]
        list_url, _, _ = url.rpartition("/")
        # The list is looked up with an empty query, so that no filter hides the row.
        if api_list := self._routes.find(list_segments, {}):
            for index, row in enumerate(api_list.rows):
                if row.get("id") == row_id:
                    _refuse_unknown_parameters(query)
                    return Response.json(self._renderer.item(api_list, index, list_url, expanded=True))
        raise not_found()


def _refuse_unknown_parameters(query: dict[str, str], *known: str) -> None:
    """Refuse a request whose query has any parameter besides the known ones."""
    if unknown := sorted(query.keys() - known):
        raise RefusalError(400, f"Invalid query parameter: {', '.join(unknown)}")
