"""The net difference between two times, worked out from the steps between them.

A step is one row of the change log. The steps vlan 10 → 20 and 20 → 30 make the one net change 10 → 30, and an edit
that was undone makes none.
"""

from datetime import UTC, datetime, timedelta
from importlib.resources import files

from analysis.answers.context import ALL_ROWS, Context
from analysis.changes.change import Change
from analysis.query.entity_rows import load_entities, summary_line
from analysis.query.point_in_time import valid_at
from analysis.query.sql_builder import EVERYTHING, Sql, compose, fetch, in_
from analysis.text.times import Window

_NET_SQL = files("analysis.changes").joinpath("net_difference.sql").read_text(encoding="utf-8")
_END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC)
_INSTANT = timedelta(microseconds=1)

# A policy's controller, site and key.
type _PolicyKey = tuple[str, str, str]


def net_changes(context: Context, steps: Sql, window: Window) -> Sql:
    """Return a subquery like the change log, with the net effect of the changes that meet the condition `steps`."""
    moved_back = in_("entity_id", _rules_moved_back(context, steps, window))
    step_query = t"SELECT *, {moved_back} AS is_moved_back FROM internal.change WHERE {steps}"
    return compose(t"(WITH step AS ({step_query})\n{_NET_SQL:sql})")


def window_until_seen(context: Context, steps: Sql, window: Window) -> Window:
    """Return the window, extended if need be to the poll that saw the last change that meets the condition `steps`.

    A change may be made in the window but seen after it, and the version that it made is stored only from that poll on.
    """
    if not window.end:
        return window
    [(last_seen,)] = fetch(context.snapshot, t"SELECT max(observed_at) FROM internal.change WHERE {steps}")
    return Window(window.start, max(window.end, last_seen or window.end))


def restate_summaries(context: Context, changes: list[Change], window: Window) -> None:
    """Describe what was added as it was at the window's end, and what was removed as it was at the start."""
    _restate(context, [change for change in changes if change.op == "added"], window.end)
    _restate(context, [change for change in changes if change.op == "removed"], window.start)


def _restate(context: Context, changes: list[Change], at: datetime | None) -> None:
    """Rewrite these additions or removals, in place, to describe each entity as it was at the time `at`.

    That sets its name and its summary, such as "ip=10.0.0.5, online=true", which is the new value of an addition and
    the old value of a removal.
    """
    kinds = context.snapshot.kinds
    # A summary is made of the kind's `brief` columns, so a kind without any has none.
    changes = [change for change in changes if kinds[change.kind].brief]
    if not changes:
        return
    keys = [change.key for change in changes]
    entities, _ = load_entities(context, in_("key", keys), at, Sql("entity_id"), ALL_ROWS)
    by_identity = {(row["controller"], row["site"], row["kind"], row["key"]): row for row in entities}
    for change in changes:
        entity = by_identity.get((change.controller, change.site, change.kind, change.key))
        if not entity:
            continue
        change.name = entity["name"]
        if change.op == "added":
            change.new_value = summary_line(context, kinds[change.kind], entity)
        else:
            change.old_value = summary_line(context, kinds[change.kind], entity)


def _rules_moved_back(context: Context, steps: Sql, window: Window) -> list[int]:
    """Return the ids of the rules that were moved, but end up behind the same rules as at first.

    Position numbers cannot be compared, since an insertion shifts them. So each policy's order before the first move is
    compared with that at the window's end, leaving out the rules that came or went.

    `steps` is an SQL condition that picks the window's rows of the change log.
    """
    moves = steps.and_("op = 'moved'")
    first_moves = dict(
        fetch(context.snapshot, t"SELECT entity_id, min(observed_at) FROM internal.change WHERE {moves} GROUP BY 1")
    )
    if not first_moves:
        return []
    before = _rule_orders(context, min(first_moves.values()) - _INSTANT)
    after = _rule_orders(context, window.end or _END_OF_TIME)
    in_place: set[int] = set()
    displaced: set[int] = set()
    for policy in before.keys() & after.keys():
        common = set(before[policy]) & set(after[policy])
        old_order = [rule for rule in before[policy] if rule in common]
        new_order = [rule for rule in after[policy] if rule in common]
        unmoved = _behind_the_same_rules(old_order, new_order)
        in_place |= unmoved
        displaced |= common - unmoved
    # A rule can stand in several policies, and must be back in all of them.
    return [rule for rule in first_moves if rule in in_place and rule not in displaced]


def _behind_the_same_rules(old_order: list[int], new_order: list[int]) -> set[int]:
    """Return the rules that have the same rules before them in two orders of the same list.

    For [1, 2, 3, 4] and [3, 2, 1, 4], that is only 4. Rule 2 has kept its position, but now follows 3 and not 1.
    """
    old_positions = {rule: position for position, rule in enumerate(old_order)}
    unmoved = set()
    # The highest old position among the rules that have been passed.
    furthest = -1
    for position, rule in enumerate(new_order):
        if old_positions[rule] == position and furthest < position:
            unmoved.add(rule)
        furthest = max(furthest, old_positions[rule])
    return unmoved


def _rule_orders(context: Context, at: datetime) -> dict[_PolicyKey, list[int]]:
    """Return the ids of each policy's rules at a time, in order."""
    in_force = valid_at(EVERYTHING, at, "rule_order")
    rows = fetch(
        context.snapshot, t"SELECT controller, site, policy_key, members FROM internal.rule_order WHERE {in_force}"
    )
    return {(controller, site, policy_key): members for controller, site, policy_key, members in rows}
