"""A section [notifications.NAME] of the config: where notifications go, and on which topics."""

import re
from datetime import time
from typing import Annotated, Literal, Self, cast, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, model_validator

from analysis.text.choices import choose
from collector.base.credentials import read_secret, secret_keys
from collector.base.errors import SettingError
from collector.base.settings import ConfigPath
from store.errors import BadArgumentError

# It is slow to import, and most commands read the config without needing it.
lazy from yesternet.notifications.delivery import is_one_service

Topic = Literal["change", "new_device", "finding", "failing", "digest"]
TOPICS: tuple[Topic, ...] = get_args(Topic)

_TIME_OF_DAY = re.compile(r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(:00)?")


def _parse_topic(name: object) -> Topic:
    """Return the exact name of the topic that was meant."""
    try:
        return cast(Topic, choose("topic", str(name).strip(), TOPICS))
    except BadArgumentError:
        raise ValueError(f"choose from: {', '.join(TOPICS)}") from None


def _parse_time_of_day(value: object) -> time:
    """Return the time of day that the config gives, either as TOML's own time or as a text such as "08:00"."""
    if isinstance(value, time):
        return value
    match = _TIME_OF_DAY.fullmatch(str(value).strip())
    if not match:
        raise ValueError('give a time of day on the 24-hour clock, such as "08:00"')
    return time(int(match["hour"]), int(match["minute"]))


class NotificationSettings(BaseModel):
    """One destination of notifications, and what it is told."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    url: SecretStr | None = None
    url_env: str | None = None
    url_file: ConfigPath | None = None
    topics: list[Annotated[Topic, BeforeValidator(_parse_topic)]] = Field(default=list(TOPICS), min_length=1)
    # An empty list means all of them.
    controllers: list[str] = []
    digest_at: Annotated[time, BeforeValidator(_parse_time_of_day)] = time(8)

    @model_validator(mode="after")
    def _require_one_url(self) -> Self:
        """Refuse a section that gives its URL in none of the three ways, or in several."""
        if len(secret_keys(self, "url")) != 1:
            raise ValueError("set one of url, url_env and url_file")
        return self

    def secret_url(self) -> str:
        """Return the service's URL from the config, the environment or a file. It usually holds a token."""
        # The one of url, url_env and url_file that is set.
        [key] = secret_keys(self, "url")
        url = read_secret(key, getattr(self, key)).strip()
        if not is_one_service(url):
            raise SettingError(
                key,
                "apprise does not know this as one service's URL; give such as ntfys://host/topic or "
                "jsons://host/path, with a section for each service",
            )
        return url
