"""Works out which thing a name, key, MAC or IP means."""

from datetime import datetime
from typing import NamedTuple

from store.addresses import parse_ip, parse_mac
from store.errors import NothingKnownError
from store.questions.asking import Answer, Context, counted, listed
from store.questions.coverage import freshness_notes
from store.questions.selection import Selection, Sql, page
from store.questions.things import as_of, versions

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
    matches, total = _matches(context, selection.where, ref, at)
    if not matches:
        caveats = " ".join(freshness_notes(context, selection))
        raise NothingKnownError(f"Nothing is called {ref[:80]!r}{as_of(context, at)}. Try find. {caveats}")
    best = [thing for thing in matches if thing.is_present] or matches
    if parse_ip(ref):
        # Machines that have left keep their last address, but it means whoever holds it.
        best = [thing for thing in best if thing.is_online] or best
    if len(best) > 1 or total > len(matches):
        return _candidates(context, selection, ref, matches, total)
    [thing] = best
    others = [f"{other.kind} {other.name} (key {other.key})" for other in matches if other != thing]
    notes = [f"At other times this also meant: {listed(others, 5)}."] if others else []
    place = (thing.controller, thing.site, thing.kind)
    own = Selection(
        Sql("controller = ? AND site = ? AND kind = ?", place),
        [feed for feed in selection.feeds if feed[:3] == place],
        thing.kind,
    )
    return Resolved(thing, own, notes)


def _matches(context: Context, where: Sql, ref: str, at: datetime | None) -> tuple[list[Thing], int]:
    def among(source: Sql, extra: str) -> tuple[list[Thing], int]:
        columns = f"DISTINCT entity_id, controller, site, kind, key, name, {extra}"
        rows, total = page(context.snapshot, columns, source, Sql("ALL"), _MOST_CANDIDATES, 0)
        return [Thing(*row) for row in rows], total

    def present(condition: Sql) -> tuple[list[Thing], int]:
        return among(versions(condition, at), "true, (fields->>'online')::BOOLEAN")

    def absent(condition: Sql) -> tuple[list[Thing], int]:
        return among(Sql(f"internal.identity WHERE {condition.text}", condition.parameters), "false, NULL")

    mac = parse_mac(ref)
    named = ("key = ? OR key = ? OR lower(name) = lower(?)", ref, mac, ref)
    things, total = present(where.also(f"{named[0]} OR mac = ? OR ip = ?", *named[1:], mac, parse_ip(ref)))
    if total == len(things):
        ids = [thing.entity_id for thing in things]
        gone, gone_total = absent(where.also(*named).also("NOT list_contains(?::INTEGER[], entity_id)", ids))
        things, total = things + gone, total + gone_total
    if not things and not parse_ip(ref):
        former = "entity_id IN (SELECT entity_id FROM internal.closed_version WHERE lower(name) = lower(?))"
        for search, condition in (
            (present, where.also(former, ref)),
            (absent, where.also(former, ref)),
            (present, where.also("contains(search, ?)", ref.casefold())),
        ):
            things, total = search(condition)
            if things:
                break
    return things, total


def _candidates(context: Context, selection: Selection, ref: str, things: list[Thing], total: int) -> Answer:
    rows = [
        {"controller": thing.controller, "site": thing.site or None}
        | {"kind": thing.kind, "name": thing.name, "key": thing.key, "present": thing.is_present}
        for thing in things
    ]
    return Answer(
        f"{ref[:80]!r} is ambiguous: {counted(total, 'candidate')}. Ask again by key, or add kind, site or controller.",
        rows,
        freshness_notes(context, selection),
        brief=lambda row: row | context.place(row),
        total=total,
        how_to_get_more="Use find to see them all.",
    )
