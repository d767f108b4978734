"""What is to be sent to each destination, put together from the config."""

from datetime import time
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from analysis.text.choices import choose
from collector.base.errors import SettingError
from store.errors import BadArgumentError
from yesternet.cli_context import CliContext
from yesternet.notifications.settings import Topic


class NotificationJob(BaseModel):
    """All that the process which sends to one destination must know.

    It is passed to that process on standard input, where other users cannot see the URL.
    """

    model_config = ConfigDict(hide_input_in_errors=True)

    # The name of the destination's section in the config.
    name: str
    url: str = Field(repr=False)
    topics: list[Topic]
    controllers: list[str]
    digest_at: time
    # The store's folder.
    folder: Path
    log_level: str


def notification_jobs(cli: CliContext, log_level: str) -> list[NotificationJob]:
    """Return a job for each section [notifications.NAME] of the config."""
    jobs = []
    for name, settings in cli.config.notifications.items():
        with cli.in_section(f"notifications.{name}"):
            controllers = _controllers_named(cli, settings.controllers)
            url = settings.secret_url()
        job = NotificationJob(
            name=name,
            url=url,
            topics=settings.topics,
            controllers=controllers or list(cli.controllers),
            digest_at=settings.digest_at,
            folder=cli.store,
            log_level=log_level,
        )
        jobs.append(job)
    return jobs


def _controllers_named(cli: CliContext, names: list[str]) -> list[str]:
    """Return the exact names of the controllers that a destination lists."""
    try:
        return [choose("controller", name, cli.controllers) for name in names]
    except BadArgumentError:
        raise SettingError("controllers", f"choose from: {', '.join(cli.controllers)}") from None
