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
from analysis.text.choices import choose
from collector.base.settings import ConfigPath
from collector.settings import ControllerSettings
from store.durations import parse_duration
from store.errors import BadArgumentError
from yesternet.errors import ConfigError
from yesternet.notifications.settings import NotificationSettings

_FOREVER = timedelta(days=36500)


def _check_section_name(name: str) -> str:
    """Return the name of a controller or of a notification's destination, if it is a valid one."""
    if not re.fullmatch(r"\w[\w .-]{0,62}", name):
        raise ValueError("name it with up to 63 letters, digits, spaces, dots, hyphens or underscores")
    return name


def _parse_retention(value: object) -> timedelta:
    """Return how long data is to be kept, from a text such as "30d" or "forever"."""
    if str(value).strip().lower() == "forever":
        return _FOREVER
    period = parse_duration(value) if isinstance(value, str) else None
    # Less than a day is refused because "6m" is six minutes, and whoever writes it here means months.
    if not period or not timedelta(days=1) <= period <= _FOREVER:
        raise ValueError('give a day or more, with its unit and in quotes: "30d", "26w", "2y" or "forever"')
    return period


def _parse_tool_name(name: str) -> str:
    """Return the exact name of the tool that was meant."""
    try:
        return choose("tool", name, QUESTIONS)
    except BadArgumentError as error:
        raise ValueError(str(error).removesuffix(".")) from None


class StoreSettings(BaseModel):
    """The section [store]: where the data is kept, and for how long."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    path: ConfigPath = Field(default=Path("data"), validate_default=True)
    keep_samples: Annotated[timedelta, BeforeValidator(_parse_retention)] = timedelta(days=30)
    # None keeps it for ever.
    keep_history: Annotated[timedelta | None, BeforeValidator(_parse_retention)] = None
    prometheus_file: ConfigPath | None = None


class McpSettings(BaseModel):
    """The section [mcp]: which tools the MCP server leaves out, and by which names it may be called over HTTP."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    disabled_tools: list[Annotated[str, AfterValidator(_parse_tool_name)]] = []
    allowed_hosts: list[str] = []


_SectionName = Annotated[str, AfterValidator(_check_section_name)]


class Config(BaseModel):
    """The whole config file."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    store: StoreSettings = Field(default={}, validate_default=True)
    mcp: McpSettings = McpSettings()
    controllers: dict[_SectionName, ControllerSettings] = {}
    notifications: dict[_SectionName, NotificationSettings] = {}


# The model whose fields are the valid keys in each section, for the message about an unknown key.
_SECTION_MODELS: dict[str, type[BaseModel]] = {
    "store": StoreSettings,
    "mcp": McpSettings,
    "controllers": ControllerSettings,
    "notifications": NotificationSettings,
}


def load_config(path: Path) -> Config:
    """Return the checked contents of a config file."""
    return parse_config(read_config(path), path)


def read_config(path: Path) -> str:
    """Return the text of a config file."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def parse_config(text: str, path: Path) -> Config:
    """Return the config that a TOML text holds, as if it were the text of the file at `path`."""
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{path} is not valid TOML: {error}. "
            "Look for curly quotes or no-break spaces from pasting, and for a backslash in double quotes."
        ) from None
    return check_document(document, path)


def check_document(document: dict[str, Any], path: Path) -> Config:
    """Return the config that parsed TOML holds. Relative paths in it start from the folder of the file at `path`."""
    try:
        return Config.model_validate(document, context={"folder": path.absolute().parent})
    except ValidationError as error:
        lines = [f"{path}: {_explain(problem)}" for problem in error.errors(include_input=False)]
        raise ConfigError("\n".join(lines)) from None


def _explain(problem: ErrorDetails) -> str:
    """Return one of pydantic's problems as the key that it concerns, and what to do about it."""
    # `loc` is such as ("controllers", "home", "url"). Pydantic adds "[key]" if a section's name is at fault.
    location = [str(part) for part in problem["loc"] if part != "[key]"]
    key = ".".join(location)
    match problem["type"]:
        case "extra_forbidden":
            return _explain_unknown_key(location)
        case "missing":
            return f"{key}: this key is required."
        case "model_type" | "dict_type":
            return f"{key}: expected a section, such as [store], [controllers.home] or [notifications.phone]."
        case "list_type":
            return f'{key}: expected a list, such as ["one", "two"].'
        case "string_type" | "path_type":
            return f"{key}: expected text in quotes."
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}."


def _explain_unknown_key(location: list[str]) -> str:
    """Return the message for an unknown key. Its location is such as ["controllers", "home", "passwd"]."""
    *section, key = location
    model = _SECTION_MODELS[section[0]] if section else Config
    valid_keys = list(model.model_fields)
    guesses = difflib.get_close_matches(key.lower(), valid_keys, n=1)
    looks_like_a_key = bool(guesses or re.fullmatch("[a-z_]{1,20}", key))
    # What looks like no key at all may be a secret that was pasted on the wrong side, so it is not quoted.
    quoted_location = location if looks_like_a_key else section
    where = ".".join(quoted_location) or "top level"
    hint = f" Did you mean {guesses[0]}?" if guesses else ""
    return f"{where}: unknown key.{hint} Valid keys: {', '.join(valid_keys)}."
