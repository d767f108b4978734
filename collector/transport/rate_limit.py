"""Spaces requests evenly, with no burst, so that no minute holds more than its share, wherever it starts."""

from collections.abc import Callable


class Pace:
    """Says when the next request to one controller may be sent.

    A slot is the moment at which a request may go. A hold is a pause that the controller asked for, as with
    Retry-After.
    """

    def __init__(self, seconds_per_request: float, monotonic: Callable[[], float]) -> None:
        self._seconds_per_request = seconds_per_request
        self._monotonic = monotonic
        now = monotonic()
        self._next_slot = now
        self._held_until = now

    def seconds_to_wait(self) -> float:
        """Return how long it is until a request may be sent."""
        return max(self._next_slot - self._monotonic(), self.seconds_held(), 0)

    def seconds_held(self) -> float:
        """Return how much is left of a pause that the controller has asked for."""
        return max(self._held_until - self._monotonic(), 0)

    def take_slot(self) -> None:
        """Take note that a request is being sent now."""
        self._next_slot = self._monotonic() + self._seconds_per_request

    def hold(self, seconds: float) -> None:
        """Take note that the controller has asked for a pause."""
        self._held_until = self._monotonic() + seconds
