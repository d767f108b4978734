"""The REST API's front door: limits, sessions, permissions and a tally of what clients did."""

import base64
import json
import threading
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from urllib.parse import urlencode

from simulator.fmc.errors import RefusalError, not_found, whole_number
from simulator.fmc.estate import Estate
from simulator.fmc.paging import DEFAULT_LIMIT, Renderer
from simulator.fmc.routes import Routes
from simulator.fmc.rows import GLOBAL
from simulator.fmc.session import Session
from simulator.server import Request, Response

CLOUD_PREFIX = "/firewall/v1/cdfmc"
MOST_PER_MINUTE = 120
MOST_AT_ONCE = 10
_AUTH = "/api/fmc_platform/v1/auth"


class Api:
    def __init__(
        self,
        estate: Estate,
        now: Callable[[], datetime],
        *,
        username: str = "yesternet",
        password: str = "FAKE-SECRET-fmc-password",
        cloud_token: str | None = None,
    ) -> None:
        self.estate = estate
        self.username = username
        self.password = password
        self.cloud_token = cloud_token
        self.most_per_page = 1000
        self.refuses_refresh = False
        # Links are wrong, as they can be in life, unless a test says where the server really is.
        self.own_url: str | None = None
        self.forbidden: set[str] = set()
        self.overrides: dict[str, Response | Callable[[Request], Response | None]] = {}
        self.requests: list[tuple[datetime, Request]] = []
        self.logins = 0
        self.refreshes = 0
        self.logouts = 0
        self.refusals_429 = 0
        self.writes = 0
        self._now = now
        self._session: Session | None = None
        self._admitted: deque[datetime] = deque()
        self._in_flight = 0
        self._routes = Routes(estate)
        self._renderer = Renderer(estate.by_id)
        self._lock = threading.RLock()
        # Apart from the other, so that a request waiting its turn counts as in flight.
        self._door = threading.Lock()
        self._sign_ins = {
            f"{_AUTH}/generatetoken": self._log_in,
            f"{_AUTH}/refreshtoken": self._refresh,
            f"{_AUTH}/revokeaccess": self._log_out,
        }

    def evict(self) -> None:
        """End the session, as another login to the account would."""
        self._session = None

    def __call__(self, request: Request) -> Response:
        with self._door:
            now = self._now()
            self.requests.append((now, request))
            if request.method != "GET" and not self._is_sign_in(request):
                self.writes += 1
            # The window is pruned whole because a simulated clock can go back.
            self._admitted = deque(at for at in self._admitted if timedelta(0) <= now - at < timedelta(minutes=1))
            if len(self._admitted) >= MOST_PER_MINUTE or self._in_flight >= MOST_AT_ONCE:
                self.refusals_429 += 1
                return RefusalError(429, "Too many requests.").response
            self._admitted.append(now)
            self._in_flight += 1
        try:
            return self._answer(request, now)
        except RefusalError as refusal:
            return refusal.response
        finally:
            with self._door:
                self._in_flight -= 1

    def _is_sign_in(self, request: Request) -> bool:
        return request.method == "POST" and request.path in self._sign_ins

    def _answer(self, request: Request, now: datetime) -> Response:
        self.estate.now = max(self.estate.now, now)
        if self.cloud_token and not request.path.startswith(f"{CLOUD_PREFIX}/"):
            raise not_found()
        if self._is_sign_in(request):
            if override := self._override(request):
                return override
            with self._lock:
                return self._sign_ins[request.path](request, now)
        self._authenticate(request, now)
        try:
            response = self._override(request) or self._read(request)
        except RefusalError as refusal:
            response = refusal.response
        domain = next((part for part in request.path.split("/") if part in self.estate.domains), GLOBAL)
        with self._lock:
            message = f"{request.method} https://fmc.invalid{request.path} ({response.status})"
            self.estate.audit.write(now, domain, self.username, "API", message)
        return response

    def _override(self, request: Request) -> Response | None:
        for suffix, override in list(self.overrides.items()):
            if request.path.endswith(suffix) and (response := override(request) if callable(override) else override):
                return response
        return None

    def _authenticate(self, request: Request, now: datetime) -> None:
        if self.cloud_token:
            is_known = request.headers.get("Authorization") == f"Bearer {self.cloud_token}"
        else:
            session = self._session
            is_known = session is not None and session.admits(request.headers.get("X-auth-access-token"), now)
        if not is_known:
            raise RefusalError(401, "Access token invalid.")

    def _log_in(self, request: Request, now: datetime) -> Response:
        credentials = base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        if request.headers.get("Authorization") != f"Basic {credentials}":
            raise RefusalError(401, "User authentication failed.")
        self.logins += 1
        self.estate.audit.write(now, GLOBAL, self.username, "Login", "Login Success")
        return self._begin(Session(self.logins, now))

    def _refresh(self, request: Request, now: datetime) -> Response:
        if not (token := request.headers.get("X-auth-refresh-token")):
            raise RefusalError(400, "No refresh token found")
        session = self._session and self._session.refreshed(request.headers.get("X-auth-access-token"), token, now)
        if session is None or self.refuses_refresh:
            raise RefusalError(401, "Invalid refresh token")
        self.refreshes += 1
        return self._begin(session)

    def _log_out(self, request: Request, now: datetime) -> Response:
        self._authenticate(request, now)
        self.logouts += 1
        self._session = None
        return Response(204)

    def _begin(self, session: Session) -> Response:
        self._session = session
        headers = {
            "X-auth-access-token": session.access_token,
            "X-auth-refresh-token": session.refresh_token,
            "USER_UUID": "f3c00000-0000-4000-8000-000000000002",
            "DOMAIN_ID": "111",
            "DOMAIN_UUID": GLOBAL,
            "global": GLOBAL,
            "DOMAINS": json.dumps([{"name": name, "uuid": uuid} for uuid, name in self.estate.domains.items()]),
        }
        return Response(204, headers=list(headers.items()))

    def _read(self, request: Request) -> Response:
        if request.method != "GET":
            raise RefusalError(405, "Method not allowed.")
        if request.path.endswith(tuple(self.forbidden)):
            raise RefusalError(403, "The user is not authorized to access this resource.")
        path = request.path.removeprefix(CLOUD_PREFIX) if self.cloud_token else request.path
        segments, query = path.split("/")[1:], request.query
        url = (self.own_url or "https://fmc.invalid") + request.path
        with self._lock:
            listing = self._routes.find(segments, query)
            if listing is None:
                return self._read_one(segments, query, url)
            _refuse_unknown(query, "offset", "limit", "expanded", *listing.parameters)
            offset = whole_number("offset", query.get("offset", "0"))
            limit = min(whole_number("limit", query.get("limit", "0")) or DEFAULT_LIMIT, self.most_per_page)
            kept = {key: value for key, value in query.items() if key not in ("offset", "limit")}
            suffix = f"&{urlencode(kept)}" if self.own_url and kept else ""
            expanded = query.get("expanded", "").lower() == "true"
            return Response.json(self._renderer.page(listing, url, offset, limit, expanded, suffix))

    def _read_one(self, segments: list[str], query: dict[str, str], url: str) -> Response:
        if listing := self._routes.find(segments[:-1], {}):
            for index, row in enumerate(listing.rows):
                if row.get("id") == segments[-1]:
                    _refuse_unknown(query)
                    return Response.json(self._renderer.item(listing, index, url.rpartition("/")[0], True))
        raise not_found()


def _refuse_unknown(query: dict[str, str], *known: str) -> None:
    if unknown := sorted(query.keys() - known):
        raise RefusalError(400, f"Invalid query parameter: {', '.join(unknown)}")
