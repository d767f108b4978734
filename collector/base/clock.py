"""Time, passed in so that the demo and the tests can simulate it."""

import threading
import time
from datetime import UTC, datetime
from typing import Protocol


class Clock(Protocol):
    """All that the collector asks about time."""

    def now(self) -> datetime:
        """Return the time of day, in UTC."""

    def monotonic(self) -> float:
        """Return a number of seconds that never runs backwards, for measuring how long something takes."""

    def sleep(self, seconds: float, wake: threading.Event) -> None:
        """Wait for so many seconds, or until `wake` is set."""


class SystemClock:
    """The real time."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float, wake: threading.Event) -> None:
        wake.wait(min(seconds, threading.TIMEOUT_MAX))
