"""Things as they are or were, as rows with their references named."""

import json
from datetime import datetime, timedelta

from analysis.answers.cells import cell
from analysis.answers.question import Context, Row
from analysis.query.rule_conditions import add_more_conditions, shown_columns
from analysis.query.selection import page
from analysis.query.sql import Source, Sql, in_
from analysis.text.times import format_time, parse_time, zone_note
from store.catalogue import Kind, texts_of
from store.errors import BadArgumentError

BY_NAME = "lower(name), entity_id"
# A rule has a place in each policy that inherits it, too.
_OWN_PLACE = "arg_min((policy, position), (is_passive, policy))"
# Every client refers to the same few networks and devices, so their names are looked up once for a snapshot.
_MOST_NAMES_KEPT = 2000
_MAX_MEMBERS_IN_A_SUMMARY = 10
_COLUMNS = "entity_id, controller, site, kind, key, name, fields, attributes"


def parse_at(context: Context, at: str) -> datetime | None:
    """None is now."""
    moment = parse_time("at", at, context.now) if at and at.lower() != "now" else None
    if moment and moment > context.now + timedelta(minutes=5):
        raise BadArgumentError(f"at={format_time(moment, context.now)} is in the future. {zone_note(context.now)}")
    return moment


def as_of(context: Context, at: datetime | None) -> str:
    return f" at {format_time(at, context.now)}" if at else ""


def versions_at(where: Sql, at: datetime | None) -> Source:
    """A FROM and WHERE clause for the versions that held at a time."""
    if at is None:
        return where.over("internal.entity thing")
    return valid_at(where, at, "thing").over("internal.version thing")


def load_entities(
    context: Context, where: Sql, at: datetime | None, order: Sql, limit: int, offset: int = 0
) -> tuple[list[Row], int]:
    """Parsing a page of documents here is several times faster than having the views parse all of them."""
    snapshot = context.snapshot
    found, total = page(snapshot, _COLUMNS, versions_at(where, at), order, limit, offset)
    documents = json.loads(f"[{','.join(f'[{row[-2]},{row[-1]}]' for row in found)}]")
    placements = _placements(context, [row[0] for row in found if snapshot.kinds[row[3]].is_ordered], at)
    things = []
    for (entity_id, controller, site, kind_name, key, name, *_), (fields, attributes) in zip(
        found, documents, strict=True
    ):
        kind = snapshot.kinds[kind_name]
        thing = {"controller": controller, "site": site or None, "kind": kind_name, "key": key, "name": name}
        if kind.is_ordered:
            thing["policy"], thing["position"] = placements.get(entity_id, (None, None))
        thing |= {column: fields.get(column) for column in kind.columns} | {"name": name, "attributes": attributes}
        for column in kind.times:
            if column.role == "last_seen" and fields.get("online"):
                polled_at = snapshot.last_good_at[controller, site, kind_name]
                thing[column.name] = min(polled_at, at or polled_at)
            elif thing[column.name]:
                thing[column.name] = datetime.fromisoformat(thing[column.name])
        things.append(thing)
    _name_references(context, things, at)
    add_more_conditions(context, things, at)
    return things, total


def by_position(at: datetime | None) -> Sql:
    """An ORDER BY clause for rules: as they are evaluated."""
    placed = valid_at(Sql("p.entity_id = thing.entity_id"), at, "p")
    return Sql(
        f"controller, site, (SELECT {_OWN_PLACE} FROM internal.placement p WHERE {placed.text}), {BY_NAME}",
        placed.parameters,
    )


def brief_columns(kind: Kind) -> tuple[str, ...]:
    """Return the columns that a list shows, which for a rule hold every condition."""
    return ("policy", "position", *shown_columns(kind)) if kind.is_ordered else shown_columns(kind)


def summary(context: Context, kind: Kind, thing: Row) -> str | None:
    """Return those columns as one line. A long list is shortened, so that it cannot crowd out the columns after it."""
    parts = []
    for name in brief_columns(kind):
        value = thing[name]
        if isinstance(value, list) and len(value) > _MAX_MEMBERS_IN_A_SUMMARY:
            more = len(value) - _MAX_MEMBERS_IN_A_SUMMARY
            parts.append(f"{name}={cell(value[:_MAX_MEMBERS_IN_A_SUMMARY], context.now)} and {more} more (see show)")
        elif value not in (None, []):
            parts.append(f"{name}={cell(value, context.now)}")
    return ", ".join(parts) or None


def valid_at(where: Sql, at: datetime | None, alias: str) -> Sql:
    if at is None:
        return where.and_(f"{alias}.valid_to IS NULL")
    return where.and_(f"{alias}.valid_from <= ? AND ({alias}.valid_to IS NULL OR {alias}.valid_to > ?)", at, at)


def _placements(context: Context, ids: list[int], at: datetime | None) -> dict[int, tuple[str, int]]:
    if not ids:
        return {}
    where = valid_at(in_("entity_id", ids), at, "p")
    query = f"SELECT entity_id, {_OWN_PLACE} FROM internal.placement p WHERE {where.text} GROUP BY 1"
    return dict(context.snapshot.rows(query, where.parameters))


def _name_references(context: Context, things: list[Row], at: datetime | None) -> None:
    kinds = context.snapshot.kinds
    references = [(thing, column) for thing in things for column in kinds[thing["kind"]].references]
    keys = {key for thing, column in references for key in texts_of(thing[column.name])}
    targets = {kind for column in {column for _, column in references} for kind in column.refers_to}
    names = _names(context, targets, keys, at) if keys else {}
    for thing, column in references:
        thing[column.key_name] = value = thing[column.name]
        named = [names.get((thing["controller"], key), key) for key in texts_of(value)]
        thing[column.name] = named[0] if isinstance(value, str) else value and named


def _names(context: Context, kinds: set[str], keys: set[str], at: datetime | None) -> dict[tuple[str, str], str]:
    """As they were called at the time; failing that, as they were last called."""
    if at is None and sum(context.snapshot.sizes[kind] for kind in kinds) <= _MOST_NAMES_KEPT:
        return context.snapshot.names(frozenset(kinds))
    names: dict[tuple[str, str], str] = {}
    where = in_("key", list(keys)).and_in("kind", kinds)
    for source in (versions_at(where, at), where.over("internal.any_key")):
        found = context.snapshot.rows(f"SELECT controller, key, name FROM {source.text}", source.parameters)
        names = {(controller, key): name for controller, key, name in found if name != key} | names
        if len({key for _, key, _ in found}) == len(keys):
            break
    return names
