"""The rows of the internal tables as records, and the means to pass many values to DuckDB at once."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection


class IdentityRow(NamedTuple):
    """A row of internal.identity: an entity that has ever been seen, under its latest key and name."""

    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str


class EntityRow(NamedTuple):
    """A row of internal.entity: the current version of an entity."""

    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str
    mac: str | None
    ip: str | None
    # The texts, and the runs of addresses and ports, that `find` searches.
    search: str
    spans: list[dict[str, Any]]
    # The declared columns and the vendor's own attributes, each as a JSON document.
    fields: str
    attributes: str
    valid_from: datetime
    # A hash of the entity as it was listed, by which a poll sees quickly that nothing has changed.
    digest: int | None
    online: bool | None


class PollRow(NamedTuple):
    """A row of internal.poll: one attempt to read a feed."""

    started_at: datetime
    finished_at: datetime
    controller: str
    site: str
    kind: str
    status: str
    error: str | None


class GapRow(NamedTuple):
    """A row of internal.gap: a time between two good polls of a feed in which polls failed or were not made."""

    started_at: datetime
    ended_at: datetime
    controller: str
    site: str
    kind: str
    reason: str


# SQL that tests whether a value is in a list; its parameter is `as_json(values)`.
# One JSON parameter loads several times faster than a Python list.
IN_TEXTS = "IN (SELECT unnest(?::JSON::VARCHAR[]))"
IN_IDS = "IN (SELECT unnest(?::JSON::INTEGER[]))"

# Returns a value as compact JSON text.
# Questions and views look for fields as text, so these separators are part of the format.
as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=list).encode


def append(connection: DuckDBPyConnection, table: str, columns: Iterable[str], rows: Sequence[Sequence[Any]]) -> None:
    """Add rows to an internal table. Each row has a value for each of `columns`, in that order."""
    if rows:
        appender = connection.appender(f"internal.{table}", columns=list(columns))
        appender.append_rows(rows)
        appender.flush()
