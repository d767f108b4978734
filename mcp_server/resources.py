"""Whole rows as JSON, a page at a time."""

import inspect
import json
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ResourceError
from mcp.shared.uri_template import UriTemplate

from analysis.answers.cells import plain
from analysis.answers.question import Answer, Context, Question
from analysis.query.entities import BY_NAME, as_of, load_entities, parse_at
from analysis.query.event_times import resolve_event_time
from analysis.query.freshness import notes_for_time
from analysis.query.lookup import all_called
from analysis.query.selection import select
from analysis.query.sql import Sql
from analysis.questions import QUESTIONS
from analysis.questions.configuration import configuration
from analysis.text.phrases import unknown
from mcp_server.replies import MOST_CHARACTERS
from mcp_server.tools import one_line
from store.errors import BadArgumentError, NothingKnownError, QuestionError, StoreError

_MOST_ROWS = 200
_ROOM_FOR_ROWS = MOST_CHARACTERS - 4000
_FMC = "{?controller,domain,at,offset}"

Given = dict[str, str]


class _Resource(NamedTuple):
    template: str
    name: str
    description: str
    # It goes when this tool is switched off.
    tool: str
    answer: Callable[[Context, Given, int], Answer]


def _asking(question: Question) -> Callable[[Context, Given, int], Answer]:
    return lambda context, given, offset: question.ask(context, given | {"offset": offset})


def _of_fmc(kind: str) -> Callable[[Context, Given, int], Answer]:
    def answer(context: Context, given: Given, offset: int) -> Answer:
        managers = [name for name in context.snapshot.controller_types if context.vendor(name).deploys_policies]
        if not managers:
            raise NothingKnownError("Not collected: this store has no FMC.")
        usual = {feed.controller for feed in select(context).feeds}.intersection(managers)
        controller = given.get("controller") or (usual.pop() if len(usual) == 1 else "")
        if controller not in managers:
            raise BadArgumentError(f"Add ?controller= with one of: {', '.join(sorted(managers))}.")
        domain = given.get("domain", "")
        at_text, notes = resolve_event_time(context, given.get("at", ""), controller, domain)
        at = parse_at(context, at_text)
        selection = select(context, controller, "" if kind == "system" else domain, kind)
        notes += notes_for_time(context, selection, at)
        where = selection.where
        if "name" in given:
            firewalls = all_called(context, select(context, controller, domain, "device"), given["name"], at)
            if len(firewalls) > 1:
                raise unknown("single firewall", given["name"], (firewall.name for firewall in firewalls))
            where = where.and_("(fields->>'device') = ?", firewalls[0].key)
        things, total = load_entities(context, where, at, Sql(BY_NAME), _MOST_ROWS, offset)
        return Answer(f"{kind}{as_of(context, at)}: {total} in all.", things, notes, None, total, offset)

    return answer


def _schema(context: Context, given: Given, offset: int) -> Answer:
    answer = QUESTIONS["schema"].ask(context, given)
    return replace(answer, rows=answer.rows[offset:], offset=offset)


_RESOURCES = (
    _Resource(
        "yesternet://schema{?table,offset}",
        "schema",
        "The kinds and SQL views, or the columns of one.",
        "schema",
        _schema,
    ),
    _Resource(
        "yesternet://inventory/{controller}/{kind}{?at,site,where,offset}",
        "inventory",
        "Every thing of one kind on one controller, with all its fields.",
        "inventory",
        _asking(QUESTIONS["inventory"]),
    ),
    _Resource(
        "yesternet://configuration/{controller}{?at,site,offset}",
        "configuration",
        "A controller's whole configuration, without secrets.",
        "inventory",
        _asking(configuration),
    ),
    _Resource(f"fmc://system/info{_FMC}", "fmc_system", "An FMC's version.", "inventory", _of_fmc("system")),
    _Resource(f"fmc://devices/list{_FMC}", "fmc_devices", "An FMC's firewalls.", "inventory", _of_fmc("device")),
    _Resource(
        f"fmc://device/{{name}}/interfaces{_FMC}",
        "fmc_interfaces",
        "A firewall's interfaces.",
        "inventory",
        _of_fmc("interface"),
    ),
    _Resource(
        f"fmc://objects/network{_FMC}",
        "fmc_network_objects",
        "An FMC's hosts, networks and groups.",
        "inventory",
        _of_fmc("address_object"),
    ),
    _Resource(
        f"fmc://objects/ports{_FMC}",
        "fmc_port_objects",
        "An FMC's ports and port groups.",
        "inventory",
        _of_fmc("port_object"),
    ),
)


def add_resources(server: MCPServer, new_context: Callable[[], Context], disabled: Collection[str]) -> None:
    for resource in _RESOURCES:
        if resource.tool not in disabled:
            path = resource.template.partition("{?")[0]
            # Hosts that show only fixed resources still get those that need no argument.
            for uri in (resource.template, *([] if "{" in path else [path])):
                register = server.resource(
                    uri, name=resource.name, description=resource.description, mime_type="application/json"
                )
                register(_reader(resource, uri, new_context))


def check_query(uri: str, names: Collection[str]) -> None:
    """The SDK would drop a misspelt parameter."""
    for resource in _RESOURCES:
        template = UriTemplate.parse(resource.template)
        if template.match(uri) is not None and (
            strays := [name for name in names if name not in template.query_variable_names]
        ):
            raise unknown("parameter", strays[0], template.query_variable_names)


def _reader(resource: _Resource, uri: str, new_context: Callable[[], Context]) -> Callable[..., str]:
    def read(**arguments: str) -> str:
        given = {name: value for name, value in arguments.items() if value}
        offset = given.pop("offset", "0")
        try:
            if not (offset.isdecimal() and len(offset) < 10):
                raise BadArgumentError("offset must be a whole number.")
            answer = resource.answer(replace(new_context(), most_rows=_MOST_ROWS), given, int(offset))
        except (QuestionError, StoreError) as error:
            raise ResourceError(one_line(error)) from None
        return _page(answer, resource.template, given)

    names = UriTemplate.parse(uri).variable_names
    parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default="", annotation=str) for name in names]
    read.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    read.__annotations__ = dict.fromkeys(names, str)
    return read


def _page(answer: Answer, template: str, given: Given) -> str:
    """A row is never cut, so a page with one huge row can be over the usual size."""
    rows, room = list[object](), _ROOM_FOR_ROWS
    for row in map(plain, answer.rows):
        room -= len(json.dumps(row))
        if room < 0 and rows:
            break
        rows.append(row)
    end = answer.offset + len(rows)
    following = UriTemplate.parse(template).expand(given | {"offset": str(end)}) if end < (answer.total or 0) else None
    notes = [answer.headline, *answer.notes]
    return json.dumps({"total": answer.total, "offset": answer.offset, "next": following, "notes": notes, "rows": rows})
