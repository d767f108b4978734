"""The destinations of notifications, put together from the config."""

import click

from analysis.text.phrases import choose
from collector.base.settings import SettingError
from store.errors import BadArgumentError
from yesternet.cli_context import CliContext
from yesternet.config_path import ConfigError
from yesternet.notifications.message import Message
from yesternet.notifications.notifier import NotificationJob


def notification_rounds(places: CliContext, log_level: str) -> list[NotificationJob]:
    rounds = []
    for name, settings in places.config.notifications.items():
        with places.blaming(f"notifications.{name}"):
            try:
                controllers = [choose("controller", one, places.controllers) for one in settings.controllers]
            except BadArgumentError:
                raise SettingError("controllers", f"choose from: {', '.join(places.controllers)}") from None
            url = settings.secret_url()
        rounds.append(
            NotificationJob(
                name=name,
                url=url,
                topics=settings.topics,
                controllers=controllers or list(places.controllers),
                digest_at=settings.digest_at,
                folder=places.store,
                log_level=log_level,
            )
        )
    return rounds


def send_tests(places: CliContext) -> bool:
    """Whether every destination took its message."""
    # Slow to import, and a collector with no destination does not need it.
    from yesternet.notifications.delivery import deliver

    if not (rounds := notification_rounds(places, "error")):
        raise ConfigError(f"{places.config_file} has no section such as [notifications.phone].")
    verdicts = []
    for job in rounds:
        body = f"You will be told of: {', '.join(job.topics)}. On: {', '.join(job.controllers)}."
        verdicts.append(deliver(job.url, Message("a test", body)))
        click.echo(f"{job.name}: {'sent' if verdicts[-1] else 'not taken; the service is down, or refused it'}")
    return all(verdicts)
