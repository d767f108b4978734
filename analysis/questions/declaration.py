"""The decorator that makes a question of a function."""

from collections.abc import Callable, Sequence

from analysis.answers.answer import Answer
from analysis.answers.question import Question
from analysis.query.last_event_times import resolve_event_times


def question(summary: str = "", examples: Sequence[str] = ()) -> Callable[[Callable[..., Answer]], Question]:
    """Return a decorator for a function that takes a `Context`, then arguments as in answers/arguments.py.

    The function's docstring is the question's description, and the summary is its line in the list of commands. Each
    example is a command line, without the program's name, that works on the demo's store. A time such as
    `last upgrade` is resolved before the function sees it.

    An argument is written `Annotated[type, short description for a model, longer help for the command line]`.
    """

    def declare(function: Callable[..., Answer]) -> Question:
        return Question(function, summary, examples, resolve_event_times)

    return declare
