from datetime import datetime
from typing import Annotated

from store.errors import BadArgumentError
from store.questions.asking import (
    Answer,
    Context,
    Controller,
    Limit,
    Offset,
    OneKind,
    Row,
    Site,
    choose,
    counted,
    listed,
)
from store.questions.change_rows import CHANGE_COLUMNS, brief_edit, change_row, hidden_value_note, when
from store.questions.coverage import require_collected, window_notes
from store.questions.selection import Selection, Sql, select
from store.questions.times import format_time, parse_time

_INCLUDED = {"routine": ["routine"], "upgrade": ["upgrade"], "all": ["routine", "upgrade"]}

# New clients are many and matter least, so they never push an outage off the first page.
_ORDER = (
    "significance <> 'notable', category <> 'config', category = 'state' AND kind = 'client', "
    "observed_at DESC, controller, site, kind, name, entity_id, field"
)


def what_changed(
    context: Context,
    since: Annotated[str, "ISO 8601, 24h, 2w, yesterday (its midnight) or last tuesday 3pm."] = "24h",
    until: Annotated[str, "End of the window; omit for now."] = "",
    controller: Controller = "",
    site: Site = "",
    kind: OneKind = "",
    include: Annotated[str, "Also list what is only counted: routine, upgrade or all."] = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """What was added, removed or edited, with before and after. Configuration comes first, then notable
    state (outages, firmware, new devices), each newest first. Clients coming, going and roaming are only
    counted. Says when the collector was not looking.
    """
    start = parse_time("since", since, context.now)
    end = parse_time("until", until, context.now) if until else None
    window = f"from {format_time(start, context.now)} to {format_time(end, context.now) if end else 'now'}"
    if start > (end or context.now):
        raise BadArgumentError(f"The window {window} ends before it starts.")
    shown = ["notable", *(_INCLUDED[choose("include", include, _INCLUDED)] if include else [])]
    selection = select(context, controller, site, kind)
    require_collected(context, selection, end)

    where = selection.where.also("observed_at > ?", start)
    where = where.also("observed_at <= ?", end) if end else where
    tally = context.snapshot.rows(
        f"SELECT significance, category, kind, field, count(*) FROM internal.change WHERE {where.text} "
        f"GROUP BY significance, category, kind, field ORDER BY 5 DESC, 3, 4",
        where.parameters,
    )
    by_category = {
        category: sum(row[-1] for row in tally if row[0] in shown and row[1] == category)
        for category in ("config", "state")
    }
    total = sum(by_category.values())
    rows = _changes(context, where.also("significance IN ?", shown), limit, offset) if total else []

    notes = _critical_note(context, selection, start, end) + hidden_value_note(rows)
    if routine := [row for row in tally if row[0] == "routine" and row[0] not in shown]:
        parts = listed((f"{count} {kind} {field or 'added or removed'}" for *_, kind, field, count in routine), 6)
        notes.append(f"Routine changes, counted but not listed (include=routine): {parts}.")
    if upgraded := sum(row[-1] for row in tally if row[0] == "upgrade" and row[0] not in shown):
        notes.append(
            f"{counted(upgraded, 'setting')} came or went with a controller upgrade (include=upgrade lists them)."
        )
    notes += window_notes(context, selection, start, end)

    def brief(row: Row) -> Row:
        thing = {"category": row["category"], "kind": row["kind"], "name": row["name"]}
        return {"between": when(context, row)} | context.place(row) | thing | brief_edit(row)

    if total:
        parts = f"{by_category['config']} of configuration, {by_category['state']} of state"
        headline = f"{counted(total, 'change')} {window}: {parts}."
    else:
        headline = f"No {'notable ' if tally else ''}changes seen {window}."
    return Answer(headline, rows, notes, brief, total, offset)


def _critical_note(context: Context, selection: Selection, start: datetime, end: datetime | None) -> list[str]:
    where = selection.feed_where.also("severity = 'critical' AND occurred_at > ?", start)
    where = where.also("occurred_at <= ?", end) if end else where
    [(count, latest)] = context.snapshot.rows(
        "SELECT count(*), arg_max(controller || ': ' || message, occurred_at) "
        f"FROM (SELECT *, subject_kind AS kind FROM internal.event) WHERE {where.text}",
        where.parameters,
    )
    return [f"{counted(count, 'critical event')} (view: event); the latest, from {latest[:200]!r}"] if count else []


def _changes(context: Context, where: Sql, limit: int, offset: int) -> list[Row]:
    found = context.snapshot.rows(
        f"SELECT {', '.join(CHANGE_COLUMNS)} FROM internal.change WHERE {where.text} "
        f"ORDER BY {_ORDER} LIMIT {context.rows_for(limit):d} OFFSET {offset:d}",
        where.parameters,
    )
    return list(map(change_row, found))
