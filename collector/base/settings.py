"""A controller's settings, checked. Secrets are looked up only when it is about to be contacted."""

import ipaddress
import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from store.periods import parse_period

SECRETS = ("api_key", "password", "token")


class ControllerType(NamedTuple):
    requests_per_minute: float
    # The ways to sign in, each as the settings that it needs.
    credentials: tuple[tuple[str, ...], ...]
    # Where the path of a web page starts, in an address copied from a browser.
    page_path: str
    # Keys that only this type takes.
    options: tuple[str, ...]


TYPES = {
    "unifi": ControllerType(
        requests_per_minute=300,
        credentials=(("api_key",), ("username", "password")),
        page_path=r"/(proxy/network|network|manage|login|protect|settings|admins|setup|unifi-api|api)(/.*)?$",
        options=("console",),
    ),
    "unraid": ControllerType(
        requests_per_minute=120,
        credentials=(("api_key",),),
        page_path=r"/(graphql|login|Dashboard|Main|Shares|Users|Settings|Plugins|Docker|VMs|Apps|Tools)(/.*)?$",
        options=("physical_disks", "list_api_keys", "retired_slots"),
    ),
    "fmc": ControllerType(
        requests_per_minute=100,
        credentials=(("username", "password"), ("token",)),
        page_path=r"/(api|ui|ddd|platinum|login\.cgi)(/.*)?$",
        options=("page_size",),
    ),
}


class SettingError(Exception):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")


class Credentials(NamedTuple):
    api_key: str | None = None
    username: str | None = None
    password: str | None = None
    token: str | None = None

    def __repr__(self) -> str:
        return "Credentials(...)"


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / os.path.expanduser(os.path.expandvars(path))


def _period(value: object) -> timedelta:
    period = parse_period(value) if isinstance(value, str) else value
    if not isinstance(period, timedelta) or not timedelta() < period <= timedelta(days=30):
        raise ValueError('give a length of time with its unit, in quotes and up to 30 days: "30s", "5m", "1h"')
    return period


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
Period = Annotated[timedelta, BeforeValidator(_period)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class ControllerSettings(BaseModel):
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
    fingerprint: str | None = None
    ca_file: ConfigPath | None = None
    insecure: bool = False
    console: Literal["unifi-os", "standalone"] | None = None
    physical_disks: bool = False
    list_api_keys: bool = False
    retired_slots: list[str] = []
    page_size: int = Field(default=1000, ge=2, le=1000)
    interval: Period = timedelta(minutes=5)
    requests_per_minute: Positive | None = None
    timeout: Period = timedelta(seconds=30)
    max_response_mib: Positive = 64
    group: str | None = None
    replacement: str | None = None

    @field_validator("type")
    @classmethod
    def _known_type(cls, name: str) -> str:
        if name.strip().lower() not in TYPES:
            raise ValueError(f"choose from: {', '.join(TYPES)}")
        return name.strip().lower()

    @field_validator("url")
    @classmethod
    def _base_url(cls, url: str, info: ValidationInfo) -> str:
        url = url.strip()
        try:
            parts = urlsplit(url if "://" in url else f"https://{url}")
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_address = False
        if not is_address or re.search(r"\s", url):
            raise ValueError('give the address of the controller, such as "https://unifi.example.net:8443"')
        if "@" in parts.netloc:
            raise ValueError("take the user name and password out of it, and set username and password")
        page_path = TYPES[info.data["type"]].page_path if "type" in info.data else "$"
        return f"{parts.scheme}://{parts.netloc}{re.sub(f'(?i){page_path}', '', parts.path).rstrip('/')}"

    @field_validator("fingerprint")
    @classmethod
    def _sha256(cls, text: str) -> str:
        digits = re.sub(r"^sha-?256( fingerprint)?[=:]|[:\s-]", "", text.strip().lower())
        if not re.fullmatch("[0-9a-f]{64}", digits):
            raise ValueError("give the certificate's SHA-256 fingerprint: 64 hex digits, with or without colons")
        return digits

    @field_validator("replacement")
    @classmethod
    def _replacement_code(cls, text: str) -> str:
        if not re.fullmatch("[0-9a-f]{8}", code := text.strip().lower()):
            raise ValueError("give the code of eight characters that the collector printed when it refused the poll")
        return code

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, other in TYPES.items():
            if name != self.type and (strays := sorted(self.model_fields_set & set(other.options))):
                raise ValueError(f'{strays[0]} is only for type = "{name}"')
        trust = [key for key in ("fingerprint", "ca_file", "insecure") if getattr(self, key)]
        if len(trust) > 1:
            raise ValueError(f"{' and '.join(trust)} are different ways to trust a certificate; keep one")
        parts = urlsplit(self.url)
        if parts.scheme == "http" and trust not in ([], ["insecure"]):
            raise ValueError(f"{trust[0]} needs a url that starts with https://")
        if parts.scheme == "http" and not self.insecure and not _is_loopback(parts.hostname or ""):
            raise ValueError("url would send credentials unencrypted; use https://, or set insecure = true")
        given = {"username"} if self.username else set()
        for secret in SECRETS:
            if len(keys := secret_keys(self, secret)) > 1:
                raise ValueError(f"{' and '.join(keys)} are both set; keep one")
            given |= {secret} if keys else set()
        ways = TYPES[self.type].credentials
        if given not in map(set, ways):
            raise ValueError(
                f"set {'either ' * (len(ways) > 1)}{', or '.join(' and '.join(way) for way in ways)} "
                "(a secret can also be given as <name>_env or <name>_file)"
            )
        return self

    @property
    def seconds_per_request(self) -> float:
        return 60 / (self.requests_per_minute or TYPES[self.type].requests_per_minute)

    def credentials(self) -> Credentials:
        found: dict[str, Any] = {"username": self.username}
        for secret in SECRETS:
            for key in secret_keys(self, secret):
                found[secret] = _usable(key, read_secret(key, getattr(self, key)), is_header=secret != "password")
        return Credentials(**found)


def secret_keys(settings: BaseModel, secret: str) -> list[str]:
    """Which of the three ways to give it are set."""
    return [key for key in (secret, f"{secret}_env", f"{secret}_file") if getattr(settings, key) is not None]


def read_secret(key: str, source: SecretStr | Path | str) -> str:
    """From the setting itself, from the file that it names, or from the environment variable."""
    if isinstance(source, SecretStr):
        return source.get_secret_value()
    if isinstance(source, Path):
        try:
            return _as_loaded_by_systemd(source).read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
            # People paste the secret itself here, so only the name of a file that exists is repeated.
            shown = source if os.path.exists(source) else "the file that it names"  # noqa: PTH110
            raise SettingError(key, f"cannot read {shown}: {reason}") from None
    if source not in os.environ:
        raise SettingError(key, "the environment variable that it names is not set")
    return os.environ[source]


def _as_loaded_by_systemd(path: Path) -> Path:
    """`LoadCredential=secrets:...` hands a service the file secrets/x, which it may not read itself, as secrets_x."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return copy if folder and (copy := Path(folder, f"{path.parent.name}_{path.name}")).exists() else path


def _usable(key: str, secret: str, *, is_header: bool) -> str:
    # A password may end in a space, but no secret ends in the newline that an editor adds.
    secret = secret.strip() if is_header else secret.strip("\r\n")
    if not secret:
        raise SettingError(key, "the secret is empty")
    if is_header and not re.fullmatch("[!-~]+", secret):
        raise SettingError(key, "the secret has spaces, line breaks or non-ASCII characters inside; copy it again")
    return secret


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
