"""Makes an MCP tool of each question."""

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

from analysis.answers.arguments import Argument
from analysis.answers.context import Context
from analysis.answers.question import Question
from mcp_server.replies import MAX_CHARACTERS, USUAL_CHARACTERS, error_text, render
from store.errors import NothingKnownError, QuestionError, StoreError

_USUAL_ROWS = 100
_MAX_ROWS = 2000
# A null that is accepted but is kept out of the schema, because some hosts reject unions.
_HIDDEN_NULL: Any = SkipJsonSchema[None]  # type: ignore[misc]
_READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)


def tool_for(question: Question, new_context: Callable[[], Context]) -> Tool:
    """Return the tool that asks a question."""

    def call(**arguments: Any) -> str | list[str | Image]:
        return _reply(question, new_context(), arguments)

    # The SDK makes the tool's schema from the function's signature.
    parameters = [_parameter(argument) for argument in question.arguments]
    call.__signature__ = inspect.Signature(parameters, return_annotation=str)  # type: ignore[attr-defined]
    # Without structured output, a reply is sent once instead of twice.
    tool = Tool.from_function(
        call, question.name, description=question.description, annotations=_READ_ONLY, structured_output=False
    )
    _trim_schema(tool.parameters)
    return tool


def _reply(question: Question, context: Context, arguments: dict[str, Any]) -> str | list[str | Image]:
    """Ask a question, and return its answer as text, followed by its chart if it has one."""
    context = replace(context, default_rows=_USUAL_ROWS, max_rows=_MAX_ROWS, max_characters=MAX_CHARACTERS)
    try:
        answer = question.ask(context, arguments)
    except NothingKnownError as error:
        # That nothing is known is an answer, and not a failure of the call.
        return f"# {error_text(error)}"
    except (QuestionError, StoreError) as error:
        raise ToolError(error_text(error)) from None
    # A caller that gives a limit wants that many rows, so the reply may be longer than usual.
    characters = MAX_CHARACTERS if arguments.get("limit") else USUAL_CHARACTERS
    text = render(answer, context.now, characters)
    if answer.png:
        return [text, Image(data=answer.png, format="png")]
    return text


def _trim_schema(schema: dict[str, Any]) -> None:
    """Remove titles and empty defaults from a tool's schema. They take a model's context and tell it nothing."""
    schema.pop("title", None)
    for argument_schema in schema["properties"].values():
        argument_schema.pop("title", None)
        if not argument_schema.get("default"):
            argument_schema.pop("default", None)


def _parameter(argument: Argument) -> inspect.Parameter:
    """Return an argument as a parameter of the tool's function. It also takes null, which models send for "omit"."""
    value_type: Any = argument.type
    description = Field(description=argument.description)
    annotation: Any
    if value_type is str:
        # This must not be a union with null: the SDK reads text as JSON for any type but plain `str`.
        annotation = Annotated[str, BeforeValidator(_as_text), description]
    else:
        annotation = Annotated[value_type | _HIDDEN_NULL, description]
    return inspect.Parameter(
        argument.name, inspect.Parameter.KEYWORD_ONLY, default=argument.default, annotation=annotation
    )


def _as_text(value: object) -> object:
    """Return null as an empty text, and a whole number such as a port as its digits. Leave anything else as it is."""
    if value is None:
        return ""
    # Not isinstance, which would accept true and false too.
    if type(value) is int:
        return str(value)
    return value
