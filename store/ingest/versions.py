"""One controller's things during one batch: reads their current versions and stages the next ones."""

import json
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from store.addresses import Span, address_span, port_spans
from store.catalogue import Kind, texts_of
from store.ingest.diff import Document
from store.tables import AMONG_IDS, AMONG_TEXTS, EntityRow, IdentityRow, append, as_json


class KnownEntity(NamedTuple):
    entity_id: int
    # Of the observation that gave the current version. While it recurs, there is nothing to compare.
    digest: int | None


class StoredEntity(NamedTuple):
    entity_id: int
    key: str
    name: str
    document: Document
    valid_from: datetime


class FormerVersion(NamedTuple):
    """A thing as it was when it was removed."""

    document: Document
    last_seen_at: datetime


class Entities:
    def __init__(self, connection: DuckDBPyConnection, controller: str, at: datetime) -> None:
        self._connection, self._controller, self._at = connection, controller, at
        self._known: dict[tuple[str, str], dict[str, KnownEntity]] = defaultdict(dict)
        self._rows: list[EntityRow] = []
        self._identities: list[IdentityRow] = []
        self._closed: list[int] = []
        self._rekeyed: list[tuple[int, str, str]] = []
        # Whether this batch has shown that the controller gave its things new ids.
        self.has_rekeyed = False
        self._ids: dict[str, int] | None = None
        self._overwritten: list[int] = []
        [(self._last_id,)] = connection.execute("SELECT coalesce(max(entity_id), 0) FROM internal.identity").fetchall()
        self._last_stored_id = self._last_id
        self._remember("true")

    def _remember(self, condition: str, *parameters: str) -> None:
        for site, kind, key, entity_id, digest in self._connection.execute(
            f"SELECT site, kind, key, entity_id, digest FROM internal.entity WHERE controller = ? AND {condition}",
            [self._controller, *parameters],
        ).fetchall():
            self._known[site, kind][key] = KnownEntity(entity_id, digest)

    def known(self, site: str, kind: str) -> dict[str, KnownEntity]:
        """By key; it follows what is staged."""
        return self._known[site, kind]

    def ids_by_key(self) -> dict[str, int]:
        """Of every current thing, under any key that it has had."""
        if self._ids is None:
            self._ids = dict(
                self._connection.execute(
                    "SELECT key, entity_id FROM internal.former_key WHERE controller = ?", [self._controller]
                ).fetchall()
            )
            self._ids |= {key: entity_id for entity_id, _, key in self._rekeyed}
            self._ids |= {key: known.entity_id for things in self._known.values() for key, known in things.items()}
        return self._ids

    def rekey(self, site: str, kind: str, old_key: str, new_key: str) -> None:
        """The thing must then be replaced under its new key."""
        known = self.known(site, kind)
        known[new_key] = known.pop(old_key)
        self._rekeyed.append((known[new_key].entity_id, self._controller, old_key))
        self.ids_by_key()[new_key] = self.ids_by_key()[old_key] = known[new_key].entity_id

    def load(self, site: str, kind: str, keys: Collection[str]) -> dict[str, StoredEntity]:
        if not keys:
            return {}
        rows = self._connection.execute(
            f"SELECT key, entity_id, name, fields, attributes, valid_from FROM internal.entity "
            f"WHERE controller = ? AND site = ? AND kind = ? AND key {AMONG_TEXTS}",
            [self._controller, site, kind, as_json(list(keys))],
        ).fetchall()
        return {
            key: StoredEntity(entity_id, key, name, Document(json.loads(fields), json.loads(attributes)), valid_from)
            for key, entity_id, name, fields, attributes, valid_from in rows
        }

    def identify(self, site: str, kind: str, keys: Collection[str]) -> dict[str, int]:
        """Ids for things that are not current. One that was here before gets its old id back."""
        if not keys:
            return {}
        ids: dict[str, int] = dict(
            self._connection.execute(
                f"SELECT key, entity_id FROM internal.identity "
                f"WHERE controller = ? AND site = ? AND kind = ? AND key {AMONG_TEXTS}",
                [self._controller, site, kind, as_json(list(keys))],
            ).fetchall()
        )
        for key in sorted(set(keys) - ids.keys()):
            self._last_id = ids[key] = self._last_id + 1
        return ids

    def formerly(self, entity_ids: Collection[int]) -> dict[int, FormerVersion]:
        """Return, by id, the last version of each of these things that has been here before."""
        returning = as_json([entity_id for entity_id in entity_ids if entity_id <= self._last_stored_id])
        if returning == "[]":
            return {}
        rows = self._connection.execute(
            f"""
            SELECT entity_id, arg_max(fields, valid_to), arg_max(attributes, valid_to),
                greatest(max(valid_from), any_value(removal.earliest_at))
            FROM internal.closed_version LEFT JOIN (
                SELECT entity_id, max(coalesce(polled_after, earliest_at)) AS earliest_at FROM internal.change
                WHERE op = 'removed' AND entity_id {AMONG_IDS} GROUP BY 1
            ) removal USING (entity_id)
            WHERE entity_id {AMONG_IDS} GROUP BY 1
            """,
            [returning, returning],
        ).fetchall()
        return {
            entity_id: FormerVersion(Document(json.loads(fields), json.loads(attributes)), last_seen_at)
            for entity_id, fields, attributes, last_seen_at in rows
        }

    def add(
        self, site: str, kind: Kind, key: str, entity_id: int, document: Document, digest: int | None
    ) -> IdentityRow:
        identity = IdentityRow(entity_id, self._controller, site, kind.name, key, kind.label(key, document.fields))
        self._identities.append(identity)
        self._stage(identity, kind, document, self._at, digest)
        return identity

    def replace(
        self,
        site: str,
        kind: Kind,
        key: str,
        old: StoredEntity,
        document: Document,
        digest: int | None,
        *,
        differs: bool,
    ) -> IdentityRow:
        """Start a new version or, where only the spelling differs, rewrite the current one."""
        identity = IdentityRow(old.entity_id, self._controller, site, kind.name, key, kind.label(key, document.fields))
        if (identity.key, identity.name) != (old.key, old.name):
            self._identities.append(identity)
        (self._closed if differs else self._overwritten).append(old.entity_id)
        self._stage(identity, kind, document, self._at if differs else old.valid_from, digest)
        return identity

    def remove(self, site: str, kind: str, key: str) -> None:
        # Its key stays traceable for this batch, in which whatever used it will point elsewhere.
        self.ids_by_key()
        self._closed.append(self.known(site, kind).pop(key).entity_id)

    def restore(self, site: str, kind: str, closed_at: datetime) -> None:
        """Bring back what was closed when its site went away, so that there is something to compare with."""
        self._connection.execute(
            "INSERT INTO internal.entity BY NAME SELECT * EXCLUDE (valid_to) REPLACE (? AS valid_from) "
            "FROM internal.closed_version WHERE controller = ? AND site = ? AND kind = ? AND valid_to = ?",
            [self._at, self._controller, site, kind, closed_at],
        )
        self._remember("site = ? AND kind = ?", site, kind)

    def flush(self) -> None:
        if self._closed:
            self._connection.execute(
                f"INSERT INTO internal.closed_version BY NAME SELECT * EXCLUDE (digest), ? AS valid_to "
                f"FROM internal.entity WHERE valid_from < ? AND entity_id {AMONG_IDS}",
                [self._at, self._at, as_json(self._closed)],
            )
        self._delete("entity", self._closed + self._overwritten)
        append(self._connection, "entity", EntityRow._fields, self._rows)
        self._delete("identity", [identity.entity_id for identity in self._identities])
        append(self._connection, "identity", IdentityRow._fields, self._identities)
        append(self._connection, "former_key", ("entity_id", "controller", "key"), self._rekeyed)

    def _delete(self, table: str, ids: list[int]) -> None:
        if ids:
            self._connection.execute(f"DELETE FROM internal.{table} WHERE entity_id {AMONG_IDS}", [as_json(ids)])

    def _stage(
        self, identity: IdentityRow, kind: Kind, document: Document, valid_from: datetime, digest: int | None
    ) -> None:
        self.known(identity.site, kind.name)[identity.key] = KnownEntity(identity.entity_id, digest)
        if self._ids is not None:
            self._ids[identity.key] = identity.entity_id
        fields = document.fields
        search, spans = _lookups(kind, identity.key, fields)
        self._rows.append(
            EntityRow(
                *identity,
                mac=fields.get("mac"),
                ip=fields.get("ip"),
                search=search,
                spans=spans,
                fields=as_json(fields),
                attributes=as_json(document.attributes),
                valid_from=valid_from,
                digest=digest,
                online=fields.get("online"),
            )
        )


def _lookups(kind: Kind, key: str, fields: dict[str, Any]) -> tuple[str, list[dict[str, Any]]]:
    """The text and the spans that `find` searches, so that it need not parse any JSON."""
    texts, spans = [], []
    for column in kind.searchable:
        for value in texts_of(fields.get(column.name)):
            texts.append(value)
            if column.role == "ports":
                spans += [_span(column.name, span) for span in port_spans(value)]
            elif column.role == "address" and (span := address_span(value)):
                spans.append(_span(column.name, span))
    if kind.columns["name"].role and kind.label(key, fields) == key:
        texts.append(key)
    return "\n".join(dict.fromkeys(texts)).casefold(), spans


def _span(field: str, span: Span) -> dict[str, Any]:
    # As text, because the appender gives a list's numbers one type, and none holds both 0 and the top of IPv6.
    return {"field": field, "family": span.family, "low": str(span.low), "high": str(span.high), "mask": span.mask}
