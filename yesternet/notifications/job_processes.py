"""Starts and stops the processes that send notifications. The collector's polls never wait for them."""

import contextlib
import subprocess
import sys
import time

import structlog

from yesternet.notifications.jobs import NotificationJob

log = structlog.get_logger()

# Longer than a service is given to answer, and shorter than systemd waits for a stop.
_LAST_MESSAGE_SECONDS = 45


class JobProcesses:
    """Runs each job in a process of its own, and never two processes for one job at a time."""

    def __init__(self, jobs: list[NotificationJob]) -> None:
        self._jobs = jobs
        # The latest process of each job, by the job's name.
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def start_jobs(self) -> None:
        """Start every job that is not running. One that still is will find the new data in its next run."""
        for job in self._jobs:
            if self._is_running(job.name):
                continue
            try:
                self._start(job)
            except OSError as error:
                log.error("notifications not sent", notification=job.name, error=error.strerror)

    def finish(self, seconds: float) -> None:
        """Wait this long for the jobs to end, and after that only for the messages that are on their way."""
        self._wait(seconds)
        # To these processes SIGTERM means: finish the message that is being sent, and begin no other.
        for process in self._processes.values():
            process.terminate()
        self._wait(_LAST_MESSAGE_SECONDS)
        for name, process in self._processes.items():
            if self._is_running(name):
                log.warning("a notification may be lost: its service would not let go", notification=name)
                process.kill()
                process.wait()

    def _is_running(self, name: str) -> bool:
        """Return whether the job of this name has a process that has not ended."""
        return name in self._processes and self._processes[name].poll() is None

    def _wait(self, seconds: float) -> None:
        """Wait until every process has ended, but for no longer than this in all."""
        deadline = time.monotonic() + seconds
        for process in self._processes.values():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))

    def _start(self, job: NotificationJob) -> None:
        """Start a process, and pass it its job."""
        # -P: a collector.py in the working folder must not shadow the package.
        command = [sys.executable, "-P", "-m", "yesternet.notifications.sending"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        self._processes[job.name] = process
        if process.stdin:
            with process.stdin:
                process.stdin.write(job.model_dump_json().encode())
