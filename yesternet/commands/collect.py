"""Puts the collector together from the config."""

import os
import signal
import time
from datetime import UTC, datetime

import click

from collector.base.clock import SystemClock
from collector.poller import Poller
from collector.prometheus import write_health
from collector.roster import Roster
from collector.service import Service
from store.errors import StoreError
from store.layout import Layout
from store.writing.retention import Retention
from store.writing.writer import Writer
from yesternet.cli_context import CliContext
from yesternet.commands.questions import explaining_errors
from yesternet.config_path import ConfigError
from yesternet.notifications.destinations import notification_rounds
from yesternet.notifications.notifier import Notifier
from yesternet.systemd import say_alive

# A service that stops leaves its news to its next start, but the next `--once` may be a day away.
_LAST_ROUND_SECONDS = 120


def collect(places: CliContext, log_level: str, *, once: bool) -> bool:
    """Whether all went well."""
    wanted = places.config.store
    if os.path.exists(Layout(places.store).demo_marker):  # noqa: PTH110
        raise ConfigError(f"{places.store} is the demo's store, which the next demo erases. Set another store.path.")
    if not places.config.controllers and os.path.exists(Layout(places.store).link):  # noqa: PTH110
        # The last controller has been taken out, and answers must say so like for any other.
        with explaining_errors(), Writer(places.store) as writer:
            writer.retire_all_but([], datetime.now(UTC))
            writer.publish()
    controllers, credentials = places.controllers, {}
    for name, settings in controllers.items():
        with places.blaming(f"controllers.{name}"):
            credentials[name] = settings.credentials()
    notifier = Notifier(notification_rounds(places, log_level))
    try:
        with Writer(places.store) as writer:
            pollers = []
            roster = Roster({name: settings.type for name, settings in controllers.items()})
            for name, settings in controllers.items():
                with places.blaming(f"controllers.{name}"):
                    pollers.append(Poller(name, settings, credentials[name], writer, SystemClock(), roster))
            writer.retire_all_but(controllers, datetime.now(UTC))

            def after_publish() -> None:
                notifier.start_rounds()
                if wanted.prometheus_file:
                    write_health(wanted.prometheus_file, pollers, time.time(), Layout(places.store).link)

            retention = Retention(wanted.keep_samples, wanted.keep_history)
            service = Service(pollers, writer, retention, after_publish, say_alive)
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: service.stop())
            try:
                if once:
                    return service.run_once()
                service.run()
                return True
            finally:
                notifier.finish(_LAST_ROUND_SECONDS if once else 0)
    except StoreError as error:
        raise click.ClickException(str(error)) from None
