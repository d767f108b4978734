"""The section Configuration changes, which has one entry for each entity in each poll that found it changed."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.changes.change import Change
from analysis.changes.wording import ShownEdit, format_between, shown_edit


class Edit(NamedTuple):
    """All the configuration changes that one poll found in one entity."""

    kind: str
    name: str
    place: str
    policy: str | None
    made_at: datetime
    # One time, or two with ".." between them.
    between: str
    # Whom the log names, with commas. It may be empty.
    actor: str
    # One for each column or attribute that changed.
    changes: list[ShownEdit]
    # Of a rule that was edited or moved: all that it matches afterwards.
    conditions: str | None
    # The rules whose meaning it changed.
    affects: list[str]


def edits_of(context: Context, changes: list[Change]) -> list[Edit]:
    """Return the entries for these changes, newest first."""
    by_entity_and_poll = defaultdict(list)
    for change in changes:
        entity_and_poll = (change.controller, change.site or "", change.kind, change.key, change.observed_at)
        by_entity_and_poll[entity_and_poll].append(change)
    # Sorting by entity first gives entries of the same time a fixed order.
    edits = [_edit(context, by_entity_and_poll[entity_and_poll]) for entity_and_poll in sorted(by_entity_and_poll)]
    return sorted(edits, key=lambda edit: edit.made_at, reverse=True)


def _edit(context: Context, changes: list[Change]) -> Edit:
    """Return the entry for the changes that one poll found in one entity."""
    first = changes[0]
    shown_changes = [shown_edit(context, change) for change in changes]
    actors = dict.fromkeys(shown.actor for shown in shown_changes if shown.actor)
    # A log can give each of the changes a time of its own.
    earliest_at = min(change.earliest_at for change in changes)
    latest_at = max(change.latest_at for change in changes)
    return Edit(
        kind=first.kind,
        name=first.name,
        place=context.place_name(first.place),
        policy=first.policy,
        made_at=max(change.made_at for change in changes),
        between=format_between(earliest_at, latest_at, context.now),
        actor=", ".join(actors),
        changes=shown_changes,
        conditions=shown_changes[0].conditions,
        affects=first.affects or [],
    )
