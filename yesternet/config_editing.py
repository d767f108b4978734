"""Adds a controller to the end of the config file, and leaves what is there as the user wrote it."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import click

from collector.settings import ControllerSettings
from yesternet.config import Config, parse_config, read_config

# The keys and values of one controller.
type Section = dict[str, Any]

_START_OF_NEW_FILE = '# docs/configuration.md describes every key.\n\n[store]\npath = "data"\n'


class Written(NamedTuple):
    """The config with the new controller in it, and the file that holds that controller's secret."""

    config: Config
    secret_file: Path


def controllers_in(path: Path) -> dict[str, ControllerSettings]:
    """Return the controllers in a config file, which need not exist yet."""
    return parse_config(_current_text(path), path).controllers


def add_controller(path: Path, name: str, section: Section, secret_key: str, secret: str) -> Written:
    """Append a controller's section to a config file, and write its secret to a new file in secrets/ beside it.

    `section` lacks the secret. `secret_key` is the name of its key, such as "password"; the section then gains
    `password_file`.
    """
    relative_secret_file = Path("secrets", re.sub(r"[^\w.-]", "_", f"{name}.{secret_key}"))
    secret_file = path.parent / relative_secret_file
    addition = _format_section(name, section | {f"{secret_key}_file": str(relative_secret_file)})
    whole_text = _current_text(path) + addition
    # This comes first, so that a config which could not be read again is never written.
    config = parse_config(whole_text, path)
    _write(path, addition if path.exists() else whole_text, secret_file, secret)
    return Written(config, secret_file)


def _current_text(path: Path) -> str:
    """Return the text of a config file, or the text with which a new one starts."""
    return read_config(path) if path.exists() else _START_OF_NEW_FILE


def _format_section(name: str, section: Section) -> str:
    """Return a controller's section as TOML, after a blank line."""
    needs_quotes = not re.fullmatch("[A-Za-z0-9_-]+", name)
    header = _format_value(name) if needs_quotes else name
    lines = [f"{key} = {_format_value(value)}" for key, value in section.items()]
    return "\n".join(["", f"[controllers.{header}]", *lines, ""])


def _format_value(value: str | bool) -> str:
    """Return a text or a boolean as TOML, which writes them as JSON does."""
    return json.dumps(value, ensure_ascii=False)


def _write(path: Path, addition: str, secret_file: Path, secret: str) -> None:
    """Append a text to the config file, and create the secret's file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        secret_file.parent.mkdir(0o700, exist_ok=True)
        # The config is opened first, so that no secret is left behind if it cannot be written.
        with path.open("a", encoding="utf-8") as config_file:
            with open(secret_file, "x", encoding="utf-8", opener=_open_privately) as file:
                print(secret, file=file)
            config_file.write(addition)
    except OSError as error:
        raise click.ClickException(f"Cannot write {error.filename}: {error.strerror}.") from None


def _open_privately(path: str, flags: int) -> int:
    """Open a file so that, if it is new, only its owner can read it."""
    return os.open(path, flags, 0o600)
