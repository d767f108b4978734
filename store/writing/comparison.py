"""Compares one listing with what is stored: stages the new versions and says what changed."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from store.catalogue import Kind
from store.fingerprints import Fingerprinter
from store.writing.batch import Listing
from store.writing.changes import Change
from store.writing.differences import Document, differences
from store.writing.entities import Entities, Stored
from store.writing.feeds import Feed, Sighting
from store.writing.rows import IdentityRow

_NOTHING = Document({}, {})


@dataclass
class Comparison:
    entities: Entities
    fingerprint: Fingerprinter
    kind: Kind
    feed: Feed
    listing: Listing
    sighting: Sighting
    finished_at: datetime

    def run(self) -> list[Change]:
        known = self.entities.known(self.feed.site, self.kind.name)
        observations = {
            entity.key: entity.__pydantic_serializer__.to_json(entity, exclude_unset=True)
            for entity in self.listing.entities
        }
        digests = {key: _digest(observation) for key, observation in observations.items()}
        new = [key for key in digests if key not in known]
        altered = [key for key, digest in digests.items() if key in known and known[key].digest != digest]
        left_out = known.keys() - digests.keys()
        absent = [] if self.listing.unread else sorted(left_out)

        stored = self.entities.load(self.feed.site, self.kind.name, altered + absent)
        changes: list[Change] = []
        for key, entity_id in self.entities.identify(self.feed.site, self.kind.name, new).items():
            changes += self._add(key, entity_id, _observed(_NOTHING, observations[key]), digests[key])
        for key in altered:
            document = _observed(stored[key].document, observations[key])
            changes += self._update(key, stored[key], document, digests[key])
        for key in absent:
            changes += self._miss(key, stored[key])
        self.feed.memory.advance(self.listing, self.sighting, left_out if self.listing.unread else set())
        return [change for change in changes if change.tracking != "quiet"]

    def _add(self, key: str, entity_id: int, document: Document, digest: int) -> Iterator[Change]:
        thing = self.entities.add(self.feed.site, self.kind, key, entity_id, document, digest)
        memory = self.feed.memory
        if memory.complete_at and not memory.was_there_at_baseline(key, self.listing):
            change = partial(Change, self.kind, thing, memory.complete_at, self.finished_at)
            yield change("added", self.kind.membership, None, None, document.fields)

    def _update(self, key: str, old: Stored, document: Document, digest: int | None) -> Iterator[Change]:
        before = self._last_sighting(key)
        remapped = before.selection ^ self.sighting.selection
        found = list(differences(self.kind, old.document, document, remapped, self.listing.sources, self.fingerprint))
        thing = self.entities.replace(self.feed.site, self.kind, key, old, document, digest, differs=bool(found))
        upgraded = before.version is not None and before.version != self.sighting.version
        change = partial(Change, self.kind, thing, before.at, self.finished_at, "changed")
        for field, old_value, new_value, tracking in found:
            came_or_went = field not in self.kind.columns and None in (old_value, new_value)
            yield change(tracking, field, old_value, new_value, upgraded and came_or_went)

    def _miss(self, key: str, old: Stored) -> Iterator[Change]:
        instead = self.listing.if_absent(old.document.fields)
        if instead is None:
            self.entities.remove(self.feed.site, self.kind.name, key)
            thing = IdentityRow(old.entity_id, self.feed.controller, self.feed.site, self.kind.name, key, old.name)
            change = partial(Change, self.kind, thing, self._last_sighting(key).at, self.finished_at)
            yield change("removed", self.kind.membership, None, old.document.fields, None)
        elif (document := old.document.updated(instead, None)) != old.document:
            yield from self._update(key, old, document, digest=None)

    def _last_sighting(self, key: str) -> Sighting:
        return self.feed.memory.overdue.get(key) or self.feed.memory.latest or self.sighting


def _digest(observation: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(observation, digest_size=8).digest(), signed=True)


def _observed(stored: Document, observation: bytes) -> Document:
    fields = json.loads(observation)
    del fields["key"]
    attributes = fields.pop("attributes", None)
    return stored.updated(fields, attributes)
