"""What uses a thing, through any depth of groups. It is worked out when asked, so that an edit stays one change."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.rule_conditions import RULE_KINDS as RULE_KINDS
from analysis.query.sql import EVERYTHING, Sql, has_fields
from store.catalogue import OBJECT_KINDS, Kind, texts_of

# In a document's text. Both Python and DuckDB read this pattern.
POSSIBLE_KEY = r'"([\w:-]{12,})"'
# What uses one of these stands for it in turn.
_CARRIERS = (*OBJECT_KINDS, "zone", "port_profile", "ap_group")
# These only describe other things, or have nothing in which they could name one.
_NEVER_USERS = (
    *("hit_count", "undeployed", "mention", "site", "system", "health", "firewall", "application", "neighbour_ap"),
    *("voucher", "radio", "parity_check", "physical_disk", "plugin", "ups", "licence", "caller", "api_key"),
    "client_application",
)
_MAX_PLAIN_SEARCHES = 8
# Beyond this many keys, reading every candidate is quicker than searching each for them.
_MAX_KEYS_IN_A_PATTERN = 500


class Use(NamedTuple):
    user: EntityVersion
    field: str
    # The key that was asked about, and the names of the groups between it and the user.
    origin: str
    through: tuple[str, ...]


class Reference(NamedTuple):
    """One thing's mention of another's key."""

    user: EntityVersion
    field: str
    key: str

    @property
    def carrier(self) -> str | None:
        """The key of the group or zone whose users use `key` in turn, if there is one."""
        if (self.user.kind, self.field) == ("override", "members"):
            overridden: str = self.user["object"]
            return overridden
        return self.user.key if self.user.kind in _CARRIERS else None


def user_kinds(state: NetworkState) -> list[str]:
    """Return the kinds whose things can use another."""
    return [kind for kind in state.context.snapshot.kinds if kind not in _NEVER_USERS]


def uses(state: NetworkState, controller: str, keys: list[str], kinds: list[str], where: Sql = EVERYTHING) -> list[Use]:
    """Return the uses of these keys by things of these kinds at one moment, nearest first."""

    def references_to(wanted: Collection[str]) -> Iterator[Reference]:
        for user in state.select(kinds, mentioning(controller, wanted).and_(where)):
            yield from references_of(state.context.snapshot.kinds[user.kind], user)

    return follow(keys, references_to)


def follow(keys: Iterable[str], references_to: Callable[[Collection[str]], Iterable[Reference]]) -> list[Use]:
    """Return the uses of these keys, a level of groups at a time. A user comes once for each origin."""
    found: dict[tuple[int, str], Use] = {}
    level: dict[str, list[tuple[str, tuple[str, ...]]]] = {key: [(key, ())] for key in keys}
    while level:
        carriers: dict[str, list[tuple[str, tuple[str, ...]]]] = {}
        for reference in references_to(level):
            user = reference.user
            for origin, through in level.get(reference.key, ()):
                if (user.entity_id, origin) in found or user.key == origin:
                    continue
                found[user.entity_id, origin] = Use(user, reference.field, origin, through)
                if reference.carrier:
                    carriers.setdefault(reference.carrier, []).append((origin, (*through, user.name)))
        level = carriers
    return list(found.values())


def mentioning(controller: str, keys: Collection[str]) -> Sql:
    """Return a condition that holds for every version that mentions one of the keys, and perhaps for others."""
    # Hosts and networks are most of an FMC, and use nothing.
    where = Sql("controller = ?", [controller]).and_("kind <> 'address_object' OR " + has_fields(type="group"))
    if len(keys) > _MAX_KEYS_IN_A_PATTERN:
        return where
    quoted = [json.dumps(key, ensure_ascii=False) for key in keys]
    if len(keys) <= _MAX_PLAIN_SEARCHES:
        tests = " OR ".join(f"contains({column}, ?)" for column in ("fields", "attributes") for _ in keys)
        return where.and_(tests, *quoted, *quoted)
    pattern = "|".join(map(re.escape, quoted))
    return where.and_("regexp_matches(fields, ?) OR regexp_matches(attributes, ?)", pattern, pattern)


def references_of(kind: Kind, item: EntityVersion) -> Iterator[Reference]:
    """Yield everything in a thing that may be another's key."""
    for column in kind.references:
        yield from (Reference(item, column.name, key) for key in texts_of(item[column.name]))
    # Attributes do not declare their references.
    for name, value in item.attributes.items():
        if isinstance(value, str | list | dict):
            keys = re.findall(POSSIBLE_KEY, json.dumps(value))
            yield from (Reference(item, f"attributes.{name}", key) for key in keys)
