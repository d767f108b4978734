"""A question: one function over a snapshot, of which an MCP tool and a command are both made."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from analysis.answers.answer import Answer
from analysis.answers.arguments import Argument
from analysis.answers.context import Context
from analysis.text.choices import unknown_choice_error
from store.errors import BadArgumentError, NothingKnownError

# Given the arguments by name, it replaces values such as `last upgrade` by their times, in place, and returns notes
# that say so.
TimeResolver = Callable[[Context, dict[str, Any]], list[str]]


class Question:
    """A function over a snapshot, with the name, description and arguments that are read from its definition."""

    def __init__(
        self, function: Callable[..., Answer], summary: str, examples: Sequence[str], resolve_times: TimeResolver
    ) -> None:
        self._function = function
        self._resolve_times = resolve_times
        self.summary = summary
        self.examples = examples
        self.name = function.__name__
        self.description = " ".join(inspect.cleandoc(function.__doc__ or "").split())
        _context, *parameters = inspect.signature(function).parameters.values()
        self.arguments = [Argument.from_parameter(parameter) for parameter in parameters]

    def check_names(self, given: Iterable[str]) -> None:
        """Raise an error if any of these is not the name of one of the question's arguments."""
        valid_names = [argument.name for argument in self.arguments]
        for name in given:
            if name not in valid_names:
                raise unknown_choice_error("argument", name, valid_names)

    def ask(self, context: Context, given: dict[str, Any]) -> Answer:
        """Return the answer for these arguments. One that is None or blank counts as not given."""
        values = {}
        for argument in self.arguments:
            value = given.get(argument.name)
            if isinstance(value, str):
                value = value.strip()
            if value not in (None, ""):
                values[argument.name] = argument.validate(value)
            elif argument.is_required:
                raise BadArgumentError(f"{self.name} needs {argument.name}: {argument.description}")
        time_notes = self._resolve_times(context, values)
        answer = self._function(context, **values)
        answer.notes = time_notes + answer.notes
        return answer

    def ask_or_explain(self, context: Context, given: dict[str, Any]) -> Answer:
        """Return the answer or, if the store knows nothing of it, an empty one whose headline says why."""
        try:
            return self.ask(context, given)
        except NothingKnownError as error:
            return Answer(str(error))
