"""What a rule matches, in full: its columns, and the conditions that only its attributes hold.

Each vendor says which attributes of its rules may be conditions (`Vendor.narrowing_attributes`).
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from analysis.answers.answer import Row
from analysis.answers.context import Context
from analysis.query.sql_builder import fetch, in_
from store.catalogue import Kind, kinds_with, texts_of
from store.reading.snapshot import Snapshot

# The name under which the conditions without a column are shown.
MORE_CONDITIONS = "more_conditions"

# If rules can refer to no more entities than this, the names of them all are read once for a snapshot.
_MAX_NAMES_KEPT = 2000
# Such as a MAC, a UUID or a UniFi id. Only texts like these are looked up, to show a name in their place.
_LOOKS_LIKE_A_KEY = re.compile(r"[\w:-]{12,}")
_NARROWS_NOTHING = ("", "any", "all", "always", "none")


class RuleVersion(NamedTuple):
    """A rule as it was stored: its declared columns in `fields`, and the vendor's own fields in `attributes`."""

    controller: str
    kind: str
    fields: Mapping[str, Any]
    attributes: Mapping[str, Any]
    # What it refers to is named as it was called at this time. None is now.
    at: datetime | None


def shown_columns(kind: Kind) -> tuple[str, ...]:
    """Return the columns that a list shows. For a rule they end with the conditions that have no column."""
    if not kind.is_rule:
        return kind.brief
    # `other_conditions` only names those conditions. `more_conditions` takes its place, and has their values too.
    columns = [name for name in kind.brief if name != "other_conditions"]
    return (*columns, MORE_CONDITIONS)


def add_more_conditions(context: Context, rows: list[Row], at: datetime | None) -> None:
    """Give each rule among these rows its `more_conditions`: a text, or None if its columns say everything."""
    kinds = context.snapshot.kinds
    rule_rows = [row for row in rows if kinds[row["kind"]].is_rule]
    rules = [RuleVersion(row["controller"], row["kind"], row, row["attributes"], at) for row in rule_rows]
    conditions_of_rules = [find_more_conditions(context, rule) for rule in rules]
    names = _NamesAtRuleTime(context, rules, _keys_in(conditions_of_rules))
    for row, rule, conditions in zip(rule_rows, rules, conditions_of_rules, strict=True):
        row[MORE_CONDITIONS] = _describe_conditions(names.replace_keys(conditions, rule)) or None


def describe_rules(context: Context, rules: Sequence[RuleVersion]) -> list[str]:
    """Return a line for each rule with its action and every condition. What a line does not mention is any.

    For example: `action=allow, sources=["IoT"], more_conditions=schedule.mode: EVERY_DAY`.
    """
    kinds = context.snapshot.kinds
    conditions_of_rules = [find_more_conditions(context, rule) for rule in rules]
    # Rules refer to other things by key. Gather those keys, so that the lines can show names in their place.
    keys = _keys_in(conditions_of_rules)
    for rule in rules:
        for column in kinds[rule.kind].references:
            keys.update(texts_of(rule.fields.get(column.name)))
    names = _NamesAtRuleTime(context, rules, keys)

    lines = []
    for rule, conditions in zip(rules, conditions_of_rules, strict=True):
        values = {name: names.replace_keys(rule.fields.get(name), rule) for name in shown_columns(kinds[rule.kind])}
        values[MORE_CONDITIONS] = _describe_conditions(names.replace_keys(conditions, rule))
        parts = [f"{name}={_as_text(value)}" for name, value in values.items() if not _is_empty(value)]
        lines.append(", ".join(parts))
    return lines


def find_more_conditions(context: Context, rule: RuleVersion) -> dict[str, Any]:
    """Return the conditions of a rule that no column holds, by their paths in its attributes.

    For example: {"not_sources": True, "schedule.mode": "EVERY_DAY"}. The column `other_conditions` names such
    conditions, and the attributes have their details. One that is named but has no details is given as True.
    """
    attributes = context.vendor(rule.controller).narrowing_attributes(rule)
    top_level_names = {path.split(".")[0] for path in attributes}
    only_named = [name for name in rule.fields.get("other_conditions") or () if name not in top_level_names]
    return dict.fromkeys(only_named, True) | attributes


def non_empty_attributes(rule: RuleVersion) -> dict[str, Any]:
    """Return every attribute of a rule that has a value, by path. Where the vendor is unknown, any may narrow it."""
    return {path: value for path, value in flatten_settings(rule.attributes) if not _is_empty(value)}


def flatten_settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of nested settings with its path, such as `schedule.mode`."""
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from flatten_settings(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def stands_for_any(value: Any) -> bool:
    """Return whether a setting with this value narrows nothing, since it is empty, off, or a word such as "any"."""
    if isinstance(value, str):
        return value.lower() in _NARROWS_NOTHING
    return value is None or value is False or value == []


def texts_in(value: Any) -> Iterator[str]:
    """Yield every text inside a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from texts_in(list(value.values()))
    elif isinstance(value, list):
        for element in value:
            yield from texts_in(element)


def _is_empty(value: Any) -> bool:
    return value in (None, "", [])


def _keys_in(conditions_of_rules: list[dict[str, Any]]) -> set[str]:
    """Return the texts in some rules' conditions that may be keys of entities."""
    return {text for text in texts_in(conditions_of_rules) if _LOOKS_LIKE_A_KEY.fullmatch(text)}


def _describe_conditions(conditions: dict[str, Any]) -> str:
    """Return a text such as `not_sources; schedule.mode: EVERY_DAY`."""
    return "; ".join(path if value is True else f"{path}: {_as_text(value)}" for path, value in conditions.items())


def _as_text(value: Any) -> str:
    """Return a text as it is, and any other value as compact JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class _NamesAtRuleTime:
    """What the entities that some rules refer to were called at each rule's time."""

    def __init__(self, context: Context, rules: Sequence[RuleVersion], keys: set[str]) -> None:
        self._latest_names = _latest_names(context.snapshot, keys)
        # By controller and key: when the entity was renamed and what it was called until then, oldest first.
        self._renamings: dict[tuple[str, str], list[tuple[datetime, str]]] = defaultdict(list)
        times = [rule.at for rule in rules if rule.at]
        if not (times and keys):
            return
        query = t"""
            SELECT controller, key, observed_at, old_value FROM internal.change
            WHERE observed_at > {min(times)} AND field = 'name' AND old_value IS NOT NULL AND {in_("key", keys)}
            ORDER BY observed_at"""
        for controller, key, renamed_at, former_name in fetch(context.snapshot, query):
            self._renamings[controller, key].append((renamed_at, former_name))

    def replace_keys(self, value: Any, rule: RuleVersion) -> Any:
        """Return a JSON value from a rule, with each key in it replaced by its entity's name."""
        if isinstance(value, dict):
            return {name: self.replace_keys(element, rule) for name, element in value.items()}
        if isinstance(value, list):
            return [self.replace_keys(element, rule) for element in value]
        if not isinstance(value, str):
            return value
        # The first renaming after the rule's time tells what the entity was called at that time.
        for renamed_at, former_name in self._renamings.get((rule.controller, value), ()):
            if rule.at and rule.at < renamed_at:
                return former_name
        return self._latest_names.get((rule.controller, value), value)


def _latest_names(snapshot: Snapshot, keys: set[str]) -> dict[tuple[str, str], str]:
    """Return, by controller and key, the names of the entities with these keys and perhaps of others."""
    if not keys:
        return {}
    kinds = kinds_with(snapshot.kinds, lambda kind: kind.in_rules_as is not None)
    # While the things that rules can name are few, take all their names: the snapshot reads those only once.
    if sum(snapshot.entity_counts[kind] for kind in kinds) <= _MAX_NAMES_KEPT:
        return snapshot.names(frozenset(kinds))
    where = in_("key", keys).and_(t"name <> key AND list_contains({list(kinds)}, kind)")
    rows = fetch(snapshot, t"SELECT controller, key, name FROM internal.any_key WHERE {where}")
    return {(controller, key): name for controller, key, name in rows}
