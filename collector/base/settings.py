"""The keys of a controller's section in the config. `collector/settings.py` checks them against its vendor."""

import os
from abc import abstractmethod
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationInfo

from collector.base.credentials import SECRETS, Credentials, clean_secret, read_secret, secret_keys
from store.durations import parse_duration

_MAX_PERIOD = timedelta(days=30)


def _resolve_path(path: Path, info: ValidationInfo) -> Path:
    """Return a path with ~ and variables expanded. A relative one starts at the config file's folder."""
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / os.path.expanduser(os.path.expandvars(path))


def _parse_period(value: object) -> timedelta:
    """Return the length of time that a text such as "5m" gives."""
    period = parse_duration(value) if isinstance(value, str) else value
    if not isinstance(period, timedelta) or not timedelta() < period <= _MAX_PERIOD:
        raise ValueError('give a length of time with its unit, in quotes and up to 30 days: "30s", "5m", "1h"')
    return period


ConfigPath = Annotated[Path, AfterValidator(_resolve_path)]
Period = Annotated[timedelta, BeforeValidator(_parse_period)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class SourceSettings(BaseModel):
    """A controller's settings, as a vendor's source and the transport see them."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    type: str
    url: str
    api_key: SecretStr | None = None
    api_key_env: str | None = None
    api_key_file: ConfigPath | None = None
    username: str | None = None
    password: SecretStr | None = None
    password_env: str | None = None
    password_file: ConfigPath | None = None
    token: SecretStr | None = None
    token_env: str | None = None
    token_file: ConfigPath | None = None
    # Three ways to trust a certificate: by its SHA-256, by a file of authorities, or unchecked.
    fingerprint: str | None = None
    ca_file: ConfigPath | None = None
    insecure: bool = False

    # The next five keys are each for one type of controller, which names them in `Vendor.own_config_keys`.
    console: Literal["unifi-os", "standalone"] | None = None
    physical_disks: bool = False
    list_api_keys: bool = False
    retired_slots: list[str] = []
    page_size: int = Field(default=1000, ge=2, le=1000)

    interval: Period = timedelta(minutes=5)
    requests_per_minute: Positive | None = None
    timeout: Period = timedelta(seconds=30)
    max_response_mib: Positive = 64
    # Controllers of one group share an address space.
    group: str | None = None
    # The code that the collector prints when it finds other hardware at this address. Setting it accepts that hardware.
    replacement: str | None = None

    @property
    @abstractmethod
    def seconds_per_request(self) -> float:
        """The shortest time between two requests."""

    def credentials(self) -> Credentials:
        """Look up the secrets. This is done only when the controller is about to be contacted."""
        secrets = {}
        for name in SECRETS:
            # Those that are set of the config keys that can give it, such as token, token_env and token_file.
            for key in secret_keys(self, name):
                secret = read_secret(key, getattr(self, key))
                secrets[name] = clean_secret(key, secret, is_sent_in_header=name != "password")
        return Credentials(username=self.username, **secrets)
