"""The MCP resources, which give whole rows as JSON, a page at a time."""

import inspect
import json
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import parse_qs

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ResourceError
from mcp.shared.uri_template import UriTemplate

from analysis.answers.answer import Answer, Row
from analysis.answers.context import Context
from analysis.answers.rendering import to_json_types
from analysis.questions import QUESTIONS
from analysis.questions.configuration import configuration
from analysis.text.choices import unknown_choice_error
from mcp_server.fmc_resources import list_fmc_kind
from mcp_server.replies import MAX_CHARACTERS, error_text
from store.errors import BadArgumentError, QuestionError, StoreError

_MAX_ROWS = 200
# The rest of a page is for its notes.
_MAX_CHARACTERS_OF_ROWS = MAX_CHARACTERS - 4000
_MAX_OFFSET_DIGITS = 9

# The values in a resource's URI, except the offset, such as {"controller": "home", "kind": "device"}.
type _Parameters = dict[str, str]


class _Resource(NamedTuple):
    """One resource: what a host is told of it, and how it is answered."""

    uri_template: str
    name: str
    description: str
    # Switching this tool off takes the resource away too.
    tool: str
    # Returns the rows from an offset on.
    answer: Callable[[Context, _Parameters, int], Answer]


def _answer_schema(context: Context, parameters: _Parameters, offset: int) -> Answer:
    """Return the schema's rows from an offset on. The question itself has no pages."""
    answer = QUESTIONS["schema"].ask(context, parameters)
    return replace(answer, rows=answer.rows[offset:], offset=offset)


def _answer_inventory(context: Context, parameters: _Parameters, offset: int) -> Answer:
    """Return one controller's entities of one kind, from an offset on."""
    return QUESTIONS["inventory"].ask(context, parameters | {"offset": offset})


def _answer_configuration(context: Context, parameters: _Parameters, offset: int) -> Answer:
    """Return one controller's configuration, from an offset on."""
    return configuration.ask(context, parameters | {"offset": offset})


def _fmc_resource(path: str, name: str, description: str, kind: str) -> _Resource:
    """Return the resource that lists one kind on an FMC."""

    def answer(context: Context, parameters: _Parameters, offset: int) -> Answer:
        return list_fmc_kind(kind, context, parameters, offset)

    return _Resource(path + "{?controller,domain,at,offset}", name, description, tool="inventory", answer=answer)


_RESOURCES = (
    _Resource(
        "yesternet://schema{?table,offset}",
        name="schema",
        description="The kinds and SQL views, or the columns of one.",
        tool="schema",
        answer=_answer_schema,
    ),
    _Resource(
        "yesternet://inventory/{controller}/{kind}{?at,site,where,offset}",
        name="inventory",
        description="Every thing of one kind on one controller, with all its fields.",
        tool="inventory",
        answer=_answer_inventory,
    ),
    _Resource(
        "yesternet://configuration/{controller}{?at,site,offset}",
        name="configuration",
        description="A controller's whole configuration, without secrets.",
        tool="inventory",
        answer=_answer_configuration,
    ),
    _fmc_resource("fmc://system/info", "fmc_system", "An FMC's version.", kind="system"),
    _fmc_resource("fmc://devices/list", "fmc_devices", "An FMC's firewalls.", kind="device"),
    _fmc_resource("fmc://device/{name}/interfaces", "fmc_interfaces", "A firewall's interfaces.", kind="interface"),
    _fmc_resource(
        "fmc://objects/network", "fmc_network_objects", "An FMC's hosts, networks and groups.", kind="address_object"
    ),
    _fmc_resource("fmc://objects/ports", "fmc_port_objects", "An FMC's ports and port groups.", kind="port_object"),
)


def add_resources(server: MCPServer, new_context: Callable[[], Context], disabled_tools: Collection[str]) -> None:
    """Register with a server each resource whose tool is not switched off."""
    for resource in _RESOURCES:
        if resource.tool in disabled_tools:
            continue
        uris = [resource.uri_template]
        # In a template, {name} is a required part of the path, and {?a,b} lists the optional query parameters.
        path, _, _ = resource.uri_template.partition("{?")
        if "{" not in path:
            # It needs no argument, so it is also a fixed resource. Some hosts show only those.
            uris.append(path)
        for uri in uris:
            register = server.resource(
                uri, name=resource.name, description=resource.description, mime_type="application/json"
            )
            register(_read_function(resource, uri, new_context))


def check_parameter_names(uri: str) -> None:
    """Raise `BadArgumentError` if a URI has a query parameter that its resource does not take."""
    _, _, query = uri.partition("?")
    for resource in _RESOURCES:
        template = UriTemplate.parse(resource.uri_template)
        if template.match(uri) is None:
            continue
        for name in parse_qs(query):
            if name not in template.query_variable_names:
                raise unknown_choice_error("parameter", name, template.query_variable_names)


def _read_function(resource: _Resource, uri: str, new_context: Callable[[], Context]) -> Callable[..., str]:
    """Return the function that the SDK calls when a resource is read at this URI or URI template."""

    def read(**arguments: str) -> str:
        return _read_page(resource, new_context(), arguments)

    # The SDK requires that the function's parameters are the variables in the URI.
    names = UriTemplate.parse(uri).variable_names
    parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default="", annotation=str) for name in names]
    read.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    read.__annotations__ = dict.fromkeys(names, str)
    return read


def _read_page(resource: _Resource, context: Context, arguments: dict[str, str]) -> str:
    """Return one page of a resource as JSON, with the URI of the next page if there is one."""
    parameters = {name: value for name, value in arguments.items() if value}
    try:
        offset = _parse_offset(parameters.pop("offset", "0"))
        answer = resource.answer(replace(context, max_rows=_MAX_ROWS), parameters, offset)
    except (QuestionError, StoreError) as error:
        raise ResourceError(error_text(error)) from None

    rows = _rows_that_fit(answer.rows)
    next_offset = answer.offset + len(rows)
    next_uri = None
    if answer.total and next_offset < answer.total:
        next_uri = UriTemplate.parse(resource.uri_template).expand(parameters | {"offset": str(next_offset)})
    notes = [answer.headline, *answer.notes]
    return json.dumps({"total": answer.total, "offset": answer.offset, "next": next_uri, "notes": notes, "rows": rows})


def _parse_offset(text: str) -> int:
    """Return the number of rows to skip."""
    if not text.isdecimal() or len(text) > _MAX_OFFSET_DIGITS:
        raise BadArgumentError("offset must be a whole number.")
    return int(text)


def _rows_that_fit(rows: list[Row]) -> list[Row]:
    """Return as many of the first rows as fit on a page, ready for JSON.

    The first row is always among them, and no row is cut, so a page with one huge row can be over the usual size.
    """
    page: list[Row] = []
    room = _MAX_CHARACTERS_OF_ROWS
    for row in rows:
        plain_row = to_json_types(row)
        room -= len(json.dumps(plain_row))
        if room < 0 and page:
            break
        page.append(plain_row)
    return page
