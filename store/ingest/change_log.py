"""Writes the change log, a row for each field. That comes last in a batch, once every reference has a name."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal, NamedTuple

from duckdb import DuckDBPyConnection

from store.catalogue import Kind, Tracking
from store.ingest.equivalence import looks_like_id
from store.secrets.fingerprints import canonical_text
from store.table_rows import IN_TEXTS, IdentityRow, append, as_json

# Why a change matters less than usual.
type Significance = Literal["routine", "upgrade"]


class Change(NamedTuple):
    """One thing that happened to one entity, at some time from `earliest_at` to `latest_at`."""

    kind: Kind
    identity: IdentityRow
    earliest_at: datetime
    latest_at: datetime
    operation: Literal["added", "removed", "changed", "moved"]
    tracking: Tracking
    # None for an addition or a removal.
    field: str | None
    # The field's values. For an addition or a removal, one of the two holds the fields that sum the entity up.
    old: Any
    new: Any
    # None leaves it to `tracking`.
    significance: Significance | None = None
    # Who the listing says last edited the entity. The controller's log may correct that later.
    actor: str | None = None


class _ChangeRow(NamedTuple):
    """A row of the table internal.change."""

    observed_at: datetime
    earliest_at: datetime
    latest_at: datetime
    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str
    op: str
    category: str
    significance: str
    field: str | None
    # The values as they are shown, with names in place of keys.
    old_value: str | None
    new_value: str | None
    # The values with their keys, where they refer to other entities.
    old_reference: str | None
    new_reference: str | None
    actor: str | None
    actor_certainty: str | None


def write_changes(
    connection: DuckDBPyConnection, controller: str, observed_at: datetime, changes: list[Change]
) -> None:
    """Append one poll's changes to the change log."""
    if not changes:
        return
    keys = {key for change in changes for key in _referenced_keys(change)}
    # Of several entities with one key, prefer one whose name is not just that key.
    rows = connection.execute(
        f"SELECT key, arg_min(name, name = key) FROM internal.any_key "
        f"WHERE controller = ? AND key {IN_TEXTS} GROUP BY key",
        [controller, as_json(keys)],
    ).fetchall()
    names_by_key: dict[str, str] = dict(rows)
    append(connection, "change", _ChangeRow._fields, [_to_row(change, observed_at, names_by_key) for change in changes])


def _to_row(change: Change, observed_at: datetime, names_by_key: dict[str, str]) -> _ChangeRow:
    """Return a change as it is stored, with the entities that it refers to under the names that they have now."""
    names = {key: names_by_key[key] for key in _referenced_keys(change) if key in names_by_key}
    if change.field is None:
        # An addition or a removal has no field. One of its sides holds the fields that sum the entity up.
        old_value = _summarize(change.old or {}, names)
        new_value = _summarize(change.new or {}, names)
    else:
        old_value = _as_text(_with_names(change.old, names))
        new_value = _as_text(_with_names(change.new, names))
    # An edit of a field that refers to other entities is stored twice: by name as the value, by key as the reference.
    is_reference = bool(change.field and names)
    usual_significance = "routine" if change.tracking == "routine" else "notable"
    identity = change.identity
    return _ChangeRow(
        observed_at=observed_at,
        earliest_at=change.earliest_at,
        latest_at=change.latest_at,
        entity_id=identity.entity_id,
        controller=identity.controller,
        site=identity.site,
        kind=identity.kind,
        key=identity.key,
        name=identity.name,
        op=change.operation,
        category="config" if change.tracking == "config" else "state",
        significance=change.significance or usual_significance,
        field=change.field,
        old_value=old_value,
        new_value=new_value,
        old_reference=_as_text(change.old) if is_reference else None,
        new_reference=_as_text(change.new) if is_reference else None,
        actor=change.actor,
        actor_certainty="likely" if change.actor else None,
    )


def _referenced_keys(change: Change) -> list[str]:
    """Return the keys of the entities that a change's values may refer to."""
    if change.field is None:
        # This is an addition or a removal, one side of which holds the fields that sum the entity up.
        summary = change.old or change.new or {}
        return list(_texts_in([summary.get(column.name) for column in change.kind.references]))
    if change.field not in change.kind.columns:
        # Attributes do not declare their references, so whatever looks like an id is tried as one.
        return [text for text in _texts_in([change.old, change.new]) if looks_like_id(text)]
    if change.kind.columns[change.field].refers_to:
        return list(_texts_in([change.old, change.new]))
    return []


def _texts_in(value: Any) -> Iterator[str]:
    """Yield every text in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for member in value:
            yield from _texts_in(member)
    elif isinstance(value, dict):
        for member in value.values():
            yield from _texts_in(member)


def _with_names(value: Any, names_by_key: dict[str, str]) -> Any:
    """Return a JSON value with each of these keys replaced by its name."""
    if isinstance(value, str):
        return names_by_key.get(value, value)
    if isinstance(value, list):
        return [_with_names(member, names_by_key) for member in value]
    if isinstance(value, dict):
        return {field: _with_names(member, names_by_key) for field, member in value.items()}
    return value


def _as_text(value: Any) -> str | None:
    """Return a JSON value as the change log spells it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        return as_json(value)
    return canonical_text(value)


def _summarize(fields: dict[str, Any], names_by_key: dict[str, str]) -> str | None:
    """Return the fields that are set as one text, such as "action=block, enabled=true"."""
    parts = []
    for field, value in fields.items():
        if value not in (None, []):
            parts.append(f"{field}={_as_text(_with_names(value, names_by_key))}")
    return ", ".join(parts) or None
