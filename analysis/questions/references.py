"""The question `references`: what uses an entity, an address or a port, and what goes down with it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import At, Controller, Limit, Offset, OneKind, Site
from analysis.answers.context import Context
from analysis.dependencies.attachments import ON_WIFI
from analysis.dependencies.dependents import why_users_may_be_unknown
from analysis.dependencies.relation import Relation, RelationType
from analysis.dependencies.search import (
    RELATION_TYPES,
    SearchResult,
    search_by_addresses,
    search_by_entities,
    search_by_ports,
    uncollected_users,
    unread_kinds,
)
from analysis.query.entity_refs import is_any_of
from analysis.query.entity_version import EntityVersion, conditions_of
from analysis.query.freshness import notes_for_time, require_collected
from analysis.query.lookup import entities_called, resolve_ref
from analysis.query.network_state import NetworkState
from analysis.query.point_in_time import as_of, parse_at, versions_at
from analysis.query.search_terms import Sought, parse_sought_address, parse_sought_port
from analysis.query.selection import Selection, select
from analysis.query.sql import fetch
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed
from store.errors import NothingKnownError

# How the headline says each type of relation, with what was asked about as the subject of the verb.
_VERBS: dict[RelationType, str] = {
    "is it": "is",
    "contains it": "lies in",
    "is within it": "contains",
    "goes down": "takes down",
    "may go down": "may take down",
    "uses": "is used by",
    "last used": "was last used by",
}
# These lead to networks, which are few enough for the headline to name.
_NETWORK_RELATIONS = ("is it", "contains it", "is within it")


@dataclass(frozen=True)
class _Subject:
    """What the argument `ref` stands for: addresses, ports or entities. Exactly one of the three is set."""

    ref: str
    addresses: Sought | None = None
    ports: Sought | None = None
    # Several only if they are one machine, such as a server that a switch also lists as a client.
    entities: list[EntityVersion] = field(default_factory=list)


@question(
    summary="Show what uses a thing, and what goes down with it.",
    examples=["references db-primary", "references 'Core Switch'", "references 10.10.10.7"],
)
def references(
    context: Context,
    ref: Annotated[
        str,
        "Any thing's name; or an address, subnet, range or port (tcp/443).",
        "The name of any thing. It can also be an address, a subnet, a range of addresses, or a port such as tcp/443.",
    ],
    at: At = "",
    controller: Controller = "",
    site: Site = "",
    kind: OneKind = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """What uses this, through nested groups (can I delete it?), and what goes down with it: devices, clients,
    containers, VMs and published services.
    """
    state = NetworkState(context, parse_at(context, at))
    selection = select(context, controller, site, kind)
    require_collected(context, selection, state.at)
    subject = _parse_subject(state, selection, ref)
    if isinstance(subject, Answer):
        return subject

    # `kind` says what the subject is. Its users may be of any kind.
    of_any_kind = select(context, controller, site)
    if subject.addresses:
        result = search_by_addresses(state, subject.addresses.span, users=of_any_kind, holders=selection)
    elif subject.ports:
        result = search_by_ports(state, subject.ports, users=of_any_kind)
    else:
        result = search_by_entities(state, subject.entities)

    rows = _rows(state, result.relations[offset : offset + context.row_limit(limit)])

    def brief(row: Row) -> Row:
        shown = ("relation", "kind", "name", "through", "detail", "conditions")
        return context.place(row) | {column: row[column] for column in shown}

    headline = _headline(state, subject, result)
    return Answer(headline, rows, _notes(state, subject, result), brief, len(result.relations), offset)


def _parse_subject(state: NetworkState, selection: Selection, ref: str) -> _Subject | Answer:
    """Return what `ref` stands for or, if it is the name of several entities, an answer that lists them."""
    if addresses := parse_sought_address(ref):
        return _Subject(ref, addresses=addresses)
    ports = parse_sought_port(ref)
    # A room's access point may be called 101.
    if ports and not _is_a_name(state, selection, ref):
        return _Subject(ref, ports=ports)

    entities = _entities_called(state, selection, ref)
    if len(entities) > 1 and not _are_one_machine(entities):
        resolution = resolve_ref(state.context, selection, ref, state.at)
        if isinstance(resolution, Answer):
            return resolution
    # The headline names the first, and a machine is better known as a device than as a client.
    entities.sort(key=lambda entity: entity.kind != "device")
    return _Subject(ref, entities=entities)


def _is_a_name(state: NetworkState, selection: Selection, ref: str) -> bool:
    """Return whether a text that could be a port is the name of an entity."""
    where = selection.where.and_(t"name = {ref}")
    if not selection.kinds:
        # An object that is called after its port is found by that port, with whatever else names it.
        where = where.and_("kind <> 'port_object'")
    return bool(fetch(state.context.snapshot, t"SELECT 1 FROM {versions_at(where, state.at)} LIMIT 1"))


def _entities_called(state: NetworkState, selection: Selection, ref: str) -> list[EntityVersion]:
    """Return the entities of this name that existed at the time asked about. It is an error if none did."""
    matches = [match for match in entities_called(state.context, selection, ref, state.at) if match.is_present]
    entities = state.entities_where(sorted({match.kind for match in matches}), is_any_of(matches))
    if not entities:
        raise NothingKnownError(
            f"{ref[:80]!r} is not there{as_of(state.context, state.at)}. Ask history, or give another `at`."
        )
    return entities


def _are_one_machine(entities: list[EntityVersion]) -> bool:
    """Return whether the entities all have the same MAC."""
    macs = {entity.get("mac") for entity in entities}
    return len(macs) == 1 and all(macs)


def _headline(state: NetworkState, subject: _Subject, result: SearchResult) -> str:
    """Return the sentence that sums up what depends on the subject."""
    title = _title(subject) + as_of(state.context, state.at)
    if result.relations:
        return f"{title} {_tally(result.relations)}."

    # "Used by nothing" is said only if all that could use it was read and searched.
    doubts = []
    if reason := _why_users_may_be_unknown(subject):
        doubts.append(reason)
    if unread := unread_kinds(state, result.searched, subject.entities):
        doubts.append(f"not all of these were read: {', '.join(unread)}")
    if doubts:
        verdict = f"{title} has no known user, but may have one: {'; and '.join(doubts)}."
    else:
        verdict = f"{title} is used by nothing that is collected."
    return " ".join([verdict, *_not_searched_notes(state, subject, result)])


def _title(subject: _Subject) -> str:
    """Return what the headline calls the subject, such as "device Core Switch" or "tcp/443"."""
    if subject.entities:
        return f"{subject.entities[0].kind} {subject.entities[0].name}"
    if not subject.ports:
        return subject.ref
    span = subject.ports.span
    numbers = str(span.low) if span.low == span.high else f"{span.low}-{span.high}"
    if subject.ports.protocol:
        return f"{subject.ports.protocol}/{numbers}"
    return f"Port {numbers}"


def _tally(relations: list[Relation]) -> str:
    """Return the relations as a phrase, such as "takes down 2 devices, 9 clients; is used by 1 port_forward"."""
    phrases = []
    for relation_type in RELATION_TYPES:
        entities = [relation.entity for relation in relations if relation.type == relation_type]
        if not entities:
            continue
        if relation_type in _NETWORK_RELATIONS:
            summary = listed([f"{entity.kind} {entity.name}" for entity in entities], 4)
        else:
            counts = Counter(entity.kind for entity in entities)
            summary = ", ".join(counted(count, kind, _plural(kind)) for kind, count in counts.items())
        phrases.append(f"{_VERBS[relation_type]} {summary}")
    return "; ".join(phrases)


def _plural(kind: str) -> str:
    """Return the plural of a kind's name."""
    if kind.endswith("policy"):
        return kind.removesuffix("y") + "ies"
    return f"{kind}s"


def _why_users_may_be_unknown(subject: _Subject) -> str | None:
    """Return why the subject may have users that no search can find, or None if it cannot."""
    if subject.entities:
        return why_users_may_be_unknown(subject.entities[0])
    if subject.ports:
        return "the ports that machines listen on are not collected"
    return None


def _notes(state: NetworkState, subject: _Subject, result: SearchResult) -> list[str]:
    """Return notes on what the list leaves out, and on how fresh it is."""
    notes = []
    if subject.addresses:
        notes.append("Rules for any address are not listed.")
    elif subject.ports:
        notes.append("Rules for every port are not listed, nor containers on the host's network that declare no ports.")
    elif subject.ref.isdecimal():
        notes.append(f"For the port of that number, ask about tcp/{subject.ref} or udp/{subject.ref}.")
    if any(relation.detail == ON_WIFI for relation in result.relations):
        notes.append("Wi-Fi clients may move to another access point.")
    # If nothing was found, the headline has said these.
    if result.relations:
        if subject.entities and subject.entities[0].declaration.often_has_unknown_users:
            notes.append(f"There may be more: {_why_users_may_be_unknown(subject)}.")
        notes += _not_searched_notes(state, subject, result)
    return notes + notes_for_time(state.context, result.searched, state.at)


def _not_searched_notes(state: NetworkState, subject: _Subject, result: SearchResult) -> list[str]:
    """Return a sentence for each vendor that has configuration which could use the subject and is not collected."""
    lists = uncollected_users(state, result.searched, subject.entities)
    return [f"Not searched, because not collected: {names}." for names in lists]


def _rows(state: NetworkState, relations: list[Relation]) -> list[Row]:
    """Return a row for each relation. That of a rule also has the rule's conditions."""
    conditions = conditions_of(state.context, [relation.entity for relation in relations], state.at)
    rows = []
    for relation in relations:
        entity = relation.entity
        details = [relation.detail] if relation.detail else []
        if entity.get("enabled") is False:
            details.append("disabled")
        row = {
            "controller": entity.controller,
            "site": entity.site or None,
            "kind": entity.kind,
            "key": entity.key,
            "name": entity.name,
            "relation": relation.type,
            "through": relation.through,
            "detail": ", ".join(details) or None,
            "conditions": conditions.get(entity.entity_id),
        }
        rows.append(row)
    return rows
