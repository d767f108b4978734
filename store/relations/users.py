"""What uses a thing, through any depth of groups. It is worked out when asked, so that an edit stays one change."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from store.asking.moment import Item, Moment
from store.asking.selection import Sql, has
from store.catalogue import OBJECT_KINDS, texts_of

RULE_KINDS = ("firewall_rule", "nat_rule", "port_forward")
# In a document's text. Both Python and DuckDB read this pattern.
POSSIBLE_KEY = r'"([\w:-]{12,})"'
# What uses one of these stands for it in turn.
_CARRIERS = (*OBJECT_KINDS, "zone", "port_profile", "ap_group")
_MOST_PLAIN_SEARCHES = 8
_MOST_IN_A_PATTERN = 500


class Use(NamedTuple):
    user: Item
    field: str
    # The key that was asked about, and the names of the groups between it and the user.
    origin: str
    through: tuple[str, ...]


def uses(moment: Moment, controller: str, keys: list[str], kinds: list[str]) -> list[Use]:
    """Nearest first. A user comes once for each origin."""
    found: dict[tuple[int, str], Use] = {}
    level: dict[str, list[tuple[str, tuple[str, ...]]]] = {key: [(key, ())] for key in keys}
    while level:
        carriers: dict[str, list[tuple[str, tuple[str, ...]]]] = {}
        for user in _mentioning(moment, controller, list(level), kinds):
            for field, key in _references(moment, user):
                for origin, through in level.get(key, ()):
                    if (user.entity_id, origin) in found or user.key == origin:
                        continue
                    found[user.entity_id, origin] = Use(user, field, origin, through)
                    if user.kind in _CARRIERS or (user.kind, field) == ("override", "members"):
                        carrier = user["object"] if user.kind == "override" else user.key
                        carriers.setdefault(carrier, []).append((origin, (*through, user.name)))
        level = carriers
    return list(found.values())


def _mentioning(moment: Moment, controller: str, keys: list[str], kinds: list[str]) -> Iterator[Item]:
    # Hosts and networks are most of an FMC, and use nothing.
    where = Sql("controller = ?", [controller]).also("kind <> 'address_object' OR " + has(type="group"))
    quoted = [json.dumps(key, ensure_ascii=False) for key in keys]
    if len(keys) <= _MOST_PLAIN_SEARCHES:
        tests = " OR ".join(f"contains({column}, ?)" for column in ("fields", "attributes") for _ in keys)
        yield from moment.some(kinds, where.also(tests, *quoted, *quoted))
        return
    for start in range(0, len(keys), _MOST_IN_A_PATTERN):
        pattern = "|".join(map(re.escape, quoted[start : start + _MOST_IN_A_PATTERN]))
        yield from moment.some(
            kinds, where.also("regexp_matches(fields, ?) OR regexp_matches(attributes, ?)", pattern, pattern)
        )


def _references(moment: Moment, item: Item) -> Iterator[tuple[str, str]]:
    for column in moment.context.snapshot.kinds[item.kind].references:
        yield from ((column.name, key) for key in texts_of(item[column.name]))
    # Attributes do not declare their references.
    for name, value in item.attributes.items():
        yield from ((f"attributes.{name}", text) for text in re.findall(POSSIBLE_KEY, json.dumps(value)))
