"""Lets several kinds come from one answer."""

from collections.abc import Callable
from typing import Any

from collector.base.errors import ReadError


class ResponseCache:
    """Each answer is fetched once. If that fails, every kind that needs it fails with the same error."""

    def __init__(self) -> None:
        self._answers: dict[str, Any] = {}

    def _cached[Answer](self, name: str, fetch: Callable[[], Answer]) -> Answer:
        if name not in self._answers:
            try:
                self._answers[name] = fetch()
            except ReadError as error:
                self._answers[name] = error
        answer: Answer | ReadError = self._answers[name]
        if isinstance(answer, ReadError):
            raise answer
        return answer

    def clear_cache(self) -> None:
        self._answers.clear()
