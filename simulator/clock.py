"""A clock that moves only when told to, or when slept on."""

import threading
from datetime import datetime, timedelta


class SimulatedClock:
    def __init__(self, start: datetime) -> None:
        self._now = start
        self._elapsed = 0.0

    def now(self) -> datetime:
        return self._now

    def monotonic(self) -> float:
        return self._elapsed

    def sleep(self, seconds: float, wake: threading.Event) -> None:
        self.advance(seconds=seconds)

    def advance(self, **period: float) -> None:
        """Takes the arguments of a timedelta. Going back moves only the wall clock, as it would in life."""
        step = timedelta(**period)
        self._now += step
        self._elapsed += max(step.total_seconds(), 0)

    def advance_to(self, moment: datetime) -> None:
        self.advance(seconds=(moment - self._now).total_seconds())
