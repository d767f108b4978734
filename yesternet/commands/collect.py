"""`yesternet collect`: puts the collector together from the config, and runs it."""

import os
import signal
import sys
import time
from datetime import UTC, datetime

import click

from store.errors import StoreError
from store.layout import Layout
from yesternet.cli_context import CliContext
from yesternet.errors import ConfigError, explaining_errors
from yesternet.help_layout import format_examples
lazy from collector.base.clock import SystemClock
lazy from collector.base.credentials import Credentials
lazy from collector.base.logging_setup import configure_logging
lazy from collector.duplicate_entries import Roster
lazy from collector.poller import Poller
lazy from collector.prometheus import write_health
lazy from collector.service import Service
lazy from store.writing.retention import Retention
lazy from store.writing.writer import Writer
lazy from yesternet.notifications.job_processes import JobProcesses
lazy from yesternet.notifications.jobs import notification_jobs
lazy from yesternet.systemd import say_alive

# How long `--once` waits for its notifications to go out, since the next run may be a day away. A service that stops
# does not wait: it sends them after its next start.
_NOTIFICATION_WAIT_SECONDS = 120


@click.command(
    short_help="Poll the controllers and store what they report.",
    epilog=format_examples("collect --once", "--config /etc/yesternet/config.toml collect"),
)
@click.option(
    "--once", is_flag=True, help="Poll every controller once, and then exit. The exit status is 1 if any poll failed."
)
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    show_default=True,
    help="Log only messages that are at least this serious.",
)
@click.pass_obj
def collect(cli: CliContext, once: bool, log_level: str) -> None:
    """Poll the controllers on their schedules until stopped."""
    configure_logging(log_level)
    has_controllers = bool(cli.config.controllers)
    layout = Layout(cli.store)
    # os.path.exists passes over a folder that this user may not enter, which opening the store then explains.
    if os.path.exists(layout.demo_marker):  # noqa: PTH110
        raise ConfigError(f"{cli.store} is the demo's store, which the next demo erases. Set another store.path.")
    # The link is to the published snapshot, so something has been collected. The command still ends with an error just
    # below, at the first use of `cli.controllers`.
    if not has_controllers and os.path.exists(layout.link):  # noqa: PTH110
        _retire_every_controller(cli)

    credentials = _read_credentials(cli)
    notifier = JobProcesses(notification_jobs(cli, log_level))
    try:
        with Writer(cli.store) as writer:
            pollers = _make_pollers(cli, credentials, writer)
            writer.retire_all_but(cli.controllers, datetime.now(UTC))
            service = _make_service(cli, pollers, writer, notifier)
            went_well = _run(service, notifier, once=once)
    except StoreError as error:
        raise click.ClickException(str(error)) from None
    sys.exit(0 if went_well else 1)


def _retire_every_controller(cli: CliContext) -> None:
    """Record that no controller is collected any more.

    The last one has been taken out of the config, and answers must say so as they do for any other.
    """
    with explaining_errors(), Writer(cli.store) as writer:
        writer.retire_all_but([], datetime.now(UTC))
        writer.publish()


def _read_credentials(cli: CliContext) -> dict[str, Credentials]:
    """Return each controller's credentials, by its name."""
    credentials = {}
    for name, settings in cli.controllers.items():
        with cli.in_section(f"controllers.{name}"):
            credentials[name] = settings.credentials()
    return credentials


def _make_pollers(cli: CliContext, credentials: dict[str, Credentials], writer: Writer) -> list[Poller]:
    """Return a poller for each controller in the config."""
    roster = Roster({name: settings.type for name, settings in cli.controllers.items()})
    pollers = []
    for name, settings in cli.controllers.items():
        with cli.in_section(f"controllers.{name}"):
            pollers.append(Poller(name, settings, credentials[name], writer, SystemClock(), roster))
    return pollers


def _make_service(cli: CliContext, pollers: list[Poller], writer: Writer, notifier: JobProcesses) -> Service:
    """Return the service that runs the pollers. After each publish it starts notifications and writes its health."""
    settings = cli.config.store

    def after_publish() -> None:
        notifier.start_jobs()
        if settings.prometheus_file:
            write_health(settings.prometheus_file, pollers, time.time(), Layout(cli.store).link)

    retention = Retention(settings.keep_samples, settings.keep_history)
    return Service(pollers, writer, retention, after_publish, say_alive)


def _run(service: Service, notifier: JobProcesses, *, once: bool) -> bool:
    """Run the service once, or until a signal stops it. Return False if it ran once and a poll failed."""
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: service.stop())
    try:
        if once:
            return service.run_once()
        service.run()
        return True
    finally:
        notifier.finish(_NOTIFICATION_WAIT_SECONDS if once else 0)
