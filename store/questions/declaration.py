"""The decorator that makes a question of a function."""

from collections.abc import Callable, Sequence

from store.asking.event_times import resolve_event_times
from store.asking.question import Answer, Question


def question(examples: Sequence[str] = ()) -> Callable[[Callable[..., Answer]], Question]:
    """Return a decorator for a function that takes a `Context`, then arguments annotated with their descriptions.

    The function's docstring is the question's description. Each example is a command line, without the program's name,
    that works on the demo's store. A time such as `last upgrade` is resolved before the function sees it.
    """

    def declare(function: Callable[..., Answer]) -> Question:
        return Question(function, examples, resolve_event_times)

    return declare
