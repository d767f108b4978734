"""Working out which entities the `ref` argument means: a name, a key, a MAC or an IP.

A ref may match several entities. Each separate thing among them is one `Meaning` of the ref.
"""

from datetime import datetime
from typing import NamedTuple

from analysis.answers.answer import Answer
from analysis.answers.context import Context
from analysis.query.address_and_port_sql import has_exactly
from analysis.query.address_and_port_terms import parse_sought
from analysis.query.entity_identities import EntityIdentity, entities_by_id, selection_of
from analysis.query.freshness import freshness_notes
from analysis.query.matches_at_other_times import past_holder_notes
from analysis.query.point_in_time import as_of, versions_at
from analysis.query.same_machine import group_by_machine
from analysis.query.selection import Selection
from analysis.query.sql_builder import Source, Sql, compose, fetch, join, or_
from analysis.query.text_search import containing_text, in_search_column
from analysis.text.choices import split_commas
from analysis.text.letter_case import fold, folded_sql
from analysis.text.phrases import listed
from store.addresses import parse_ip, parse_mac
from store.errors import BadArgumentError, NothingKnownError

# Up to this many things are all answered for. More are only listed, as candidates.
_MAX_MEANINGS = 4
_MAX_CANDIDATES = 50
_MAX_REFS = 50


class Meaning(NamedTuple):
    """One thing that a ref means."""

    # One entity; or a server followed by the network clients that have its MAC, which are all one machine.
    entities: list[EntityIdentity]
    # The feeds that they come from.
    selection: Selection

    @property
    def entity(self) -> EntityIdentity:
        """The entity that the thing is best known as."""
        return self.entities[0]


class Resolved(NamedTuple):
    """The few things that a ref means. Usually there is one."""

    ref: str
    meanings: list[Meaning]
    # What the reader should know of how they were picked.
    notes: list[str]


def resolve_ref(context: Context, selection: Selection, ref: str, at: datetime | None) -> Resolved | Answer:
    """Return what a ref means or, if that is too many things to answer for, an answer that lists the candidates."""
    matches = entities_called(context, selection, ref, at)
    best = [match for match in matches if match.is_present] or matches
    if parse_ip(ref):
        # Machines that have left keep their last address, but it means whoever holds it.
        best = [match for match in best if match.is_online] or best
    # This loose limit only spares grouping very many entities. The tight one is on the groups, in which a server and
    # the clients that have its MAC count as one thing.
    if len(best) > _MAX_CANDIDATES:
        return _list_candidates(context, selection, ref, matches)
    groups = group_by_machine(context, selection.where, best, at)
    if len(groups) > _MAX_MEANINGS:
        return _list_candidates(context, selection, ref, matches)

    meanings = [Meaning(group, selection_of(context, group)) for group in groups]
    return Resolved(ref, meanings, _resolution_notes(context, ref, meanings, matches))


def _resolution_notes(context: Context, ref: str, meanings: list[Meaning], matches: list[EntityIdentity]) -> list[str]:
    """Return notes on which entities are one machine, on the matches that were passed over, and on an inexact ref.

    `meanings` are the things that were chosen, each with its entities. `matches` are all that the ref matched.
    """
    notes = []
    for meaning in meanings:
        # A meaning is one entity, which gets no note here, or a server followed by the clients that have its MAC.
        server, *clients = meaning.entities
        for client in clients:
            place = context.place_name({"controller": client.controller, "site": client.site})
            notes.append(f"{server.kind} {server.name} and client {client.name} of {place} are one machine, by MAC.")

    chosen = [*meaning.entities for meaning in meanings]
    if others := [f"{match.kind} {match.name} (key {match.key})" for match in matches if match not in chosen]:
        notes.append(f"At other times this also meant: {listed(others, 5)}.")
    is_name_or_key = any(fold(ref) in (fold(entity.name), fold(entity.key)) for entity in chosen)
    if not (is_name_or_key or parse_mac(ref) or parse_ip(ref)):
        whose = "this one's" if len(meanings) == 1 else "each one's"
        notes.append(f"{ref[:80]!r} is part of {whose} name or details, or a name that it once had.")
    return notes


def entities_called(context: Context, selection: Selection, ref: str, at: datetime | None) -> list[EntityIdentity]:
    """Return every entity that a ref could mean. If there is none, raise an error that says why that may be."""
    if matches := _best_matches(context, selection.where, ref, at):
        return matches
    notes = past_holder_notes(context, selection.where, ref, at) + freshness_notes(context, selection)
    raise NothingKnownError(f"Nothing is called {ref[:80]!r}{as_of(context, at)}. Try find. {' '.join(notes)}")


def entities_called_any(context: Context, selection: Selection, refs: str) -> list[EntityIdentity]:
    """Return every entity that any ref in a list with commas could mean. It is for filters, which want all matches."""
    # A name may itself have a comma, so the whole text is tried first.
    if "," in refs:
        matches = _best_matches(context, selection.where, refs, None)
        if matches:
            return matches
    distinct_refs = dict.fromkeys(split_commas(refs) or [refs])
    if len(distinct_refs) > _MAX_REFS:
        raise BadArgumentError(f"ref takes at most {_MAX_REFS} things. For more, give a kind, or use sql.")
    return [*entities_called(context, selection, ref, None) for ref in distinct_refs]


def _best_matches(context: Context, where: Sql, ref: str, at: datetime | None) -> list[EntityIdentity]:
    """Return the entities that a ref matches exactly; else by a former name; else as part of a name or details.

    `where` picks the controllers, sites and kinds to search. A MAC or an IP must match exactly.
    """
    ids = _ids_in(context, _exact_sources(where, ref, at))
    is_address = parse_mac(ref) or parse_ip(ref)
    if not ids and not is_address:
        ids = _ids_in(context, [where.and_(_has_name(ref)).over("internal.closed_version")])
    if not ids and not is_address:
        ids = _ids_in(context, [versions_at(where.and_(_matches_in_part(ref)), at)])
    return entities_by_id(context, ids, at) if ids else []


def _exact_sources(where: Sql, ref: str, at: datetime | None) -> list[Source]:
    """Return the sources of the entities that a ref matches exactly: by name, key, MAC or IP.

    Each source is a table with a condition, and an entity matches if it is in any of them. `where` picks the
    controllers, sites and kinds to search. `at` is the time, or None for now.
    """
    mac = parse_mac(ref)
    ip = parse_ip(ref)
    keys = [ref, mac] if mac and mac != ref else [ref]
    has_key = or_(t"key = {key}" for key in keys)
    has_key_or_name = or_([has_key, _has_name(ref)])
    # `any_key` has every entity ever seen, under its last name, once for each key that it has had.
    sources = [where.and_(has_key_or_name).over("internal.any_key")]

    at_the_time = []
    if mac:
        at_the_time.append(compose(t"mac = {mac}"))
    elif ip:
        at_the_time.append(compose(t"ip = {ip}"))
    # Every present entity is in any_key under its present name, so only a past time can add a match by name.
    if at:
        at_the_time.append(has_key_or_name)
    if at_the_time:
        sources.append(versions_at(where.and_(or_(at_the_time)), at))
    return sources


def _has_name(ref: str) -> Sql:
    """Return a condition that an entity has this name, in any letter case."""
    folded_ref = fold(ref)
    return compose(t"{folded_sql('name', folded_ref):sql} = {folded_ref}")


def _matches_in_part(ref: str) -> Sql:
    """Return a condition that a ref is part of an entity's name or details. A network must be matched whole."""
    address_or_port = parse_sought(ref)
    if not address_or_port:
        return in_search_column(ref)
    if address_or_port.is_port:
        # Digits occur in every address, so they are sought in names alone.
        return in_search_column(ref).and_(containing_text("name", ref))
    return has_exactly(address_or_port.span)


def _ids_in(context: Context, sources: list[Source]) -> list[int]:
    """Return, in order, the ids of the entities that any of the sources has."""
    query = join(" UNION ", [t"SELECT DISTINCT entity_id FROM {source}" for source in sources])
    return sorted(entity_id for (entity_id,) in fetch(context.snapshot, t"{query}"))


def _list_candidates(context: Context, selection: Selection, ref: str, candidates: list[EntityIdentity]) -> Answer:
    """Return the answer to an ambiguous ref."""
    rows = []
    for candidate in candidates[:_MAX_CANDIDATES]:
        rows.append(
            {
                "controller": candidate.controller,
                "site": candidate.site or None,
                "kind": candidate.kind,
                "name": candidate.name,
                "key": candidate.key,
                "present": candidate.is_present,
            }
        )
    return Answer(
        f"{ref[:80]!r} is ambiguous: {len(candidates)} candidates. Ask again by key, or add kind, site or controller.",
        rows,
        freshness_notes(context, selection),
        brief=lambda row: row | context.place(row),
        total=len(candidates),
        how_to_get_more="Use find to see them all.",
        is_unresolved=True,
    )
