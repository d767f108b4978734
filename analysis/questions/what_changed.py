from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from analysis.answers.question import Answer, Context, Controller, Limit, Offset, Row, Since, Site, Until
from analysis.changes.counts import bulk_note, bulks_of, by_category, counted_notes, tally_of
from analysis.changes.net import net_changes, restate_summaries
from analysis.changes.rows import (
    MADE_AT,
    brief_edit,
    change_rows,
    field_condition,
    hidden_value_note,
    made_within,
    when,
)
from analysis.changes.still_down import IS_OUTAGE_STEP, StillDown, still_down, still_down_sentences
from analysis.dependencies.affected_rules import FIELDS_OF_MEANING, MAX_NOTES, OF_MEANING, consequences
from analysis.dependencies.where_used import Use
from analysis.query.freshness import require_collected, window_notes
from analysis.query.lookup import EntityRef, each_called, firewall_notes, ids_of, narrowed_to, with_parts
from analysis.query.selection import Selection, select
from analysis.query.sql import EVERYTHING, Source, Sql
from analysis.questions.declaration import question
from analysis.text.letter_case import fold
from analysis.text.phrases import choose, counted, listed, unknown
from analysis.text.times import Window, parse_window
from store.errors import BadArgumentError

_INCLUDED = {"routine": ["routine"], "upgrade": ["upgrade"], "all": ["routine", "upgrade"]}
_WITH_REBOOTS = """(
    FROM internal.change UNION ALL BY NAME
    SELECT occurred_at AS observed_at, occurred_at AS earliest_at, occurred_at AS latest_at, entity_id, controller,
        site, kind, i.key, name, 'event' AS op, 'state' AS category, 'notable' AS significance, 'reboot' AS field
    FROM internal.event e JOIN internal.identity i USING (controller, site)
    WHERE type = 'reboot' AND kind = 'device' AND i.key = subject_key
)"""


@question(
    examples=[
        "what-changed --since yesterday",
        "what-changed 7d --kind port_forward,nat_rule --net",
        "what-changed 7d --actor alex --format json",
    ]
)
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
    request = _Request(window, controller, site, kind, ref, field, actor, net, include, limit, offset)
    return _answer(context, request)


@question()
def changes_to_tell(
    context: Context,
    since: Since = "",
    until: Until = "",
    controller: Controller = "",
    site: Site = "",
    field: Annotated[str, "As in what_changed."] = "",
) -> Answer:
    """What what_changed lists, and also what was made earlier but first seen in the window.

    Notifications and reports each cover the time since the last, and would otherwise never tell of those.
    """
    window = parse_window(since, until, context.now, timedelta(days=1))
    return _answer(context, _Request(window, controller, site, field=field, with_late_sightings=True))


@dataclass(frozen=True)
class _Request:
    window: Window
    controller: str
    site: str
    kind: str = ""
    ref: str = ""
    field: str = ""
    actor: str = ""
    net: bool = False
    include: str = ""
    limit: int = 0
    offset: int = 0
    with_late_sightings: bool = False

    @property
    def significances(self) -> list[str]:
        """Those that are listed. Whoever names a field means it, however routine it is."""
        if self.include:
            return ["notable", *_INCLUDED[choose("include", self.include, _INCLUDED)]]
        if self.field and self.field.lower() not in ("config", "state"):
            return ["notable", *_INCLUDED["all"]]
        return ["notable"]

    def in_window(self, where: Sql) -> Sql:
        if not self.with_late_sightings:
            return made_within(where, self.window)
        seen_since = where.and_within("observed_at", Window(self.window.start, None))
        return made_within(seen_since, Window(None, self.window.end))


def _answer(context: Context, request: _Request) -> Answer:
    window, shown = request.window, request.significances
    selection, things, notes = _subject(context, request)
    where = ids_of(things) if things else selection.where
    require_collected(context, selection, window.end)
    wanted = field_condition(context, request.field, selection.kinds) if request.field else EVERYTHING
    if request.actor:
        wanted = wanted.and_(_by_actor(context, request.actor))

    steps = request.in_window(where)
    source = steps.and_(wanted).over(_WITH_REBOOTS)
    tally = every_step = tally_of(context, source)
    if request.net:
        compared = _until_all_were_seen(context, steps, window)
        relation = net_changes(context, steps.and_("significance IN ?", [*shown, "upgrade"]), compared)
        source = wanted.over(relation)
        tally = tally_of(context, source)
    source = source.and_("significance IN ?", shown)
    totals = by_category(tally, shown)
    down = []
    if any(group.is_of_outages for group in tally):
        down = still_down(context, source if request.net else steps.and_(wanted).over("internal.change"))
    is_narrowed = request.field or request.ref or request.include or request.limit
    bulks = bulks_of(tally, shown) if context.is_for_reading and not is_narrowed else []
    notes += [bulk_note(context, source, bulk) for bulk in bulks]
    for bulk in bulks:
        source = source.and_("NOT (category = 'state' AND kind = ? AND coalesce(field, op) = ?)", bulk.kind, bulk.what)
    total = totals.total() - sum(bulk.changes for bulk in bulks)
    rows = change_rows(context, source, _order(down), request.limit, request.offset) if total else []
    if request.net:
        restate_summaries(context, rows, compared)
        if hidden := by_category(every_step, shown).total() - totals.total():
            notes.append(f"Steps that cancel out or are folded into these: {hidden}. Omit net to see them.")

    meaning_notes = _meaning_notes(context, request, things, rows)
    notes += meaning_notes + _return_note(rows)
    notes += _critical_note(context, selection, window) + hidden_value_note(rows) + counted_notes(every_step, shown)
    rule_notes = _edited_rule_notes(rows)
    notes += rule_notes
    notes += _borderline_notes(context, request, where.and_(wanted).and_("significance IN ?", shown))
    if request.actor:
        notes.append("A change is left out if the controller's log does not tell who made it.")
    notes += window_notes(context, selection, *window)

    def brief(row: Row) -> Row:
        thing = {"category": row["category"], "kind": row["kind"], "name": row["name"]}
        # While there are few edits of objects or of rules, the notes tell of each, and the table stays narrow.
        affects = listed(row["affects"], 8) if row["affects"] and len(meaning_notes) > MAX_NOTES else None
        edit = brief_edit(row) | {"conditions": None if rule_notes else row["conditions"], "affects": affects}
        return {"between": when(context, row)} | context.place(row) | thing | edit

    noun = "net change" if request.net else "change"
    if totals.total():
        parts = f"{totals['config']} of configuration, {totals['state']} of state"
        headline = f"{counted(totals.total(), noun)} {window.describe(context.now)}: {parts}."
        headline = " ".join([headline, *still_down_sentences(context, down)])
    elif request.field or request.actor:
        headline = f"No matching {noun}s seen {window.describe(context.now)}."
    elif every_step and not request.net:
        headline = f"No notable changes seen {window.describe(context.now)}."
    else:
        headline = f"No {noun}s seen {window.describe(context.now)}."
    return Answer(headline, rows, notes, brief, total, request.offset)


def _subject(context: Context, request: _Request) -> tuple[Selection, list[EntityRef], list[str]]:
    """Return the part of the store that is asked about, the things that `ref` means, and notes on them."""
    selection = select(context, request.controller, request.site, request.kind)
    if request.ref:
        things = _with_their_parts(
            context, select(context, request.controller, request.site), request.ref, selection.kinds
        )
        about = f"About: {listed((f'{thing.kind} {thing.name}' for thing in things), 6)}."
        return narrowed_to(context, things), things, [about, *firewall_notes(context, things)]
    if request.site and any(context.vendor(feed.controller).sites_inherit for feed in selection.feeds):
        note = "A domain inherits its parents' rules and objects, whose changes are under their own site."
        return selection, [], [note]
    return selection, [], []


def _order(down: list[StillDown]) -> str:
    """Return an ORDER BY clause: configuration, what stayed down, other outages, other state, and last new clients."""
    ids = ", ".join(f"{thing.entity_id:d}" for thing in down) or "NULL"
    rank = (
        f"CASE WHEN category = 'config' THEN 0 WHEN ({IS_OUTAGE_STEP}) AND entity_id IN ({ids}) THEN 1 "
        f"WHEN {IS_OUTAGE_STEP} THEN 2 WHEN kind = 'client' THEN 4 ELSE 3 END"
    )
    # An addition has no field, and so comes before the rows that compare a returning thing with what it was.
    thing = "controller, site, kind, name, entity_id, field NULLS FIRST"
    return f"significance <> 'notable', {rank}, {MADE_AT} DESC, {thing}"


def _until_all_were_seen(context: Context, steps: Sql, window: Window) -> Window:
    """Return the window with its end moved to the poll that saw the last step, whose versions begin only then."""
    if not window.end:
        return window
    query = f"SELECT max(observed_at) FROM internal.change WHERE {steps.text}"
    [(last_seen,)] = context.snapshot.rows(query, steps.parameters)
    return Window(window.start, max(window.end, last_seen or window.end))


def _with_their_parts(context: Context, selection: Selection, refs: str, kinds: tuple[str, ...]) -> list[EntityRef]:
    """The kind may be that of the things or of their parts."""
    things = each_called(context, selection, refs)
    if own := [thing for thing in things if thing.kind in (kinds or [thing.kind])]:
        return with_parts(context, own)
    if parts := [part for part in with_parts(context, things) if part.kind in kinds]:
        return parts
    raise BadArgumentError(f"{refs[:80]!r} is a {things[0].kind}, and has no {' or '.join(kinds)}. Omit kind.")


def _meaning_notes(context: Context, request: _Request, things: list[EntityRef], rows: list[Row]) -> list[str]:
    """Tell of the objects that are listed, and of those behind the rules that were asked about. Rows get `affects`."""
    for row in rows:
        row["affects"] = None
    asks_for_every_edit = request.field.lower() in ("", "config")
    if not (asks_for_every_edit or any(row["field"] in FIELDS_OF_MEANING or row["kind"] == "override" for row in rows)):
        return []
    selection = select(context, request.controller, request.site, request.kind)
    ids = {thing.entity_id for thing in things}
    listed_keys = {row["key"].partition("/")[0] for row in rows}

    def is_wanted(use: Use) -> bool:
        if use.origin in listed_keys:
            return True
        is_of_the_kind = not selection.kinds or use.user.kind in selection.kinds
        return asks_for_every_edit and is_of_the_kind and (not ids or use.user.entity_id in ids)

    found, notes = consequences(context, _edits_of_meaning(context, request, selection), is_wanted)
    affected = {(edit.observed_at, edit.controller, edit.key): by_rules for edit, by_rules, _ in found}
    for row in rows:
        if by_rules := affected.get((row["observed_at"], row["controller"], row["key"])):
            row["affects"] = [use.user.name for use in by_rules]
    return notes


def _edits_of_meaning(context: Context, request: _Request, selection: Selection) -> Source:
    """Return a FROM and WHERE clause for the edits of objects that the selection's rules could use."""
    controllers = sorted({feed.controller for feed in selection.feeds})
    edits = request.in_window(Sql("controller IN ?", [controllers]).and_(OF_MEANING))
    if request.site:
        # An FMC's domains share objects. Another UniFi site is another network, and perhaps another customer's.
        sharing = [name for name in controllers if context.vendor(name).sites_inherit]
        sites = sorted({feed.site for feed in selection.feeds})
        edits = edits.and_("list_contains(?::VARCHAR[], controller) OR site IN ?", sharing, sites)
    if request.net:
        relation = net_changes(context, edits, request.window)
        source = EVERYTHING.over(relation)
    else:
        source = edits.over("internal.change")
    return source.and_(_by_actor(context, request.actor)) if request.actor else source


def _edited_rule_notes(rows: list[Row]) -> list[str]:
    """Return a note with the conditions of each rule that was edited or moved; none if many or alike in name."""
    edited = {(row["observed_at"], row["controller"], row["key"]): row for row in rows if row["conditions"]}
    if len(edited) > MAX_NOTES or len({row["name"] for row in edited.values()}) < len(edited):
        return []
    return [f"{row['name']} after its edit: {row['conditions']}." for row in edited.values()]


def _return_note(rows: list[Row]) -> list[str]:
    def sighting(row: Row) -> tuple[object, ...]:
        return row["observed_at"], row["controller"], row["site"], row["kind"], row["key"]

    added = {sighting(row) for row in rows if row["op"] == "added"}
    returned = [f"{row['kind']} {row['name']}" for row in rows if row["op"] == "changed" and sighting(row) in added]
    if not returned:
        return []
    return [f"Back after being removed, and compared with what it was before: {listed(dict.fromkeys(returned), 6)}."]


def _by_actor(context: Context, actor: str) -> Sql:
    known = context.snapshot.rows(
        "SELECT actor FROM internal.change WHERE actor IS NOT NULL "
        "UNION SELECT actor FROM internal.event WHERE actor IS NOT NULL"
    )
    names = [name for (name,) in known]
    # Where the log leaves a doubt, a change has several.
    meant = [name for name in names if fold(actor) in fold(name).split(" or ")]
    if not meant:
        raise unknown("actor", actor, (part for name in names for part in name.split(" or ")))
    return Sql("list_has_any([actor] || string_split(actor, ', '), ?)", [meant])


def _borderline_notes(context: Context, request: _Request, where: Sql) -> list[str]:
    """Tell of changes that are not listed but touch the window, by when they may have been made or were seen."""
    start, end = request.window
    notes = []
    if end:
        after = where.and_(f"observed_at > ? AND {MADE_AT} > ? AND earliest_at < ?", end, end, end)
        if found := _count_and_names(context, after):
            count, names = found
            notes.append(f"{count} first seen after the window may have been made in it: {names}. Give a later until.")
    if start and not request.with_late_sightings:
        before = where.and_within("observed_at", request.window).and_("latest_at <= ?", start)
        if found := _count_and_names(context, before):
            count, names = found
            notes.append(f"Made before the window, but first seen in it: {count}, of {names}. Give an earlier since.")
    return notes


def _count_and_names(context: Context, where: Sql) -> tuple[str, str] | None:
    query = f"SELECT kind, name FROM internal.change WHERE {where.text}"
    rows = context.snapshot.rows(query, where.parameters)
    names = sorted({f"{kind} {name}" for kind, name in rows})
    return (counted(len(rows), "change"), listed(names, 5)) if rows else None


def _critical_note(context: Context, selection: Selection, window: Window) -> list[str]:
    where = selection.feed_where.and_("severity = 'critical'").and_within("occurred_at", window)
    [(count, latest)] = context.snapshot.rows(
        "SELECT count(*), arg_max(controller || ': ' || message, occurred_at) "
        f"FROM (SELECT *, subject_kind AS kind FROM internal.event) WHERE {where.text}",
        where.parameters,
    )
    return [f"{counted(count, 'critical event')} (see events); the latest, from {latest[:200]!r}"] if count else []
