"""Puts the collector together from the config."""

import contextlib
import os
import signal
import time
from collections.abc import Iterator
from datetime import UTC, datetime

import click

from collector.clock import SystemClock
from collector.health import write_health
from collector.poller import Poller
from collector.service import Service
from collector.settings import SettingError
from store.errors import StoreError
from store.layout import Layout
from store.writing.retention import Retention
from store.writing.writer import Writer
from yesternet.asking import explaining_errors
from yesternet.config_path import ConfigError
from yesternet.places import Places
from yesternet.systemd import say_alive


def collect(places: Places, *, once: bool) -> bool:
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
        with _blaming(places, name):
            credentials[name] = settings.credentials()
    try:
        with Writer(places.store) as writer:
            pollers = []
            for name, settings in controllers.items():
                with _blaming(places, name):
                    pollers.append(Poller(name, settings, credentials[name], writer, SystemClock()))
            writer.retire_all_but(controllers, datetime.now(UTC))

            def after_publish() -> None:
                if wanted.prometheus_file:
                    write_health(wanted.prometheus_file, pollers, time.time(), Layout(places.store).link)

            retention = Retention(wanted.keep_samples, wanted.keep_history)
            service = Service(pollers, writer, retention, after_publish, say_alive)
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: service.stop())
            if once:
                return service.run_once()
            service.run()
            return True
    except StoreError as error:
        raise click.ClickException(str(error)) from None


@contextlib.contextmanager
def _blaming(places: Places, controller: str) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise ConfigError(f"{places.config_file}: controllers.{controller}.{error}.") from None
