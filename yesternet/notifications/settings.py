"""Where notifications go, and which."""

import re
from datetime import time
from typing import Annotated, Literal, Self, cast, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, model_validator

from analysis.text.phrases import choose
from collector.base.settings import ConfigPath, SettingError, read_secret, secret_keys
from store.errors import BadArgumentError

Topic = Literal["change", "new_device", "finding", "failing", "digest"]
TOPICS: tuple[Topic, ...] = get_args(Topic)


def _topic(name: object) -> Topic:
    try:
        return cast(Topic, choose("topic", str(name).strip(), TOPICS))
    except BadArgumentError:
        raise ValueError(f"choose from: {', '.join(TOPICS)}") from None


def _time_of_day(value: object) -> object:
    if isinstance(value, time):
        return value
    if found := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(value).strip()):
        return time(int(found[1]), int(found[2]))
    raise ValueError('give a time of day on the 24-hour clock, such as "08:00"')


class NotificationSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    url: SecretStr | None = None
    url_env: str | None = None
    url_file: ConfigPath | None = None
    topics: list[Annotated[Topic, BeforeValidator(_topic)]] = Field(default=list(TOPICS), min_length=1)
    controllers: list[str] = []
    digest_at: Annotated[time, BeforeValidator(_time_of_day)] = time(8)

    @model_validator(mode="after")
    def _has_one_url(self) -> Self:
        if len(secret_keys(self, "url")) != 1:
            raise ValueError("set one of url, url_env and url_file")
        return self

    def secret_url(self) -> str:
        # Slow to import, and most commands read the config without needing it.
        from yesternet.notifications.delivery import is_one_service

        [key] = secret_keys(self, "url")
        url = read_secret(key, getattr(self, key)).strip()
        if not is_one_service(url):
            raise SettingError(
                key,
                "apprise does not know this as one service's URL; give such as ntfys://host/topic or "
                "jsons://host/path, with a section for each service",
            )
        return url
