"""Makes a tool of a question."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from mcp.server.mcpserver import Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.mcpserver.tools import Tool
from mcp.types import ToolAnnotations
from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from analysis.answers.cells import printable
from analysis.answers.question import Argument, Context, Question
from mcp_server.replies import MOST_CHARACTERS, USUAL_CHARACTERS, render
from store.errors import NothingKnownError, QuestionError, StoreError

_USUAL_ROWS = 100
_MOST_ROWS = 2000
_LONGEST_ERROR = 4000
# Accepted, but kept out of the schema: some hosts reject unions.
_NULL: Any = SkipJsonSchema[None]  # type: ignore[misc]
_READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)


def tool_for(question: Question, new_context: Callable[[], Context]) -> Tool:
    def call(**given: Any) -> str | list[str | Image]:
        context = replace(new_context(), usual_rows=_USUAL_ROWS, most_rows=_MOST_ROWS, most_characters=MOST_CHARACTERS)
        try:
            answer = question.ask(context, given)
        except NothingKnownError as error:
            return f"# {one_line(error)}"
        except (QuestionError, StoreError) as error:
            raise ToolError(one_line(error)) from None
        text = render(answer, context.now, MOST_CHARACTERS if given.get("limit") else USUAL_CHARACTERS)
        return [text, Image(data=answer.png, format="png")] if answer.png else text

    parameters = [_parameter(argument) for argument in question.arguments]
    call.__signature__ = inspect.Signature(parameters, return_annotation=str)  # type: ignore[attr-defined]
    # Without structured output, a reply is sent once instead of twice.
    tool = Tool.from_function(
        call, question.name, description=question.description, annotations=_READ_ONLY, structured_output=False
    )
    tool.parameters.pop("title", None)
    for schema in tool.parameters["properties"].values():
        schema.pop("title", None)
        if not schema.get("default"):
            schema.pop("default", None)
    return tool


def _parameter(argument: Argument) -> inspect.Parameter:
    annotation: Any = argument.type
    described = Field(description=argument.description)
    # The SDK reads text as JSON for any type but plain `str`. Models also send null for what they omit,
    # and a bare number for a port.
    if annotation is str:
        annotation = Annotated[str, BeforeValidator(_as_text), described]
    else:
        annotation = Annotated[annotation | _NULL, described]
    return inspect.Parameter(
        argument.name, inspect.Parameter.KEYWORD_ONLY, default=argument.default, annotation=annotation
    )


def _as_text(value: object) -> object:
    return "" if value is None else str(value) if type(value) is int else value


def one_line(error: Exception) -> str:
    """Return an error's message as one line of a bounded length."""
    text = printable(str(error).replace("\n", " "))
    return text if len(text) <= _LONGEST_ERROR else f"{text[: _LONGEST_ERROR - 1]}…"
