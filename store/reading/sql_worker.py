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
MEMORY_BYTES = 2 * 1024**3
_IDLE_SECONDS = 60.0
_START_SECONDS = 30.0
# Nothing else is inherited: a shell that runs the collector too has credentials in its environment.
_INHERITED = ("TZ", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "LANG", "LC_ALL", "HOME")


class Request(NamedTuple):
    query: str
    most_rows: int
    most_characters: int
    deadline_seconds: float


class Result(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]
    is_cut: bool
    past_views: set[str]


class SqlWorker:
    """Starts at the first query, stays warm, is replaced when it dies, and ends when idle."""

    def __init__(
        self, folder: Path, deadline_seconds: float = DEADLINE_SECONDS, idle_seconds: float = _IDLE_SECONDS
    ) -> None:
        self._folder, self._deadline_seconds, self._idle_seconds = folder, deadline_seconds, idle_seconds
        self._turn = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._last_used = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end()

    @property
    def pid(self) -> int | None:
        """For tests, which kill it."""
        running = self._running
        return running[0].pid if running else None

    def run(self, query: str, most_rows: int, most_characters: int) -> Result:
        with self._turn:
            try:
                answer = self._exchange(Request(query, most_rows, most_characters, self._deadline_seconds))
            except TimeoutError:
                self._end()
                raise QuestionError(
                    f"The query was stopped at its deadline of {self._deadline_seconds:g} s. "
                    "Narrow it by time, controller or kind."
                ) from None
            except EOFError, OSError, MemoryError:
                self._end()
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
        if self._running and self._running[0].poll() is not None:
            self._end()
        channel = self._running[1] if self._running else self._start()
        channel.send(request)
        if not channel.poll(request.deadline_seconds):
            raise TimeoutError
        answer: Result | Exception = channel.recv()
        return answer

    def _start(self) -> Connection:
        channel, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                # -P: a store.py in the working folder must not shadow the package.
                [sys.executable, "-P", "-m", "store.reading.sql_process", self._folder, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                # Each of glibc's arenas takes 64 MiB of the capped address space.
                env={name: os.environ[name] for name in _INHERITED if name in os.environ} | {"MALLOC_ARENA_MAX": "2"},
            )
        self._running = process, channel
        threading.Thread(target=self._end_when_idle, args=[process], daemon=True).start()
        # Starting up does not count against the first query's deadline.
        if not channel.poll(_START_SECONDS):
            raise TimeoutError
        channel.recv()
        return channel

    def _end_when_idle(self, process: subprocess.Popen[bytes]) -> None:
        while process.returncode is None:
            time.sleep(self._idle_seconds / 4)
            with self._turn:
                if process.returncode is None and time.monotonic() - self._last_used >= self._idle_seconds:
                    self._end()

    def _end(self) -> None:
        running, self._running = self._running, None
        if running:
            process, channel = running
            process.kill()
            process.wait()
            channel.close()
