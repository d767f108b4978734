"""`init`: adds a controller to the config, once its certificate is accepted and its login works."""

import json
import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import click

from collector.base.clock import SystemClock
from collector.base.settings import TYPES, ControllerSettings, SettingError
from collector.probe import survey
from collector.transport.certificates import fingerprint_of, is_trusted
from yesternet.cli_context import CliContext
from yesternet.commands.check import print_outcomes
from yesternet.config import Config, check_document, parse_config, read_config
from yesternet.config_path import ConfigError, find_config

_NEW_FILE = '# docs/configuration.md describes every key.\n\n[store]\npath = "data"\n'
_USER_NAME = {
    "unifi": "User name of a local, view-only account (leave empty to use an API key)",
    "fmc": "User name of an account that nothing else uses (leave empty for a cloud FMC's token)",
}
_SECRET_NAMES = {"api_key": "API key", "password": "Password", "token": "Token"}


@dataclass
class Answers:
    """From flags. What is None is asked for."""

    product: str | None
    url: str | None
    name: str | None
    username: str | None
    secret_file: BinaryIO | None
    secret_env: str | None
    fingerprint: str | None
    accept_certificate: bool
    insecure: bool
    group: str | None


def init(places: CliContext, answers: Answers) -> None:
    path = _config_path(places)
    before = read_config(path) if path.exists() else _NEW_FILE
    known = parse_config(before, path).controllers
    product = answers.product or _ask(
        "--type", "Type of controller", type=click.Choice(list(TYPES), case_sensitive=False)
    )
    url = answers.url or _ask("--url", "Its address, as in your browser")
    # With the secret given, this is a script, and what it leaves out is not wanted.
    is_scripted = bool(answers.secret_file or answers.secret_env)
    name = answers.name or (product if is_scripted else _ask("--name", "A short name for it", default=product))
    if name in known:
        raise ConfigError(f"{path} already has a controller called {name}. Choose another name, or edit that one.")
    username = answers.username
    if username is None and product in _USER_NAME and not is_scripted:
        username = _ask("--username", _USER_NAME[product], default="", show_default=False)
    secret_key = "password" if username else "token" if product == "fmc" else "api_key"
    section: dict[str, Any] = {"type": product, "url": url, "username": username, "group": answers.group}
    section |= {"fingerprint": answers.fingerprint, "insecure": answers.insecure}
    section = {key: value for key, value in section.items() if value}

    draft = _checked(name, section | {secret_key: "-"}, path)
    section["url"] = draft.url
    if twins := [other for other, own in known.items() if (own.url, own.username) == (draft.url, draft.username)]:
        raise ConfigError(f"{path} already has this controller and account, as {twins[0]}.")
    if not (draft.fingerprint or draft.insecure or draft.url.startswith("http:") or is_trusted(draft.url)):
        section["fingerprint"] = _accepted_fingerprint(draft, answers.accept_certificate)
    settings = _checked(name, section | {secret_key: _secret(answers, secret_key)}, path)
    secret = _test_login(settings, secret_key)

    secret_path = Path("secrets", re.sub(r"[^\w.-]", "_", f"{name}.{secret_key}"))
    section[f"{secret_key}_file"] = str(secret_path)
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in section.items())
    header = name if re.fullmatch("[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)
    addition = "\n".join(["", f"[controllers.{header}]", *lines, ""])
    config = parse_config(before + addition, path)
    _save(path, addition if path.exists() else before + addition, path.parent / secret_path, secret)
    click.echo(_next_steps(path, secret_path, config))


def _config_path(places: CliContext) -> Path:
    try:
        return find_config(places.given_config)
    except ConfigError:
        return Path("config.toml")


def _ask(flag: str, question: str, **options: Any) -> str:
    try:
        answer: str = click.prompt(question, **options)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise click.UsageError(f"There is nobody to ask, so give {flag}.") from None
    return answer if options.get("hide_input") else answer.strip()


def _checked(name: str, section: dict[str, Any], path: Path) -> ControllerSettings:
    return check_document({"controllers": {name: section}}, path).controllers[name]


def _accepted_fingerprint(settings: ControllerSettings, is_accepted: bool) -> str | None:
    """None if the controller does not answer, which the login then explains."""
    if fingerprint := fingerprint_of(settings.url):
        click.echo(f"No public authority vouches for the certificate of {settings.url}. Its SHA-256 fingerprint is")
        click.echo(f"  {fingerprint}\nCompare it with the one that your browser shows for that address.")
        flag = "--fingerprint or --accept-certificate"
        if (
            not is_accepted
            and _ask(flag, "Trust this certificate? [y/N]", default="n", show_default=False).lower()[:1] != "y"
        ):
            raise click.ClickException("The certificate was not accepted. Nothing was sent or written.")
    return fingerprint


def _secret(answers: Answers, key: str) -> str:
    if answers.secret_file:
        return answers.secret_file.read().decode("utf-8-sig", errors="replace")
    if answers.secret_env:
        if answers.secret_env not in os.environ:
            raise click.UsageError("The environment variable that --secret-env names is not set.")
        return os.environ[answers.secret_env]
    return _ask("--secret-file or --secret-env", _SECRET_NAMES[key], hide_input=True)


def _test_login(settings: ControllerSettings, secret_key: str) -> str:
    """Returns the secret as it worked."""
    try:
        credentials = settings.credentials()
    except SettingError as error:
        raise ConfigError(f"{error}.") from None
    click.echo("Testing the login...")
    batch = survey(settings, credentials, SystemClock(), lambda reading: reading.result.status == "forbidden")
    readings = batch.readings
    if readings[-1].result.status not in ("ok", "partial"):
        print_outcomes(settings.type, ((one.kind, one.result.status, one.result.error) for one in readings))
        raise click.ClickException("Nothing was written.")
    return str(getattr(credentials, secret_key))


def _save(path: Path, text: str, secret_path: Path, secret: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        secret_path.parent.mkdir(0o700, exist_ok=True)
        # The config is opened first, so that no secret is left behind if it cannot be written.
        with path.open("a", encoding="utf-8") as config:
            with open(
                secret_path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
            ) as file:
                print(secret, file=file)
            config.write(text)
    except OSError as error:
        raise click.ClickException(f"Cannot write {error.filename}: {error.strerror}.") from None


def _next_steps(path: Path, secret_path: Path, config: Config) -> str:
    command = shlex.join(["yesternet", "--config", str(path)])
    return f"""It works. Wrote {path}, with the secret in {path.parent / secret_path}.

  {command} check            # what is readable
  {command} collect --once   # the first poll, into {config.store.path}
  {command} init             # add another controller"""
