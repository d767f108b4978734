"""Cookie sessions, and the limit on opening them."""

import json
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import uuid4

from simulator.unifi.fake_ids import secret

LIFETIME = timedelta(hours=2)
LOGINS_PER_MINUTE = 5


@dataclass(frozen=True)
class Session:
    token: str
    csrf_token: str
    expires: datetime


class Sessions:
    def __init__(self) -> None:
        self._by_token: dict[str, Session] = {}
        self._recent_logins: list[datetime] = []

    def open(self, now: datetime, *, jwt: bool) -> Session | None:
        """A new session, or None when too many were opened in the last minute."""
        self._recent_logins = [at for at in self._recent_logins if now - at < timedelta(minutes=1)]
        if len(self._recent_logins) >= LOGINS_PER_MINUTE:
            return None
        self._recent_logins.append(now)
        token, csrf_token, expires = secret("session", uuid4()), secret("csrf", uuid4()), now + LIFETIME
        if jwt:
            claims = {"csrfToken": csrf_token, "exp": int(expires.timestamp())}
            token = ".".join([_jwt_part({"alg": "HS256", "typ": "JWT"}), _jwt_part(claims), token])
        self._by_token[token] = Session(token, csrf_token, expires)
        return self._by_token[token]

    def find(self, token: str, now: datetime) -> Session | None:
        session = self._by_token.get(token)
        return session if session and now < session.expires else None

    def close(self, token: str) -> None:
        self._by_token.pop(token, None)

    def close_all(self) -> None:
        self._by_token.clear()


def _jwt_part(value: object) -> str:
    return urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")
