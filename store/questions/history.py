from typing import Annotated

from store.questions.asking import (
    Answer,
    Context,
    Controller,
    Limit,
    Offset,
    OneKind,
    Ref,
    Row,
    Site,
    choose,
    counted,
)
from store.questions.change_rows import CHANGE_COLUMNS, brief_edit, change_row, hidden_value_note, when
from store.questions.coverage import require_collected, window_notes
from store.questions.refs import Thing, own_keys, resolve
from store.questions.selection import Sql, page, select
from store.questions.times import format_time, parse_time

_TIMELINE = """(
    SELECT * FROM internal.change WHERE entity_id = ?
    UNION ALL BY NAME
    SELECT occurred_at AS observed_at, occurred_at AS earliest_at, occurred_at AS latest_at, controller, site,
        ? AS kind, subject_key AS key, ? AS name, 'event' AS op, 'event' AS category, 'notable' AS significance,
        type AS field, message AS new_value, actor
    FROM internal.event WHERE controller = ? AND site = ? AND subject_key IN ?
)"""


def history(
    context: Context,
    ref: Ref,
    since: Annotated[str, "ISO 8601, 24h, 2w or yesterday; omit for all of it."] = "",
    field: Annotated[str, "Only changes of this field, such as online, ip or passphrase; or only events: event."] = "",
    controller: Controller = "",
    site: Site = "",
    kind: OneKind = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """One thing's timeline, newest first: edits, going offline and coming back, moves and reboots. Works
    for things that were renamed or removed. An ambiguous ref returns the candidates.
    """
    start = parse_time("since", since, context.now) if since else None
    selection = select(context, controller, site, kind)
    require_collected(context, selection, None)
    resolved = resolve(context, selection, ref, None)
    if isinstance(resolved, Answer):
        return resolved
    thing = resolved.thing
    source = Sql(
        f"{_TIMELINE} WHERE true",
        [thing.entity_id, thing.kind, thing.name, thing.controller, thing.site, own_keys(context, thing)],
    )
    source = source.also("observed_at > ?", start) if start else source
    if field:
        field = _known_field(context, thing, field)
        source = source.also("field = ? OR op = ? OR starts_with(field, ?)", field, field, f"{field}.")
    order = Sql("observed_at DESC, field")
    found, total = page(context.snapshot, ", ".join(CHANGE_COLUMNS), source, order, context.rows_for(limit), offset)
    rows = list(map(change_row, found))

    def brief(row: Row) -> Row:
        moment = format_time(row["observed_at"], context.now) if row["op"] == "event" else when(context, row)
        return context.place(row) | {"between": moment, "category": row["category"]} | brief_edit(row)

    headline = (
        f"{thing.kind} {thing.name} (key {thing.key}{'' if thing.is_present else ', removed'}): "
        f"{counted(total, 'entry', 'entries')}{f' for {field}' if field else ''}"
        f"{f' since {format_time(start, context.now)}' if start else ''}."
    )
    notes = resolved.notes + hidden_value_note(rows) + window_notes(context, resolved.selection, start, None)
    return Answer(headline, rows, notes, brief, total, offset)


def _known_field(context: Context, thing: Thing, field: str) -> str:
    if field.startswith("attributes."):
        return field
    kind = context.snapshot.kinds[thing.kind]
    logged = [column.name for column in kind.columns.values() if column.tracking != "quiet"]
    logged += ["position"] if kind.is_ordered else []
    types = context.snapshot.rows("SELECT DISTINCT type FROM internal.event WHERE subject_key = ?", [thing.key])
    return choose("field", field, [*logged, "attributes", "event", *(name for (name,) in types)])
