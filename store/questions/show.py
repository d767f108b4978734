from datetime import datetime

from store.errors import NothingKnownError
from store.questions.asking import Answer, At, Context, Controller, OneKind, Ref, Row, Site, listed
from store.questions.coverage import moment_notes, require_collected
from store.questions.refs import Thing, resolve
from store.questions.selection import Sql, select
from store.questions.things import as_of, load_things, parse_moment, versions
from store.questions.times import format_time, format_window, zone_note

_NEIGHBOURS_NAMED = 15


def show(
    context: Context, ref: Ref, at: At = "", controller: Controller = "", site: Site = "", kind: OneKind = ""
) -> Answer:
    """One thing in full, now or at a past time, with what is connected to it or uses it. An ambiguous ref
    returns the candidates.
    """
    moment = parse_moment(context, at)
    selection = select(context, controller, site, kind)
    require_collected(context, selection, moment)
    resolved = resolve(context, selection, ref, moment)
    if isinstance(resolved, Answer):
        return resolved
    thing = resolved.thing
    notes = resolved.notes + moment_notes(context, resolved.selection, moment)
    if not thing.is_present:
        raise _absent(context, thing, moment)
    [row], _ = load_things(context, Sql("entity_id = ?", [thing.entity_id]), moment, Sql("entity_id"), 2)
    attributes = row.pop("attributes")
    row |= {"used_by": _neighbours(context, thing, moment), "attributes": attributes}
    return Answer(
        f"{thing.kind} {thing.name}{as_of(context, moment)}.",
        [row],
        notes,
        brief=lambda row: row | context.place(row),
        how_to_get_more=f"Use sql on the view {thing.kind} for the rest.",
        is_record=True,
    )


def _neighbours(context: Context, thing: Thing, at: datetime | None) -> Row:
    """Whatever refers to the thing, by kind and field. What is offline was only there last."""
    neighbours = {}
    for kind in context.snapshot.kinds.values():
        for column in kind.references:
            if column.refers_to != thing.kind:
                continue
            refers = Sql("controller = ? AND kind = ?", [thing.controller, kind.name]).also(
                f"json_contains(fields->'{column.name}', to_json(?::VARCHAR))", thing.key
            )
            source = versions(refers, at)
            for is_offline, count, names in context.snapshot.rows(
                f"SELECT coalesce((fields->>'online') = 'false', false), count(*), min(name, {_NEIGHBOURS_NAMED}) "
                f"FROM {source.text} GROUP BY 1 ORDER BY 1",
                source.parameters,
            ):
                label = f"{kind.name}.{column.name}" + (" (offline)" if is_offline else "")
                neighbours[label] = f"{count}: {listed(names, _NEIGHBOURS_NAMED, count)}"
    return neighbours


def _absent(context: Context, thing: Thing, at: datetime | None) -> NothingKnownError:
    [(first, last, is_current)] = context.snapshot.rows(
        "SELECT min(valid_from), max(valid_to), bool_or(valid_to IS NULL) FROM internal.version WHERE entity_id = ?",
        [thing.entity_id],
    )
    now = context.now
    seen = f"first seen {format_time(first, now)}" if is_current else f"seen {format_window(first, last, now)}"
    return NothingKnownError(
        f"{thing.kind} {thing.name} {'was' if at else 'is'} not there{as_of(context, at)}: {seen}. "
        f"Ask history, or give another `at`. {zone_note(now)}"
    )
