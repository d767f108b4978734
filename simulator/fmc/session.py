"""A user's one session: two tokens that last half an hour and can be refreshed three times."""

from dataclasses import dataclass
from datetime import datetime, timedelta

TOKEN_LIFETIME = timedelta(minutes=30)
MAX_REFRESHES = 3


@dataclass(frozen=True)
class Session:
    """One login's tokens. `serial` is the number of the login, and `issued` is when these tokens were made."""

    serial: int
    issued: datetime
    refreshes: int = 0

    @property
    def access_token(self) -> str:
        """The token that authenticates requests."""
        return f"FAKE-SECRET-access-{self.serial}-{self.refreshes}"

    @property
    def refresh_token(self) -> str:
        """The token that gets a new pair of tokens."""
        return f"FAKE-SECRET-refresh-{self.serial}-{self.refreshes}"

    def accepts(self, token: str | None, now: datetime) -> bool:
        """Return whether `token` is this session's access token and has not expired."""
        return token == self.access_token and now - self.issued < TOKEN_LIFETIME

    def refreshed(self, access_token: str | None, refresh_token: str, now: datetime) -> Session | None:
        """Return the session with new tokens, or None if the old ones are wrong, expired or used up."""
        if self.refreshes < MAX_REFRESHES and self.accepts(access_token, now) and refresh_token == self.refresh_token:
            return Session(self.serial, now, self.refreshes + 1)
        return None
