"""Rows of the internal tables, and moving them in and out of DuckDB."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection


class IdentityRow(NamedTuple):
    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str


class EntityRow(NamedTuple):
    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str
    mac: str | None
    ip: str | None
    search: str
    spans: list[dict[str, Any]]
    fields: str
    attributes: str
    valid_from: datetime
    digest: int | None
    online: bool | None


class PollRow(NamedTuple):
    started_at: datetime
    finished_at: datetime
    controller: str
    site: str
    kind: str
    status: str
    error: str | None


class GapRow(NamedTuple):
    started_at: datetime
    ended_at: datetime
    controller: str
    site: str
    kind: str
    reason: str


# Bind `as_json(values)` to these. One JSON parameter loads several times faster than a Python list.
AMONG_TEXTS = "IN (SELECT unnest(?::JSON::VARCHAR[]))"
AMONG_IDS = "IN (SELECT unnest(?::JSON::INTEGER[]))"

# Questions and views look for fields as text, so these separators are part of the format.
as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=list).encode


def append(connection: DuckDBPyConnection, table: str, columns: Iterable[str], rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        appender = connection.appender(f"internal.{table}", columns=list(columns))
        appender.append_rows(rows)
        appender.flush()
