"""What the searches by address and by port share: reading an entity's texts, and turning mentions into relations."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from analysis.dependencies.kind_lists import machine_kinds, user_kinds
from analysis.dependencies.relation import Relation, relations_of, used_by
from analysis.dependencies.where_used import find_uses
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.rule_conditions import RuleVersion, find_more_conditions
from store.addresses import Span
from store.catalogue import Role, texts_of


class Mention(NamedTuple):
    """A place where an entity names addresses or ports."""

    entity: EntityVersion
    # A column, or `attributes.PATH`.
    field: str
    # As it is written, and as numbers.
    text: str
    span: Span

    def as_relation(self) -> Relation:
        """Return the use that this mention makes. An object is nothing but its value, so its field goes unsaid."""
        detail = self.text if self.entity.declaration.is_object else f"{self.field} {self.text}"
        return used_by(self.entity, self.field, detail=detail)


def texts_by_field(state: NetworkState, entity: EntityVersion, role: Role) -> Iterator[tuple[str, str]]:
    """Yield (field, text) for the entity's columns of one role, such as "address", and then for all its attributes.

    Examples are ("inside_ip", "10.0.0.5") and ("attributes.dhcpd_dns_1", "10.0.0.53"). Attributes have no role, so the
    caller must pick out the texts that it can use.

    A list with commas is taken apart, and the "!" that inverts one is dropped.
    """
    texts = []
    for column in entity.declaration.columns.values():
        if column.role == role:
            texts += [(column.name, text) for text in texts_of(entity[column.name])]
    # A rule keeps attributes that it no longer matches by, which do not count.
    attributes = conditions_in_attributes(state, entity) if entity.declaration.is_rule else entity.attributes
    texts += _flatten(attributes, "attributes")
    for field, text in texts:
        for part in text.removeprefix("!").split(","):
            yield field, part.strip()


def conditions_in_attributes(state: NetworkState, rule: EntityVersion) -> dict[str, Any]:
    """Return, by path, those of a rule's attributes that narrow what it matches."""
    return find_more_conditions(
        state.context, RuleVersion(rule.controller, rule.kind, rule.fields, rule.attributes, None)
    )


def one_for_each_entity(mentions: list[Mention]) -> list[Mention]:
    """Return one mention for each entity: a client's reservation, which outlasts its address, or else the first."""
    chosen: dict[EntityVersion, Mention] = {}
    for mention in mentions:
        if mention.entity not in chosen or mention.field == "fixed_ip":
            chosen[mention.entity] = mention
    return list(chosen.values())


def users_of_objects_among(state: NetworkState, mentions: list[Mention]) -> Iterator[Relation]:
    """Yield what uses the objects among these mentions, each of which is an entity that names an address or a port.

    An override replaces an object's content on some firewall, and counts as that object, whose key is in its column
    `object`. Machines are not searched as users.
    """
    names_by_controller: dict[str, dict[str, str]] = defaultdict(dict)
    for mention in mentions:
        entity = mention.entity
        if entity.declaration.is_object or entity.kind == "override":
            object_key = entity.get("object") or entity.key
            names_by_controller[entity.controller][object_key] = entity.name
    machines = machine_kinds(state.context)
    kinds = [kind for kind in user_kinds(state.context) if kind not in machines]
    for controller, names_by_key in names_by_controller.items():
        yield from relations_of(find_uses(state, controller, list(names_by_key), kinds), names_by_key)


def _flatten(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """Yield (path, text) for each text and whole number in a JSON value. A list's members share the list's path.

    A pair such as `ip_start` and `ip_stop` becomes one range, under the path of the start.
    """
    if isinstance(value, dict):
        for name, member in value.items():
            stop = None
            if name.endswith("start"):
                stop = value.get(name.removesuffix("start") + "stop")
            yield from _flatten(f"{member}-{stop}" if stop else member, f"{path}.{name}")
    elif isinstance(value, list):
        for member in value:
            yield from _flatten(member, path)
    elif isinstance(value, str | int):
        yield path, str(value)
