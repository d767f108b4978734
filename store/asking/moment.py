"""The network at one time, loaded a kind at a time, for questions that reason across kinds."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from store.asking.question import Context
from store.asking.selection import EVERYTHING, Sql
from store.asking.things import versions


@dataclass(eq=False)
class Item:
    """One version of a thing. `item["field"]` is None where unknown, and references are keys."""

    entity_id: int
    controller: str
    site: str
    kind: str
    key: str
    name: str
    valid_from: datetime
    fields: dict[str, Any]
    attributes_json: str

    def __getitem__(self, field: str) -> Any:
        return self.fields.get(field)

    @cached_property
    def attributes(self) -> dict[str, Any]:
        attributes: dict[str, Any] = json.loads(self.attributes_json)
        return attributes


class Moment:
    def __init__(self, context: Context, at: datetime | None, where: Sql = EVERYTHING) -> None:
        self.context, self.at, self.where = context, at, where
        self.time = at or context.now
        # So that an answer can say how fresh the kinds are that it rests on.
        self.kinds_read: set[str] = set()
        self._loaded: dict[str, list[Item]] = {}

    def all(self, kind: str) -> list[Item]:
        if kind not in self._loaded:
            self._loaded[kind] = self.some([kind], EVERYTHING)
        return self._loaded[kind]

    def some(self, kinds: list[str], where: Sql) -> list[Item]:
        self.kinds_read.update(kinds)
        if not any(kind in self._collected for kind in kinds):
            return []
        where = self.where.also(f"kind IN ({', '.join('?' * len(kinds))})", *kinds).meeting(where)
        source = versions(where, self.at)
        rows = self.context.snapshot.rows(
            "SELECT entity_id, controller, site, kind, key, name, valid_from, fields, attributes "
            f"FROM {source.text} ORDER BY entity_id",
            source.parameters,
        )
        documents = json.loads(f"[{','.join([row[7] for row in rows])}]")
        return [Item(*row[:7], fields, row[8]) for row, fields in zip(rows, documents, strict=True)]  # type: ignore[call-arg]

    @cached_property
    def _collected(self) -> set[str]:
        return {feed.kind for feed in self.context.snapshot.feeds if feed.things or self.at}
