"""The base of each simulator's scripted week: steps that are applied to its state as time passes."""

from collections import deque
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Protocol


class _HasTime(Protocol):
    """A simulator's state, which knows its own current time."""

    now: datetime


class Step[State](NamedTuple):
    """An action to apply to a simulator's state at a given time."""

    time: datetime
    action: Callable[[State], object]


class ScriptedWeek[State: _HasTime]:
    """Seven days of steps, ending at `end`. A subclass builds its state and then calls `load_script`."""

    def __init__(self, end: datetime) -> None:
        # In UTC, so that a change of daylight saving time moves no offset.
        self.end = end.astimezone(UTC)
        self.start = self.end - timedelta(days=7)

    def load_script(self, state: State, steps: Iterable[Step[State]]) -> None:
        """Take the week's steps, in any order, and apply those that are due by its start."""
        self._state = state
        self._remaining_steps = deque(sorted(steps, key=lambda step: step.time))
        self.advance(self.start)

    def advance(self, to: datetime) -> None:
        """Apply every step up to and including `to` that has not happened yet."""
        while self._remaining_steps and self._remaining_steps[0].time <= to:
            step = self._remaining_steps.popleft()
            self._state.now = step.time
            step.action(self._state)
        self._state.now = max(self._state.now, to)
