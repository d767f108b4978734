"""Reads and checks the config file. Errors name the file, the key and the likely fix, but never a value."""

import difflib
import re
import tomllib
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from analysis.questions import QUESTIONS
from analysis.text.phrases import choose
from collector.base.settings import ConfigPath, ControllerSettings
from store.errors import BadArgumentError
from store.periods import parse_period
from yesternet.config_path import ConfigError
from yesternet.notifications.settings import NotificationSettings

_FOR_EVER = timedelta(days=36500)


def _section_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,62}", name):
        raise ValueError("name it with up to 63 letters, digits, spaces, dots, hyphens or underscores")
    return name


def _how_long(text: object) -> timedelta:
    if str(text).strip().lower() == "forever":
        return _FOR_EVER
    period = parse_period(text) if isinstance(text, str) else None
    # "6m" is six minutes, and whoever writes it here means months.
    if not period or not timedelta(days=1) <= period <= _FOR_EVER:
        raise ValueError('give a day or more, with its unit and in quotes: "30d", "26w", "2y" or "forever"')
    return period


class StoreSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    path: ConfigPath = Field(default=Path("data"), validate_default=True)
    keep_samples: Annotated[timedelta, BeforeValidator(_how_long)] = timedelta(days=30)
    keep_history: Annotated[timedelta | None, BeforeValidator(_how_long)] = None
    prometheus_file: ConfigPath | None = None


def _tool_name(name: str) -> str:
    try:
        return choose("tool", name, QUESTIONS)
    except BadArgumentError as error:
        raise ValueError(str(error).removesuffix(".")) from None


class McpSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    disabled_tools: list[Annotated[str, AfterValidator(_tool_name)]] = []
    allowed_hosts: list[str] = []


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    store: StoreSettings = Field(default={}, validate_default=True)
    mcp: McpSettings = McpSettings()
    controllers: dict[Annotated[str, AfterValidator(_section_name)], ControllerSettings] = {}
    notifications: dict[Annotated[str, AfterValidator(_section_name)], NotificationSettings] = {}


_SECTIONS: dict[str, type[BaseModel]] = {
    "store": StoreSettings,
    "mcp": McpSettings,
    "controllers": ControllerSettings,
    "notifications": NotificationSettings,
}


def load_config(path: Path) -> Config:
    return parse_config(read_config(path), path)


def read_config(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def parse_config(text: str, path: Path) -> Config:
    try:
        return check_document(tomllib.loads(text), path)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{path} is not valid TOML: {error}. "
            "Look for curly quotes or no-break spaces from pasting, and for a backslash in double quotes."
        ) from None


def check_document(document: dict[str, Any], path: Path) -> Config:
    try:
        return Config.model_validate(document, context={"folder": path.absolute().parent})
    except ValidationError as error:
        problems = (_explain(problem) for problem in error.errors(include_input=False))
        raise ConfigError("\n".join(f"{path}: {problem}" for problem in problems)) from None


def _explain(problem: ErrorDetails) -> str:
    location = [str(part) for part in problem["loc"] if part != "[key]"]
    key = ".".join(location)
    if problem["type"] == "extra_forbidden":
        valid = list((_SECTIONS[location[0]] if location[1:] else Config).model_fields)
        guesses = difflib.get_close_matches(location[-1].lower(), valid, n=1)
        hint = "".join(f" Did you mean {guess}?" for guess in guesses)
        # What looks like no key at all may be a secret that was pasted on the wrong side.
        key = key if guesses or re.fullmatch("[a-z_]{1,20}", location[-1]) else ".".join(location[:-1]) or "top level"
        return f"{key}: unknown key.{hint} Valid keys: {', '.join(valid)}."
    if problem["type"] == "missing":
        return f"{key}: this key is required."
    if problem["type"] in ("model_type", "dict_type"):
        return f"{key}: expected a section, such as [store], [controllers.home] or [notifications.phone]."
    if problem["type"] == "list_type":
        return f'{key}: expected a list, such as ["one", "two"].'
    if problem["type"] in ("string_type", "path_type"):
        return f"{key}: expected text in quotes."
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}."
