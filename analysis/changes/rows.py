"""Rows of the change log, and how a person reads one."""

import json
import os
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from analysis.answers.question import Context, Row
from analysis.query.rule_conditions import RULE_KINDS, RuleVersion, describe_rules
from analysis.query.sql import Source, Sql, in_
from analysis.text.phrases import choose
from analysis.text.times import Window, format_time, format_window
from store.secrets.fingerprints import is_fingerprint

_COLUMNS = (
    *("observed_at", "earliest_at", "latest_at", "controller", "site", "kind", "key", "name", "op"),
    *("category", "significance", "field", "old_value", "new_value", "actor", "actor_certainty"),
)
_OPS = ("added", "removed", "moved", "changed")
_CATEGORIES = ("config", "state")
_VALUE_IN_A_LINE = 80
_SUMMARY_COLUMNS = {"added": "new_value", "removed": "old_value"}
_PLACEMENT = re.compile(r"policy=.*?, position=[0-9]+", re.DOTALL)

# When a change was made, at the latest: the start of the poll that saw it, unless a log has an earlier time.
MADE_AT = "least(latest_at, observed_at)"


def made_at(row: Row) -> datetime:
    """Return MADE_AT of a row."""
    latest: datetime = min(row["latest_at"], row["observed_at"])
    return latest


def made_within(where: Sql, window: Window) -> Sql:
    """Narrow a condition on the change log to the changes that were made in the window."""
    # The tests of bare columns follow from that of MADE_AT, and let DuckDB skip whole blocks.
    if window.start:
        where = where.and_("observed_at > ?", window.start)
    if window.end:
        where = where.and_("earliest_at <= ?", window.end)
    return where.and_within(MADE_AT, window)


def change_rows(context: Context, source: Source, order: str, limit: int, offset: int, *more: str) -> list[Row]:
    """A page of a FROM and WHERE clause, with the policy that each rule stood in."""
    columns = (*_COLUMNS, *more)
    found = context.snapshot.rows(
        f"SELECT entity_id, {', '.join(columns)} FROM {source.text} "
        f"ORDER BY {order} LIMIT {context.rows_for(limit):d} OFFSET {offset:d}",
        source.parameters,
    )
    rows = [(entity_id, dict(zip(columns, values, strict=True))) for entity_id, *values in found]
    rules = {entity_id for entity_id, row in rows if entity_id and context.snapshot.kinds[row["kind"]].is_ordered}
    which = in_("entity_id", sorted(rules))
    query = (
        f"SELECT entity_id, arg_max(policy, valid_from) FROM internal.placement WHERE NOT is_passive AND {which.text}"
    )
    policies = dict(context.snapshot.rows(f"{query} GROUP BY 1", which.parameters)) if rules else {}
    for entity_id, row in rows:
        row |= {"site": row["site"] or None, "policy": policies.get(entity_id), "conditions": None}
    _add_conditions(context, rows)
    return [row for _, row in rows]


def _add_conditions(context: Context, rows: list[tuple[int, Row]]) -> None:
    """Describe each rule in full, from the version that its change made or ended.

    An edit or a move gets `conditions`. The stored summary of an addition or removal lacks some, so it is replaced.
    """
    of_rules = [(entity_id, row) for entity_id, row in rows if entity_id and row["kind"] in RULE_KINDS]
    if not of_rules:
        return
    versions = _rule_versions(context, of_rules)
    described = [(row, version) for (_, row), version in zip(of_rules, versions, strict=True) if version]
    lines = describe_rules(context, [version for _, version in described])
    for (row, _), line in zip(described, lines, strict=True):
        if side := _SUMMARY_COLUMNS.get(row["op"]):
            placement = _PLACEMENT.match(row[side] or "")
            row[side] = ", ".join(filter(None, [placement and placement[0], line])) or None
        else:
            row["conditions"] = line or None


def _rule_versions(context: Context, rows: list[tuple[int, Row]]) -> list[RuleVersion | None]:
    """Return the version for each row; None where limited history has removed it."""
    times = [row["observed_at"] for _, row in rows]
    where = in_("entity_id", {entity_id for entity_id, _ in rows})
    where = where.and_("valid_from <= ? AND (valid_to IS NULL OR valid_to >= ?)", max(times), min(times))
    query = f"SELECT entity_id, valid_from, fields, attributes FROM internal.version WHERE {where.text} ORDER BY 2"
    starts: dict[int, list[datetime]] = defaultdict(list)
    documents = {}
    for entity_id, valid_from, fields, attributes in context.snapshot.rows(query, where.parameters):
        starts[entity_id].append(valid_from)
        documents[entity_id, valid_from] = fields, attributes

    def version_for(entity_id: int, row: Row) -> RuleVersion | None:
        # A removal ends the version that began before its poll.
        count_begun = bisect_left if row["op"] == "removed" else bisect_right
        if not (begun := count_begun(starts[entity_id], row["observed_at"])):
            return None
        fields, attributes = map(json.loads, documents[entity_id, starts[entity_id][begun - 1]])
        return RuleVersion(row["controller"], row["kind"], fields, attributes, row["observed_at"])

    return [version_for(entity_id, row) for entity_id, row in rows]


def field_condition(context: Context, field: str, kinds: Collection[str], events: Sequence[str] = ("reboot",)) -> Sql:
    """For a column, a path under attributes, an op, a category or a type of event."""
    if not field.startswith("attributes."):
        declared = [kind for kind in context.snapshot.kinds.values() if not kinds or kind.name in kinds]
        logged = [column.name for kind in declared for column in kind.columns.values() if column.tracking != "quiet"]
        logged += ["position" for kind in declared if kind.is_ordered]
        field = choose("field", field, [*logged, "attributes", *_OPS, *_CATEGORIES, *events])
        # Containers have a column called state, which is the narrower reading.
        if field in _CATEGORIES and not all(field in kind.columns for kind in declared):
            return Sql("category = ?", [field])
    return Sql("(field = ? OR op = ? OR starts_with(field, ?))", [field, field, f"{field}."])


def when(context: Context, row: Row) -> str:
    """Return the time of a change where it is known exactly, and otherwise the two times that it lies between."""
    if row["earliest_at"] == row["latest_at"]:
        return format_time(row["latest_at"], context.now)
    return format_window(row["earliest_at"], row["latest_at"], context.now)


def brief_edit(row: Row) -> Row:
    before, after = _narrowed(row["old_value"], row["new_value"])
    actor = row["actor"] and row["actor"] + (" (likely)" if row["actor_certainty"] == "likely" else "")
    return {
        "change": row["field"] if row["op"] in ("changed", "event") else row["op"],
        "before": before,
        "after": after,
        "actor": actor,
        # The summary of a rule that came or went may have it already.
        "policy": None if (after or before or "").startswith("policy=") else row["policy"],
        "conditions": row["conditions"],
    }


def shortened(before: str | None, after: str | None, length: int) -> tuple[str | None, str | None]:
    """From just before where they part, so that a cut never hides the edit."""
    is_long = max(len(before or ""), len(after or "")) > length
    start = max(len(os.path.commonprefix([before or "", after or ""])) - length // 4, 0) * is_long  # noqa: RUF071

    def cut(text: str | None) -> str | None:
        return text and "…" * (start > 0) + text[start : start + length] + "…" * (len(text) > start + length)

    return cut(before), cut(after)


def in_a_line(row: Row) -> str:
    """Return a change in a few words, such as "added" or "vlan 10 → 20". A rule comes with its conditions."""
    edit = brief_edit(row)
    line: str = edit["change"]
    if row["op"] in ("changed", "moved"):
        before, after = shortened(edit["before"], edit["after"], _VALUE_IN_A_LINE)
        line += f" {before or 'none'} → {after or 'none'}"
    if edit["actor"]:
        line += f", by {edit['actor']}"
    if row["kind"] in RULE_KINDS and (rule := row[_SUMMARY_COLUMNS.get(row["op"], "conditions")]):
        line += f" ({rule})"
    return line


def hidden_value_note(rows: list[Row]) -> list[str]:
    if any(is_fingerprint(row[side]) for row in rows for side in ("old_value", "new_value")):
        return ["hidden:... is a fingerprint: it shows that a value changed, but the value is never stored."]
    return []


def _narrowed(before: str | None, after: str | None) -> tuple[str | None, str | None]:
    """Of two long lists, only the members that differ; a cut could otherwise hide the edit."""
    if not (before and after and before[0] == after[0] == "[" and len(before) + len(after) > 160):
        return before, after
    try:
        old, new = ([json.dumps(item, ensure_ascii=False) for item in json.loads(side)] for side in (before, after))
    except ValueError:
        return before, after
    kept = set(old) & set(new)
    if not kept or set(old) == set(new):
        return before, after
    same = f"{len(kept)} unchanged"
    left, right = (", ".join([*(item for item in side if item not in kept), same]) for side in (old, new))
    return f"[{left}]", f"[{right}]"
