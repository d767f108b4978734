"""The question `show`: one entity in full, with what refers to it."""

from collections import defaultdict
from datetime import datetime

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import At, Controller, OneKind, Ref, Site
from analysis.answers.context import Context
from analysis.query.entities import load_entities
from analysis.query.entity_refs import EntityRef, is_any_of
from analysis.query.freshness import notes_for_time, require_collected
from analysis.query.lookup import resolve_ref
from analysis.query.neighbours import Neighbour, find_neighbours
from analysis.query.point_in_time import as_of, parse_at, versions_at
from analysis.query.rule_conditions import MORE_CONDITIONS
from analysis.query.selection import select
from analysis.query.sql import Sql, compose, fetch
from analysis.questions.declaration import question
from analysis.text.phrases import listed
from analysis.text.times import format_time, format_window, zone_note
from store.errors import NothingKnownError

_MAX_NEIGHBOURS_NAMED = 15


@question(
    summary="Show one thing in full, with what refers to it.",
    examples=["show 'Garage AP'", "show Plex --kind port_forward --at yesterday"],
)
def show(
    context: Context, ref: Ref, at: At = "", controller: Controller = "", site: Site = "", kind: OneKind = ""
) -> Answer:
    """One thing in full, now or at a past time, with its neighbours. An ambiguous ref returns the candidates."""
    when = parse_at(context, at)
    selection = select(context, controller, site, kind)
    require_collected(context, selection, when)
    resolved = resolve_ref(context, selection, ref, when)
    if isinstance(resolved, Answer):
        return resolved
    entity = resolved.entity
    notes = resolved.notes + notes_for_time(context, resolved.selection, when)
    if not entity.is_present:
        raise _not_there_error(context, entity, when)

    [row] = load_entities(context, is_any_of([entity]), when, Sql("entity_id"), limit=2).items
    row |= _vlan_of_network(context, row, when)
    neighbours = _names_by_reference(find_neighbours(context, entity, when))

    row["used_by"] = {
        label: f"{len(names)}: {listed(names, _MAX_NEIGHBOURS_NAMED)}" for label, names in neighbours.items()
    }
    if any(len(names) > _MAX_NEIGHBOURS_NAMED for names in neighbours.values()):
        notes.insert(0, "To list all of a used_by entry, ask inventory for its kind, where its field is this name.")
    # The attributes move to the end. A leading underscore marks what the collector keeps for itself.
    attributes = row.pop("attributes")
    row["attributes"] = {name: value for name, value in attributes.items() if not name.startswith("_")}
    return Answer(
        f"{entity.kind} {entity.name}{as_of(context, when)}.",
        [row],
        notes,
        brief=lambda row: row | context.place(row),
        how_to_get_more=f"Use sql on the view {entity.kind} for the rest.",
        is_record=True,
        whole_columns=(MORE_CONDITIONS,),
    )


def _vlan_of_network(context: Context, row: Row, at: datetime | None) -> Row:
    """Return a `vlan` column for an entity that is in a network and has no such column itself. Otherwise, nothing."""
    if not row.get("network_key") or "vlan" in row:
        return {}
    where = compose(t"kind = 'network' AND controller = {row['controller']} AND key = {row['network_key']}")
    networks = fetch(context.snapshot, t"SELECT (fields->>'vlan')::BIGINT FROM {versions_at(where, at)}")
    if not networks:
        return {}
    (vlan,) = networks[0]
    return {"vlan": vlan}


def _names_by_reference(neighbours: list[Neighbour]) -> dict[str, list[str]]:
    """Return the neighbours' names under labels such as "client.connected_to (offline)", in order of label."""
    names = defaultdict(list)
    for neighbour in neighbours:
        label = f"{neighbour.kind}.{neighbour.column}"
        if neighbour.is_offline:
            label += " (offline)"
        names[label].append(neighbour.name)
    return dict(sorted(names.items()))


def _not_there_error(context: Context, entity: EntityRef, at: datetime | None) -> NothingKnownError:
    """Return the error for an entity that was not there at the time. It says when the entity was seen."""
    [(first_seen, last_seen, is_there_now)] = fetch(
        context.snapshot,
        t"SELECT min(valid_from), max(valid_to), bool_or(valid_to IS NULL) "
        t"FROM internal.version WHERE entity_id = {entity.entity_id}",
    )
    if is_there_now:
        seen = f"first seen {format_time(first_seen, context.now)}"
    else:
        seen = f"seen {format_window(first_seen, last_seen, context.now)}"
    return NothingKnownError(
        f"{entity.kind} {entity.name} {'was' if at else 'is'} not there{as_of(context, at)}: {seen}. "
        f"Ask history, or give another `at`. {zone_note(context.now)}"
    )
