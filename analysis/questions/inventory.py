"""The question `inventory`: list, filter, sort or count the entities of one kind."""

from typing import Annotated, Any

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import At, Controller, Limit, Offset, Site
from analysis.answers.context import Context
from analysis.answers.rendering import format_cell
from analysis.query.entity_rows import brief_columns
from analysis.query.entity_version import value_at
from analysis.query.filters import Condition, Filter
from analysis.query.freshness import notes_for_time
from analysis.query.inventory_fields import Field, field_called
from analysis.query.inventory_query import COUNT, InventoryQuery, Sort
from analysis.query.point_in_time import as_of, parse_at, versions_at
from analysis.query.rule_conditions import MORE_CONDITIONS, shown_columns
from analysis.query.selection import select
from analysis.questions.declaration import question
from analysis.text.choices import choose, split_commas
from analysis.text.phrases import counted, listed
from store.catalogue import Kind

_MAX_NAMES_IN_A_NOTE = 12
_MAX_VALUE_LENGTH = 40


@question(
    summary="List, filter or count the things of one kind.",
    examples=[
        "inventory device --where 'firmware_available!=null'",
        "inventory client --where online=true --group-by connected_to",
        "inventory firewall_rule --at 5d --controller home --where generated=false",
        "inventory disk --sort -size_bytes --fields drive,size_bytes --format csv",
    ],
)
def inventory(
    context: Context,
    kind: Annotated[
        str,
        "Such as device, client, network, wlan, port, port_forward, firewall_rule (UniFi policies too), nat_rule, "
        "address_object, undeployed, container, vm, disk, parity_check. schema has all.",
        "List the things of this kind, such as device, client, network, firewall_rule (which includes UniFi's "
        "policies), container or disk. The schema command lists the kinds.",
    ],
    at: At = "",
    where: Annotated[
        str,
        "Such as: online=false, vlan>10, name~cam, state=a|b, firmware_available!=null, first_seen>7d (newer).",
        "Keep only the things that meet all of these conditions, such as 'online=false, vlan>10'. name~cam means "
        "that the name contains cam, state=a|b allows either value, ip!=null requires a value, and first_seen>7d "
        "means within the last 7 days.",
    ] = "",
    fields: Annotated[
        str,
        "Columns to show, with commas.",
        "Show these columns in place of the usual ones. Put commas between them. 'schema KIND' lists a kind's columns.",
    ] = "",
    sort: Annotated[
        str,
        "Columns; -name descends.",
        "Sort by these columns, with commas between them. A minus sign, as in -size_bytes, puts the largest first.",
    ] = "",
    group_by: Annotated[
        str,
        "Count by these columns.",
        "Count the things that share each value of these columns, in place of listing them.",
    ] = "",
    controller: Controller = "",
    site: Site = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """List, filter or count the things of one kind, now or at a past time. Rules come in the order of evaluation."""
    when = parse_at(context, at)
    declaration = context.snapshot.kinds[choose("kind", kind, context.snapshot.kinds)]
    selection = select(context, controller, site, declaration.name)
    conditions = Filter(context, declaration, versions_at(selection.where, when), controller, site).parse(where)
    chosen_columns = [_column_called(declaration, name) for name in split_commas(fields)]
    group_fields = list(dict.fromkeys(field_called(declaration, name) for name in split_commas(group_by)))
    sorts = _parse_sorts(declaration, sort, group_fields)
    query = InventoryQuery(context, declaration, selection, when, conditions, group_fields, sorts)

    time_notes = notes_for_time(context, selection, when)
    notes = _rule_caveats(query) + _object_notes(query) + time_notes
    if group_fields:
        return _answer_with_counts(query, notes, context.row_limit(limit), offset)
    return _answer_with_entities(query, chosen_columns, notes, context.row_limit(limit), offset)


def _column_called(kind: Kind, name: str) -> str:
    """Return the exact name of a column that was asked for in `fields`."""
    if name == MORE_CONDITIONS and kind.is_rule:
        return name
    return field_called(kind, name).name


def _parse_sorts(kind: Kind, text: str, group_fields: list[Field]) -> list[Sort]:
    """Return each field of a `sort` argument once. A descending one is written -name, name desc or name:desc."""
    directions: dict[Field, str] = {}
    for part in split_commas(text):
        name, *direction_words = part.lstrip("+-").replace(":", " ").split() or [part]
        if direction_words:
            direction = choose("direction", " ".join(direction_words), ("asc", "desc"))
        else:
            direction = "desc" if part.startswith("-") else "asc"
        field = COUNT if group_fields and name == COUNT.name else field_called(kind, name)
        directions.setdefault(field, direction)
    if group_fields:
        # Groups can be sorted only by what they are grouped by, or by count. `choose` is called to refuse the rest.
        sortable_names = [field.name for field in (*group_fields, COUNT)]
        for field in directions:
            choose("sort for these groups", field.name, sortable_names)
    return [Sort(field, direction) for field, direction in directions.items()]


def _answer_with_counts(query: InventoryQuery, notes: list[str], limit: int, offset: int) -> Answer:
    """Return the answer that has a row for each group."""
    groups = query.count_groups()
    entity_count = sum(group["count"] for group in groups)
    return Answer(
        f"{_subject(query)}: {entity_count} in all, in {counted(len(groups), 'group')}.",
        groups[offset : offset + limit],
        _unmatched_value_notes(query, query.conditions) + notes,
        total=len(groups),
        offset=offset,
    )


def _answer_with_entities(
    query: InventoryQuery, chosen_columns: list[str], notes: list[str], limit: int, offset: int
) -> Answer:
    """Return the answer that has a row for each entity.

    `chosen_columns` are those of the argument `fields`. If there are none, the rows keep every column, for scripts, and
    `brief` cuts each down to what people are shown.
    """
    rows, total = query.load(limit, offset)
    # Look for mistyped values. If any row matched, only a negated condition, such as state!=stoped, can have one.
    suspect_conditions = [condition for condition in query.conditions if not total or condition.is_negated]
    notes = _unmatched_value_notes(query, suspect_conditions) + notes
    if chosen_columns:
        columns = ["name", *chosen_columns]
        notes = _hidden_condition_notes(query.kind, rows, chosen_columns) + notes
        rows = [{name: _value_of(row, name) for name in ("controller", "site", *columns)} for row in rows]
    else:
        # What was filtered or sorted by is shown too, so that the reader can see why a row is there.
        columns = ["name", *brief_columns(query.kind), *(field.name for field in query.used_fields)]
    return Answer(
        f"{_subject(query)}: {total} in all.",
        rows,
        notes,
        brief=lambda row: _brief(query.context, row, columns),
        total=total,
        offset=offset,
        whole_columns=(MORE_CONDITIONS,),
    )


def _subject(query: InventoryQuery) -> str:
    """Return the start of the headline, such as "client where online=true"."""
    subject = query.kind.name + as_of(query.context, query.at)
    if query.conditions:
        subject += f" where {', '.join(condition.shown for condition in query.conditions)}"
    return subject


def _brief(context: Context, row: Row, columns: list[str]) -> Row:
    """Return what a person reads of an entity: its place and these columns. An empty list is shown as nothing."""
    brief = context.place(row)
    for name in columns:
        if name not in brief:
            value = _value_of(row, name)
            brief[name] = None if value == [] else value
    return brief


def _value_of(row: Row, name: str) -> Any:
    """Return the value of a column, or of a path such as attributes.vlan."""
    if name in row:
        return row[name]
    return value_at(row, name.split("."))


def _unmatched_value_notes(query: InventoryQuery, conditions: list[Condition]) -> list[str]:
    """Return a note with a field's real values for each condition whose value nothing has.

    Such a value may be a wrong word, such as stopped for exited.
    """
    notes = []
    for condition in conditions:
        field = condition.field
        # A test for null names no word that could be wrong.
        if not field.is_text or "=null" in condition.shown or query.has_any_row(condition.test):
            continue
        values = [
            format_cell(value, query.context.now)[:_MAX_VALUE_LENGTH] or "null" for value in query.values_of(field)
        ]
        note = f"Values of {field.name}: {listed(values, _MAX_NAMES_IN_A_NOTE) or 'none'}."
        if len(values) > _MAX_NAMES_IN_A_NOTE:
            note += f" group_by={field.name} lists them all."
        notes.append(note)
    return notes


def _object_notes(query: InventoryQuery) -> list[str]:
    """Return a note on the entities that the filter misses, but would match if their objects were spelt out.

    For example, sources=10.0.0.5 misses a rule whose source is a group that holds that address.
    """
    names = query.names_matching_through_objects()
    if not names:
        return []
    shown_names = listed(names, _MAX_NAMES_IN_A_NOTE)
    return [f"{len(names)} more match through the objects that they name: {shown_names}. See references."]


def _hidden_condition_notes(kind: Kind, rows: list[Row], chosen_columns: list[str]) -> list[str]:
    """Return a note that names the conditions that these rules have, but that `chosen_columns` does not show.

    Without it, a reader would take a rule whose ports are not shown to match any port.
    """
    if not kind.is_rule:
        return []
    hidden = [name for name in shown_columns(kind) if name not in chosen_columns and any(row[name] for row in rows)]
    if not hidden:
        return []
    return [f"These rules also have: {', '.join(hidden)}. Omit fields to see every condition."]


def _rule_caveats(query: InventoryQuery) -> list[str]:
    """Return notes on how a filter or a count of rules could be misread."""
    notes = []
    if query.repeats_inherited_rules:
        notes.append("An inherited rule counts once in each policy that lists it.")
    if query.kind.name == "firewall_rule" and any(field.is_list for field in query.used_fields):
        notes.append("This matches what rules say, where empty is any; references and check_flow look inside objects.")
    return notes
