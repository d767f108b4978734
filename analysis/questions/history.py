"""The question `history`: one entity's timeline, and when it was absent."""

from datetime import timedelta
from typing import Annotated

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import Controller, Limit, Offset, OneKind, Ref, Site, Until
from analysis.answers.context import Context
from analysis.changes.change import Change
from analysis.changes.filters import made_within
from analysis.changes.presence_notes import presence_notes
from analysis.changes.timeline import Timeline, find_timeline
from analysis.changes.wording import format_between, hidden_value_notes, shown_edit
from analysis.dependencies.affected_rules import changes_of_meaning, find_consequences
from analysis.dependencies.where_used import Use
from analysis.query.entity_identities import EntityIdentity
from analysis.query.entity_parts import managed_firewall_notes
from analysis.query.freshness import require_collected, window_notes
from analysis.query.ref_lookup import Meaning, resolve_ref
from analysis.query.selection import select
from analysis.questions.ambiguous_refs import answer_each, distinct_labels
from analysis.questions.declaration import question
from analysis.text.phrases import counted
from analysis.text.times import Window, parse_window
from store.durations import format_duration


@question(
    summary="Show one thing's timeline, and when it was offline.",
    examples=["history 'Driveway camera' --since 24h", "history 'Maple Guest' --field passphrase"],
)
def history(
    context: Context,
    ref: Ref,
    since: Annotated[
        str,
        "Omit for all of it.",
        "Start at this time, such as 2026-03-01, 2w, yesterday or last upgrade. Without it, all history is shown.",
    ] = "",
    until: Until = "",
    field: Annotated[
        str,
        "Only this field, such as online, ip, connected_to or passphrase; or event.",
        "Show only changes of this field, such as online, ip, connected_to or passphrase. "
        "Give event for only the entries of the controller's log.",
    ] = "",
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
    resolved = resolve_ref(context, selection, ref, None)
    if isinstance(resolved, Answer):
        return resolved

    def answer_one(meaning: Meaning, own_offset: int) -> Answer:
        return _answer_for(context, meaning, window, field, limit, own_offset)

    return answer_each(context, resolved, answer_one, limit, offset)


def _answer_for(context: Context, meaning: Meaning, window: Window, field: str, limit: int, offset: int) -> Answer:
    """Return the answer for one thing that the ref means.

    That may be several entities, such as a server that UniFi also lists as a client. They share one timeline.
    """
    entity = meaning.entity
    timeline = find_timeline(context, meaning.entities, window, field, limit, offset)

    notes = []
    if not field:
        notes += _affected_rule_notes(context, entity, timeline, window)
    notes += managed_firewall_notes(context, [entity])
    for member, label in zip(meaning.entities, distinct_labels(context, meaning.entities), strict=True):
        own_notes = _pace_notes(timeline, member)
        own_notes += presence_notes(context, member, timeline.keys[member.entity_id], window)
        prefix = f"As {label}: " if len(meaning.entities) > 1 else ""
        notes += [prefix + note for note in own_notes]
    notes += hidden_value_notes(timeline.changes)
    notes += window_notes(context, meaning.selection, window.start, window.end)

    def brief(row: Row) -> Row:
        return _brief_row(context, entity, Change(**row))

    headline = _headline(context, entity, timeline, window, field)
    rows = [change.as_row("lasted_seconds", "policy", "conditions") for change in timeline.changes]
    return Answer(headline, rows, notes, brief, timeline.total, offset)


def _pace_notes(timeline: Timeline, entity: EntityIdentity) -> list[str]:
    """Return a note on each of an entity's fields that changed often."""
    return [
        f"{pace.field} changed {pace.changes} times, on average {format_duration(pace.mean_interval)} apart."
        for pace in timeline.paces
        if pace.entity_id == entity.entity_id
    ]


def _headline(context: Context, entity: EntityIdentity, timeline: Timeline, window: Window, field: str) -> str:
    """Return which entity this is, and how many entries its timeline has."""
    key = entity.key if entity.is_present else f"{entity.key}, removed"
    entries = counted(timeline.total, "entry", "entries")
    if field:
        entries += f" for {field}"
    return f"{entity.kind} {entity.name} (key {key}): {entries} {window.describe(context.now)}."


def _brief_row(context: Context, entity: EntityIdentity, change: Change) -> Row:
    """Return what a person reads of one entry. If it is about a part, such as a port, `of` names that."""
    return {
        **context.place(change.place),
        "between": format_between(change.earliest_at, change.latest_at, context.now),
        "category": change.category,
        "of": None if change.kind == entity.kind else f"{change.kind} {change.name}",
        **shown_edit(context, change)._asdict(),
        "lasted": format_duration(timedelta(seconds=change.lasted_seconds)) if change.lasted_seconds else None,
    }


def _affected_rule_notes(context: Context, entity: EntityIdentity, timeline: Timeline, window: Window) -> list[str]:
    """Return notes on edits of objects, and on the rules whose meaning those edits changed.

    For a rule or a policy, they are the edits of the objects that it uses, which are not among its own changes. For an
    object, they are its own edits. `timeline.parts` includes the entity itself.
    """
    kinds = [context.snapshot.kinds[part.kind] for part in timeline.parts]
    if not any(kind.is_rule or kind.is_object for kind in kinds):
        return []
    part_ids = {part.entity_id for part in timeline.parts}

    def is_wanted(use: Use) -> bool:
        # `user` is the rule, and `origin` is the key of the edited object. The entity may be on either side.
        return use.user.entity_id in part_ids or use.origin == entity.key

    edits = made_within(changes_of_meaning(context).and_(t"controller = {entity.controller}"), window)
    _, notes = find_consequences(context, edits.over("internal.change"), is_wanted)
    return notes
