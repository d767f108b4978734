"""Starts a round of notifications after each publish, and never waits for one while polls go on."""

import contextlib
import subprocess
import sys
import time
from datetime import time as time_of_day
from pathlib import Path

import structlog
from pydantic import BaseModel, ConfigDict, Field

from yesternet.notifications.settings import Topic

log = structlog.get_logger()

# Longer than a service is given to answer, and shorter than systemd waits for a stop.
_LAST_MESSAGE_SECONDS = 45


class NotificationJob(BaseModel):
    """It is passed on standard input, where other users cannot see the URL."""

    model_config = ConfigDict(hide_input_in_errors=True)

    name: str
    url: str = Field(repr=False)
    topics: list[Topic]
    controllers: list[str]
    digest_at: time_of_day
    folder: Path
    log_level: str


class Notifier:
    def __init__(self, rounds: list[NotificationJob]) -> None:
        self._rounds = rounds
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def start_rounds(self) -> None:
        """A destination that is still busy with its last round hears the news in its next."""
        for job in self._rounds:
            if job.name not in self._running or self._running[job.name].poll() is not None:
                try:
                    self._start(job)
                except OSError as error:
                    log.error("notifications not sent", notification=job.name, error=error.strerror)

    def finish(self, seconds: float) -> None:
        """Waits this long for whole rounds, and then only for the messages that are on their way."""
        self._wait(seconds)
        for process in self._running.values():
            process.terminate()
        self._wait(_LAST_MESSAGE_SECONDS)
        for name, process in self._running.items():
            if process.poll() is None:
                log.warning("a notification may be lost: its service would not let go", notification=name)
                process.kill()
                process.wait()

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for process in self._running.values():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))

    def _start(self, job: NotificationJob) -> None:
        # -P: a collector.py in the working folder must not shadow the package.
        command = [sys.executable, "-P", "-m", "yesternet.notifications.sending"]
        process = self._running[job.name] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        if process.stdin:
            with process.stdin:
                process.stdin.write(job.model_dump_json().encode())
