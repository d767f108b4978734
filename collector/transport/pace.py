"""Even spacing with no burst, so that no minute holds more than its share, wherever it starts."""

from collections.abc import Callable


class Pace:
    def __init__(self, seconds_per_request: float, monotonic: Callable[[], float]) -> None:
        self._spacing, self._monotonic = seconds_per_request, monotonic
        self._next_slot = self._held_until = monotonic()

    def seconds_to_wait(self) -> float:
        return max(self._next_slot - self._monotonic(), self.seconds_held(), 0)

    def seconds_held(self) -> float:
        return max(self._held_until - self._monotonic(), 0)

    def take_slot(self) -> None:
        self._next_slot = self._monotonic() + self._spacing

    def hold(self, seconds: float) -> None:
        self._held_until = self._monotonic() + seconds
