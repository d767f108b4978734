"""Reads the current versions of one controller's entities during one batch, and stages the next ones."""

import json
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from store.catalogue import Kind
from store.ingest.batch import SiteAndKind
from store.ingest.diff import Document
from store.ingest.search_terms import search_terms
from store.ingest.sql_files import read_sql
from store.table_rows import IN_IDS, IN_TEXTS, EntityRow, IdentityRow, append, as_json


class KnownEntity(NamedTuple):
    """The little that is kept in memory of every current entity."""

    entity_id: int
    # A hash of the entity as it was last listed. While polls give the same hash, there is nothing to compare.
    digest: int | None


class StoredEntity(NamedTuple):
    """An entity's current version, loaded in full."""

    entity_id: int
    key: str
    name: str
    document: Document
    valid_from: datetime


class FormerVersion(NamedTuple):
    """An entity as it was when it was removed."""

    document: Document
    last_seen_at: datetime


class _FormerKeyRow(NamedTuple):
    """A row of the table internal.former_key."""

    entity_id: int
    controller: str
    key: str


class EntityWriter:
    """Stages the new versions of one controller's entities during one batch, and writes them at `flush`."""

    def __init__(self, connection: DuckDBPyConnection, controller: str, polled_at: datetime) -> None:
        self._connection = connection
        self._controller = controller
        self._polled_at = polled_at
        # Whether this batch has shown that the controller gave its entities new keys.
        self.has_rekeyed = False

        self._known: dict[SiteAndKind, dict[str, KnownEntity]] = defaultdict(dict)
        self._load_known()
        # Loaded when it is first needed.
        self._ids_by_key: dict[str, int] | None = None
        [(last_id,)] = connection.execute("SELECT coalesce(max(entity_id), 0) FROM internal.identity").fetchall()
        self._last_stored_id: int = last_id
        self._last_assigned_id: int = last_id

        self._new_versions: list[EntityRow] = []
        self._new_identities: list[IdentityRow] = []
        self._former_keys: list[_FormerKeyRow] = []
        # The entities whose current version goes into the history, and those whose current version is rewritten.
        self._closed_ids: list[int] = []
        self._overwritten_ids: list[int] = []

    def known(self, site: str, kind: str) -> dict[str, KnownEntity]:
        """Return a feed's current entities by key. The dictionary follows what is staged."""
        return self._known[site, kind]

    def ids_by_key(self) -> dict[str, int]:
        """Return entity ids by key: the key of each current entity, and every key that a renumbering has replaced."""
        if self._ids_by_key is None:
            rows = self._connection.execute(
                "SELECT key, entity_id FROM internal.former_key WHERE controller = ?", [self._controller]
            ).fetchall()
            ids: dict[str, int] = dict(rows)
            ids |= {former.key: former.entity_id for former in self._former_keys}
            for entities in self._known.values():
                ids |= {key: entity.entity_id for key, entity in entities.items()}
            self._ids_by_key = ids
        return self._ids_by_key

    def load(self, site: str, kind: str, keys: Collection[str]) -> dict[str, StoredEntity]:
        """Return the current versions of these entities, by key."""
        if not keys:
            return {}
        rows = self._connection.execute(
            f"SELECT key, entity_id, name, fields, attributes, valid_from FROM internal.entity "
            f"WHERE controller = ? AND site = ? AND kind = ? AND key {IN_TEXTS}",
            [self._controller, site, kind, as_json(list(keys))],
        ).fetchall()
        return {
            key: StoredEntity(entity_id, key, name, _parse_document(fields, attributes), valid_from)
            for key, entity_id, name, fields, attributes, valid_from in rows
        }

    def assign_ids(self, site: str, kind: str, keys: Collection[str]) -> dict[str, int]:
        """Return an entity id for each of these keys, none of which belongs to a current entity.

        An entity that was removed and has returned gets its old id back. Any other gets the next free id.
        """
        if not keys:
            return {}
        rows = self._connection.execute(
            f"SELECT key, entity_id FROM internal.identity "
            f"WHERE controller = ? AND site = ? AND kind = ? AND key {IN_TEXTS}",
            [self._controller, site, kind, as_json(list(keys))],
        ).fetchall()
        ids: dict[str, int] = dict(rows)
        for key in sorted(set(keys) - ids.keys()):
            self._last_assigned_id += 1
            ids[key] = self._last_assigned_id
        return ids

    def former_versions(self, entity_ids: Collection[int]) -> dict[int, FormerVersion]:
        """Return, by id, the last version of each of these entities that has been here before."""
        # Ids are handed out in rising order, so any up to the last stored one is from an earlier batch.
        returning_ids = [entity_id for entity_id in entity_ids if entity_id <= self._last_stored_id]
        if not returning_ids:
            return {}
        parameters = {"entity_ids": as_json(returning_ids)}
        rows = self._connection.execute(read_sql("former_versions.sql"), parameters).fetchall()
        return {
            entity_id: FormerVersion(_parse_document(fields, attributes), last_seen_at)
            for entity_id, fields, attributes, last_seen_at in rows
        }

    def add(
        self, site: str, kind: Kind, key: str, entity_id: int, document: Document, digest: int | None
    ) -> IdentityRow:
        """Stage the first version of an entity that is new or has returned.

        `digest` is a hash of the entity as this poll listed it, by which the next poll can tell that it is unchanged.
        """
        identity = IdentityRow(entity_id, self._controller, site, kind.name, key, kind.label(key, document.fields))
        self._new_identities.append(identity)
        self._stage_version(identity, kind, document, self._polled_at, digest)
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
        is_new_version: bool,
    ) -> IdentityRow:
        """Stage `document` as the content of the stored entity `old`, and return the entity's id, key and name.

        With `is_new_version`, the current version goes into the history. Without, the content means the same as before,
        and the current version is rewritten in place. `digest` is a hash of the entity as this poll listed it, or None
        if the poll did not list it.
        """
        identity = IdentityRow(old.entity_id, self._controller, site, kind.name, key, kind.label(key, document.fields))
        if identity.key != old.key or identity.name != old.name:
            self._new_identities.append(identity)
        if is_new_version:
            self._closed_ids.append(old.entity_id)
            self._stage_version(identity, kind, document, self._polled_at, digest)
        else:
            self._overwritten_ids.append(old.entity_id)
            self._stage_version(identity, kind, document, old.valid_from, digest)
        return identity

    def rekey(self, site: str, kind: str, old_key: str, new_key: str) -> None:
        """Give an entity a new key. The caller must then `replace` it under that key."""
        known = self.known(site, kind)
        entity = known.pop(old_key)
        known[new_key] = entity
        self._former_keys.append(_FormerKeyRow(entity.entity_id, self._controller, old_key))
        # Both keys lead to the entity, so that a reference by the old key equals one by the new.
        self.ids_by_key().update({new_key: entity.entity_id, old_key: entity.entity_id})

    def remove(self, site: str, kind: str, key: str) -> None:
        """Stage the end of an entity's current version, with no next one."""
        # Fill the cache of ids while it still has this entity. What referred to it is compared later in this batch, and
        # an unknown old id could pass for a renumbered one.
        self.ids_by_key()
        entity = self.known(site, kind).pop(key)
        self._closed_ids.append(entity.entity_id)

    def restore(self, site: str, kind: str, closed_at: datetime) -> None:
        """Make a feed's entities current again when its site returns, so that a listing can be compared with them.

        `closed_at` is when the site went away. The versions that ended at that moment are copied from the history.
        """
        self._connection.execute(
            "INSERT INTO internal.entity BY NAME SELECT * EXCLUDE (valid_to) REPLACE (? AS valid_from) "
            "FROM internal.closed_version WHERE controller = ? AND site = ? AND kind = ? AND valid_to = ?",
            [self._polled_at, self._controller, site, kind, closed_at],
        )
        self._load_known(only_feed=(site, kind))

    def flush(self) -> None:
        """Write what has been staged."""
        # Move the versions that end now into the history. `valid_from < ?` leaves out one that also began in this poll,
        # as one from `restore` does: it never held.
        if self._closed_ids:
            self._connection.execute(
                f"INSERT INTO internal.closed_version BY NAME SELECT * EXCLUDE (digest), ? AS valid_to "
                f"FROM internal.entity WHERE valid_from < ? AND entity_id {IN_IDS}",
                [self._polled_at, self._polled_at, as_json(self._closed_ids)],
            )
        self._delete("entity", self._closed_ids + self._overwritten_ids)
        append(self._connection, "entity", EntityRow._fields, self._new_versions)
        self._delete("identity", [identity.entity_id for identity in self._new_identities])
        append(self._connection, "identity", IdentityRow._fields, self._new_identities)
        append(self._connection, "former_key", _FormerKeyRow._fields, self._former_keys)

    def _load_known(self, only_feed: SiteAndKind | None = None) -> None:
        """Load the id and the digest of the controller's current entities, or of those of one feed."""
        query = "SELECT site, kind, key, entity_id, digest FROM internal.entity WHERE controller = ?"
        parameters = [self._controller]
        if only_feed:
            query += " AND site = ? AND kind = ?"
            parameters += only_feed
        for site, kind, key, entity_id, digest in self._connection.execute(query, parameters).fetchall():
            self._known[site, kind][key] = KnownEntity(entity_id, digest)

    def _delete(self, table: str, entity_ids: list[int]) -> None:
        """Delete these entities' rows from an internal table."""
        if entity_ids:
            self._connection.execute(f"DELETE FROM internal.{table} WHERE entity_id {IN_IDS}", [as_json(entity_ids)])

    def _stage_version(
        self, identity: IdentityRow, kind: Kind, document: Document, valid_from: datetime, digest: int | None
    ) -> None:
        """Stage a row that becomes an entity's current version."""
        self.known(identity.site, kind.name)[identity.key] = KnownEntity(identity.entity_id, digest)
        # Keep this cache up to date, if it has been loaded.
        if self._ids_by_key is not None:
            self._ids_by_key[identity.key] = identity.entity_id
        fields = document.fields
        terms = search_terms(kind, identity.key, fields)
        self._new_versions.append(
            EntityRow(
                *identity,
                mac=fields.get("mac"),
                ip=fields.get("ip"),
                search=terms.text,
                spans=terms.spans,
                fields=as_json(fields),
                attributes=as_json(document.attributes),
                valid_from=valid_from,
                digest=digest,
                online=fields.get("online"),
            )
        )


def _parse_document(fields: str, attributes: str) -> Document:
    """Return a version's content, given its two JSON columns."""
    return Document(json.loads(fields), json.loads(attributes))
