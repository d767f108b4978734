"""Things as they are or were, as rows with their references named."""

import json
from datetime import datetime
from typing import Any

from store.catalogue import Kind, referenced_keys
from store.questions.asking import Context, Row
from store.questions.cells import cell
from store.questions.selection import EVERYTHING, Sql, page
from store.questions.times import format_time, parse_time

BY_NAME = "lower(name), entity_id"
_COLUMNS = "controller, site, kind, key, name, fields, attributes"


def parse_moment(context: Context, at: str) -> datetime | None:
    """None is now."""
    return parse_time("at", at, context.now) if at and at.lower() != "now" else None


def as_of(context: Context, at: datetime | None) -> str:
    return f" at {format_time(at, context.now)}" if at else ""


def versions(where: Sql, at: datetime | None) -> Sql:
    """A FROM and WHERE clause for the versions that held at a time."""
    if at is None:
        return where.over("internal.entity")
    return where.also("valid_from <= ? AND (valid_to IS NULL OR valid_to > ?)", at, at).over("internal.version")


def load_things(
    context: Context, where: Sql, at: datetime | None, order: Sql, limit: int, offset: int = 0
) -> tuple[list[Row], int]:
    """Parsing a page of documents here is several times faster than having the views parse all of them."""
    kinds = context.snapshot.kinds
    found, total = page(context.snapshot, _COLUMNS, versions(where, at), order, limit, offset)
    documents = json.loads(f"[{','.join(f'[{row[-2]},{row[-1]}]' for row in found)}]")
    things = []
    for (controller, site, kind, key, name, *_), (fields, attributes) in zip(found, documents, strict=True):
        thing = {"controller": controller, "site": site or None, "kind": kind, "key": key}
        thing |= dict.fromkeys(kinds[kind].columns) | fields | {"name": name, "attributes": attributes}
        for column in kinds[kind].times:
            thing[column] = thing[column] and datetime.fromisoformat(thing[column])
        things.append(thing)
    _name_references(context, things, at)
    return things, total


def summary(context: Context, kind: Kind, thing: Row) -> str | None:
    shown = (f"{name}={cell(thing[name], context.now)}" for name in kind.brief if thing[name] not in (None, []))
    return ", ".join(shown) or None


def _name_references(context: Context, things: list[Row], at: datetime | None) -> None:
    kinds = context.snapshot.kinds
    references = [(thing, column) for thing in things for column in kinds[thing["kind"]].references]
    keys = {key for thing, column in references for key in referenced_keys(thing[column.name])}
    names = _names(context, {str(column.refers_to) for _, column in references}, keys, at) if keys else {}
    for thing, column in references:
        value: Any = thing[column.name]
        controller = thing["controller"]
        if column.sql_type == "VARCHAR":
            thing[f"{column.name}_key"] = value
            thing[column.name] = names.get((controller, value), value)
        else:
            thing[f"{column.name}_keys"] = value
            thing[column.name] = value and [names.get((controller, key), key) for key in value]


def _names(context: Context, kinds: set[str], keys: set[str], at: datetime | None) -> dict[tuple[str, str], str]:
    where = EVERYTHING.also("kind IN ?", sorted(kinds))
    # A short list is a plain filter; a long one is quicker to load as JSON and join.
    if len(keys) < 200:
        where = where.also("key IN ?", list(keys))
    else:
        where = where.also("key IN (SELECT unnest(?::JSON::VARCHAR[]))", json.dumps(list(keys)))
    source = versions(where, at)
    found = context.snapshot.rows(f"SELECT controller, key, name FROM {source.text}", source.parameters)
    return {(controller, key): name for controller, key, name in found if name != key}
