"""Replays which rules and groups referred to some objects over a period, to tell what used each when it was edited."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.dependencies.where_used import Reference, may_mention, references_in
from analysis.query.entity_version import EntityVersion
from analysis.query.nested_groups import Link, walk_groups
from analysis.query.sql_builder import Sql, fetch
from store.catalogue import kinds_with
from store.validity import in_force_during


class _Step(NamedTuple):
    """The moment at which a reference begins or ends."""

    time: datetime
    begins: bool
    reference: Reference


class ReferencesOverTime:
    """The references to some of a controller's objects, and to the groups around them, at a time that moves forward.

    Every version is read once and then switched on and off, so the work grows no faster than the number of edits.
    """

    def __init__(self, context: Context, controller: str, keys: set[str], start: datetime, end: datetime) -> None:
        """Read every reference to these keys, and to the groups around them, that held between `start` and `end`."""
        self._context = context
        self._controller = controller
        self._period = (start, end)
        self._keys_read: set[str] = set()
        # By the key that they refer to. Each inner dict is an ordered set.
        self._in_force: dict[str, dict[Reference, None]] = defaultdict(dict)
        # The beginnings and ends that `advance_to` has not reached yet, latest first, so that the next can be popped.
        self._steps: list[_Step] = []
        # The walk is run for its side effect: `_read_level` fills `_steps`, one level of nesting at a time.
        walk_groups(keys, self._read_level, once_per_origin=False)
        self._steps.sort(key=lambda step: step.time, reverse=True)

    def advance_to(self, time: datetime) -> None:
        """Apply each beginning and end of a reference up to a time, which must not be before the last one given."""
        while self._steps and self._steps[-1].time <= time:
            step = self._steps.pop()
            references = self._in_force[step.reference.key]
            if step.begins:
                # The dict serves as an ordered set.
                references[step.reference] = None
            else:
                del references[step.reference]

    def references_to(self, keys: Collection[str]) -> list[Reference]:
        """Return the references in force to these keys, in the order in which their users were first seen."""
        references = [*self._in_force[key] for key in keys]
        return sorted(references, key=lambda reference: (reference.user.entity_id, reference.field))

    def _read_level(self, keys: Collection[str]) -> Iterator[Link[str, str]]:
        """Record when each reference to these keys began and ended, and yield a link to each group that makes one.

        `keys` are one level of nesting. The links lead the walk to the next level: the groups that contain them.
        """
        new_keys = set(keys) - self._keys_read
        if not new_keys:
            return
        self._keys_read |= new_keys
        for user, valid_to in self._versions_mentioning(new_keys):
            for reference in set(references_in(user)):
                if reference.key not in new_keys:
                    continue
                self._steps.append(_Step(user.valid_from, begins=True, reference=reference))
                if valid_to:
                    self._steps.append(_Step(valid_to, begins=False, reference=reference))
                if group_key := reference.group_key:
                    yield Link(reference.key, identity=group_key, entity=group_key, next_key=group_key)

    def _versions_mentioning(self, keys: set[str]) -> Iterator[tuple[EntityVersion, datetime | None]]:
        """Yield each version of a rule or group in the period that may mention one of the keys, with its end.

        The end is None for a version that still holds. Versions that lasted no time at all are left out.
        """
        snapshot = self._context.snapshot
        rules_and_groups = kinds_with(snapshot.kinds, lambda kind: kind.is_rule or kind.is_object)
        where = Sql(in_force_during("version", "?", "?"), self._period)
        where = where.and_in("kind", [*rules_and_groups, "zone", "override"]).and_(may_mention(self._controller, keys))
        query = t"""
            SELECT entity_id, site, kind, key, name, valid_from, valid_to, fields, attributes
            FROM internal.version AS version WHERE {where} AND valid_from IS DISTINCT FROM valid_to"""
        for entity_id, site, kind, key, name, valid_from, valid_to, fields, attributes in fetch(snapshot, query):
            user = EntityVersion(
                entity_id=entity_id,
                controller=self._controller,
                site=site,
                kind=kind,
                key=key,
                name=name,
                valid_from=valid_from,
                fields=json.loads(fields),
                attributes_json=attributes,
                declaration=snapshot.kinds[kind],
            )
            yield user, valid_to
