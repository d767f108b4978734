import json
from collections import defaultdict
from datetime import datetime

from analysis.answers.question import Answer, At, Context, Controller, OneKind, Ref, Row, Site
from analysis.query.entities import as_of, load_entities, parse_at, versions_at
from analysis.query.freshness import notes_for_time, require_collected
from analysis.query.lookup import EntityRef, own_keys, resolve
from analysis.query.rule_conditions import MORE_CONDITIONS
from analysis.query.selection import select
from analysis.query.sql import Sql
from analysis.questions.declaration import question
from analysis.text.phrases import listed
from analysis.text.times import format_time, format_window, zone_note
from store.catalogue import texts_of
from store.errors import NothingKnownError

_NEIGHBOURS_NAMED = 15


@question(examples=["show 'Garage AP'", "show Plex --kind port_forward --at yesterday"])
def show(
    context: Context, ref: Ref, at: At = "", controller: Controller = "", site: Site = "", kind: OneKind = ""
) -> Answer:
    """One thing in full, now or at a past time, with its neighbours. An ambiguous ref returns the candidates."""
    when = parse_at(context, at)
    selection = select(context, controller, site, kind)
    require_collected(context, selection, when)
    resolved = resolve(context, selection, ref, when)
    if isinstance(resolved, Answer):
        return resolved
    thing = resolved.thing
    notes = resolved.notes + notes_for_time(context, resolved.selection, when)
    if not thing.is_present:
        raise _absent(context, thing, when)
    [row], _ = load_entities(context, Sql("entity_id = ?", [thing.entity_id]), when, Sql("entity_id"), 2)
    # A leading underscore marks what the collector keeps for itself.
    attributes = {name: value for name, value in row.pop("attributes").items() if not name.startswith("_")}
    neighbours = _neighbours(context, thing, when)
    used_by = {label: f"{len(names)}: {listed(names, _NEIGHBOURS_NAMED)}" for label, names in neighbours.items()}
    if any(len(names) > _NEIGHBOURS_NAMED for names in neighbours.values()):
        notes.insert(0, "To list all of a used_by entry, ask inventory for its kind, where its field is this name.")
    row |= _vlan_of(context, row, when) | {"used_by": used_by, "attributes": attributes}
    return Answer(
        f"{thing.kind} {thing.name}{as_of(context, when)}.",
        [row],
        notes,
        brief=lambda row: row | context.place(row),
        how_to_get_more=f"Use sql on the view {thing.kind} for the rest.",
        is_record=True,
        whole_columns=(MORE_CONDITIONS,),
    )


def _vlan_of(context: Context, row: Row, at: datetime | None) -> Row:
    if not row.get("network_key") or "vlan" in row:
        return {}
    where = Sql("kind = 'network' AND controller = ? AND key = ?", [row["controller"], row["network_key"]])
    source = versions_at(where, at)
    found = context.snapshot.rows(f"SELECT (fields->>'vlan')::BIGINT FROM {source.text}", source.parameters)
    return {"vlan": found[0][0]} if found else {}


def _neighbours(context: Context, thing: EntityRef, at: datetime | None) -> dict[str, list[str]]:
    """Whatever refers to the thing, by kind and field. What is offline was only there last."""
    kinds = context.snapshot.kinds.values()
    referring = [(kind, column) for kind in kinds for column in kind.references if thing.kind in column.refers_to]
    if not referring:
        return {}
    keys = own_keys(context, thing)
    mentions = " OR ".join(["contains(fields, ?)"] * len(keys))
    where = Sql("controller = ?", [thing.controller]).and_in("kind", {kind.name for kind, _ in referring})
    source = versions_at(where.and_(mentions, *(json.dumps(key, ensure_ascii=False) for key in keys)), at)
    names = defaultdict(list)
    for kind_name, name, document in context.snapshot.rows(
        f"SELECT kind, name, fields FROM {source.text} ORDER BY name", source.parameters
    ):
        fields = json.loads(document)
        for kind, column in referring:
            if kind.name == kind_name and any(key in keys for key in texts_of(fields.get(column.name))):
                names[f"{kind_name}.{column.name}{' (offline)' * (fields.get('online') is False)}"].append(name)
    return dict(sorted(names.items()))


def _absent(context: Context, thing: EntityRef, at: datetime | None) -> NothingKnownError:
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
