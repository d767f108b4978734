"""One stored version of an entity, as the checks, the firewalls and the search for dependencies read it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from analysis.answers.context import Context
from analysis.query.rule_conditions import RuleVersion, describe_rules
from store.catalogue import Kind


@dataclass(eq=False)
class EntityVersion:
    """One stored version of an entity. Read a column as `entity["ip"]`. A reference holds a key, not a name."""

    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str
    valid_from: datetime
    # The values of its declared columns.
    fields: dict[str, Any]
    attributes_json: str
    # The description of its kind: the columns and traits.
    declaration: Kind

    def __getitem__(self, column: str) -> Any:
        """Return a column's value, which is None where it is unknown. A column that the kind lacks is an error."""
        if column not in self.declaration.columns:
            raise KeyError(f"{self.kind} has no column {column}")
        return self.fields.get(column)

    def get(self, column: str) -> Any:
        """Return a column's value, or None if the kind has no such column. It is for code that meets several kinds."""
        return self.fields.get(column)

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """The vendor's own fields, which are parsed only when they are first needed."""
        attributes: dict[str, Any] = json.loads(self.attributes_json)
        return attributes

    def attribute(self, *path: str) -> Any:
        """Return the attribute at a path of nested names, or None if there is none.

        Nothing has checked that attributes have the shape that they should.
        """
        return value_at(self.attributes, path)

    def attribute_texts(self, *path: str) -> list[str]:
        """Return an attribute that should be a list of texts as such a list, whatever it is."""
        value = self.attribute(*path)
        if value is None:
            return []
        if isinstance(value, list):
            return [str(member) for member in value]
        return [str(value)]


def conditions_of(context: Context, entities: Iterable[EntityVersion], at: datetime | None) -> dict[int, str]:
    """Return, by entity id, a line with every condition of each rule among the entities.

    A line looks like `action=allow, sources=["IoT"]`. Entities that are not rules are left out.
    """
    rules = {
        entity.entity_id: RuleVersion(entity.controller, entity.kind, entity.fields, entity.attributes, at)
        for entity in entities
        if entity.declaration.is_rule
    }
    return dict(zip(rules, describe_rules(context, list(rules.values())), strict=True))


def value_at(document: Any, path: Iterable[str]) -> Any:
    """Return the value at a path of names inside nested dictionaries, or None if the path leads nowhere."""
    value = document
    for name in path:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def parse_documents(texts: list[str]) -> list[Any]:
    """Return many JSON documents, parsed in one call, which is much quicker than a call for each."""
    documents: list[Any] = json.loads(f"[{','.join(texts)}]")
    return documents
