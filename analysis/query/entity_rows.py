"""Loading entities, as they are or were, as the rows of an answer: with times parsed and references named."""

from datetime import datetime
from typing import Any, NamedTuple

from analysis.answers.answer import Row
from analysis.answers.context import Context
from analysis.answers.rendering import format_cell
from analysis.query.entity_version import parse_documents
from analysis.query.paging import Page, fetch_page
from analysis.query.point_in_time import valid_at, versions_at
from analysis.query.rule_conditions import add_more_conditions, shown_columns
from analysis.query.sql_builder import Sql, compose, fetch, in_
from store.catalogue import Kind, texts_of
from store.reading.snapshot import FeedKey, Snapshot

# SQL for an ORDER BY clause.
BY_NAME = "lower(name), entity_id"
# A placement is a rule's (policy, position). A rule also has one in each policy that inherits it, marked `is_passive`.
# False sorts first, so this aggregate picks the placement in the rule's own policy.
_OWN_PLACEMENT_SQL = Sql("arg_min((policy, position), (is_passive, policy))")
# Up to this many entities that can be referred to, all their names are read once for a snapshot, and kept.
_MAX_CACHED_NAMES = 2000
_MAX_MEMBERS_IN_A_SUMMARY = 10


class _StoredVersion(NamedTuple):
    """The columns that are read of a stored version."""

    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str
    # As JSON text: the declared columns, and the vendor's own fields.
    fields: str
    attributes: str


def load_entities(
    context: Context, where: Sql, at: datetime | None, order: Sql, limit: int, offset: int = 0
) -> Page[Row]:
    """Return a page of the entities that met a condition at a time, each as a row with all of its columns.

    A row has controller, site, kind, key, name, the kind's columns and attributes. It is made from the stored JSON,
    since parsing one page here is several times faster than having the SQL views parse every entity.
    """
    snapshot = context.snapshot
    page = fetch_page(snapshot, ", ".join(_StoredVersion._fields), versions_at(where, at), order, limit, offset)
    versions = [_StoredVersion(*row) for row in page.items]
    documents = parse_documents([f"[{version.fields},{version.attributes}]" for version in versions])
    rule_ids = [version.entity_id for version in versions if snapshot.kinds[version.kind].is_ordered]
    placements = _placements(snapshot, rule_ids, at)

    rows = []
    for version, (fields, attributes) in zip(versions, documents, strict=True):
        kind = snapshot.kinds[version.kind]
        row: Row = {
            "controller": version.controller,
            "site": version.site or None,
            "kind": version.kind,
            "key": version.key,
            "name": version.name,
        }
        if kind.is_ordered:
            row["policy"], row["position"] = placements.get(version.entity_id, (None, None))
        row |= {column: fields.get(column) for column in kind.columns}
        # That overwrote the name with the declared column, which may be empty. The version's name never is.
        row["name"] = version.name
        row["attributes"] = attributes
        if kind.times:
            row |= _times_of(snapshot, version, fields, at)
        rows.append(row)
    _name_references(snapshot, rows, at)
    add_more_conditions(context, rows, at)
    return Page(rows, page.total)


def by_position(at: datetime | None) -> Sql:
    """Return an ORDER BY clause that puts rules in the order in which they were evaluated at a time.

    It needs the alias `thing` for the table of versions, as `versions_at` gives it.
    """
    is_its_placement = valid_at(Sql("p.entity_id = thing.entity_id"), at, "p")
    # The pair (policy, position) in the rule's own policy, and not in one that inherits it.
    placement = t"SELECT {_OWN_PLACEMENT_SQL} FROM internal.placement p WHERE {is_its_placement}"
    return compose(t"controller, site, ({placement}), {BY_NAME:sql}")


def brief_columns(kind: Kind) -> tuple[str, ...]:
    """Return the columns that a list shows, which for a rule hold every condition."""
    if kind.is_ordered:
        return ("policy", "position", *shown_columns(kind))
    return shown_columns(kind)


def summary_line(context: Context, kind: Kind, row: Row) -> str | None:
    """Return an entity's brief columns as one line, such as "ip=10.0.0.5, online=true".

    A long list is shortened, so that it cannot crowd out the columns after it.
    """
    parts = []
    for name in brief_columns(kind):
        value = row[name]
        if isinstance(value, list) and len(value) > _MAX_MEMBERS_IN_A_SUMMARY:
            more = len(value) - _MAX_MEMBERS_IN_A_SUMMARY
            parts.append(
                f"{name}={format_cell(value[:_MAX_MEMBERS_IN_A_SUMMARY], context.now)} and {more} more (see show)"
            )
        elif value not in (None, []):
            parts.append(f"{name}={format_cell(value, context.now)}")
    return ", ".join(parts) or None


def _times_of(
    snapshot: Snapshot, version: _StoredVersion, fields: dict[str, Any], at: datetime | None
) -> dict[str, datetime]:
    """Return the values of a version's time columns, by name.

    `fields` is the version's stored JSON, parsed. `at` is the time asked about, or None for now. An entity that is
    online was last seen at its feed's latest good poll, or at `at` if that is earlier.
    """
    times = {}
    for column in snapshot.kinds[version.kind].times:
        if column.role == "last_seen" and fields.get("online"):
            polled_at = snapshot.last_good_at[FeedKey(version.controller, version.site, version.kind)]
            times[column.name] = min(polled_at, at) if at else polled_at
        elif fields.get(column.name):
            times[column.name] = datetime.fromisoformat(fields[column.name])
    return times


def _placements(snapshot: Snapshot, rule_ids: list[int], at: datetime | None) -> dict[int, tuple[str, int]]:
    """Return the policy and the position of each rule, by entity id.

    `at` is the time, or None for now. A rule also has a place in each policy that inherits it; this gives the one in
    its own policy.
    """
    if not rule_ids:
        return {}
    where = valid_at(in_("entity_id", rule_ids), at, "p")
    query = t"SELECT entity_id, {_OWN_PLACEMENT_SQL} FROM internal.placement p WHERE {where} GROUP BY entity_id"
    return dict(fetch(snapshot, query))


def _name_references(snapshot: Snapshot, rows: list[Row], at: datetime | None) -> None:
    """Put names in place of the keys in each column of references, and move the keys to the column beside it.

    For example, {"network": "5f3a"} becomes {"network": "IoT", "network_key": "5f3a"}. The rows are changed in
    place.
    """
    references = [(row, column) for row in rows for column in snapshot.kinds[row["kind"]].references]
    keys = {*texts_of(row[column.name]) for row, column in references}
    target_kinds = {*column.refers_to for _, column in references}
    names = _names_by_key(snapshot, target_kinds, keys, at) if keys else {}
    for row, column in references:
        value = row[column.name]
        row[column.key_name] = value
        if isinstance(value, str):
            row[column.name] = names.get((row["controller"], value), value)
        elif value:
            row[column.name] = [names.get((row["controller"], key), key) for key in value]


def _names_by_key(
    snapshot: Snapshot, kinds: set[str], keys: set[str], at: datetime | None
) -> dict[tuple[str, str], str]:
    """Return, by controller and key, what entities were called at the time or, failing that, were last called."""
    # For the present and few entities, the snapshot's cache of all their names is returned, whatever `keys` has.
    if at is None and sum(snapshot.entity_counts[kind] for kind in kinds) <= _MAX_CACHED_NAMES:
        return snapshot.names(frozenset(kinds))
    names: dict[tuple[str, str], str] = {}
    where = in_("key", keys).and_in("kind", kinds)
    # `any_key` has every entity ever seen, under its last name, once for each key that it has had.
    for source in (versions_at(where, at), where.over("internal.any_key")):
        found = fetch(snapshot, t"SELECT controller, key, name FROM {source}")
        # `|` prefers its right side, so a name from the time wins over a last name. A name that is the key is no name.
        names = {(controller, key): name for controller, key, name in found if name != key} | names
        if len({key for _, key, _ in found}) == len(keys):
            break
    return names
