"""The rules whose meaning changed because an object that they use was edited."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from store.asking.moment import Moment
from store.asking.question import Context
from store.asking.selection import Sql
from store.asking.times import format_time
from store.catalogue import OBJECT_KINDS
from store.relations.users import RULE_KINDS, Use, uses
from store.wording import counted, listed

OF_MEANING = Sql(
    "category = 'config' AND (kind = 'override' OR kind IN ? AND field IN ?)",
    [
        [*OBJECT_KINDS, "network", "zone"],
        ["value", "members", "ports", "protocol", "icmp", "subnet", "ipv6_subnet", "networks"],
    ],
)
# Each costs a look at the rules as they stood then.
_MOST_POLLS = 10
_MOST_NOTES = 6


class Consequence(NamedTuple):
    observed_at: datetime
    controller: str
    key: str
    name: str
    uses: list[Use]


def consequences(context: Context, edits: Sql, is_wanted: Callable[[Use], bool]) -> tuple[list[Consequence], list[str]]:
    """With notes that tell of them. `edits` is a FROM and WHERE clause over the change log."""
    polls: dict[tuple[datetime, str], dict[str, str]] = defaultdict(dict)
    for observed_at, controller, key, name in context.snapshot.rows(
        f"SELECT DISTINCT observed_at, controller, key, name FROM {edits.text} ORDER BY 1 DESC, 2, 4", edits.parameters
    ):
        polls[observed_at, controller][key] = name
    found, overridden = list[Consequence](), set[str]()
    for (observed_at, controller), names in list(polls.items())[:_MOST_POLLS]:
        # An override's key starts with its object's.
        objects = {key: key.partition("/")[0] for key in names}
        by_object = defaultdict(list)
        for use in uses(
            Moment(context, observed_at),
            controller,
            sorted(set(objects.values())),
            [*OBJECT_KINDS, "override", *RULE_KINDS],
        ):
            if use.user.kind in RULE_KINDS and not use.user["generated"] and is_wanted(use):
                by_object[use.origin].append(use)
            elif use.field == "object" and not use.through:
                overridden.add(use.origin)
        found += [
            Consequence(observed_at, controller, key, name, own)
            for key, name in names.items()
            if (own := by_object[objects[key]])
        ]
    notes = [
        f"The edit of {one.name} (seen {format_time(one.observed_at, context.now)}) changed the meaning of "
        f"{counted(len(one.uses), 'rule')}: {listed(map(_described, one.uses), 12)}"
        f"{', except on firewalls that override it' * (one.key in overridden)}."
        for one in found[:_MOST_NOTES]
    ]
    if len(found) > _MOST_NOTES or len(polls) > _MOST_POLLS:
        notes.append("Earlier edits of objects may have changed rules too. Narrow the window, or ask references.")
    return found, notes


def _described(use: Use) -> str:
    details = [f"through {' < '.join(use.through)}"] * bool(use.through) + ["disabled"] * (use.user["enabled"] is False)
    return use.user.name + f" ({', '.join(details)})" * bool(details)
