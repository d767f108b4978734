"""Rows of the change log, and how a person reads one."""

import json
import os
from collections.abc import Collection, Sequence

from store.asking.question import Context, Row
from store.asking.selection import Sql, among
from store.asking.times import format_time, format_window
from store.fingerprints import is_fingerprint
from store.wording import choose

_COLUMNS = (
    *("observed_at", "earliest_at", "latest_at", "controller", "site", "kind", "key", "name", "op"),
    *("category", "significance", "field", "old_value", "new_value", "actor", "actor_certainty"),
)
_OPS = ("added", "removed", "moved", "changed")
_CATEGORIES = ("config", "state")
_VALUE_IN_A_LINE = 80


def change_rows(context: Context, source: Sql, order: str, limit: int, offset: int, *more: str) -> list[Row]:
    """A page of a FROM and WHERE clause, with the policy that each rule stood in."""
    columns = (*_COLUMNS, *more)
    found = context.snapshot.rows(
        f"SELECT entity_id, {', '.join(columns)} FROM {source.text} "
        f"ORDER BY {order} LIMIT {context.rows_for(limit):d} OFFSET {offset:d}",
        source.parameters,
    )
    rows = [(entity_id, dict(zip(columns, values, strict=True))) for entity_id, *values in found]
    rules = {entity_id for entity_id, row in rows if entity_id and context.snapshot.kinds[row["kind"]].is_ordered}
    which = among("entity_id", sorted(rules))
    query = (
        f"SELECT entity_id, arg_max(policy, valid_from) FROM internal.placement WHERE NOT is_passive AND {which.text}"
    )
    policies = dict(context.snapshot.rows(f"{query} GROUP BY 1", which.parameters)) if rules else {}
    return [row | {"site": row["site"] or None, "policy": policies.get(entity_id)} for entity_id, row in rows]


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
    if row["op"] == "event":
        return format_time(row["observed_at"], context.now)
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
    }


def shortened(before: str | None, after: str | None, length: int) -> tuple[str | None, str | None]:
    """From just before where they part, so that a cut never hides the edit."""
    is_long = max(len(before or ""), len(after or "")) > length
    start = max(len(os.path.commonprefix([before or "", after or ""])) - length // 4, 0) * is_long  # noqa: RUF071

    def cut(text: str | None) -> str | None:
        return text and "…" * (start > 0) + text[start : start + length] + "…" * (len(text) > start + length)

    return cut(before), cut(after)


def in_a_line(row: Row) -> str:
    """Such as "added", or "vlan 10 → 20"."""
    edit = brief_edit(row)
    before, after = shortened(edit["before"], edit["after"], _VALUE_IN_A_LINE)
    values = f" {before or 'none'} → {after or 'none'}" * (row["op"] in ("changed", "moved"))
    return f"{edit['change']}{values}" + f", by {edit['actor']}" * bool(edit["actor"])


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
