"""A user's one session: two tokens that last half an hour and can be refreshed three times."""

from dataclasses import dataclass
from datetime import datetime, timedelta

TOKEN_LIFE = timedelta(minutes=30)
MOST_REFRESHES = 3


@dataclass(frozen=True)
class Session:
    serial: int
    issued: datetime
    refreshes: int = 0

    @property
    def access_token(self) -> str:
        return f"FAKE-SECRET-access-{self.serial}-{self.refreshes}"

    @property
    def refresh_token(self) -> str:
        return f"FAKE-SECRET-refresh-{self.serial}-{self.refreshes}"

    def admits(self, token: str | None, now: datetime) -> bool:
        return token == self.access_token and now - self.issued < TOKEN_LIFE

    def refreshed(self, access: str | None, refresh: str, now: datetime) -> Session | None:
        if self.refreshes < MOST_REFRESHES and self.admits(access, now) and refresh == self.refresh_token:
            return Session(self.serial, now, self.refreshes + 1)
        return None
