from datetime import timedelta
from typing import Annotated

from analysis.answers.question import Answer, Context, Controller, Limit, Offset, OneKind, Ref, Row, Site, Until
from analysis.changes.presence import presence_notes
from analysis.changes.rows import (
    MADE_AT,
    brief_edit,
    change_rows,
    field_condition,
    hidden_value_note,
    made_within,
    when,
)
from analysis.dependencies.affected_rules import OF_MEANING, consequences
from analysis.dependencies.where_used import RULE_KINDS
from analysis.query.freshness import require_collected, window_notes
from analysis.query.lookup import EntityRef, firewall_notes, ids_of, own_keys, resolve, with_parts
from analysis.query.selection import select
from analysis.query.sql import EVERYTHING, Source, Sql
from analysis.questions.declaration import question
from analysis.text.phrases import counted
from analysis.text.times import parse_window
from store.catalogue import OBJECT_KINDS
from store.periods import format_period

# A part's routine would bury its owner's own story.
_TIMELINE = """(
    SELECT *, round(epoch(lead({made_at}) OVER same_field - {made_at}))::BIGINT AS lasted_seconds
    FROM internal.change WHERE {things} AND (entity_id = ? OR significance <> 'routine' OR field = 'up' OR ?)
    WINDOW same_field AS (PARTITION BY entity_id, field ORDER BY observed_at)
    UNION ALL BY NAME
    SELECT occurred_at AS observed_at, occurred_at AS earliest_at, occurred_at AS latest_at, controller, site,
        ? AS kind, subject_key AS key, ? AS name, 'event' AS op, 'event' AS category, 'notable' AS significance,
        type AS field, message AS new_value, actor
    FROM internal.event WHERE controller = ? AND site = ? AND subject_key IN ?
)"""


@question(examples=["history 'Driveway camera' --since 24h", "history 'Maple Guest' --field passphrase"])
def history(
    context: Context,
    ref: Ref,
    since: Annotated[str, "Omit for all of it."] = "",
    until: Until = "",
    field: Annotated[str, "Only this field, such as online, ip, connected_to or passphrase; or event."] = "",
    controller: Controller = "",
    site: Site = "",
    kind: OneKind = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """One thing's timeline: edits with who, roaming, log entries, and when and how long it was offline. Includes a
    device's ports, radios and WANs, and a policy's rules. Works for what was renamed or removed.
    """
    window = parse_window(since, until, context.now)
    selection = select(context, controller, site, kind)
    require_collected(context, selection, window.end)
    resolved = resolve(context, selection, ref, None)
    if isinstance(resolved, Answer):
        return resolved
    thing = resolved.thing
    parts = [thing] if field in context.snapshot.kinds[thing.kind].columns else with_parts(context, [thing])
    own = own_keys(context, thing)
    # The log's entries about a gateway's WANs belong to its story too.
    keys = own + [part.key for part in parts if part.kind == "wan"]
    which = ids_of(parts)
    timeline = Sql(
        _TIMELINE.format(things=which.text, made_at=MADE_AT),
        [*which.parameters, thing.entity_id, bool(field), thing.kind, thing.name, thing.controller, thing.site, keys],
    )
    source = made_within(EVERYTHING, window).over(timeline)
    if field:
        types = context.snapshot.rows("SELECT DISTINCT type FROM internal.event WHERE subject_key IN ?", [keys])
        kinds = {part.kind for part in parts}
        source = source.and_(field_condition(context, field, kinds, ["event", *(name for (name,) in types)]))
    rows = change_rows(context, source, f"{MADE_AT} DESC, field, name", limit, offset, "lasted_seconds")
    total = offset + len(rows)
    if len(rows) == context.rows_for(limit) or (offset and not rows):
        [(total,)] = context.snapshot.rows(f"SELECT count(*) FROM {source.text}", source.parameters)

    def brief(row: Row) -> Row:
        part = None if row["kind"] == thing.kind else f"{row['kind']} {row['name']}"
        lasted = format_period(timedelta(seconds=row["lasted_seconds"])) if row["lasted_seconds"] else None
        moment = {"between": when(context, row), "category": row["category"], "of": part}
        return context.place(row) | moment | brief_edit(row) | {"lasted": lasted}

    headline = (
        f"{thing.kind} {thing.name} (key {thing.key}{'' if thing.is_present else ', removed'}): "
        f"{counted(total, 'entry', 'entries')}{f' for {field}' if field else ''} {window.describe(context.now)}."
    )
    notes = resolved.notes + (_pace_note(context, thing, source) if field else [])
    if not field and any(part.kind in (*RULE_KINDS, *OBJECT_KINDS) for part in parts):
        edits = made_within(Sql("controller = ?", [thing.controller]).and_(OF_MEANING), window)
        ids = {part.entity_id for part in parts}
        notes += consequences(
            context, edits.over("internal.change"), lambda use: use.user.entity_id in ids or use.origin == thing.key
        )[1]
    notes += firewall_notes(context, [thing]) + presence_notes(context, thing, own, window) + hidden_value_note(rows)
    return Answer(headline, rows, notes + window_notes(context, resolved.selection, *window), brief, total, offset)


def _pace_note(context: Context, thing: EntityRef, source: Source) -> list[str]:
    own = source.and_("entity_id = ? AND op = 'changed'", thing.entity_id)
    paces = context.snapshot.rows(
        f"SELECT field, count(*), max(observed_at) - min(observed_at) FROM {own.text} "
        "GROUP BY field HAVING count(*) > 1 ORDER BY 2 DESC, 1 LIMIT 3",
        own.parameters,
    )
    return [
        f"{field} changed {count} times, on average {format_period(span / (count - 1))} apart."
        for field, count, span in paces
    ]
