from datetime import datetime
from functools import reduce
from typing import Annotated, Any

from analysis.answers.cells import cell
from analysis.answers.question import ALL_ROWS, Answer, At, Context, Controller, Limit, Offset, Row, Site
from analysis.query.entities import BY_NAME, as_of, brief_columns, by_position, load_entities, parse_at, versions_at
from analysis.query.fields import Field, field_called
from analysis.query.filters import Condition, Filter
from analysis.query.freshness import notes_for_time
from analysis.query.object_search import ADDRESS_HOLDERS, PORT_HOLDERS, stand_ins
from analysis.query.rule_conditions import MORE_CONDITIONS, RULE_KINDS, shown_columns
from analysis.query.selection import Selection, page, select
from analysis.query.sql import Source, Sql, or_
from analysis.query.text_search import has_any
from analysis.questions.declaration import question
from analysis.text.phrases import choose, commas, counted, listed
from store.catalogue import Kind

_IDENTITY = "t.controller, t.site, t.key"
_MAX_NAMED = 12


@question(
    examples=[
        "inventory device --where 'firmware_available!=null'",
        "inventory client --where online=true --group-by connected_to",
        "inventory firewall_rule --at 5d --controller home --where generated=false",
        "inventory disk --sort -size_bytes --fields drive,size_bytes --format csv",
    ]
)
def inventory(
    context: Context,
    kind: Annotated[
        str,
        "Such as device, client, network, wlan, port, port_forward, firewall_rule (UniFi policies too), nat_rule, "
        "address_object, undeployed, container, vm, disk, parity_check. schema has all.",
    ],
    at: At = "",
    where: Annotated[
        str, "Such as: online=false, vlan>10, name~cam, state=a|b, firmware_available!=null, first_seen>7d (newer)."
    ] = "",
    fields: Annotated[str, "Columns to show, with commas."] = "",
    sort: Annotated[str, "Columns; -name descends."] = "",
    group_by: Annotated[str, "Count by these columns."] = "",
    controller: Controller = "",
    site: Site = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """List, filter or count the things of one kind, now or at a past time. Rules come in the order of evaluation."""
    when = parse_at(context, at)
    declared = context.snapshot.kinds[choose("kind", kind, context.snapshot.kinds)]
    selection = select(context, controller, site, declared.name)
    conditions = Filter(context, declared, versions_at(selection.where, when), controller, site).parse(where)
    picked = [_column_called(declared, name) for name in commas(fields)]
    groups = list(dict.fromkeys(field_called(declared, name) for name in commas(group_by)))
    sorts = _sorts(declared, sort, ["count"] if groups else [])
    notes = notes_for_time(context, selection, when)
    mentioned = [*(condition.field for condition in conditions), *groups, *(field for field, _ in sorts)]
    everything = _view(declared, selection, when, mentioned)
    source = reduce(Source.and_, (condition.sql for condition in conditions), everything)
    subject = f"{declared.name}{as_of(context, when)}"
    subject += f" where {', '.join(condition.shown for condition in conditions)}" if conditions else ""
    notes = _caveats(declared, mentioned) + _objects_note(context, selection, when, everything, conditions) + notes
    if groups:
        notes = _values_notes(context, everything, conditions) + notes
        return _grouped(context, subject, source, groups, sorts, notes, limit, offset)

    if mentioned:
        things, total = _load_in_order(context, declared, selection, when, source, sorts, limit, offset)
    else:
        order = by_position(when) if declared.is_ordered else Sql(BY_NAME)
        things, total = load_entities(context, selection.where, when, order, context.rows_for(limit), offset)
    notes = _values_notes(context, everything, [one for one in conditions if not total or one.is_negated]) + notes
    # What was filtered or sorted by is shown too, so that the reader can see why a row is there.
    shown = dict.fromkeys(["name", *(picked or [*brief_columns(declared), *(field.name for field in mentioned)])])
    if picked:
        notes = _left_out_note(declared, things, picked) + notes
        things = [{name: _value(thing, name) for name in ("controller", "site", *shown)} for thing in things]

    def brief(thing: Row) -> Row:
        values = ((name, _value(thing, name)) for name in shown if name not in ("controller", "site"))
        return context.place(thing) | {name: None if value == [] else value for name, value in values}

    return Answer(f"{subject}: {total} in all.", things, notes, brief, total, offset, whole_columns=(MORE_CONDITIONS,))


def _column_called(kind: Kind, name: str) -> str:
    if name == MORE_CONDITIONS and kind.name in RULE_KINDS:
        return name
    return field_called(kind, name).name


def _sorts(kind: Kind, text: str, extra: list[str]) -> list[tuple[Field, str]]:
    """Return each field to sort by, once, with its direction."""
    sorts: dict[Field, str] = {}
    for part in commas(text):
        name, *words = part.lstrip("+-").replace(":", " ").split() or [part]
        direction = "desc" if part.startswith("-") else "asc"
        if words:
            direction = choose("direction", " ".join(words), ("asc", "desc"))
        sorts.setdefault(Field(name, "BIGINT", "count(*)") if name in extra else field_called(kind, name), direction)
    return list(sorts.items())


def _view(kind: Kind, selection: Selection, at: datetime | None, mentioned: list[Field]) -> Source:
    """A FROM and WHERE clause. A rule stands in each policy that inherits it only where policies are asked about."""
    rows = f"SELECT * REPLACE (coalesce(site, '') AS site), '{kind.name}' AS kind FROM "
    rows += f'"{kind.name}_at"(?)' if at else f'"{kind.name}"'
    if kind.is_ordered and not any(field.name == "policy" for field in mentioned):
        rows += " QUALIFY row_number() OVER (PARTITION BY controller, site, key ORDER BY position, policy) = 1"
    return selection.where.over(Sql(f"({rows}) t", [at] if at else []))


def _load_in_order(
    context: Context,
    kind: Kind,
    selection: Selection,
    at: datetime | None,
    source: Source,
    sorts: list[tuple[Field, str]],
    limit: int,
    offset: int,
) -> tuple[list[Row], int]:
    placement = ("policy", "position") if kind.is_ordered else ()
    # On an FMC, a policy lists rules that it inherits from other domains.
    site = "if(t.controller IN (SELECT controller FROM internal.controller WHERE type = 'fmc'), '', t.site)"
    usual = [f"t.controller, {site}, t.policy, t.position" if placement else "lower(t.name)", _IDENTITY]
    order = Sql(", ".join([*(f"{field.sort_key} {way} NULLS LAST" for field, way in sorts), *usual]))
    columns = ", ".join([_IDENTITY, *placement])
    found, total = page(context.snapshot, columns, source, order, context.rows_for(limit), offset, is_costly=True)
    which = selection.where.and_in("key", [row[2] for row in found])
    things, _ = load_entities(context, which, at, Sql("entity_id"), ALL_ROWS)
    by_identity = {(thing["controller"], thing["site"] or "", thing["key"]): thing for thing in things}
    return [by_identity[row[:3]] | dict(zip(placement, row[3:], strict=True)) for row in found], total


def _grouped(
    context: Context,
    subject: str,
    source: Source,
    groups: list[Field],
    sorts: list[tuple[Field, str]],
    notes: list[str],
    limit: int,
    offset: int,
) -> Answer:
    names = [field.name for field in groups]
    tallies = context.snapshot.rows(
        f"SELECT {', '.join(field.expression for field in groups)}, count(*) FROM {source.text} GROUP BY ALL ORDER BY "
        + ", ".join([*(f"{_group_key(field, names)} {way}" for field, way in sorts), "count(*) DESC"])
        + "".join(f", any_value({field.sort_key}), {number}" for number, field in enumerate(groups, 1)),
        source.parameters,
    )
    rows = [dict(zip([*names, "count"], row, strict=True)) for row in tallies]
    headline = f"{subject}: {sum(row['count'] for row in rows)} in all, in {counted(len(rows), 'group')}."
    return Answer(headline, rows[offset : offset + context.rows_for(limit)], notes, None, len(rows), offset)


def _group_key(field: Field, names: list[str]) -> str:
    choose("sort for these groups", field.name, [*names, "count"])
    return field.expression if field.name == "count" else f"any_value({field.sort_key})"


def _values_notes(context: Context, everything: Source, conditions: list[Condition]) -> list[str]:
    """A value that nothing has may be a wrong word, such as stopped for exited."""
    notes = []
    for condition in conditions:
        field = condition.field
        if not field.is_text or "=null" in condition.shown:
            continue
        having = everything.and_(condition.test)
        if context.snapshot.rows(f"SELECT 1 FROM {having.text} LIMIT 1", having.parameters):
            continue
        value = f"unnest({field.expression})" if field.is_list else field.expression
        values = context.snapshot.rows(
            f"SELECT value FROM (SELECT {value} AS value FROM {everything.text}) GROUP BY 1 ORDER BY count(*) DESC, 1",
            everything.parameters,
        )
        names = (cell(value, context.now)[:40] or "null" for (value,) in values)
        rest = f" group_by={field.name} lists them all." if len(values) > _MAX_NAMED else ""
        notes.append(f"Values of {field.name}: {listed(names, _MAX_NAMED) or 'none'}.{rest}")
    return notes


def _objects_note(
    context: Context, selection: Selection, at: datetime | None, everything: Source, conditions: list[Condition]
) -> list[str]:
    """Name the things that would meet the conditions too, if the objects that they name were spelt out."""
    controllers = {feed.controller for feed in selection.feeds}
    widened = everything
    is_widened = False
    for condition in conditions:
        field = condition.field
        tests = [condition.sql]
        if not condition.is_negated and set(field.refers_to) & {*ADDRESS_HOLDERS, *PORT_HOLDERS}:
            keys = {key for sought in condition.sought for _, key in stand_ins(context, controllers, at, sought)}
            tests.append(has_any(f"{field.key_expression}" if field.is_list else f"[{field.key_expression}]", [*keys]))
            is_widened = is_widened or bool(keys)
        widened = widened.and_(or_(tests))
    if not is_widened:
        return []
    literal = reduce(Sql.and_, (condition.sql for condition in conditions), Sql("true"))
    others = widened.and_(f"NOT ({literal.text})", *literal.parameters)
    names = [name for (name,) in context.snapshot.rows(f"SELECT name FROM {others.text} ORDER BY 1", others.parameters)]
    if not names:
        return []
    return [f"{len(names)} more match through the objects that they name: {listed(names, _MAX_NAMED)}. See references."]


def _left_out_note(kind: Kind, things: list[Row], picked: list[str]) -> list[str]:
    """A rule that is shown without one of its conditions reads as if that were any."""
    if kind.name not in RULE_KINDS:
        return []
    left_out = [name for name in shown_columns(kind) if name not in picked and any(thing[name] for thing in things)]
    if not left_out:
        return []
    return [f"These rules also have: {', '.join(left_out)}. Omit fields to see every condition."]


def _caveats(kind: Kind, mentioned: list[Field]) -> list[str]:
    notes = []
    if kind.is_ordered and any(field.name == "policy" for field in mentioned):
        notes.append("An inherited rule counts once in each policy that lists it.")
    if kind.name == "firewall_rule" and any(field.is_list for field in mentioned):
        notes.append("This matches what rules say, where empty is any; references and check_flow look inside objects.")
    return notes


def _value(thing: Row, path: str) -> Any:
    if path in thing:
        return thing[path]
    value: Any = thing
    for part in path.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value
