"""The field-level change log. Rows are written last in a batch, once every reference has a name."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal, NamedTuple

from duckdb import DuckDBPyConnection

from store.catalogue import Kind, Tracking
from store.ingest.equivalence import looks_like_id
from store.secrets.fingerprints import canonical
from store.tables import AMONG_TEXTS, IdentityRow, append, as_json

_COLUMNS = (
    *("observed_at", "earliest_at", "latest_at"),
    *IdentityRow._fields,
    *("op", "category", "significance", "field"),
    *("old_value", "new_value", "old_reference", "new_reference"),
    *("actor", "actor_certainty"),
)


class Change(NamedTuple):
    kind: Kind
    thing: IdentityRow
    earliest_at: datetime
    latest_at: datetime
    op: Literal["added", "removed", "changed", "moved"]
    tracking: Tracking
    field: str | None
    # For an addition or a removal: what to summarize it by.
    old: Any
    new: Any
    significance: Literal["routine", "upgrade"] | None = None
    # Until the log tells better.
    actor: str | None = None


def write_changes(connection: DuckDBPyConnection, controller: str, at: datetime, changes: list[Change]) -> None:
    if not changes:
        return
    keys = {key for change in changes for key in _referenced(change)}
    names: dict[str, str] = dict(
        connection.execute(
            f"SELECT key, arg_min(name, name = key) FROM internal.any_key "
            f"WHERE controller = ? AND key {AMONG_TEXTS} GROUP BY key",
            [controller, as_json(keys)],
        ).fetchall()
    )
    append(connection, "change", _COLUMNS, [_row(change, at, names) for change in changes])


def _row(change: Change, at: datetime, names: dict[str, str]) -> tuple[Any, ...]:
    own_names = {key: names[key] for key in _referenced(change) if key in names}
    sides = (change.old, change.new)
    if change.field is None:
        values = [_summary(side or {}, own_names) for side in sides]
    else:
        values = [_text(_named(side, own_names)) for side in sides]
    references = [_text(side) if own_names and change.field else None for side in sides]
    category = "config" if change.tracking == "config" else "state"
    significance = "routine" if change.tracking == "routine" else "notable"
    return (
        *(at, change.earliest_at, change.latest_at),
        *change.thing,
        *(change.op, category, change.significance or significance, change.field),
        *values,
        *references,
        *(change.actor, change.actor and "likely"),
    )


def _referenced(change: Change) -> Iterator[str]:
    if change.field is None:
        fields = change.old or change.new or {}
        yield from _texts([fields.get(column.name) for column in change.kind.references])
    elif change.field not in change.kind.columns:
        # Attributes do not declare their references, so whatever looks like an id is tried as one.
        yield from filter(looks_like_id, _texts([change.old, change.new]))
    elif change.kind.columns[change.field].refers_to:
        yield from _texts([change.old, change.new])


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts(list(value.values()))


def _named(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    if isinstance(value, dict):
        return {name: _named(item, names) for name, item in value.items()}
    return names.get(value, value) if isinstance(value, str) else value


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return as_json(value) if isinstance(value, dict | list) else canonical(value)


def _summary(shown: dict[str, Any], names: dict[str, str]) -> str | None:
    parts = [f"{name}={_text(_named(value, names))}" for name, value in shown.items() if value not in (None, [])]
    return ", ".join(parts) or None
