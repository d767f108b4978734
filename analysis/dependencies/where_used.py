"""Finds the entities that hold another's key, directly or through any depth of groups.

A user is the entity that holds the key, such as a rule or a group. A `Reference` is one direct mention of a key. A
`Use` is a whole chain of them, from the key that was asked about through any groups to a user.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from analysis.query.entity_version import EntityVersion
from analysis.query.nested_groups import Link, walk_groups
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import EVERYTHING, Sql, compose, has_fields, or_
from store.catalogue import texts_of

# A quoted text in a JSON document that looks like a key. Both Python and DuckDB read this pattern.
POSSIBLE_KEY = r'"([\w:-]{12,})"'
# Up to this many keys, a search for each is quicker than one regular expression.
_MAX_PLAIN_SEARCHES = 8
# Beyond this many keys, reading every candidate is quicker than searching each for them.
_MAX_KEYS_IN_A_PATTERN = 500


class Use(NamedTuple):
    """One entity's use of another, directly or through groups."""

    user: EntityVersion
    # The column, or `attributes.NAME`, in which the user has the key of the entity or of the outermost group.
    field: str
    # The key that was asked about.
    origin: str
    # The names of the groups between the origin and the user, innermost first.
    through: tuple[str, ...]


class Reference(NamedTuple):
    """One entity's mention of another's key."""

    user: EntityVersion
    field: str
    key: str

    @property
    def group_key(self) -> str | None:
        """If the entity that mentions `key` is a group or the like, the key of that group, and otherwise None.

        Whatever uses the group then uses `key` too.
        """
        if self.user.kind == "override" and self.field == "members":
            # On one firewall, these are the members of the object that is overridden.
            overridden_key: str = self.user["object"]
            return overridden_key
        return self.user.key if self.user.declaration.passes_use_on else None


def find_uses(
    state: NetworkState, controller: str, keys: list[str], kinds: list[str], where: Sql = EVERYTHING
) -> list[Use]:
    """Return the uses of these keys by entities of these kinds that meet the condition, nearest first."""

    def references_to(wanted_keys: Collection[str]) -> Iterator[Reference]:
        for user in state.entities_where(kinds, may_mention(controller, wanted_keys).and_(where)):
            yield from references_in(user)

    return follow_references(keys, references_to)


def follow_references(
    keys: Iterable[str], references_to: Callable[[Collection[str]], Iterable[Reference]]
) -> list[Use]:
    """Return what uses these keys, directly or through the groups that contain them.

    An entity comes once for each of the keys that it uses. `references_to` is given some keys and returns the mentions
    of them; mentions of other keys are ignored. It is called once for each level of nesting.
    """

    def links_from(level_keys: Collection[str]) -> Iterator[Link[str, Reference]]:
        for reference in references_to(level_keys):
            if reference.key in level_keys:
                # From the key, to the entity that mentions it, and on to that entity's own key if it is a group.
                yield Link(reference.key, reference.user.entity_id, reference, reference.group_key)

    uses = []
    for reference, origin, groups in walk_groups(keys, links_from):
        # Groups can contain each other, but an entity is not listed as its own user.
        if reference.user.key != origin:
            group_names = tuple(group.user.name for group in groups)
            uses.append(Use(reference.user, reference.field, origin, group_names))
    return uses


def may_mention(controller: str, keys: Collection[str]) -> Sql:
    """Return a condition that holds for every version that mentions one of the keys, and perhaps for others."""
    # Of the address objects only groups are searched. The others are most of an FMC's objects, and use nothing.
    where = compose(t"controller = {controller}").and_(f"kind <> 'address_object' OR {has_fields(type='group')}")
    # The quickest way depends on the number of keys: no search for very many, one each for a few, or else one pattern.
    if len(keys) > _MAX_KEYS_IN_A_PATTERN:
        return where
    quoted_keys = [json.dumps(key, ensure_ascii=False) for key in keys]
    if len(keys) <= _MAX_PLAIN_SEARCHES:
        in_fields = [compose(t"contains(fields, {key})") for key in quoted_keys]
        in_attributes = [compose(t"contains(attributes, {key})") for key in quoted_keys]
        return where.and_(or_(in_fields + in_attributes))
    pattern = "|".join(re.escape(key) for key in quoted_keys)
    return where.and_(t"regexp_matches(fields, {pattern}) OR regexp_matches(attributes, {pattern})")


def references_in(entity: EntityVersion) -> Iterator[Reference]:
    """Yield everything in an entity's columns and attributes that may be another's key."""
    for column in entity.declaration.references:
        for key in texts_of(entity[column.name]):
            yield Reference(entity, column.name, key)
    # Attributes do not declare their references, so any text that looks like a key is taken for one.
    for name, value in entity.attributes.items():
        if isinstance(value, str | list | dict):
            for key in re.findall(POSSIBLE_KEY, json.dumps(value)):
                yield Reference(entity, f"attributes.{name}", key)
