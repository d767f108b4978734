"""The sentences around a list of changes: its headline, and notes on what is left out or needs explaining."""

from collections import Counter

from analysis.answers.context import Context
from analysis.changes.change import Change
from analysis.changes.counts import Bulk, Tally, count_by_category
from analysis.changes.search import ChangeSearch, CriticalEvents, FoundChanges
from analysis.changes.still_down import StillDown
from analysis.text.lists import readable_summary
from analysis.text.phrases import counted, listed


def changes_headline(context: Context, search: ChangeSearch, found: FoundChanges, *, is_filtered: bool) -> str:
    """Return how many changes there are, and what stayed down. `is_filtered` is for a search by field or actor."""
    noun = "net change" if search.is_net else "change"
    during = search.window.describe(context.now)
    totals = found.totals
    if totals.total():
        parts = f"{totals['config']} of configuration, {totals['state']} of state"
        sentences = [f"{counted(totals.total(), noun)} {during}: {parts}."]
        sentences += _still_down_sentences(context, found.still_down)
        return " ".join(sentences)
    if is_filtered:
        return f"No matching {noun}s seen {during}."
    if found.step_tallies and not search.is_net:
        # There were changes, but only such as are counted and not listed.
        return f"No notable changes seen {during}."
    return f"No {noun}s seen {during}."


def _still_down_sentences(context: Context, still_down: list[StillDown]) -> list[str]:
    """Return a sentence for each kind, on how many stayed down in each site, worst site first."""
    sentences = []
    for kind in context.snapshot.kinds.values():
        places = Counter(context.place_name(entity._asdict()) for entity in still_down if entity.kind == kind.name)
        # `kind.presence` has the words for such an entity and for its being down, such as "offline".
        if places and kind.presence:
            how_many = counted(places.total(), kind.presence.noun or kind.name)
            state = kind.presence.absent.lower()
            where = listed((f"{count} in {place}" for place, count in places.most_common()), 4)
            sentences.append(f"{how_many} went {state} and did not come back in this time: {where}.")
    return sentences


def bulk_note(bulk: Bulk) -> str:
    """Return the note that stands for many like changes: their new values, their places and their entities.

    It is like "Too many to list (kind=device field=firmware does): 40 device firmware; to 7.4 (40); in ...; of ...".
    The brackets give the arguments that do list them.
    """
    tally = bulk.tally
    parts = [f"{tally.changes} {tally.kind} {tally.what}"]
    if bulk.by_new_value:
        parts.append(f"to {_commonest(bulk.by_new_value)}")
    parts.append(f"in {_commonest(bulk.by_place)}")
    parts.append(f"of {listed((name for name, _ in bulk.by_entity_name.most_common()), 6)}")
    return f"Too many to list (kind={tally.kind} field={tally.what} does): {'; '.join(parts)}."


def _commonest(counts: Counter[str]) -> str:
    """Return the three commonest names, each with its count."""
    return listed((f"{name} ({count})" for name, count in counts.most_common()), 3)


def folded_step_notes(search: ChangeSearch, found: FoundChanges) -> list[str]:
    """Return a note on how many rows of the change log were lost in combining them into net changes, if any were."""
    hidden = count_by_category(found.step_tallies, search.significances).total() - found.totals.total()
    if not hidden:
        return []
    return [f"Steps that cancel out or are folded into these: {hidden}. Omit net to see them."]


def unlisted_notes(tallies: list[Tally], listed_significances: list[str]) -> list[str]:
    """Return notes on how many routine changes, and changes that came with an upgrade, are not listed."""
    unlisted = [tally for tally in tallies if tally.significance not in listed_significances]
    notes = []
    routine = [tally for tally in unlisted if tally.significance == "routine"]
    if routine:
        parts = listed((f"{tally.changes} {tally.kind} {tally.what}" for tally in routine), 6)
        notes.append(f"Routine changes, counted but not listed (include=routine): {parts}.")
    upgraded = sum(tally.changes for tally in unlisted if tally.significance == "upgrade")
    if upgraded:
        notes.append(
            f"{counted(upgraded, 'setting')} came or went with a controller upgrade (include=upgrade lists them)."
        )
    return notes


def edited_rule_notes(changes: list[Change], max_notes: int) -> list[str]:
    """Return a note for each edit or move of a rule, which gives all the rule's conditions after it.

    There are no notes at all if there would be more than `max_notes`, or if two would begin with the same name.
    """
    # Only a change that edits or moves a rule has `conditions`. There is a change for each edited field, so those that
    # one poll saw of one rule are kept as one.
    edits = {(change.observed_at, change.controller, change.key): change for change in changes if change.conditions}
    names = {change.name for change in edits.values()}
    if len(edits) > max_notes or len(names) < len(edits):
        return []
    return [f"{change.name} after its edit: {readable_summary(change.conditions or '')}." for change in edits.values()]


def returned_entity_notes(changes: list[Change]) -> list[str]:
    """Return a note that names the entities which came back after a removal, and were different, if there are any.

    The log has both an addition and an edit for such an entity, from the same poll.
    """
    added = {_poll_and_entity(change) for change in changes if change.op == "added"}
    returned = [change for change in changes if change.op == "changed" and _poll_and_entity(change) in added]
    if not returned:
        return []
    names = dict.fromkeys(f"{change.kind} {change.name}" for change in returned)
    return [f"Back after being removed, and compared with what it was before: {listed(names, 6)}."]


def _poll_and_entity(change: Change) -> tuple[object, ...]:
    """Return what the changes that one poll saw of one entity have in common."""
    return change.observed_at, change.controller, change.site, change.kind, change.key


def borderline_notes(seen_after: list[str], made_before: list[str]) -> list[str]:
    """Return notes on changes that touch the window but are not listed.

    Each list has a text such as "device Garage AP" for each change, so one may be repeated.
    """
    notes = []
    if seen_after:
        count = counted(len(seen_after), "change")
        names = listed(sorted(set(seen_after)), 5)
        notes.append(f"{count} first seen after the window may have been made in it: {names}. Give a later until.")
    if made_before:
        count = counted(len(made_before), "change")
        names = listed(sorted(set(made_before)), 5)
        notes.append(f"Made before the window, but first seen in it: {count}, of {names}. Give an earlier since.")
    return notes


def critical_event_notes(critical: CriticalEvents | None) -> list[str]:
    """Return a note that points to the critical events, if there are any."""
    if not critical:
        return []
    return [f"{counted(critical.total, 'critical event')} (see events); the latest, from {critical.latest[:200]!r}"]
