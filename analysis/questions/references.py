"""The question `references`: what uses an entity, an address or a port, and what goes down with it.

The subject is what was asked about. Its users are not people, but the entities that use it, such as an object's rules.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import At, Controller, Limit, Offset, OneKind, Site
from analysis.answers.context import Context
from analysis.dependencies.dependents import why_users_may_be_unknown
from analysis.dependencies.downstream_devices import ON_WIFI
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
from analysis.query.address_and_port_terms import Sought, parse_sought_address, parse_sought_port
from analysis.query.entity_identities import is_any_of
from analysis.query.entity_version import EntityVersion, conditions_of
from analysis.query.freshness import notes_for_time, require_collected
from analysis.query.network_state import NetworkState
from analysis.query.point_in_time import as_of, parse_at, versions_at
from analysis.query.ref_lookup import Meaning, resolve_ref
from analysis.query.selection import Selection, select
from analysis.query.sql_builder import fetch
from analysis.questions.ambiguous_refs import answer_each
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
    # `kind` says what the subject is. Its users may be of any kind.
    of_any_kind = select(context, controller, site)

    # For an address, `users` selects what may name it, and `holders` the machines that may have it.
    if addresses := parse_sought_address(ref):
        result = search_by_addresses(state, addresses.span, users=of_any_kind, holders=selection)
        return _answer_for(state, _Subject(ref, addresses=addresses), result, limit, offset)
    ports = parse_sought_port(ref)
    # A name wins over a port number, since a room's access point may be called 101.
    if ports and not _is_a_name(state, selection, ref):
        result = search_by_ports(state, ports, users=of_any_kind)
        return _answer_for(state, _Subject(ref, ports=ports), result, limit, offset)

    resolved = resolve_ref(context, selection, ref, state.at)
    if isinstance(resolved, Answer):
        return resolved

    def answer_one(meaning: Meaning, own_offset: int) -> Answer:
        # A state records which kinds were read, and the notes on one thing must not be about another's.
        own_state = NetworkState(context, state.at)
        subject = _Subject(ref, entities=_versions_of(own_state, meaning, ref))
        return _answer_for(own_state, subject, search_by_entities(own_state, subject.entities), limit, own_offset)

    return answer_each(context, resolved, answer_one, limit, offset)


def _answer_for(state: NetworkState, subject: _Subject, result: SearchResult, limit: int, offset: int) -> Answer:
    """Return the answer that lists what was found for one subject.

    The subject is what was asked about: a thing, addresses or ports. `brief` cuts a row down to its main columns.
    """
    context = state.context
    rows = _rows(state, result.relations[offset : offset + context.row_limit(limit)])

    def brief(row: Row) -> Row:
        shown = ("relation", "kind", "name", "through", "detail", "conditions")
        return context.place(row) | {column: row[column] for column in shown}

    headline = _headline(state, subject, result)
    return Answer(headline, rows, _notes(state, subject, result), brief, len(result.relations), offset)


def _is_a_name(state: NetworkState, selection: Selection, ref: str) -> bool:
    """Return whether a text that could be a port is the name of an entity."""
    where = selection.where.and_(t"name = {ref}")
    if not selection.kinds:
        # A port object called "443" does not count as a name: the search by port finds it, and the port's other users.
        where = where.and_("kind <> 'port_object'")
    return bool(fetch(state.context.snapshot, t"SELECT 1 FROM {versions_at(where, state.at)} LIMIT 1"))


def _versions_of(state: NetworkState, meaning: Meaning, ref: str) -> list[EntityVersion]:
    """Return a thing's entities as they were at the time asked about. It is an error if it was not there."""
    versions = state.entities_where(sorted({entity.kind for entity in meaning.entities}), is_any_of(meaning.entities))
    if not versions:
        raise NothingKnownError(
            f"{ref[:80]!r} is not there{as_of(state.context, state.at)}. Ask history, or give another `at`."
        )
    # The headline names the first, and a machine is better known as a device than as a client.
    return sorted(versions, key=lambda version: version.kind != "device")


def _headline(state: NetworkState, subject: _Subject, result: SearchResult) -> str:
    """Return the sentence that sums up what depends on the subject."""
    title = _title(subject) + as_of(state.context, state.at)
    if result.relations:
        return f"{title} {_describe_relations(result.relations)}."

    # "Used by nothing" is said only if all that could use it was read and searched.
    reasons_to_doubt = []
    if reason := _why_users_may_be_unknown(subject):
        reasons_to_doubt.append(reason)
    if unread := unread_kinds(state, result.searched, subject.entities):
        reasons_to_doubt.append(f"not all of these were read: {', '.join(unread)}")
    if reasons_to_doubt:
        sentence = f"{title} has no known user, but may have one: {'; and '.join(reasons_to_doubt)}."
    else:
        sentence = f"{title} is used by nothing that is collected."
    return " ".join([sentence, *_not_searched_notes(state, subject, result)])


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


def _describe_relations(relations: list[Relation]) -> str:
    """Return the relations as a phrase, such as "takes down 2 devices, 9 clients; is used by 1 port_forward"."""
    phrases = []
    for relation_type in RELATION_TYPES:
        entities = [relation.entity for relation in relations if relation.type == relation_type]
        if not entities:
            continue
        # Networks are few enough to name. Everything else is counted by kind.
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
        # The number was taken as a name.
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
    names_per_vendor = uncollected_users(state, result.searched, subject.entities)
    return [f"Not searched, because not collected: {names}." for names in names_per_vendor]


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
