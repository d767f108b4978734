"""What every request passes through on its way to a tool or a resource: the log, and a check of its names."""

import json
import logging
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp.types import INVALID_PARAMS, CallToolResult, TextContent

from analysis.answers.question import Question
from analysis.questions import QUESTIONS
from analysis.text.choices import unknown_choice_error
from mcp_server.replies import error_text
from mcp_server.resources import check_parameter_names
from store.errors import BadArgumentError

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UnknownNameCheck:
    """Middleware that refuses a request which names an unknown tool, argument or resource parameter.

    The SDK would drop a misspelt filter, and the model would take the unfiltered answer for a filtered one.
    """

    offered: Mapping[str, Question]

    async def __call__(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        """Pass a request on, or else answer with an error that lists the valid names."""
        # As the client sent them, and so unchecked: {"uri": ...} or {"name": "find", "arguments": {"text": ...}}.
        parameters = ctx.params or {}
        if ctx.method == "resources/read":
            try:
                check_parameter_names(str(parameters.get("uri")))
            except BadArgumentError as error:
                raise MCPError(code=INVALID_PARAMS, message=error_text(error)) from None
        elif ctx.method == "tools/call":
            try:
                self._check_tool_call(parameters.get("name"), parameters.get("arguments"))
            except BadArgumentError as error:
                return CallToolResult(content=[TextContent(text=error_text(error))], is_error=True)
        return await call_next(ctx)

    def _check_tool_call(self, name: object, arguments: object) -> None:
        """Raise `BadArgumentError` if a tool or one of its arguments is unknown. The SDK refuses a malformed call."""
        if not isinstance(name, str):
            return
        if name not in self.offered:
            raise unknown_choice_error("tool", name, self.offered)
        if isinstance(arguments, dict):
            self.offered[name].check_names(arguments)


async def log_tool_call(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """Pass a request on and, if it calls a tool, log which tool, how long it took and whether it failed.

    The arguments are left out, and so is the name of an unknown tool: a user may have pasted anything there.
    """
    if ctx.method != "tools/call" or not _log.isEnabledFor(logging.INFO):
        return await call_next(ctx)
    name = str((ctx.params or {}).get("name"))
    started = time.perf_counter()
    result = await call_next(ctx)
    entry = {
        "event": "tool called",
        "call": secrets.token_hex(4),
        "tool": name if name in QUESTIONS else None,
        "failed": _is_error(result),
        "ms": round((time.perf_counter() - started) * 1000),
        "timestamp": datetime.now(UTC).isoformat(),
    }
    _log.info(json.dumps(entry))
    return result


def _is_error(result: HandlerResult) -> bool:
    """Return whether a call of a tool failed. The SDK's results are dicts, while our own refusal is an object."""
    if isinstance(result, dict):
        return bool(result.get("isError"))
    return bool(getattr(result, "is_error", False))
