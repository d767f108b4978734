"""Runs users' SQL in a process of its own, because only a kill and an address-space cap stop every query."""

import os
import subprocess
import sys
import threading
import time
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, Self

from store.errors import QuestionError

DEADLINE_SECONDS = 10.0
MAX_MEMORY_BYTES = 2 * 1024**3
_IDLE_SECONDS = 60.0
_START_SECONDS = 30.0
# Nothing else is inherited: a shell that runs the collector too has credentials in its environment.
_INHERITED_VARIABLES = ("TZ", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "HOME")


class Request(NamedTuple):
    """A query for the worker's process, with its limits."""

    query: str
    max_rows: int
    max_characters: int
    deadline_seconds: float


class Result(NamedTuple):
    """What a query returned."""

    columns: list[str]
    rows: list[list[Any]]
    # Whether more rows followed than the limits allow.
    is_cut: bool
    # The views whose `_at` macro the query called.
    past_views: set[str]


class _Child(NamedTuple):
    """The worker's process, and this end of the pipe to it."""

    process: subprocess.Popen[bytes]
    channel: Connection


class SqlWorker:
    """Runs queries in a child process, which starts at the first query, is replaced if it dies, and ends when idle."""

    def __init__(
        self, folder: Path, deadline_seconds: float = DEADLINE_SECONDS, idle_seconds: float = _IDLE_SECONDS
    ) -> None:
        self._folder = folder
        self._deadline_seconds = deadline_seconds
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._child: _Child | None = None
        self._last_used = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    @property
    def pid(self) -> int | None:
        """The id of the child process, or None if there is none. It is for tests, which kill it."""
        child = self._child
        return child.process.pid if child else None

    def run(self, query: str, max_rows: int, max_characters: int) -> Result:
        """Return a query's result. Raises QuestionError if it is refused, fails, or takes too much time or memory."""
        with self._lock:
            try:
                answer = self._exchange(Request(query, max_rows, max_characters, self._deadline_seconds))
            except TimeoutError:
                self._stop()
                raise QuestionError(
                    f"The query was stopped at its deadline of {self._deadline_seconds:g} s. "
                    "Narrow it by time, controller or kind."
                ) from None
            except EOFError, OSError, MemoryError:
                self._stop()
                raise QuestionError(
                    "The query was stopped: it ran out of memory, or its process "
                    "was killed or could not start. Narrow it by time, controller or kind."
                ) from None
            finally:
                self._last_used = time.monotonic()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _exchange(self, request: Request) -> Result | Exception:
        """Send a request to the child, starting one if need be, and return its reply. Raises TimeoutError if late."""
        if self._child and self._child.process.poll() is not None:
            self._stop()
        channel = self._child.channel if self._child else self._start()
        channel.send(request)
        if not channel.poll(request.deadline_seconds):
            raise TimeoutError
        answer: Result | Exception = channel.recv()
        return answer

    def _start(self) -> Connection:
        """Start the child process, wait until it is ready, and return the pipe to it."""
        environment = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
        # Each of glibc's arenas takes 64 MiB of the capped address space.
        environment["MALLOC_ARENA_MAX"] = "2"
        channel, child_channel = Pipe()
        with child_channel:
            process = subprocess.Popen(
                # -P: a store.py in the working folder must not shadow the package.
                [sys.executable, "-P", "-m", "store.reading.sql_process", self._folder, str(child_channel.fileno())],
                pass_fds=[child_channel.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=environment,
            )
        self._child = _Child(process, channel)
        threading.Thread(target=self._stop_when_idle, args=[process], daemon=True).start()
        # Starting up does not count against the first query's deadline.
        if not channel.poll(_START_SECONDS):
            raise TimeoutError
        channel.recv()
        return channel

    def _stop_when_idle(self, process: subprocess.Popen[bytes]) -> None:
        """Watch a child process for as long as it lives, and stop it once no query has come for a while."""
        while process.returncode is None:
            time.sleep(self._idle_seconds / 4)
            with self._lock:
                if process.returncode is None and time.monotonic() - self._last_used >= self._idle_seconds:
                    self._stop()

    def _stop(self) -> None:
        """Kill the child process, if there is one."""
        child = self._child
        self._child = None
        if child:
            child.process.kill()
            child.process.wait()
            child.channel.close()
