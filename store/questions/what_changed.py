from datetime import timedelta
from typing import Annotated

from store.asking.change_counts import bulk_note, bulks_of, by_category, counted_notes, tally_of
from store.asking.change_rows import brief_edit, change_rows, field_condition, hidden_value_note, when
from store.asking.coverage import require_collected, window_notes
from store.asking.net_changes import net_changes, restate_summaries
from store.asking.question import Answer, Context, Controller, Limit, Offset, Row, Since, Site, Until
from store.asking.refs import Thing, each_called, firewall_notes, ids_of, narrowed_to, with_parts
from store.asking.selection import EVERYTHING, Selection, Sql, select
from store.asking.times import Window, parse_window
from store.errors import BadArgumentError
from store.relations.consequences import OF_MEANING, consequences
from store.relations.users import Use
from store.wording import choose, counted, listed, unknown

_INCLUDED = {"routine": ["routine"], "upgrade": ["upgrade"], "all": ["routine", "upgrade"]}
# New clients are many and matter least, so they never push an outage off the first page.
_ORDER = (
    "significance <> 'notable', category <> 'config', category = 'state' AND kind = 'client', "
    "observed_at DESC, controller, site, kind, name, entity_id, field"
)
_WITH_REBOOTS = """(
    FROM internal.change UNION ALL BY NAME
    SELECT occurred_at AS observed_at, occurred_at AS earliest_at, occurred_at AS latest_at, entity_id, controller,
        site, kind, i.key, name, 'event' AS op, 'state' AS category, 'notable' AS significance, 'reboot' AS field
    FROM internal.event e JOIN internal.identity i USING (controller, site)
    WHERE type = 'reboot' AND kind = 'device' AND i.key = subject_key
)"""


def what_changed(
    context: Context,
    since: Since = "",
    until: Until = "",
    controller: Controller = "",
    site: Site = "",
    kind: Annotated[str, "Only these kinds, with commas."] = "",
    ref: Annotated[str, "Only these things, with commas."] = "",
    field: Annotated[str, "Only this field; or added, removed, moved, reboot, config, state."] = "",
    actor: Annotated[str, "Only this admin."] = "",
    net: Annotated[bool, "Net difference instead of every step."] = False,
    include: Annotated[str, "Also list: routine, upgrade or all."] = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """What was added, removed or edited, with before, after, when and who. Configuration first, then notable state
    (outages, reboots, firmware, new devices). Clients coming, going and roaming are only counted.
    """
    window = parse_window(since, until, context.now, timedelta(days=1))
    selection = select(context, controller, site, kind)
    where, notes = selection.where, []
    if ref:
        things = _with_their_parts(context, select(context, controller, site), ref, selection.kinds)
        notes.append(f"About: {listed((f'{thing.kind} {thing.name}' for thing in things), 6)}.")
        notes += firewall_notes(context, things)
        where, selection = ids_of(things), narrowed_to(context, things)
    elif site and any(context.snapshot.products[feed.controller] == "fmc" for feed in selection.feeds):
        notes.append("A domain inherits its parents' rules and objects, whose changes are under their own site.")
    require_collected(context, selection, window.end)
    wanted = field_condition(context, field, selection.kinds) if field else EVERYTHING
    wanted = wanted.meeting(_by_actor(context, actor)) if actor else wanted
    # Whoever names a field means it, however routine it is.
    include = include or ("all" if field and field.lower() not in ("config", "state") else "")
    shown = ["notable", *(_INCLUDED[choose("include", include, _INCLUDED)] if include else [])]

    steps = where.within("observed_at", window)
    source = steps.meeting(wanted).over(_WITH_REBOOTS)
    tally = every_step = tally_of(context, source)
    if net:
        relation = net_changes(context, steps.also("significance IN ?", [*shown, "upgrade"]), window)
        source = Sql(f"{relation.text} WHERE {wanted.text}", [*relation.parameters, *wanted.parameters])
        tally = tally_of(context, source)
    source = source.also("significance IN ?", shown)
    totals = by_category(tally, shown)
    bulks = bulks_of(tally, shown) if context.is_for_reading and not (field or ref or include or limit) else []
    notes += [bulk_note(context, source, bulk) for bulk in bulks]
    for bulk in bulks:
        source = source.also("NOT (category = 'state' AND kind = ? AND coalesce(field, op) = ?)", bulk.kind, bulk.what)
    total = totals.total() - sum(bulk.changes for bulk in bulks)
    rows = change_rows(context, source, _ORDER, limit, offset) if total else []
    if net:
        restate_summaries(context, rows, window)
        if hidden := by_category(every_step, shown).total() - totals.total():
            notes.append(f"Steps that cancel out or are folded into these: {hidden}. Omit net to see them.")

    if not field or field.lower() == "config":
        wanted_ids = {thing.entity_id for thing in things} if ref else None
        notes += _meaning_notes(context, select(context, controller, "", kind), window, actor, net, wanted_ids, rows)
    notes += _critical_note(context, selection, window) + hidden_value_note(rows) + counted_notes(every_step, shown)
    notes += _borderline_note(context, where.meeting(wanted).also("significance IN ?", shown), window)
    if actor:
        notes.append("A change is left out if the controller's log does not tell who made it.")
    notes += window_notes(context, selection, *window)

    def brief(row: Row) -> Row:
        thing = {"category": row["category"], "kind": row["kind"], "name": row["name"]}
        return {"between": when(context, row)} | context.place(row) | thing | brief_edit(row)

    noun = "net change" if net else "change"
    if totals.total():
        parts = f"{totals['config']} of configuration, {totals['state']} of state"
        headline = f"{counted(totals.total(), noun)} {window.describe(context.now)}: {parts}."
    else:
        adjective = "matching " if field or actor else "notable " if every_step and not net else ""
        headline = f"No {adjective}{noun}s seen {window.describe(context.now)}."
    return Answer(headline, rows, notes, brief, total, offset)


def _with_their_parts(context: Context, selection: Selection, refs: str, kinds: tuple[str, ...]) -> list[Thing]:
    """The kind may be that of the things or of their parts."""
    things = each_called(context, selection, refs)
    if own := [thing for thing in things if thing.kind in (kinds or [thing.kind])]:
        return with_parts(context, own)
    if parts := [part for part in with_parts(context, things) if part.kind in kinds]:
        return parts
    raise BadArgumentError(f"{refs[:80]!r} is a {things[0].kind}, and has no {' or '.join(kinds)}. Omit kind.")


def _meaning_notes(
    context: Context, selection: Selection, window: Window, actor: str, net: bool, ids: set[int] | None, rows: list[Row]
) -> list[str]:
    """Of the objects that are listed, and of those behind the rules that were asked about. Rows get `affects`."""
    edits = Sql("controller IN ?", [sorted({feed.controller for feed in selection.feeds})]).meeting(OF_MEANING)
    edits = edits.within("observed_at", window)
    source = (
        net_changes(context, edits, window)
        if net
        else Sql(f"(FROM internal.change WHERE {edits.text})", edits.parameters)
    )
    source = Sql(f"{source.text} WHERE true", source.parameters)
    source = source.meeting(_by_actor(context, actor)) if actor else source
    listed_keys = {row["key"] for row in rows}

    def is_wanted(use: Use) -> bool:
        is_asked = use.user.kind in (selection.kinds or [use.user.kind]) and (ids is None or use.user.entity_id in ids)
        return is_asked or use.origin in listed_keys

    found, notes = consequences(context, source, is_wanted)
    affected = {one[:3]: [use.user.name for use in one.uses] for one in found}
    for row in rows:
        row["affects"] = affected.get((row["observed_at"], row["controller"], row["key"]))
    return notes


def _by_actor(context: Context, actor: str) -> Sql:
    known = context.snapshot.rows(
        "SELECT actor FROM internal.change WHERE actor IS NOT NULL "
        "UNION SELECT actor FROM internal.event WHERE actor IS NOT NULL"
    )
    names = [name for (name,) in known]
    # Where the log leaves a doubt, a change has several.
    meant = [name for name in names if actor.casefold() in name.casefold().split(" or ")]
    if not meant:
        raise unknown("actor", actor, (part for name in names for part in name.split(" or ")))
    return Sql("list_has_any([actor] || string_split(actor, ', '), ?)", [meant])


def _borderline_note(context: Context, where: Sql, window: Window) -> list[str]:
    if not window.end:
        return []
    where = where.also("observed_at > ? AND earliest_at < ?", window.end, window.end)
    [(count, names)] = context.snapshot.rows(
        f"SELECT count(*), list(DISTINCT kind || ' ' || name ORDER BY kind || ' ' || name) "
        f"FROM internal.change WHERE {where.text}",
        where.parameters,
    )
    if not count:
        return []
    return [f"{counted(count, 'change')} first seen after the window may have been made in it: {listed(names, 5)}."]


def _critical_note(context: Context, selection: Selection, window: Window) -> list[str]:
    where = selection.feed_where.also("severity = 'critical'").within("occurred_at", window)
    [(count, latest)] = context.snapshot.rows(
        "SELECT count(*), arg_max(controller || ': ' || message, occurred_at) "
        f"FROM (SELECT *, subject_kind AS kind FROM internal.event) WHERE {where.text}",
        where.parameters,
    )
    return [f"{counted(count, 'critical event')} (see events); the latest, from {latest[:200]!r}"] if count else []
