"""`yesternet init`: adds a controller to the config, once its certificate is accepted and its login works."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import click

from collector.vendors import VENDORS
from yesternet.cli_context import CliContext
from yesternet.config_path import find_config
from yesternet.errors import ConfigError
from yesternet.help_layout import format_examples
lazy from collector.base.clock import SystemClock
lazy from collector.base.errors import SettingError
lazy from collector.base.logging_setup import configure_logging
lazy from collector.probe import poll_without_storing
lazy from collector.settings import ControllerSettings
lazy from collector.transport.certificates import fingerprint_of, is_trusted
lazy from yesternet.config import check_document
lazy from yesternet.config_editing import Section, add_controller, controllers_in
lazy from yesternet.poll_outcomes import outcomes_of, print_outcomes

# By the secret's key in the config.
_SECRET_PROMPTS = {"api_key": "API key", "password": "Password", "token": "Token"}


@dataclass
class _Options:
    """What the command line gives. The user is asked for what is needed and is None here."""

    controller_type: str | None
    url: str | None
    name: str | None
    username: str | None
    secret_file: BinaryIO | None
    secret_env: str | None
    fingerprint: str | None
    accept_certificate: bool
    insecure: bool
    group: str | None

    @property
    def is_scripted(self) -> bool:
        """Whether an option gives the secret. If so, a script is taken to be running, and nothing optional is asked."""
        return bool(self.secret_file or self.secret_env)


@click.command(
    short_help="Add a controller to the config.",
    epilog=format_examples(
        "init",
        "init --type unifi --url https://unifi.example.net --secret-env UNIFI_API_KEY --accept-certificate",
    ),
)
@click.option(
    "--type",
    "controller_type",
    type=click.Choice(list(VENDORS), case_sensitive=False),
    help="Add a controller of this type.",
)
@click.option("--url", help="Reach the controller at this address. You can paste it from your browser.")
@click.option("--name", help="Call it this in the config and in the store. The default is its type.")
@click.option("--username", help="Log in as this user. Omit it to use an API key, or a cloud FMC's token.")
@click.option(
    "--secret-file",
    type=click.File("rb"),
    help="Read the API key, password or token from this file. Give - for standard input.",
)
@click.option(
    "--secret-env", metavar="NAME", help="Read the API key, password or token from this environment variable."
)
@click.option("--fingerprint", help="Trust only the certificate that has this SHA-256 fingerprint.")
@click.option(
    "--accept-certificate", is_flag=True, help="Trust the certificate that the controller shows now, without asking."
)
@click.option("--insecure", is_flag=True, help="Trust any certificate, or use plain http.")
@click.option(
    "--group",
    help="Put it in this group. Controllers in one group share an address space, such as one customer's network.",
)
@click.pass_obj
def init(cli: CliContext, /, **given: Any) -> None:
    """Add a controller to the config, asking for whatever is not given. Its secret goes in a file of its own."""
    configure_logging("error")
    options = _Options(**given)
    path = _config_path(cli)
    known_controllers = controllers_in(path)

    name, section = _ask_about_controller(options, path, known_controllers)
    # The name of the config's key for the secret: "password", "api_key" or "token". It is not the secret itself.
    secret_key = "password" if "username" in section else VENDORS[section["type"]].secret_without_username

    # The rest is checked with a stand-in for the secret, which is asked for only once the certificate is trusted.
    draft = _parse_section(name, section | {secret_key: "-"}, path)
    section["url"] = draft.url
    _refuse_duplicate(draft, path, known_controllers)
    if _needs_fingerprint(draft):
        section["fingerprint"] = _accepted_fingerprint(draft.url, is_accepted=options.accept_certificate)

    settings = _parse_section(name, section | {secret_key: _read_secret(options, secret_key)}, path)
    secret = _test_login(settings, secret_key)
    written = add_controller(path, name, section, secret_key, secret)
    click.echo(_next_steps(path, written.secret_file, written.config.store.path))


def _config_path(cli: CliContext) -> Path:
    """Return the config file that is in use, or else the one to create."""
    try:
        return find_config(cli.given_config)
    except ConfigError:
        return Path("config.toml")


def _ask_about_controller(
    options: _Options, path: Path, known_controllers: dict[str, ControllerSettings]
) -> tuple[str, Section]:
    """Return the new controller's name, and its section of the config without the secret.

    The section is like {"type": "unifi", "url": "https://unifi.example.net"}, with only the keys that are set.
    """
    types = click.Choice(list(VENDORS), case_sensitive=False)
    controller_type = options.controller_type or _ask("--type", "Type of controller", type=types)
    url = options.url or _ask("--url", "Its address, as in your browser")

    if options.name:
        name = options.name
    elif options.is_scripted:
        name = controller_type
    else:
        name = _ask("--name", "A short name for it", default=controller_type)
    if name in known_controllers:
        raise ConfigError(f"{path} already has a controller called {name}. Choose another name, or edit that one.")

    username = options.username
    username_prompt = VENDORS[controller_type].username_prompt
    if username is None and username_prompt and not options.is_scripted:
        username = _ask("--username", username_prompt, default="", show_default=False)

    section = {
        "type": controller_type,
        "url": url,
        "username": username,
        "group": options.group,
        "fingerprint": options.fingerprint,
        "insecure": options.insecure,
    }
    return name, {key: value for key, value in section.items() if value}


def _ask(flag: str, prompt: str, **prompt_options: Any) -> str:
    """Return what the user types at a prompt. If there is no user, the error names the flag to give instead."""
    try:
        typed: str = click.prompt(prompt, **prompt_options)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise click.UsageError(f"There is nobody to ask, so give {flag}.") from None
    if prompt_options.get("hide_input"):
        # A password may start or end with a space.
        return typed
    return typed.strip()


def _parse_section(name: str, section: Section, path: Path) -> ControllerSettings:
    """Return a controller's settings, checked as if its section were in the config file."""
    return check_document({"controllers": {name: section}}, path).controllers[name]


def _refuse_duplicate(new: ControllerSettings, path: Path, known_controllers: dict[str, ControllerSettings]) -> None:
    """Raise an error if the config already has a controller with the same address and user name."""
    for name, known in known_controllers.items():
        if known.url == new.url and known.username == new.username:
            raise ConfigError(f"{path} already has this controller and account, as {name}.")


def _needs_fingerprint(settings: ControllerSettings) -> bool:
    """Return whether the controller's certificate would be refused, unless the config gave its fingerprint."""
    if settings.fingerprint or settings.insecure or settings.url.startswith("http:"):
        return False
    return not is_trusted(settings.url)


def _accepted_fingerprint(url: str, *, is_accepted: bool) -> str | None:
    """Show the fingerprint of the certificate at an address, and return it once the user has accepted it.

    With `is_accepted` (--accept-certificate), the user is not asked. Return None if nothing answers at the address,
    which the test of the login then explains.
    """
    fingerprint = fingerprint_of(url)
    if not fingerprint:
        return None
    click.echo(f"No public authority vouches for the certificate of {url}. Its SHA-256 fingerprint is")
    click.echo(f"  {fingerprint}\nCompare it with the one that your browser shows for that address.")
    if not is_accepted:
        flags = "--fingerprint or --accept-certificate"
        reply = _ask(flags, "Trust this certificate? [y/N]", default="n", show_default=False)
        if not reply.lower().startswith("y"):
            raise click.ClickException("The certificate was not accepted. Nothing was sent or written.")
    return fingerprint


def _read_secret(options: _Options, secret_key: str) -> str:
    """Return the API key, password or token: from a file, from the environment, or as the user types it."""
    if options.secret_file:
        return options.secret_file.read().decode("utf-8-sig", errors="replace")
    if options.secret_env:
        if options.secret_env not in os.environ:
            raise click.UsageError("The environment variable that --secret-env names is not set.")
        return os.environ[options.secret_env]
    return _ask("--secret-file or --secret-env", _SECRET_PROMPTS[secret_key], hide_input=True)


def _test_login(settings: ControllerSettings, secret_key: str) -> str:
    """Log in and read one kind, or else stop the command. Return the secret in the tidied form that worked.

    `secret_key` is the name of the credential that is the secret: "password", "api_key" or "token".
    """
    try:
        credentials = settings.credentials()
    except SettingError as error:
        raise ConfigError(f"{error}.") from None
    click.echo("Testing the login...")
    # An account may lack the right to some kinds, so the poll goes on for as long as they are forbidden.
    batch = poll_without_storing(
        settings, credentials, SystemClock(), lambda reading: reading.result.status == "forbidden"
    )
    outcomes = outcomes_of(batch)
    # The last read is the first that was not forbidden, if there was one, so it decides.
    if outcomes[-1].status not in ("ok", "partial"):
        print_outcomes(settings.type, outcomes)
        raise click.ClickException("Nothing was written.")
    return str(getattr(credentials, secret_key))


def _next_steps(config_file: Path, secret_file: Path, store: Path) -> str:
    """Return the text that says what was written, and what to run next."""
    command = shlex.join(["yesternet", "--config", str(config_file)])
    return f"""It works. Wrote {config_file}, with the secret in {secret_file}.

  {command} check            # what is readable
  {command} collect --once   # the first poll, into {store}
  {command} init             # add another controller"""
