"""Signs in to an FMC and keeps one token alive. An account has one session, and repeated wrong passwords lock it."""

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
from store.durations import format_duration

log = structlog.get_logger()

PLATFORM_PATH = "/api/fmc_platform/v1"

_LOGIN_PATH = f"{PLATFORM_PATH}/auth/generatetoken"
_REFRESH_PATH = f"{PLATFORM_PATH}/auth/refreshtoken"
_LOGOUT_PATH = f"{PLATFORM_PATH}/auth/revokeaccess"
_ACCESS_TOKEN_HEADER = "X-auth-access-token"
_REFRESH_TOKEN_HEADER = "X-auth-refresh-token"

_TOKEN_LIFETIME_SECONDS = 30 * 60
_RENEW_AFTER_SECONDS = 24 * 60
# The FMC refreshes a token only this many times. Then it takes a new login.
_MAX_REFRESHES = 3
# Logins that one request may use up. Another request gets its own, so a poll goes on while it makes progress.
_MAX_LOGINS_PER_REQUEST = 2
_WAIT_AFTER_WRONG_PASSWORD = timedelta(hours=12)
_RATE_WINDOW_SECONDS = 60

# An eviction is the end of our session because someone else has logged in. This many in this time cause a warning.
_EVICTION_THRESHOLD = 3
_EVICTION_WINDOW_SECONDS = 3600
_SHARED_ACCOUNT = "the session keeps ending, so this account seems to be shared; give Yesternet one of its own"


class Session:
    """Sends GETs to an FMC, logging in whenever that is needed. A cloud FMC has a fixed token and no login."""

    def __init__(self, settings: SourceSettings, credentials: Credentials, clock: Clock) -> None:
        self.transport = Transport(settings, clock, _is_allowed_post)
        self._credentials = credentials
        self._clock = clock
        # By the name of the header. Empty while we are not logged in.
        self._tokens: dict[str, str] = {}
        self._refreshes = 0
        # These times are by the monotonic clock.
        self._issued_at = 0.0
        self._no_login_before = 0.0
        self._evicted_at: deque[float] = deque(maxlen=_EVICTION_THRESHOLD)

    def get(self, path: str, query: dict[str, Any]) -> Reply:
        """Return the reply to a GET. If the FMC's rate limit is reached, wait for it to pass and try once more."""
        try:
            return self._get_signed_in(path, query)
        except RateLimitedError:
            # Other programs at this address may be using up the same allowance.
            self.transport.pause(_RATE_WINDOW_SECONDS)
            return self._get_signed_in(path, query)

    def close(self) -> None:
        """Sign out and close the connection."""
        if self._tokens:
            self.transport.sign_out(_LOGOUT_PATH, {_ACCESS_TOKEN_HEADER: self._tokens[_ACCESS_TOKEN_HEADER]})
        self.transport.close()

    def _get_signed_in(self, path: str, query: dict[str, Any]) -> Reply:
        """Return the reply to a GET, logging in again if the session turns out to have ended."""
        max_retries = 1 if self._credentials.token else _MAX_LOGINS_PER_REQUEST
        for _ in range(1 + max_retries):
            reply = self.transport.get(path, self._authorization_headers(), query)
            if reply.status != 401:
                return reply
            self._record_eviction()
        if self._credentials.token:
            raise ControllerError("the token was refused (HTTP 401)")
        # Each login worked and its token was then refused, as happens when someone else keeps logging in.
        raise ControllerError(_SHARED_ACCOUNT)

    def _authorization_headers(self) -> dict[str, str]:
        """Return the headers that authorize a request, after a refresh or a login if one is needed."""
        if self._credentials.token:
            return {"Authorization": f"Bearer {self._credentials.token}"}
        self._refresh_if_old()
        if not self._tokens:
            self._log_in()
        return {_ACCESS_TOKEN_HEADER: self._tokens[_ACCESS_TOKEN_HEADER]}

    def _refresh_if_old(self) -> None:
        """Replace tokens that will soon expire. If they cannot be refreshed, drop them."""
        age = self._clock.monotonic() - self._issued_at
        if not self._tokens or age < _RENEW_AFTER_SECONDS:
            return
        old_tokens = self._tokens
        self._tokens = {}
        if self._refreshes < _MAX_REFRESHES and age < _TOKEN_LIFETIME_SECONDS:
            reply = self.transport.post(_REFRESH_PATH, old_tokens, None, retry=False)
            if _has_token(reply):
                self._keep_tokens(reply, refreshes=self._refreshes + 1)

    def _log_in(self) -> None:
        """Get new tokens, or raise. After a wrong password, send nothing for some hours, lest the account be locked."""
        if self._clock.monotonic() >= self._no_login_before:
            name_and_password = f"{self._credentials.username}:{self._credentials.password}".encode()
            headers = {"Authorization": f"Basic {base64.b64encode(name_and_password).decode()}"}
            reply = self.transport.post(_LOGIN_PATH, headers, None, retry=False)
            if _has_token(reply):
                self._keep_tokens(reply, refreshes=0)
                return
            if reply.status != 401:
                raise _login_error(reply)
            self._no_login_before = self._clock.monotonic() + _WAIT_AFTER_WRONG_PASSWORD.total_seconds()
        # The password was refused, either just now or earlier.
        wait = format_duration(timedelta(seconds=self._no_login_before - self._clock.monotonic()))
        raise ControllerError(
            f"the username or password was refused; the next login is in {wait}, or when the collector restarts"
        )

    def _keep_tokens(self, reply: Reply, refreshes: int) -> None:
        """Use the tokens of a login or a refresh from now on."""
        self._tokens = {name: reply.headers.get(name, "") for name in (_ACCESS_TOKEN_HEADER, _REFRESH_TOKEN_HEADER)}
        self._issued_at = self._clock.monotonic()
        self._refreshes = refreshes

    def _record_eviction(self) -> None:
        """Drop the tokens of a session that has ended, and warn if that keeps happening.

        An eviction is the end of our session because someone else has logged in to the same account.
        """
        if not self._tokens:
            return
        self._tokens = {}
        now = self._clock.monotonic()
        self._evicted_at.append(now)
        # The deque keeps only the latest _EVICTION_THRESHOLD times, so [0] is the oldest of those.
        if len(self._evicted_at) == _EVICTION_THRESHOLD and now - self._evicted_at[0] < _EVICTION_WINDOW_SECONDS:
            log.warning(_SHARED_ACCOUNT)
            self._evicted_at.clear()


def _is_allowed_post(path: str, body: Any) -> bool:
    """Return whether the transport may send a POST. Only those that sign in and out are allowed."""
    return path in (_LOGIN_PATH, _REFRESH_PATH, _LOGOUT_PATH)


def _has_token(reply: Reply) -> bool:
    """Return whether a login or a refresh has succeeded."""
    return 200 <= reply.status < 300 and bool(reply.headers.get(_ACCESS_TOKEN_HEADER))


def _login_error(reply: Reply) -> ControllerError:
    """Return the error for a login that gave no token, although the password was not refused."""
    try:
        # Parsing is only for its error, which describes a bad status or a body that is not JSON.
        reply.json()
        problem = "the answer has no token"
    except ReadError as error:
        problem = str(error)
    return ControllerError(f"cannot log in: {problem}. Is the REST API switched on?")
