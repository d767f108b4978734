"""Finds the secrets that the config gives: in the setting itself, in a file or in the environment."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, SecretStr

from collector.base.errors import SettingError

# The config keys of a controller's secrets. Each can also be given as <key>_env or <key>_file.
SECRETS = ("api_key", "password", "token")


class Credentials(NamedTuple):
    """What signs in to one controller. Its repr shows none of it."""

    api_key: str | None = None
    username: str | None = None
    password: str | None = None
    token: str | None = None

    def __repr__(self) -> str:
        return "Credentials(...)"


def secret_keys(settings: BaseModel, secret: str) -> list[str]:
    """Return the config keys that are set, of the three that can give this secret.

    For "token", the three are token, token_env and token_file.
    """
    return [key for key in (secret, f"{secret}_env", f"{secret}_file") if getattr(settings, key) is not None]


def read_secret(key: str, source: SecretStr | Path | str) -> str:
    """Return a secret, given the value of its config key: the secret itself, a file or an environment variable.

    The type of `source` tells which: a SecretStr is the secret, a Path is its file, and a str is the variable's name.
    `key` only names the setting in errors.
    """
    if isinstance(source, SecretStr):
        return source.get_secret_value()
    if isinstance(source, Path):
        return _read_secret_file(key, source)
    if source not in os.environ:
        raise SettingError(key, "the environment variable that it names is not set")
    return os.environ[source]


def clean_secret(key: str, secret: str, *, is_sent_in_header: bool) -> str:
    """Return a secret without the white space around it. Raise SettingError if it cannot be used.

    A secret that `is_sent_in_header`, such as an API key, must be printable ASCII without spaces. Any other is a
    password, and loses only line breaks. `key` only names the setting in errors.
    """
    # A password may end in a space, but no secret ends in the newline that an editor adds.
    secret = secret.strip() if is_sent_in_header else secret.strip("\r\n")
    if not secret:
        raise SettingError(key, "the secret is empty")
    if is_sent_in_header and not re.fullmatch("[!-~]+", secret):
        raise SettingError(key, "the secret has spaces, line breaks or non-ASCII characters inside; copy it again")
    return secret


def _read_secret_file(key: str, path: Path) -> str:
    try:
        return _systemd_copy_or_original(path).read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
        # People paste the secret itself here, so only the name of a file that exists is repeated.
        shown = path if os.path.exists(path) else "the file that it names"  # noqa: PTH110
        raise SettingError(key, f"cannot read {shown}: {reason}") from None


def _systemd_copy_or_original(path: Path) -> Path:
    """Return the copy of a secret file that systemd has made for this service, or else the file itself.

    `LoadCredential=secrets:...` hands a service the file secrets/x, which it may not read itself, as secrets_x.
    """
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if not folder:
        return path
    copy = Path(folder, f"{path.parent.name}_{path.name}")
    return copy if copy.exists() else path
