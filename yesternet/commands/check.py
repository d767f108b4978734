"""`yesternet check`: tries each controller, and says what is readable and why the rest is not."""

import contextlib
import sys
from datetime import UTC, datetime

import click

from analysis.query.feeds import is_overdue
from analysis.text.choices import choose
from store.errors import BadArgumentError, StoreError
from store.layout import Layout
from store.reading.reader import Reader
from store.reading.snapshot import FeedStatus
from yesternet.cli_context import CliContext
from yesternet.errors import ConfigError
from yesternet.help_layout import format_examples
lazy from collector.base.clock import SystemClock
lazy from collector.base.errors import SettingError
lazy from collector.base.logging_setup import configure_logging
lazy from collector.probe import poll_without_storing
lazy from collector.settings import ControllerSettings
lazy from store.ingest.batch import Batch, FeedRead
lazy from store.ingest.controller_identity import controller_ids_in
lazy from store.ingest.controller_recognition import AnotherControllerError, SecondEntryError, load_histories, recognise
lazy from yesternet.notifications.delivery import deliver
lazy from yesternet.notifications.jobs import notification_jobs
lazy from yesternet.notifications.message import Message
lazy from yesternet.poll_outcomes import Outcome, all_went_well, outcomes_of, print_outcomes

_ERASE_REST_OF_LINE = "\x1b[K"


@click.command(
    short_help="Try each controller, and say what can be read.",
    epilog=format_examples("check", "check home", "check --notifications"),
)
@click.argument(
    "controllers",
    nargs=-1,
    help="Try only the controllers that have these names in the config. Without any, all are tried.",
)
@click.option(
    "--evict",
    is_flag=True,
    help="Log in even where that ends a running collector's session, as it does on an FMC.",
)
@click.option(
    "--notifications",
    is_flag=True,
    help="Send a test message to each destination in the config, and try no controller.",
)
@click.pass_obj
def check(cli: CliContext, controllers: tuple[str, ...], evict: bool, notifications: bool) -> None:
    """Try each controller, and say what is readable and what to do about the rest. Nothing is stored."""
    configure_logging("error")
    went_well = _check_notifications(cli) if notifications else _check_controllers(cli, controllers, evict=evict)
    sys.exit(0 if went_well else 1)


def _check_notifications(cli: CliContext) -> bool:
    """Send a test message to each destination, and return whether all of them took it."""
    # "error" is the level from which the jobs log.
    jobs = notification_jobs(cli, "error")
    if not jobs:
        raise ConfigError(f"{cli.config_file} has no section such as [notifications.phone].")
    all_took_it = True
    for job in jobs:
        body = f"You will be told of: {', '.join(job.topics)}. On: {', '.join(job.controllers)}."
        if deliver(job.url, Message("a test", body)):
            click.echo(f"{job.name}: sent")
        else:
            click.echo(f"{job.name}: not taken; the service is down, or refused it")
            all_took_it = False
    return all_took_it


def _check_controllers(cli: CliContext, names: tuple[str, ...], *, evict: bool) -> bool:
    """Print what is readable of the controllers named, or of all if none is. Return whether nothing failed.

    A controller is not contacted if a login would end a running collector's session, unless `evict` is set. Its last
    stored poll is printed instead.
    """
    try:
        chosen_names = [choose("controller", name, cli.controllers) for name in names]
    except BadArgumentError as error:
        raise click.UsageError(str(error)) from None
    successes = []
    # The polls so far by controller, to find a controller that the config has under two names.
    polls: dict[str, Batch] = {}
    for name in chosen_names or list(cli.controllers):
        settings = cli.controllers[name]
        click.secho(f"{name} ({settings.type}, {settings.url})", bold=True)
        feeds = _stored_feeds(cli, name)
        login_ends_other_session = settings.vendor.has_one_session_per_user and bool(settings.username)
        if login_ends_other_session and not evict and _is_being_collected(cli, feeds):
            successes.append(_print_last_stored_poll(settings, feeds))
        else:
            successes.append(_try_controller(cli, name, polls))
    return all(successes)


def _print_last_stored_poll(settings: ControllerSettings, feeds: list[FeedStatus]) -> bool:
    """Print what the running collector last saw of a controller, and return whether nothing failed."""
    click.echo("  Not contacted: a login would end a running collector's session (--evict does so anyway).")
    if not feeds:
        click.echo("  No poll of it can be read from the store, so nothing is known. Run this as the store's user.")
        return False
    click.echo("  This is what the collector last saw:")
    outcomes = [Outcome(feed.kind, feed.status, feed.error) for feed in feeds]
    print_outcomes(settings.type, outcomes)
    return all_went_well(outcomes)


def _try_controller(cli: CliContext, name: str, polls_of_others: dict[str, Batch]) -> bool:
    """Poll a controller, print how that went and add the poll to `polls_of_others`. Return whether nothing failed."""
    settings = cli.controllers[name]
    try:
        batch = _poll_showing_progress(settings)
    except SettingError as error:
        click.secho(f"  failed: {error}.", fg="red")
        return False
    outcomes = outcomes_of(batch)
    print_outcomes(settings.type, outcomes)

    # A poll that is not stored lacks these two, and the check of its identity needs them.
    batch.controller = name
    batch.replacement = settings.replacement
    try:
        _check_identity(cli, batch, polls_of_others)
    except (AnotherControllerError, SecondEntryError) as error:
        click.secho(f"  failed: {str(error).removesuffix('.')}.", fg="red")
        return False
    polls_of_others[name] = batch
    return all_went_well(outcomes)


def _poll_showing_progress(settings: ControllerSettings) -> Batch:
    """Return one poll of a controller. Meanwhile, one line of the terminal names the kind that was read last."""
    is_terminal = sys.stderr.isatty()

    def show_progress(reading: FeedRead) -> bool:
        if is_terminal:
            click.echo(f"  read {reading.kind}{_ERASE_REST_OF_LINE}\r", nl=False, err=True)
        # The poll goes on to the next kind, however this one went.
        return True

    try:
        return poll_without_storing(settings, settings.credentials(), SystemClock(), show_progress)
    finally:
        if is_terminal:
            click.echo(_ERASE_REST_OF_LINE, nl=False, err=True)


def _check_identity(cli: CliContext, batch: Batch, polls_of_others: dict[str, Batch]) -> None:
    """Raise the error with which the collector would refuse to store this poll, if it would.

    It refuses when another controller answers under a stored name, and when the config has one controller twice.
    `polls_of_others` are those of the controllers that were tried before this one, by name. If this controller is
    stored under another name, that is printed.
    """
    stored_histories = {}
    # There may be no store yet.
    with contextlib.suppress(StoreError), Reader(cli.store) as reader, reader.snapshot().cursor() as cursor:
        for name, history in load_histories(cursor, batch.type).items():
            stored_histories[name] = history._replace(is_in_config=name in cli.controllers)
    # This raises if the poll is not of the controller that is stored under its name.
    recognition = recognise(batch, stored_histories)
    if former_name := recognition.former_name:
        click.echo(f"  It is stored as {former_name}. That history carries on when the collector next starts.")
    if batch.controller in stored_histories:
        return
    # It is not stored under this name yet, so it may be a second entry for a controller that was tried before it.
    for name, other_poll in polls_of_others.items():
        if other_poll.type == batch.type and controller_ids_in(batch).duplicates(controller_ids_in(other_poll)):
            raise SecondEntryError(batch.controller, name)


def _stored_feeds(cli: CliContext, controller: str) -> list[FeedStatus]:
    """Return the feeds of a controller that are still collected, or none if the store cannot be read."""
    try:
        with Reader(cli.store) as reader:
            feeds = reader.snapshot().feeds
    except StoreError:
        return []
    return [feed for feed in feeds if feed.controller == controller and not feed.retired_at]


def _is_being_collected(cli: CliContext, feeds: list[FeedStatus]) -> bool:
    """Return whether a collector is running on the store, or may be. `feeds` are one controller's stored feeds."""
    try:
        return Layout(cli.store).has_collector()
    except PermissionError:
        # The collector's lock is closed to other users, so this goes by how fresh the feeds are. If they cannot be
        # read either, it is safer to assume a collector.
        now = datetime.now(UTC)
        return not feeds or any(not is_overdue(feed, now) for feed in feeds)
