"""Works out which thing a name, key, MAC or IP means."""

from datetime import datetime
from typing import NamedTuple

from store.addresses import parse_ip, parse_mac
from store.asking.coverage import freshness_notes
from store.asking.question import Answer, Context
from store.asking.selection import Selection, Sql, among
from store.asking.things import as_of, versions
from store.asking.times import format_window
from store.errors import NothingKnownError
from store.folding import fold, folded_sql, search_sql
from store.wording import commas, listed

_MOST_CANDIDATES = 50


class Thing(NamedTuple):
    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str
    # False if it had been removed by the time asked about, or was yet to come.
    is_present: bool
    is_online: bool | None


class Resolved(NamedTuple):
    thing: Thing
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


def all_called(context: Context, selection: Selection, ref: str, at: datetime | None) -> list[Thing]:
    if matches := _matches(context, selection.where, ref, at):
        return matches
    past = past_holder_notes(context, selection.where, ip) if (ip := parse_ip(ref)) else []
    caveats = " ".join(past + freshness_notes(context, selection))
    raise NothingKnownError(f"Nothing is called {ref[:80]!r}{as_of(context, at)}. Try find. {caveats}")


def past_holder_notes(context: Context, where: Sql, ip: str) -> list[str]:
    where = where.also("ip = ?", ip)
    holders = context.snapshot.rows(
        "SELECT kind, arg_max(name, valid_to), min(valid_from), max(valid_to) FROM internal.closed_version "
        f"WHERE {where.text} GROUP BY entity_id, kind ORDER BY 4 DESC, 1",
        where.parameters,
    )
    spells = (f"{kind} {name} in {format_window(first, last, context.now)}" for kind, name, first, last in holders)
    return [f"At other times it was the address of: {listed(spells, 4)}."] if holders else []


def each_called(context: Context, selection: Selection, refs: str) -> list[Thing]:
    """For a filter, where several things of one name are all meant. A name may itself have a comma."""
    if "," in refs and (whole := _matches(context, selection.where, refs, None)):
        return whole
    return [thing for ref in commas(refs) or [refs] for thing in all_called(context, selection, ref, None)]


def narrowed_to(context: Context, things: list[Thing]) -> Selection:
    places = {(thing.controller, thing.site, thing.kind) for thing in things}
    controllers, sites, kinds = (sorted(set(values)) for values in zip(*places, strict=True))
    where = among("controller", controllers).among("site", sites).among("kind", kinds)
    return Selection(where, where, [feed for feed in context.snapshot.feeds if feed[:3] in places], tuple(kinds))


def own_keys(context: Context, *things: Thing) -> list[str]:
    """Their keys, and any that they had before their controller renumbered them."""
    which = among("entity_id", [thing.entity_id for thing in things])
    former = context.snapshot.rows(f"SELECT key FROM internal.former_key WHERE {which.text}", which.parameters)
    return [*(thing.key for thing in things), *(key for (key,) in former)]


def with_parts(context: Context, things: list[Thing]) -> list[Thing]:
    """A device comes with its ports, radios and the like; a policy with every rule that it has ever listed."""
    ids: set[int] = set()
    if devices := [thing for thing in things if thing.kind == "device"]:
        kinds = [kind.name for kind in context.snapshot.kinds.values() if "device" in kind.columns]
        where = among("kind", kinds).among("controller", {device.controller for device in devices})
        where = where.among("site", {device.site for device in devices})
        source = versions(where.among("(fields->>'device')", own_keys(context, *devices)), None)
        ids.update(row[0] for row in context.snapshot.rows(f"SELECT entity_id FROM {source.text}", source.parameters))
    # All that a server's controller holds is the server's.
    if servers := sorted(
        {device.controller for device in devices if context.snapshot.products[device.controller] == "unraid"}
    ):
        ids.update(
            row[0]
            for row in context.snapshot.rows("SELECT entity_id FROM internal.identity WHERE controller IN ?", [servers])
        )
    for policy in (thing for thing in things if thing.kind == "firewall_policy"):
        query = "SELECT DISTINCT unnest(members) FROM internal.rule_order WHERE controller = ? AND policy_key IN ?"
        ids.update(row[0] for row in context.snapshot.rows(query, [policy.controller, own_keys(context, policy)]))
    ids -= {thing.entity_id for thing in things}
    return things + (things_by_id(context, sorted(ids), None) if ids else [])


def firewall_notes(context: Context, things: list[Thing]) -> list[str]:
    products = context.snapshot.products
    if any(thing.kind in ("device", "device_group") and products[thing.controller] == "fmc" for thing in things):
        return [
            "A firewall's rules change under its policy (inventory policy_assignment); its deployments are in events."
        ]
    return []


def ids_of(things: list[Thing]) -> Sql:
    return among("entity_id", [thing.entity_id for thing in things])


def _matches(context: Context, where: Sql, ref: str, at: datetime | None) -> list[Thing]:
    """By what things are called at that time or now; failing that by a former name; failing that by any part."""
    mac, ip = parse_mac(ref), parse_ip(ref)
    has_name = Sql(f"{folded_sql('name', fold(ref))} = ?", [fold(ref)])
    named = Sql(f"key = ? OR {has_name.text}", [ref, *has_name.parameters])
    named = Sql(f"{named.text} OR key = ?", [*named.parameters, mac]) if mac and mac != ref else named
    exact = [where.meeting(named).over("internal.any_key")]
    # Every present thing is among those under its present name, so only a past one can add a match by name.
    if at or mac or ip:
        held = Sql("mac = ?", [mac]) if mac else Sql("ip = ?", [ip])
        held = Sql(f"{held.text} OR {named.text}", [*held.parameters, *named.parameters]) if at else held
        exact.append(versions(where.meeting(held), at))
    former = [where.meeting(has_name).over("internal.closed_version")]
    partial = [versions(where.meeting(Sql(*search_sql(fold(ref)))), at)]
    for sources in (exact,) if ip or mac else (exact, former, partial):
        ids = context.snapshot.rows(
            " UNION ".join(f"SELECT DISTINCT entity_id FROM {source.text}" for source in sources),
            [parameter for source in sources for parameter in source.parameters],
        )
        if ids:
            return things_by_id(context, sorted(entity_id for (entity_id,) in ids), at)
    return []


def things_by_id(context: Context, ids: list[int], at: datetime | None) -> list[Thing]:
    which = among("entity_id", ids)
    columns = "entity_id, controller, site, kind, key, name"
    source = versions(which, at)
    rows = context.snapshot.rows(f"SELECT {columns}, true, online FROM {source.text} ORDER BY 1", source.parameters)
    if len(rows) < len(ids):
        present = {row[0] for row in rows}
        known = context.snapshot.rows(
            f"SELECT {columns}, false, NULL FROM internal.identity WHERE {which.text}", which.parameters
        )
        rows += [row for row in known if row[0] not in present]
    return [Thing(*row) for row in rows]


def _candidates(context: Context, selection: Selection, ref: str, things: list[Thing]) -> Answer:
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
