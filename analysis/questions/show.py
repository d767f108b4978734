"""The question `show`: one entity in full, with what refers to it."""

from collections import defaultdict
from datetime import datetime

from analysis.answers.answer import THING, Answer, Row
from analysis.answers.arguments import At, Controller, OneKind, Ref, Site
from analysis.answers.context import Context
from analysis.metrics.fetched_hits import FETCHED_HITS_NOTE
from analysis.metrics.hit_totals import fetched_total, sampled_total
from analysis.query.direct_referrers import Neighbour, find_neighbours
from analysis.query.entity_identities import EntityIdentity, is_any_of
from analysis.query.entity_rows import load_entities
from analysis.query.freshness import notes_for_time, require_collected
from analysis.query.network_state import NetworkState
from analysis.query.point_in_time import as_of, parse_at, versions_at
from analysis.query.ref_lookup import Meaning, Resolved, resolve_ref
from analysis.query.rule_conditions import MORE_CONDITIONS
from analysis.query.selection import select
from analysis.query.sql_builder import Sql, compose, fetch
from analysis.questions.ambiguous_refs import answer_each, distinct_labels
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
    """One thing in full, now or at a past time, with its neighbours. An ambiguous ref gives up to 4, else a list."""
    when = parse_at(context, at)
    selection = select(context, controller, site, kind)
    require_collected(context, selection, when)
    resolved = resolve_ref(context, selection, ref, when)
    if isinstance(resolved, Answer):
        return resolved

    def answer_one(meaning: Meaning, _offset: int) -> Answer:
        return _answer_for(context, meaning, when)

    answer = answer_each(context, resolved, answer_one)
    if len(answer.rows) > 1:
        _label_records(context, resolved, answer.rows)
    return answer


def _answer_for(context: Context, meaning: Meaning, at: datetime | None) -> Answer:
    """Return the answer for one thing that the ref means.

    `meaning` is usually one entity, which gives one record. A server also gets a record for each network client that
    has its MAC, since they are one machine.
    """
    entity = meaning.entity
    time_notes = notes_for_time(context, meaning.selection, at)
    if not entity.is_present:
        raise _not_there_error(context, entity, at)

    rows = []
    notes = []
    for member in meaning.entities:
        row, record_notes = _record(context, member, at)
        rows.append(row)
        notes += record_notes
    how_to_get_more = f"Use sql on the view {entity.kind} for the rest."
    if len(rows) > 1:
        how_to_get_more = "Ask for one of them, by its kind."
    return Answer(
        f"{entity.kind} {entity.name}{as_of(context, at)}.",
        rows,
        [*dict.fromkeys(notes), *time_notes],
        brief=lambda row: row | context.place(row),
        total=len(rows),
        how_to_get_more=how_to_get_more,
        is_record=True,
        whole_columns=(MORE_CONDITIONS,),
    )


def _record(context: Context, entity: EntityIdentity, at: datetime | None) -> tuple[Row, list[str]]:
    """Return all that is known of an entity, and notes on how to read it."""
    [row] = load_entities(context, is_any_of([entity]), at, Sql("entity_id"), limit=2).items
    row |= _vlan_of_network(context, row, at)
    hits, notes = _hits_of_rule(NetworkState(context, at), entity)
    row |= hits

    # Its neighbours are the entities that refer to it, such as a switch's clients.
    neighbours = _names_by_reference(find_neighbours(context, entity, at))
    row["used_by"] = {
        label: f"{len(names)}: {listed(names, _MAX_NEIGHBOURS_NAMED)}" for label, names in neighbours.items()
    }
    if any(len(names) > _MAX_NEIGHBOURS_NAMED for names in neighbours.values()):
        notes.append("To list all of a used_by entry, ask inventory for its kind, where its field is this name.")
    # The attributes move to the end. A leading underscore marks what the collector keeps for itself.
    attributes = row.pop("attributes")
    row["attributes"] = {name: value for name, value in attributes.items() if not name.startswith("_")}
    return row, notes


def _label_records(context: Context, resolved: Resolved, rows: list[Row]) -> None:
    """Give each record a first column with a label that no other record has.

    `rows` are the records of all the entities in `resolved`, and are changed in place. The label also tells a server's
    record from that of the network client which is the same machine.
    """
    entities = [*meaning.entities for meaning in resolved.meanings]
    labels = {}
    for entity, label in zip(entities, distinct_labels(context, entities), strict=True):
        labels[entity.controller, entity.site, entity.kind, entity.key] = label
    for position, row in enumerate(rows):
        label_column = {THING: labels[row["controller"], row["site"] or "", row["kind"], row["key"]]}
        # The first operand makes the label the first column, and the last replaces any label that the row has.
        rows[position] = label_column | row | label_column


def _hits_of_rule(state: NetworkState, entity: EntityIdentity) -> tuple[Row, list[str]]:
    """Return columns for a rule's hits, and a note on what they count. A kind without hits gets neither."""
    # The keys of `slots` are the names of the kind's metrics.
    if "total_hits" not in state.context.snapshot.kinds[entity.kind].slots:
        return {}, []
    # An FMC's rule has a total that was fetched from its firewalls, and a UniFi rule has samples.
    if hits := fetched_total(state, entity):
        note = FETCHED_HITS_NOTE
    elif hits := sampled_total(state, entity):
        note = "hits is the controller's running total, which a restart resets. metrics has the hits of a window."
    else:
        return dict.fromkeys(("hits", "last_hit_at", "hits_counted_at")), ["No count of this rule's hits is stored."]
    return {"hits": hits.total, "last_hit_at": hits.last_hit_at, "hits_counted_at": hits.counted_at}, [note]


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


def _not_there_error(context: Context, entity: EntityIdentity, at: datetime | None) -> NothingKnownError:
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
