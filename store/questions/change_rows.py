"""Rows of the change log, and how a person reads one."""

import json

from store.fingerprints import is_fingerprint
from store.questions.asking import Context, Row
from store.questions.times import format_window

CHANGE_COLUMNS = (
    *("observed_at", "earliest_at", "latest_at", "controller", "site", "kind", "key", "name", "op"),
    *("category", "significance", "field", "old_value", "new_value", "actor", "actor_certainty"),
)


def change_row(values: tuple[object, ...]) -> Row:
    row = dict(zip(CHANGE_COLUMNS, values, strict=True))
    return row | {"site": row["site"] or None}


def when(context: Context, row: Row) -> str:
    return format_window(row["earliest_at"], row["latest_at"], context.now)


def brief_edit(row: Row) -> Row:
    before, after = _narrowed(row["old_value"], row["new_value"])
    actor = row["actor"] and row["actor"] + (" (likely)" if row["actor_certainty"] == "likely" else "")
    return {
        "change": row["field"] if row["op"] in ("changed", "event") else row["op"],
        "before": before,
        "after": after,
        "actor": actor,
    }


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
