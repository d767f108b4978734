"""Keeps one token alive. An account has one session, and repeated wrong passwords lock it."""

import base64
from collections import deque
from datetime import timedelta
from typing import Any

import structlog

from collector.base.clock import Clock
from collector.base.credentials import Credentials
from collector.base.errors import ControllerError, RateLimitedError, ReadError
from collector.base.settings import SourceSettings
from collector.transport.reply import Reply
from collector.transport.transport import Transport
from store.periods import format_period

log = structlog.get_logger()

PLATFORM = "/api/fmc_platform/v1"

_LOGIN, _REFRESH, _LOGOUT = (f"{PLATFORM}/auth/{name}" for name in ("generatetoken", "refreshtoken", "revokeaccess"))
_ACCESS_TOKEN, _REFRESH_TOKEN = "X-auth-access-token", "X-auth-refresh-token"
_RENEW_AFTER_SECONDS, _TOKEN_SECONDS = 24 * 60, 30 * 60
_MOST_REFRESHES = 3
# Logins that one request may use up. Another request gets its own, so a poll goes on while it makes progress.
_LOGINS_A_REQUEST = 2
_EVICTIONS_TO_WARN, _EVICTION_SECONDS = 3, 3600
_RATE_WINDOW_SECONDS = 60
_HOLD = timedelta(hours=12)
_SHARED = "the session keeps ending, so this account seems to be shared; give Yesternet one of its own"


class Session:
    def __init__(self, settings: SourceSettings, credentials: Credentials, clock: Clock) -> None:
        self.transport = Transport(settings, clock, lambda path, _: path in (_LOGIN, _REFRESH, _LOGOUT))
        self._credentials, self._clock = credentials, clock
        self._tokens: dict[str, str] = {}
        self._issued_at = self._held_until = 0.0
        self._refreshes = 0
        self._evictions: deque[float] = deque(maxlen=_EVICTIONS_TO_WARN)

    def get(self, path: str, query: dict[str, Any]) -> Reply:
        try:
            return self._get(path, query)
        except RateLimitedError:
            # Other programs at this address may be using up the same allowance.
            self.transport.pause(_RATE_WINDOW_SECONDS)
            return self._get(path, query)

    def close(self) -> None:
        if self._tokens:
            self.transport.sign_out(_LOGOUT, {_ACCESS_TOKEN: self._tokens[_ACCESS_TOKEN]})
        self.transport.close()

    def _get(self, path: str, query: dict[str, Any]) -> Reply:
        for _ in range(1 + (1 if self._credentials.token else _LOGINS_A_REQUEST)):
            if (reply := self.transport.get(path, self._authorization(), query)).status != 401:
                return reply
            self._note_eviction()
        raise ControllerError("the token was refused (HTTP 401)" if self._credentials.token else _SHARED)

    def _authorization(self) -> dict[str, str]:
        if self._credentials.token:
            return {"Authorization": f"Bearer {self._credentials.token}"}
        age = self._clock.monotonic() - self._issued_at
        if self._tokens and age >= _RENEW_AFTER_SECONDS:
            tokens, self._tokens = self._tokens, {}
            if self._refreshes < _MOST_REFRESHES and age < _TOKEN_SECONDS:
                self._keep(self.transport.post(_REFRESH, tokens, None, retry=False), self._refreshes + 1)
        if not self._tokens:
            self._log_in()
        return {_ACCESS_TOKEN: self._tokens[_ACCESS_TOKEN]}

    def _log_in(self) -> None:
        if self._clock.monotonic() >= self._held_until:
            pair = f"{self._credentials.username}:{self._credentials.password}".encode()
            basic = {"Authorization": f"Basic {base64.b64encode(pair).decode()}"}
            reply = self.transport.post(_LOGIN, basic, None, retry=False)
            if self._keep(reply, refreshes=0):
                return
            if reply.status != 401:
                raise _no_token(reply)
            self._held_until = self._clock.monotonic() + _HOLD.total_seconds()
        wait = format_period(timedelta(seconds=self._held_until - self._clock.monotonic()))
        raise ControllerError(
            f"the username or password was refused; the next login is in {wait}, or when the collector restarts"
        )

    def _keep(self, reply: Reply, refreshes: int) -> bool:
        if not 200 <= reply.status < 300 or not reply.headers.get(_ACCESS_TOKEN):
            return False
        self._tokens = {name: reply.headers.get(name, "") for name in (_ACCESS_TOKEN, _REFRESH_TOKEN)}
        self._issued_at, self._refreshes = self._clock.monotonic(), refreshes
        return True

    def _note_eviction(self) -> None:
        if not self._tokens:
            return
        self._tokens, now = {}, self._clock.monotonic()
        self._evictions.append(now)
        if len(self._evictions) == _EVICTIONS_TO_WARN and now - self._evictions[0] < _EVICTION_SECONDS:
            log.warning(_SHARED)
            self._evictions.clear()


def _no_token(reply: Reply) -> ControllerError:
    try:
        reply.json()
        problem = "the answer has no token"
    except ReadError as error:
        problem = str(error)
    return ControllerError(f"cannot log in: {problem}. Is the REST API switched on?")
