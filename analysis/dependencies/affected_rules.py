"""The rules whose meaning changed because an object that they use was edited."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from analysis.answers.question import Context
from analysis.dependencies.where_used import Reference, Use, follow, mentioning, references_of
from analysis.query.network_state import EntityVersion
from analysis.query.rule_conditions import RULE_KINDS
from analysis.query.sql import Source, Sql
from analysis.text.phrases import counted, listed
from analysis.text.times import format_time
from store.catalogue import OBJECT_KINDS

FIELDS_OF_MEANING = ("value", "members", "ports", "protocol", "icmp", "subnet", "ipv6_subnet", "networks")
OF_MEANING = Sql(
    "category = 'config' AND (kind = 'override' OR kind IN ? AND field IN ?)",
    [[*OBJECT_KINDS, "network", "zone"], list(FIELDS_OF_MEANING)],
)
MAX_NOTES = 6
_MAX_RULES_IN_A_NOTE = 12
_USER_KINDS = (*OBJECT_KINDS, "zone", "override", *RULE_KINDS)


class Edit(NamedTuple):
    observed_at: datetime
    controller: str
    key: str
    name: str

    @property
    def object_key(self) -> str:
        """An override's key starts with its object's."""
        return self.key.partition("/")[0]


class Consequence(NamedTuple):
    edit: Edit
    # By rules.
    uses: list[Use]
    is_overridden: bool


def consequences(
    context: Context, edits: Source, is_wanted: Callable[[Use], bool]
) -> tuple[list[Consequence], list[str]]:
    """Return the edits that changed a rule, newest first, with notes that tell of them.

    `edits` is a FROM and WHERE clause over the change log.
    """
    by_controller = defaultdict(list)
    query = f"SELECT DISTINCT observed_at, controller, key, name FROM {edits.text} ORDER BY 1"
    for edit in map(Edit._make, context.snapshot.rows(query, edits.parameters)):
        by_controller[edit.controller].append(edit)
    found = []
    for own in by_controller.values():
        references = _ReferencesOverTime(context, own)
        for edit in own:
            references.advance_to(edit.observed_at)
            every_use = follow([edit.object_key], references.to)
            by_rules = [
                use
                for use in every_use
                if use.user.kind in RULE_KINDS and not use.user.get("generated") and is_wanted(use)
            ]
            if by_rules:
                is_overridden = any(use.field == "object" and not use.through for use in every_use)
                found.append(Consequence(edit, by_rules, is_overridden))
    found.sort(key=lambda one: (-one.edit.observed_at.timestamp(), one.edit.controller, one.edit.name))
    return found, _notes(context, found)


class _ReferencesOverTime:
    """Who referred to the edited objects and the groups around them, at each edit in turn.

    Every version is read once and then switched on and off, so the work grows no faster than the edits.
    """

    def __init__(self, context: Context, edits: list[Edit]) -> None:
        """The edits are one controller's, oldest first."""
        self._context = context
        self._controller = edits[0].controller
        self._period = Sql(
            "valid_from <= ? AND (valid_to IS NULL OR valid_to > ?)", [edits[-1].observed_at, edits[0].observed_at]
        )
        self._in_force: dict[str, dict[Reference, None]] = defaultdict(dict)
        # Each with whether the reference begins or ends then; the next is last.
        self._steps: list[tuple[datetime, bool, Reference]] = []
        keys = {edit.object_key for edit in edits}
        searched = set(keys)
        while keys:
            keys = self._read_references_to(keys) - searched
            searched |= keys
        self._steps.sort(key=lambda step: step[0], reverse=True)

    def advance_to(self, at: datetime) -> None:
        while self._steps and self._steps[-1][0] <= at:
            _, begins, reference = self._steps.pop()
            if begins:
                self._in_force[reference.key][reference] = None
            else:
                del self._in_force[reference.key][reference]

    def to(self, keys: Collection[str]) -> list[Reference]:
        """Return the references in force to these keys, in the order in which their users were first seen."""
        references = (reference for key in keys for reference in self._in_force[key])
        return sorted(references, key=lambda reference: (reference.user.entity_id, reference.field))

    def _read_references_to(self, keys: set[str]) -> set[str]:
        """Return the keys of the groups and zones among the users."""
        carriers = set()
        for user, valid_to in self._versions_mentioning(keys):
            for reference in set(references_of(self._context.snapshot.kinds[user.kind], user)):
                if reference.key not in keys:
                    continue
                self._steps.append((user.valid_from, True, reference))
                if valid_to:
                    self._steps.append((valid_to, False, reference))
                if reference.carrier:
                    carriers.add(reference.carrier)
        return carriers

    def _versions_mentioning(self, keys: set[str]) -> Iterator[tuple[EntityVersion, datetime | None]]:
        where = self._period.and_in("kind", _USER_KINDS).and_(mentioning(self._controller, keys))
        rows = self._context.snapshot.rows(
            "SELECT entity_id, site, kind, key, name, valid_from, valid_to, fields, attributes "
            f"FROM internal.version WHERE {where.text} AND valid_from IS DISTINCT FROM valid_to",
            where.parameters,
        )
        for entity_id, site, kind, key, name, valid_from, valid_to, fields, attributes in rows:
            user = EntityVersion(
                entity_id,
                self._controller,
                site,
                kind,
                key,
                name,
                valid_from,
                json.loads(fields),
                attributes,
                self._context.snapshot.kinds[kind],
            )
            yield user, valid_to


def _notes(context: Context, found: list[Consequence]) -> list[str]:
    notes = []
    for edit, by_rules, is_overridden in found[:MAX_NOTES]:
        note = (
            f"The edit of {edit.name} (seen {format_time(edit.observed_at, context.now)}) changed the meaning of "
            f"{counted(len(by_rules), 'rule')}: {listed(map(_described, by_rules), _MAX_RULES_IN_A_NOTE)}"
        )
        if len(by_rules) > _MAX_RULES_IN_A_NOTE:
            note += " (references lists them all)"
        if is_overridden:
            note += ", except on firewalls that override it"
        notes.append(f"{note}.")
    if others := found[MAX_NOTES:]:
        notes.append(
            f"{counted(len(others), 'more edit')} changed the meaning of rules; what_changed has those rules as "
            f"`affects` in each one's own row. Edited: {listed(dict.fromkeys(one.edit.name for one in others), 8)}."
        )
    return notes


def _described(use: Use) -> str:
    details = []
    if use.through:
        details.append(f"through {' < '.join(use.through)}")
    if use.user["enabled"] is False:
        details.append("disabled")
    return f"{use.user.name} ({', '.join(details)})" if details else use.user.name
