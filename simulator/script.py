"""A week of steps that are applied to a stand-in's state as time passes."""

from collections import deque
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import Protocol


class _Timed(Protocol):
    now: datetime


class ScriptedWeek[State: _Timed]:
    def __init__(self, end: datetime) -> None:
        # In UTC, so that a change of daylight saving time moves no offset.
        self.end = end.astimezone(UTC)
        self.start = self.end - timedelta(days=7)

    def follow(self, state: State, steps: Iterable[tuple[datetime, Callable[[State], object]]]) -> None:
        self._state, self._script = state, deque(sorted(steps, key=lambda step: step[0]))
        self.advance(self.start)

    def advance(self, to: datetime) -> None:
        """Apply every step up to and including `to` that has not happened yet."""
        while self._script and self._script[0][0] <= to:
            self._state.now, action = self._script.popleft()
            action(self._state)
        self._state.now = max(self._state.now, to)
