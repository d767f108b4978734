"""The net difference between two times, worked out from the steps between them."""

from datetime import UTC, datetime

from analysis.answers.question import ALL_ROWS, Context, Row
from analysis.query.entities import load_entities, summary
from analysis.query.sql import Sql, in_
from analysis.text.times import Window

# What came and went leaves nothing, and what only came or only went is that one row. What went and came back keeps
# both rows, beside whatever is different about it.
_NET = """(
    SELECT max(observed_at) AS observed_at, min(earliest_at) AS earliest_at, max(latest_at) AS latest_at, entity_id,
        controller, site, kind, arg_max(key, observed_at) AS key, arg_max(name, observed_at) AS name, op, category,
        min(significance) AS significance, field,
        arg_min_null(old_value, observed_at) AS old_value, arg_max_null(new_value, observed_at) AS new_value,
        string_agg(DISTINCT actor, ', ' ORDER BY actor) AS actor, max(actor_certainty) AS actor_certainty
    FROM (
        SELECT *, count(*) FILTER (op = 'added') OVER thing - count(*) FILTER (op = 'removed') OVER thing AS growth,
            arg_min(op, observed_at) FILTER (field IS NULL) OVER thing AS first_op
        FROM internal.change WHERE {steps} WINDOW thing AS (PARTITION BY entity_id)
    ) step
    WHERE CASE sign(growth) WHEN 1 THEN op = 'added' WHEN -1 THEN op = 'removed'
        ELSE first_op IS DISTINCT FROM 'added' END AND NOT (op = 'moved' AND {moved_back})
    GROUP BY entity_id, controller, site, kind, op, category, field
    HAVING op <> 'changed' OR arg_min_null(coalesce(step.old_reference, step.old_value), step.observed_at)
        IS DISTINCT FROM arg_max_null(coalesce(step.new_reference, step.new_value), step.observed_at)
)"""


def net_changes(context: Context, steps: Sql, window: Window) -> Sql:
    """A relation with the columns of the change log."""
    moved_back = in_("entity_id", _moved_back(context, steps, window))
    return Sql(_NET.format(steps=steps.text, moved_back=moved_back.text), [*steps.parameters, *moved_back.parameters])


def restate_summaries(context: Context, rows: list[Row], window: Window) -> None:
    """What was added is shown as it ended up, and what was removed as it started."""
    for op, side, at in (("added", "new_value", window.end), ("removed", "old_value", window.start)):
        own = [row for row in rows if row["op"] == op and context.snapshot.kinds[row["kind"]].brief]
        if not own:
            continue
        which = in_("key", [row["key"] for row in own])
        things, _ = load_entities(context, which, at, Sql("entity_id"), ALL_ROWS)
        by_identity = {_identity(thing): thing for thing in things}
        for row in own:
            if thing := by_identity.get(_identity(row)):
                row |= {"name": thing["name"], side: summary(context, context.snapshot.kinds[row["kind"]], thing)}


def _identity(row: Row) -> tuple[str, ...]:
    return row["controller"], row["site"], row["kind"], row["key"]


def _moved_back(context: Context, steps: Sql, window: Window) -> list[int]:
    """Rules that end up behind the same rules as at first. Positions do not tell, since insertions shift them."""
    moves = steps.and_("op = 'moved'")
    moved = context.snapshot.rows(
        f"SELECT entity_id, min(observed_at) FROM internal.change WHERE {moves.text} GROUP BY 1", moves.parameters
    )
    if not moved:
        return []
    first = min(observed_at for _, observed_at in moved)
    before = _lists(context, "valid_from < $1 AND coalesce(valid_to >= $1, true)", first)
    after = _lists(
        context,
        "valid_from <= $1 AND coalesce(valid_to > $1, true)",
        window.end or datetime.max.replace(year=9000, tzinfo=UTC),
    )
    unmoved, elsewhere = set[int](), set[int]()
    for policy in before.keys() & after.keys():
        common = set(before[policy]) & set(after[policy])
        old_places = {member: place for place, member in enumerate(m for m in before[policy] if m in common)}
        furthest = -1
        for place, member in enumerate(m for m in after[policy] if m in common):
            (unmoved if furthest < old_places[member] == place else elsewhere).add(member)
            furthest = max(furthest, old_places[member])
    return [entity_id for entity_id, _ in moved if entity_id in unmoved and entity_id not in elsewhere]


def _lists(context: Context, held: str, at: datetime) -> dict[tuple[str, ...], list[int]]:
    query = f"SELECT controller, site, policy_key, members FROM internal.rule_order WHERE {held}"
    return {row[:3]: row[3] for row in context.snapshot.rows(query, [at])}
