"""Lets several kinds come from one answer of a controller."""

from collections.abc import Callable
from typing import Any

from collector.base.errors import ReadError


class ResponseCache:
    """A base class for a vendor's API during one poll, which fetches each answer only once."""

    def __init__(self) -> None:
        self._answers: dict[str, Any] = {}

    def _cached[T](self, name: str, fetch: Callable[[], T]) -> T:
        """Return the answer of this name, fetching it the first time. If that failed, raise the same error again."""
        if name not in self._answers:
            try:
                self._answers[name] = fetch()
            except ReadError as error:
                self._answers[name] = error
        answer: T | ReadError = self._answers[name]
        if isinstance(answer, ReadError):
            raise answer
        return answer

    def clear_cache(self) -> None:
        """Drop the answers, to free their memory or to have them fetched again."""
        self._answers.clear()
