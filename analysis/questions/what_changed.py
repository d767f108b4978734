"""The question `what_changed`: the changes of a window. The report and notifications use `unseen_changes`."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, NamedTuple

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import Controller, Limit, Offset, Since, Site, Until
from analysis.answers.context import Context
from analysis.changes import notes as change_notes
from analysis.changes.change import Change
from analysis.changes.filters import CATEGORIES, by_actor, of_field
from analysis.changes.net_difference import net_changes
from analysis.changes.search import (
    ChangeSearch,
    FoundChanges,
    count_listed,
    find_changes,
    find_critical_events,
    find_made_before_window,
    find_seen_after_window,
)
from analysis.changes.wording import format_between, hidden_value_notes, shown_edit
from analysis.dependencies.affected_rules import MAX_NOTES, changes_of_meaning, find_consequences
from analysis.dependencies.where_used import Use
from analysis.query.entity_identities import EntityIdentity, is_any_of, selection_of
from analysis.query.entity_parts import managed_firewall_notes, with_parts
from analysis.query.freshness import require_collected, window_notes
from analysis.query.ref_lookup import entities_called_any
from analysis.query.selection import Selection, select
from analysis.query.sql_builder import EVERYTHING, Source
from analysis.questions.declaration import question
from analysis.text.choices import choose
from analysis.text.phrases import listed
from analysis.text.times import Window, parse_window
from store.errors import BadArgumentError, NothingKnownError

# The significances that each value of `include` adds to the notable changes.
_INCLUDED = {"routine": ["routine"], "upgrade": ["upgrade"], "all": ["routine", "upgrade"]}


@dataclass(frozen=True)
class _Subject:
    """What is asked about, once the arguments have been checked against the store."""

    # As the arguments controller, site and kind select it.
    selection: Selection
    # Those that `ref` means, with their parts; none without `ref`.
    entities: list[EntityIdentity]
    # The selection, narrowed to those entities if there are any. The answer rests on its feeds.
    narrowed: Selection
    # These three arguments, as they were given.
    site: str = ""
    field: str = ""
    actor: str = ""


class UnseenChanges(NamedTuple):
    """The changes that a report or a notification tells, and a sentence that sums them up."""

    headline: str
    changes: list[Change]


@question(
    summary="List what was added, removed or edited, and by whom.",
    examples=[
        "what-changed --since yesterday",
        "what-changed 7d --kind port_forward,nat_rule --net",
        "what-changed 7d --actor alex --format json",
    ],
)
def what_changed(
    context: Context,
    since: Since = "",
    until: Until = "",
    controller: Controller = "",
    site: Site = "",
    kind: Annotated[
        str, "Only these kinds, with commas.", "List only changes of these kinds, such as port_forward,nat_rule."
    ] = "",
    ref: Annotated[
        str,
        "Only these things, with commas.",
        "List only changes of these things and their parts. Give names, keys, MACs or IPs, separated by commas.",
    ] = "",
    field: Annotated[
        str,
        "Only this field; or added, removed, moved, reboot, config, state.",
        "List only changes of this field, such as firmware. It also takes added, removed, moved, reboot, config "
        "and state.",
    ] = "",
    actor: Annotated[str, "Only this admin.", "List only changes that a controller's log ties to this admin."] = "",
    net: Annotated[
        bool,
        "Net difference instead of every step.",
        "Show only what differs between the start and the end. An edit that was undone is left out.",
    ] = False,
    include: Annotated[
        str,
        "Also list: routine, upgrade or all.",
        "Also list changes that are otherwise only counted: routine (such as roaming), upgrade (settings that came "
        "or went with an upgrade), or all.",
    ] = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """What was added, removed or edited, with before, after, when and who. Configuration first, then notable state
    (outages, reboots, firmware, new devices). Clients coming, going and roaming are only counted.
    """
    window = parse_window(since, until, context.now, timedelta(days=1))
    significances = _listed_significances(include, field)
    selection = select(context, controller, site, kind)
    # The ref is sought among all kinds, since `kind` may be that of its parts, such as a switch's ports.
    entities = _entities_called(context, select(context, controller, site), ref, selection.kinds) if ref else []
    narrowed = selection_of(context, entities) if entities else selection
    subject = _Subject(selection, entities, narrowed, site, field, actor)
    require_collected(context, narrowed, window.end)
    matching = of_field(context, field, narrowed.kinds) if field else EVERYTHING
    if actor:
        matching = matching.and_(by_actor(context, actor))
    search = ChangeSearch(
        window,
        of_entities=is_any_of(entities) if entities else selection.where,
        matching=matching,
        significances=significances,
        is_net=net,
        # In a broad question, a sort of state change that would fill the screen is counted and not listed.
        counts_bulks=context.is_for_display and not (field or ref or include or limit),
        limit=limit,
        offset=offset,
    )

    found = find_changes(context, search)
    affected_rule_notes = _add_affected_rules(context, subject, search, found.changes)

    return _phrase_answer(context, subject, search, found, affected_rule_notes)


def unseen_changes(
    context: Context, window: Window, controller: str = "", site: str = "", field: str = ""
) -> UnseenChanges:
    """Return what `what_changed` lists, and also what was made earlier but first seen in the window.

    Each notification or report covers the time since the last one, so it would otherwise miss a change that a poll
    found late. If nothing was collected, there are no changes and the headline says why.
    """
    try:
        selection = select(context, controller, site)
        require_collected(context, selection, window.end)
    except NothingKnownError as error:
        return UnseenChanges(str(error), [])
    search = ChangeSearch(
        window,
        of_entities=selection.where,
        matching=of_field(context, field, selection.kinds) if field else EVERYTHING,
        # The empty text is `include`: nothing is asked for beyond what is listed by default.
        significances=_listed_significances("", field),
        has_late_sightings=True,
    )
    found = find_changes(context, search)
    subject = _Subject(selection, entities=[], narrowed=selection, site=site, field=field)
    _add_affected_rules(context, subject, search, found.changes)
    headline = change_notes.changes_headline(context, search, found, is_filtered=bool(field))
    return UnseenChanges(headline, found.changes)


def _listed_significances(include: str, field: str) -> list[str]:
    """Return which of notable, routine and upgrade changes are listed. The others are only counted."""
    if include:
        return ["notable", *_INCLUDED[choose("include", include, _INCLUDED)]]
    # All changes of a named field are listed, even routine ones. "config" and "state" are too broad to count as one.
    if field and field.lower() not in CATEGORIES:
        return ["notable", *_INCLUDED["all"]]
    return ["notable"]


def _entities_called(context: Context, selection: Selection, refs: str, kinds: tuple[str, ...]) -> list[EntityIdentity]:
    """Return the entities that `refs` names, with their parts.

    `refs` is a list with commas. If `kinds` is given, only the named entities of those kinds count; if there are none,
    the parts of those kinds are returned instead, such as the ports of a named switch.
    """
    entities = entities_called_any(context, selection, refs)
    of_the_kinds = [entity for entity in entities if not kinds or entity.kind in kinds]
    if of_the_kinds:
        return with_parts(context, of_the_kinds)
    parts = [part for part in with_parts(context, entities) if part.kind in kinds]
    if not parts:
        raise BadArgumentError(f"{refs[:80]!r} is a {entities[0].kind}, and has no {' or '.join(kinds)}. Omit kind.")
    return parts


def _add_affected_rules(context: Context, subject: _Subject, search: ChangeSearch, changes: list[Change]) -> list[str]:
    """Set `affects` on each edit of an object that rules use, and return notes on those edits.

    The notes also tell of edits that are not listed, if they changed the meaning of a rule that was asked about.

    `subject` has the question's filters, and `changes` are those that will be listed. `affects` gets the rules' names.
    """
    asks_for_every_edit = subject.field.lower() in ("", "config")
    if not asks_for_every_edit and not any(_may_affect_rules(context, change) for change in changes):
        return []
    kinds = subject.selection.kinds
    entity_ids = {entity.entity_id for entity in subject.entities}
    # An override is one firewall's own value for an object. Its key is the object's, a slash, and more.
    listed_keys = {change.key.partition("/")[0] for change in changes}

    def is_wanted(use: Use) -> bool:
        # `origin` is the key of the edited object, and `user` is a rule that uses it.
        if use.origin in listed_keys:
            return True
        is_of_the_kinds = not kinds or use.user.kind in kinds
        is_of_the_entities = not entity_ids or use.user.entity_id in entity_ids
        return asks_for_every_edit and is_of_the_kinds and is_of_the_entities

    consequences, notes = find_consequences(context, _edits_of_objects(context, subject, search), is_wanted)
    uses_by_edit = {(edit.observed_at, edit.controller, edit.key): uses for edit, uses, _ in consequences}
    for change in changes:
        uses = uses_by_edit.get((change.observed_at, change.controller, change.key))
        if uses:
            change.affects = [use.user.name for use in uses]
    return notes


def _may_affect_rules(context: Context, change: Change) -> bool:
    """Return whether a change alters what its entity stands for in the rules that use it."""
    # `defined_by` are the columns that say what an object stands for, such as its addresses.
    return change.kind == "override" or change.field in context.snapshot.kinds[change.kind].defined_by


def _edits_of_objects(context: Context, subject: _Subject, search: ChangeSearch) -> Source:
    """Return the window's edits of the objects that the selected rules could use."""
    feeds = subject.selection.feeds
    controllers = sorted({feed.controller for feed in feeds})
    edits = search.in_window(changes_of_meaning(context).and_(t"controller IN {controllers}"))
    if subject.site:
        # Keep all of an FMC's edits, since its domains share objects. Of UniFi's, keep only the selected sites':
        # another site is another network, and perhaps another customer's.
        sharing = [controller for controller in controllers if context.vendor(controller).sites_inherit]
        sites = sorted({feed.site for feed in feeds})
        edits = edits.and_(t"list_contains({sharing}::VARCHAR[], controller) OR site IN {sites}")
    if search.is_net:
        source = EVERYTHING.over(net_changes(context, edits, search.window))
    else:
        source = edits.over("internal.change")
    if subject.actor:
        source = source.and_(by_actor(context, subject.actor))
    return source


def _phrase_answer(
    context: Context, subject: _Subject, search: ChangeSearch, found: FoundChanges, affected_rule_notes: list[str]
) -> Answer:
    """Return the answer for the changes that were found, with notes on all that they leave out."""
    edited_rule_notes = change_notes.edited_rule_notes(found.changes, MAX_NOTES)
    notes = _subject_notes(context, subject)
    notes += [change_notes.bulk_note(bulk) for bulk in found.bulks]
    notes += change_notes.folded_step_notes(search, found)
    notes += affected_rule_notes
    notes += change_notes.returned_entity_notes(found.changes)
    notes += change_notes.critical_event_notes(find_critical_events(context, subject.narrowed, search.window))
    notes += hidden_value_notes(found.changes)
    notes += change_notes.unlisted_notes(found.step_tallies, search.significances)
    notes += edited_rule_notes
    notes += change_notes.borderline_notes(
        find_seen_after_window(context, search), find_made_before_window(context, search)
    )
    if subject.actor:
        notes.append("A change is left out if the controller's log does not tell who made it.")
    notes += window_notes(context, subject.narrowed, search.window.start, search.window.end)

    def brief(row: Row) -> Row:
        change = Change(**row)
        # While there are few edits of objects or of rules, the notes tell of each, and the table stays narrow.
        shows_affects = len(affected_rule_notes) > MAX_NOTES
        return {
            "between": format_between(change.earliest_at, change.latest_at, context.now),
            **context.place(change.place),
            "category": change.category,
            "kind": change.kind,
            "name": change.name,
            **shown_edit(context, change)._asdict(),
            "conditions": None if edited_rule_notes else change.conditions,
            "affects": listed(change.affects, 8) if change.affects and shows_affects else None,
        }

    headline = change_notes.changes_headline(context, search, found, is_filtered=bool(subject.field or subject.actor))
    rows = [change.as_row("policy", "conditions", "affects") for change in found.changes]
    return Answer(headline, rows, notes, brief, count_listed(found), search.offset)


def _subject_notes(context: Context, subject: _Subject) -> list[str]:
    """Return notes on which entities `ref` was taken to mean, or on what a site's changes leave out."""
    if subject.entities:
        names = [f"{entity.kind} {entity.name}" for entity in subject.entities]
        return [f"About: {listed(names, 6)}.", *managed_firewall_notes(context, subject.entities)]
    if subject.site and any(context.vendor(feed.controller).sites_inherit for feed in subject.selection.feeds):
        return ["A domain inherits its parents' rules and objects, whose changes are under their own site."]
    return []
