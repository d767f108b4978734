"""A clock that moves only when told to, or when slept on."""

import threading
from datetime import datetime, timedelta


class SimulatedClock:
    """A clock for tests and the demo, in which sleeping takes no real time."""

    def __init__(self, start: datetime) -> None:
        self._now = start
        self._elapsed = 0.0

    def now(self) -> datetime:
        """Return the simulated time of day."""
        return self._now

    def monotonic(self) -> float:
        """Return the simulated seconds since the start, which never decrease."""
        return self._elapsed

    def sleep(self, seconds: float, wake: threading.Event) -> None:
        """Move the clock forward and return at once. `wake`, which cuts a real sleep short, is ignored."""
        self.advance(seconds=seconds)

    def advance(self, **period: float) -> None:
        """Move the clock by a period, given as the arguments of a timedelta.

        Going back moves only the wall clock, as it does on a real machine.
        """
        step = timedelta(**period)
        self._now += step
        self._elapsed += max(step.total_seconds(), 0)

    def advance_to(self, moment: datetime) -> None:
        """Move the clock to a given time."""
        self.advance(seconds=(moment - self._now).total_seconds())
