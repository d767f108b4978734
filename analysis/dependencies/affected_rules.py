"""Finds the rules whose meaning changed because an object that they use was edited, and tells of them in notes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.dependencies.references_over_time import ReferencesOverTime
from analysis.dependencies.where_used import Use, follow_references
from analysis.query.sql_builder import Source, Sql, compose, fetch
from analysis.text.phrases import counted, listed
from analysis.text.times import format_time

# This many edits get a note each. The rest share one.
MAX_NOTES = 6
_MAX_RULES_IN_A_NOTE = 12


class Edit(NamedTuple):
    """One poll's changes to an object, a network, a zone or an override."""

    observed_at: datetime
    controller: str
    key: str
    name: str

    @property
    def object_key(self) -> str:
        """The key that rules know the entity by. An override's own key is its object's, a slash, and more."""
        object_key, _, _ = self.key.partition("/")
        return object_key


class Consequence(NamedTuple):
    """An edit, and the rules whose meaning it changed."""

    edit: Edit
    # Each use is by a rule.
    uses: list[Use]
    # Whether some firewall has a value of its own for the object, and so is not affected.
    is_overridden: bool


def changes_of_meaning(context: Context) -> Sql:
    """Return a condition on the change log for the edits that can change what a rule matches.

    They are any change to an override, and edits of the columns that say what an entity stands for (its kind's
    `defined_by`), such as a group's members or a zone's networks.
    """
    defining = [kind for kind in context.snapshot.kinds.values() if kind.defined_by]
    kinds = [kind.name for kind in defining]
    columns = sorted({*kind.defined_by for kind in defining})
    return compose(t"category = 'config' AND (kind = 'override' OR (kind IN {kinds} AND field IN {columns}))")


def find_consequences(
    context: Context, changes: Source, is_wanted: Callable[[Use], bool]
) -> tuple[list[Consequence], list[str]]:
    """Return the edits that changed the meaning of a rule, newest first, and notes that tell of them.

    `changes` are rows of the change log. Only the uses by rules that `is_wanted` accepts count.
    """
    edits_by_controller = defaultdict(list)
    query = t"SELECT DISTINCT observed_at, controller, key, name FROM {changes} ORDER BY observed_at"
    for row in fetch(context.snapshot, query):
        edit = Edit(*row)
        edits_by_controller[edit.controller].append(edit)
    found = [*_consequences_of(context, edits, is_wanted) for edits in edits_by_controller.values()]
    found.sort(key=_newest_first)
    return found, _notes(context, found)


def _consequences_of(context: Context, edits: list[Edit], is_wanted: Callable[[Use], bool]) -> Iterator[Consequence]:
    """Yield each edit of an object that rules used at that time, with their uses of it.

    The edits are one controller's, oldest first. Generated rules do not count, nor do uses that `is_wanted` refuses.
    """
    history = ReferencesOverTime(
        context,
        controller=edits[0].controller,
        keys={edit.object_key for edit in edits},
        start=edits[0].observed_at,
        end=edits[-1].observed_at,
    )
    for edit in edits:
        history.advance_to(edit.observed_at)
        uses = follow_references([edit.object_key], history.references_to)
        uses_by_rules = [use for use in uses if _is_by_custom_rule(use) and is_wanted(use)]
        if uses_by_rules:
            # An override is among the uses too, since it names the object that it overrides in its column `object`.
            is_overridden = any(use.field == "object" and not use.through for use in uses)
            yield Consequence(edit, uses_by_rules, is_overridden)


def _is_by_custom_rule(use: Use) -> bool:
    """Return whether a use is by a rule that an admin wrote, as opposed to a group or a generated rule."""
    return use.user.declaration.is_rule and not use.user.get("generated")


def _newest_first(consequence: Consequence) -> tuple[float, str, str]:
    """Return a key that sorts by the time of the edit, newest first, and then by controller and name."""
    edit = consequence.edit
    return -edit.observed_at.timestamp(), edit.controller, edit.name


def _notes(context: Context, found: list[Consequence]) -> list[str]:
    """Return a note for each of the first few edits, and one for all the rest."""
    notes = [_describe_consequence(context, consequence) for consequence in found[:MAX_NOTES]]
    if others := found[MAX_NOTES:]:
        names = dict.fromkeys(consequence.edit.name for consequence in others)
        notes.append(
            f"{counted(len(others), 'more edit')} changed the meaning of rules; what_changed has those rules as "
            f"`affects` in each one's own row. Edited: {listed(names, 8)}."
        )
    return notes


def _describe_consequence(context: Context, consequence: Consequence) -> str:
    """Return a sentence that names an edit and the rules whose meaning it changed."""
    edit = consequence.edit
    rules = [_describe_rule(use) for use in consequence.uses]
    sentence = (
        f"The edit of {edit.name} (seen {format_time(edit.observed_at, context.now)}) changed the meaning of "
        f"{counted(len(rules), 'rule')}: {listed(rules, _MAX_RULES_IN_A_NOTE)}"
    )
    if len(rules) > _MAX_RULES_IN_A_NOTE:
        sentence += " (references lists them all)"
    if consequence.is_overridden:
        sentence += ", except on firewalls that override it"
    return f"{sentence}."


def _describe_rule(use: Use) -> str:
    """Return a rule's name, with the groups by which it uses the object and whether it is disabled.

    An example is "Allow web (through Web servers < DMZ, disabled)", where "<" reads "is in".
    """
    details = []
    if use.through:
        details.append(f"through {' < '.join(use.through)}")
    if use.user.get("enabled") is False:
        details.append("disabled")
    if not details:
        return use.user.name
    return f"{use.user.name} ({', '.join(details)})"
