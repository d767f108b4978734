"""Cookie sessions, and the limit on opening them."""

import json
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import uuid4

from simulator.unifi.fake_ids import secret

LIFETIME = timedelta(hours=2)
MAX_LOGINS_PER_MINUTE = 5


@dataclass(frozen=True)
class Session:
    """One login's tokens, and when they expire."""

    token: str
    csrf_token: str
    expires: datetime


class Sessions:
    """The open sessions of one console."""

    def __init__(self) -> None:
        self._by_token: dict[str, Session] = {}
        self._recent_logins: list[datetime] = []

    def open(self, now: datetime, *, jwt: bool) -> Session | None:
        """Return a new session, or None if too many were opened in the last minute.

        With `jwt`, the token is a JSON Web Token that carries the CSRF token, as on UniFi OS.
        """
        self._recent_logins = [login for login in self._recent_logins if now - login < timedelta(minutes=1)]
        if len(self._recent_logins) >= MAX_LOGINS_PER_MINUTE:
            return None
        self._recent_logins.append(now)
        token = secret("session", uuid4())
        csrf_token = secret("csrf", uuid4())
        expires = now + LIFETIME
        if jwt:
            claims = {"csrfToken": csrf_token, "exp": int(expires.timestamp())}
            token = ".".join([_jwt_part({"alg": "HS256", "typ": "JWT"}), _jwt_part(claims), token])
        self._by_token[token] = Session(token, csrf_token, expires)
        return self._by_token[token]

    def find(self, token: str, now: datetime) -> Session | None:
        """Return the session with that token, unless it is unknown or has expired."""
        session = self._by_token.get(token)
        if session is None or now >= session.expires:
            return None
        return session

    def close(self, token: str) -> None:
        """End the session with that token, if there is one."""
        self._by_token.pop(token, None)

    def close_all(self) -> None:
        """End every session."""
        self._by_token.clear()


def _jwt_part(value: object) -> str:
    """Return a value encoded as one part of a JSON Web Token."""
    return urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")
