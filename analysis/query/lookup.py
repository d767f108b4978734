"""Works out which thing a name, key, MAC or IP means."""

from datetime import datetime
from typing import NamedTuple

from analysis.answers.question import Answer, Context
from analysis.query.entities import as_of, valid_at, versions_at
from analysis.query.freshness import freshness_notes
from analysis.query.search_terms import parse_sought
from analysis.query.selection import Selection
from analysis.query.span_sql import containing, huge
from analysis.query.sql import EVERYTHING, Sql, in_, or_
from analysis.query.text_search import containing_text, in_search_column
from analysis.text.letter_case import fold, folded_sql
from analysis.text.phrases import commas, listed
from analysis.text.times import format_time, format_window
from store.addresses import Span, address_span, parse_ip, parse_mac
from store.catalogue import Role
from store.errors import BadArgumentError, NothingKnownError

_MOST_CANDIDATES = 50
_MAX_SPELLS = 4
_MAX_REFS = 50


class EntityRef(NamedTuple):
    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str
    # False if it had been removed by the time asked about, or was yet to come.
    is_present: bool
    is_online: bool | None


class Spell(NamedTuple):
    """From when to when a thing was a certain way. There is no end while it still is."""

    kind: str
    name: str
    start: datetime
    end: datetime | None


class Resolved(NamedTuple):
    thing: EntityRef
    selection: Selection
    notes: list[str]


def resolve(context: Context, selection: Selection, ref: str, at: datetime | None) -> Resolved | Answer:
    """The one thing meant, or an answer that lists the candidates."""
    matches = all_called(context, selection, ref, at)
    best = [thing for thing in matches if thing.is_present] or matches
    if parse_ip(ref):
        # Machines that have left keep their last address, but it means whoever holds it.
        best = [thing for thing in best if thing.is_online] or best
    if len(best) > 1:
        return _candidates(context, selection, ref, matches)
    [thing] = best
    others = [f"{other.kind} {other.name} (key {other.key})" for other in matches if other != thing]
    notes = [f"At other times this also meant: {listed(others, 5)}."] if others else []
    if fold(ref) not in (fold(thing.name), fold(thing.key)) and not (parse_mac(ref) or parse_ip(ref)):
        notes.append(f"{ref[:80]!r} is part of this one's name or details, or a name that it once had.")
    return Resolved(thing, narrowed_to(context, [thing]), notes)


def all_called(context: Context, selection: Selection, ref: str, at: datetime | None) -> list[EntityRef]:
    if matches := _matches(context, selection.where, ref, at):
        return matches
    past = past_holder_notes(context, selection.where, ref, at)
    caveats = " ".join(past + freshness_notes(context, selection))
    raise NothingKnownError(f"Nothing is called {ref[:80]!r}{as_of(context, at)}. Try find. {caveats}")


def past_holder_notes(context: Context, where: Sql, address: str, at: datetime | None = None) -> list[str]:
    """Return a note on what had exactly this address, network or range at other times, but not at this one."""
    span = address_span(address)
    if not span:
        return []
    # Reading spans is slow, and most old versions are those of clients and ports.
    if span.family == 4 and not span.size:
        where = where.and_("contains(search, ?)", address)
    else:
        where = where.and_in("kind", _kinds_that_can_be(context, span))
    spells = [
        f"{spell.kind} {spell.name} {_during(context, spell)}"
        for spell in spells_at_other_times(context, where.and_(_has_exactly(span)), at)
    ]
    if not spells:
        return []
    rest = " Give `at`, or use sql on the _history views, for the rest." if len(spells) > _MAX_SPELLS else ""
    return [f"At other times it was the address of: {listed(spells, _MAX_SPELLS)}.{rest}"]


def spells_at_other_times(context: Context, where: Sql, at: datetime | None) -> list[Spell]:
    """Return the things that met a condition at some time but not at this one, the latest first."""
    then = valid_at(EVERYTHING, at, "thing")
    found = context.snapshot.rows(
        "SELECT kind, arg_max(name, valid_from), min(valid_from), if(bool_or(valid_to IS NULL), NULL, max(valid_to)) "
        f"FROM internal.version thing WHERE {where.text} GROUP BY entity_id, kind HAVING NOT bool_or({then.text}) "
        "ORDER BY 4 DESC NULLS FIRST, 1, 2",
        [*where.parameters, *then.parameters],
    )
    return [Spell(*row) for row in found]


def _kinds_that_can_be(context: Context, span: Span) -> set[str]:
    kinds = kinds_with_role(context, "address")
    return kinds - {"client"} if span.size else kinds


def kinds_with_role(context: Context, role: Role) -> set[str]:
    """Return the kinds that have a column of addresses, or of ports."""
    kinds = context.snapshot.kinds.values()
    return {kind.name for kind in kinds if any(column.role == role for column in kind.searchable)}


def _during(context: Context, spell: Spell) -> str:
    if spell.end:
        return f"in {format_window(spell.start, spell.end, context.now)}"
    return f"since {format_time(spell.start, context.now)}"


def _has_exactly(span: Span) -> str:
    return (
        f"len(list_filter({containing(span)}, lambda s: s.low = {huge(span.low)} AND s.high = {huge(span.high)})) > 0"
    )


def each_called(context: Context, selection: Selection, refs: str) -> list[EntityRef]:
    """For a filter, where several things of one name are all meant. A name may itself have a comma."""
    if "," in refs and (whole := _matches(context, selection.where, refs, None)):
        return whole
    each = dict.fromkeys(commas(refs) or [refs])
    if len(each) > _MAX_REFS:
        raise BadArgumentError(f"ref takes at most {_MAX_REFS} things. For more, give a kind, or use sql.")
    return [thing for ref in each for thing in all_called(context, selection, ref, None)]


def narrowed_to(context: Context, things: list[EntityRef]) -> Selection:
    places = {(thing.controller, thing.site, thing.kind) for thing in things}
    controllers, sites, kinds = (sorted(set(values)) for values in zip(*places, strict=True))
    where = in_("controller", controllers).and_in("site", sites).and_in("kind", kinds)
    return Selection(where, where, [feed for feed in context.snapshot.feeds if feed[:3] in places], tuple(kinds))


def own_keys(context: Context, *things: EntityRef) -> list[str]:
    """Their keys, and any that they had before their controller renumbered them."""
    which = in_("entity_id", [thing.entity_id for thing in things])
    former = context.snapshot.rows(f"SELECT key FROM internal.former_key WHERE {which.text}", which.parameters)
    return [*(thing.key for thing in things), *(key for (key,) in former)]


def with_parts(context: Context, things: list[EntityRef]) -> list[EntityRef]:
    """A device comes with its ports, radios and the like; a policy with every rule that it has ever listed."""
    ids: set[int] = set()
    if devices := [thing for thing in things if thing.kind == "device"]:
        kinds = [kind.name for kind in context.snapshot.kinds.values() if "device" in kind.columns]
        where = in_("kind", kinds).and_in("controller", {device.controller for device in devices})
        where = where.and_in("site", {device.site for device in devices})
        source = versions_at(where.and_in("(fields->>'device')", own_keys(context, *devices)), None)
        ids.update(row[0] for row in context.snapshot.rows(f"SELECT entity_id FROM {source.text}", source.parameters))
    # All that a server's controller holds is the server's.
    if servers := sorted({device.controller for device in devices if context.vendor(device.controller).is_one_server}):
        ids.update(
            row[0]
            for row in context.snapshot.rows("SELECT entity_id FROM internal.identity WHERE controller IN ?", [servers])
        )
    for policy in (thing for thing in things if thing.kind == "firewall_policy"):
        query = "SELECT DISTINCT unnest(members) FROM internal.rule_order WHERE controller = ? AND policy_key IN ?"
        ids.update(row[0] for row in context.snapshot.rows(query, [policy.controller, own_keys(context, policy)]))
    ids -= {thing.entity_id for thing in things}
    return things + (entities_by_id(context, sorted(ids), None) if ids else [])


def firewall_notes(context: Context, things: list[EntityRef]) -> list[str]:
    if any(
        thing.kind in ("device", "device_group") and context.vendor(thing.controller).deploys_policies
        for thing in things
    ):
        return [
            "A firewall's rules change under its policy (inventory policy_assignment); its deployments are in events."
        ]
    return []


def ids_of(things: list[EntityRef]) -> Sql:
    return in_("entity_id", [thing.entity_id for thing in things])


def _matches(context: Context, where: Sql, ref: str, at: datetime | None) -> list[EntityRef]:
    """By what things are called at that time or now; failing that by a former name; failing that by any part."""
    mac, ip = parse_mac(ref), parse_ip(ref)
    has_name = Sql(f"{folded_sql('name', fold(ref))} = ?", [fold(ref)])
    named = Sql(f"key = ? OR {has_name.text}", [ref, *has_name.parameters])
    named = Sql(f"{named.text} OR key = ?", [*named.parameters, mac]) if mac and mac != ref else named
    exact = [where.and_(named).over("internal.any_key")]
    # Every present thing is among those under its present name, so only a past one can add a match by name.
    if at or mac or ip:
        holding = Sql("mac = ?", [mac]) if mac else Sql("ip = ?", [ip])
        exact.append(versions_at(where.and_(or_([holding, named]) if at else holding), at))
    former = [where.and_(has_name).over("internal.closed_version")]
    partial = [versions_at(where.and_(_in_part(ref)), at)]
    for sources in (exact,) if ip or mac else (exact, former, partial):
        ids = context.snapshot.rows(
            " UNION ".join(f"SELECT DISTINCT entity_id FROM {source.text}" for source in sources),
            [parameter for source in sources for parameter in source.parameters],
        )
        if ids:
            return entities_by_id(context, sorted(entity_id for (entity_id,) in ids), at)
    return []


def _in_part(ref: str) -> Sql:
    """A network means what has just that network. Digits occur in every address, so they are sought in names alone."""
    sought = parse_sought(ref)
    if not sought:
        return in_search_column(ref)
    if sought.is_port:
        return in_search_column(ref).and_(containing_text("name", ref))
    return Sql(_has_exactly(sought.span))


def entities_by_id(context: Context, ids: list[int], at: datetime | None) -> list[EntityRef]:
    which = in_("entity_id", ids)
    columns = "entity_id, controller, site, kind, key, name"
    source = versions_at(which, at)
    rows = context.snapshot.rows(f"SELECT {columns}, true, online FROM {source.text} ORDER BY 1", source.parameters)
    if len(rows) < len(ids):
        present = {row[0] for row in rows}
        known = context.snapshot.rows(
            f"SELECT {columns}, false, NULL FROM internal.identity WHERE {which.text}", which.parameters
        )
        rows += [row for row in known if row[0] not in present]
    return [EntityRef(*row) for row in rows]


def _candidates(context: Context, selection: Selection, ref: str, things: list[EntityRef]) -> Answer:
    rows = [
        {"controller": thing.controller, "site": thing.site or None}
        | {"kind": thing.kind, "name": thing.name, "key": thing.key, "present": thing.is_present}
        for thing in things[:_MOST_CANDIDATES]
    ]
    return Answer(
        f"{ref[:80]!r} is ambiguous: {len(things)} candidates. Ask again by key, or add kind, site or controller.",
        rows,
        freshness_notes(context, selection),
        brief=lambda row: row | context.place(row),
        total=len(things),
        how_to_get_more="Use find to see them all.",
        is_unresolved=True,
    )
