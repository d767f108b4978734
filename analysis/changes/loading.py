"""Loads a page of the change log, and adds to each change of a rule its policy and its conditions."""

import json
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.changes.change import LOG_COLUMNS, Change
from analysis.query.rule_conditions import RuleVersion, describe_rules
from analysis.query.sql_builder import Source, Sql, fetch, in_

# The start of the stored summary of a rule that was added or removed, such as "policy=Edge, position=3".
_PLACEMENT = re.compile(r"policy=.*?, position=[0-9]+", re.DOTALL)


class _StoredVersion(NamedTuple):
    """One version of a rule, with its documents still as JSON."""

    valid_from: datetime
    fields: str
    attributes: str


def load_changes(
    context: Context, source: Source, order: Sql, limit: int, offset: int, more_columns: tuple[str, ...] = ()
) -> list[Change]:
    """Return a page of the changes in a source. `more_columns` are other fields of Change that the source has."""
    columns = ("entity_id", *LOG_COLUMNS, *more_columns)
    rows = fetch(
        context.snapshot,
        t"SELECT {', '.join(columns):sql} FROM {source} "
        t"ORDER BY {order} LIMIT {context.row_limit(limit):sql} OFFSET {offset:sql}",
    )
    changes = []
    for row in rows:
        change = Change(**dict(zip(columns, row, strict=True)))
        kind = context.snapshot.kinds[change.kind]
        change.site = change.site or None
        change.is_rule = kind.is_rule
        # Whether the field is one that says if the entity is up, such as a device's `online`.
        change.is_outage_step = change.field in kind.outage_columns
        changes.append(change)
    _add_policies(context, changes)
    _add_conditions(context, [change for change in changes if change.is_rule and change.entity_id])
    return changes


def _add_policies(context: Context, changes: list[Change]) -> None:
    """Give each change of an ordered rule the name of the policy that the rule last stood in."""
    kinds = context.snapshot.kinds
    rule_ids = {change.entity_id for change in changes if change.entity_id and kinds[change.kind].is_ordered}
    if not rule_ids:
        return
    # A passive placement is one that the policy does not decide itself, as for a rule that it inherits.
    rows = fetch(
        context.snapshot,
        t"SELECT entity_id, arg_max(policy, valid_from) FROM internal.placement "
        t"WHERE NOT is_passive AND {in_('entity_id', sorted(rule_ids))} GROUP BY entity_id",
    )
    policies = dict(rows)
    for change in changes:
        change.policy = policies.get(change.entity_id)


def _add_conditions(context: Context, changes: list[Change]) -> None:
    """Add to each of these changes of a rule what the rule matches and does, from the version made or ended.

    An edit or a move gets that text as `conditions`. An addition or a removal has a stored summary that lacks some
    conditions, so there the text goes into the summary. A change whose version is no longer kept stays as it is.
    """
    if not changes:
        return
    stored = _load_versions(context, changes)
    described = []
    versions = []
    for change in changes:
        version = _version_of(change, stored[change.entity_id])
        if version:
            described.append(change)
            versions.append(version)
    for change, conditions in zip(described, describe_rules(context, versions), strict=True):
        if change.op == "added":
            change.new_value = _full_summary(change.new_value, conditions)
        elif change.op == "removed":
            change.old_value = _full_summary(change.old_value, conditions)
        else:
            change.conditions = conditions or None


def _load_versions(context: Context, changes: list[Change]) -> dict[int | None, list[_StoredVersion]]:
    """Return by entity id, oldest first, the versions that these changes can have made or ended."""
    times = [change.observed_at for change in changes]
    of_rules = in_("entity_id", {change.entity_id for change in changes if change.entity_id})
    # This is wider than "in force at some time": a version that ended just at the first change is needed too.
    rows = fetch(
        context.snapshot,
        t"SELECT entity_id, valid_from, fields, attributes FROM internal.version WHERE {of_rules} "
        t"AND valid_from <= {max(times)} AND (valid_to IS NULL OR valid_to >= {min(times)}) ORDER BY valid_from",
    )
    versions: dict[int | None, list[_StoredVersion]] = defaultdict(list)
    for entity_id, valid_from, fields, attributes in rows:
        versions[entity_id].append(_StoredVersion(valid_from, fields, attributes))
    return versions


def _version_of(change: Change, versions: list[_StoredVersion]) -> RuleVersion | None:
    """Return the version that a change made or ended; None if it is no longer kept. `versions` are oldest first."""
    if change.op == "removed":
        # A removal ends the version that began before its poll.
        count_begun = bisect_left(versions, change.observed_at, key=lambda version: version.valid_from)
    else:
        # Any other change makes the version that began at its poll, or leaves the one before in force.
        count_begun = bisect_right(versions, change.observed_at, key=lambda version: version.valid_from)
    if not count_begun:
        return None
    latest = versions[count_begun - 1]
    return RuleVersion(
        change.controller, change.kind, json.loads(latest.fields), json.loads(latest.attributes), change.observed_at
    )


def _full_summary(stored_summary: str | None, conditions: str) -> str | None:
    """Return a rule's policy and position from its stored summary, followed by all its conditions."""
    parts = []
    placement = _PLACEMENT.match(stored_summary or "")
    if placement:
        parts.append(placement.group())
    if conditions:
        parts.append(conditions)
    return ", ".join(parts) or None
