"""Compares one listing with what is stored: stages the new versions and says what changed."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property, partial
from typing import Literal

from store.catalogue import Kind
from store.fingerprints import Fingerprinter
from store.writing.batch import Listing
from store.writing.changes import Change
from store.writing.differences import Document, differences
from store.writing.entities import Entities, Stored
from store.writing.feeds import Feed, Sighting
from store.writing.orders import Move
from store.writing.rematching import rematch
from store.writing.rows import IdentityRow
from store.writing.sameness import Sameness, looks_like_id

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

    def __post_init__(self) -> None:
        self._place = self.feed.site, self.kind.name
        self._sameness = cache(partial(Sameness, self.fingerprint, self.entities.ids_by_key))

    def run(self) -> list[Change]:
        known = self.entities.known(*self._place)
        observations = {
            entity.key: entity.__pydantic_serializer__.to_json(entity, exclude_unset=True)
            for entity in self.listing.entities
        }
        digests = {key: _digest(observation) for key, observation in observations.items()}
        new = {key: observations[key] for key in digests if key not in known}
        altered = [key for key, digest in digests.items() if key in known and known[key].digest != digest]
        left_out = known.keys() - digests.keys()
        stored = self.entities.load(*self._place, [*altered, *left_out])

        for key, old_key in self._rematch({key: stored[key].document for key in sorted(left_out)}, new).items():
            self.entities.rekey(*self._place, old_key, key)
            self.entities.has_rekeyed |= not self.listing.rekeys_singly
            stored[key] = stored[old_key]
            altered.append(key)
            left_out.remove(old_key)
            del new[key]

        changes: list[Change] = []
        for key, entity_id in self.entities.identify(*self._place, new).items():
            changes += self._add(key, entity_id, _observed(_NOTHING, new[key]), digests[key])
        for key in altered:
            changes += self._update(key, stored[key], _observed(stored[key].document, observations[key]), digests[key])
        unseen = {key for key in left_out if self.listing.unread or self.listing.is_unseen(stored[key].document.fields)}
        for key in sorted(left_out - unseen):
            changes += self._miss(stored[key])
        self.feed.memory.advance(self.listing, self.sighting, unseen)
        editors = self.listing.editors
        return [
            change._replace(actor=editors.get(change.thing.key)) if change.tracking == "config" else change
            for change in changes
            if change.tracking != "quiet"
        ]

    def moves(self, moves: list[Move], earliest_at: datetime) -> Iterator[Change]:
        entities = {entity.key: entity for entity in self.listing.entities} if moves else {}
        for key, entity_id, old_position, new_position in moves:
            fields = dict(entities.get(key, {}))
            thing = IdentityRow(entity_id, self.feed.controller, *self._place, key, self.kind.label(key, fields))
            change = partial(Change, self.kind, thing, earliest_at, self.finished_at, "moved", "config", "position")
            yield change(old_position, new_position, "routine" if self.listing.is_derived(fields) else None)

    def _rematch(self, vanished: dict[str, Document], appeared: dict[str, bytes]) -> dict[str, str]:
        def was_renumbered(old_key: str, new_key: str) -> bool:
            # Only ids are renumbered: another MAC is another machine.
            has_ids = all(any(map(looks_like_id, key.split("/"))) for key in (old_key, new_key))
            return has_ids and (
                self._was_upgraded(old_key) or self.entities.has_rekeyed or len(old_key) != len(new_key)
            )

        vanished = {key: document for key, document in vanished.items() if key not in self.listing.unread}
        if not vanished or not appeared:
            return {}
        ids = self.entities.ids_by_key()
        documents = {key: _observed(_NOTHING, observation) for key, observation in appeared.items()}
        return rematch(self.kind, vanished, documents, self.listing.lasting_id, ids, was_renumbered)

    def _add(self, key: str, entity_id: int, document: Document, digest: int) -> Iterator[Change]:
        thing = self.entities.add(self.feed.site, self.kind, key, entity_id, document, digest)
        memory = self.feed.memory
        if memory.complete_at and not memory.was_there_at_baseline(key, self.listing):
            yield self._came_or_went("added", thing, document, memory.complete_at)

    def _update(self, key: str, old: Stored, document: Document, digest: int | None) -> Iterator[Change]:
        before, was_upgraded = self._last_sighting(old.key), self._was_upgraded(old.key)
        unlogged = before.selection ^ self.sighting.selection | {self.listing.lasting_id or ""}
        sameness = self._sameness(was_upgraded=was_upgraded, has_rekeyed=self.entities.has_rekeyed)
        found = list(differences(self.kind, old.document, document, unlogged, self.listing.sources, sameness))
        differs = bool(found) or key != old.key or (document != old.document and sameness.may_be_renumbering)
        thing = self.entities.replace(self.feed.site, self.kind, key, old, document, digest, differs=differs)
        change = partial(Change, self.kind, thing, before.at, self.finished_at, "changed")
        # A list that is read for the first time fills in values that were there all along.
        if self.feed.memory.is_first_of_a_part(self.listing):
            found = [difference for difference in found if difference.old is not None]
        found = [difference for difference in found if difference.field not in self.listing.unlogged(document.fields)]
        is_derived = self.listing.is_derived(document.fields)
        for field, old_value, new_value, tracking in found:
            if was_upgraded and field not in self.kind.columns and None in (old_value, new_value):
                yield change(tracking, field, old_value, new_value, "upgrade")
            else:
                yield change(tracking, field, old_value, new_value, "routine" if is_derived else None)

    def _miss(self, old: Stored) -> Iterator[Change]:
        instead = self.listing.if_absent(old.document.fields)
        if instead is None:
            self.entities.remove(*self._place, old.key)
            thing = IdentityRow(old.entity_id, self.feed.controller, *self._place, old.key, old.name)
            yield self._came_or_went("removed", thing, old.document, self._last_sighting(old.key).at)
        elif (document := old.document.updated(instead, None)) != old.document:
            yield from self._update(old.key, old, document, digest=None)

    def _came_or_went(
        self, op: Literal["added", "removed"], thing: IdentityRow, document: Document, earliest_at: datetime
    ) -> Change:
        fields = document.fields
        summary = {name: fields.get(name) for name in self.kind.brief} or document.attributes
        summary = self._placements.get(thing.key, {}) | summary
        old, new = (None, summary) if op == "added" else (summary, None)
        change = Change(self.kind, thing, earliest_at, self.finished_at, op, self.kind.membership, None, old, new)
        if self._was_upgraded(thing.key) and self.listing.is_built_in(fields):
            return change._replace(significance="upgrade")
        return change._replace(significance="routine") if self.listing.is_derived(fields) else change

    @cached_property
    def _placements(self) -> dict[str, dict[str, object]]:
        return {
            key: {"policy": order.name or policy, "position": position}
            for policy, order in self.listing.orders.items()
            for position, key in enumerate(order.keys, 1)
            if key not in order.passive
        }

    def _last_sighting(self, key: str) -> Sighting:
        return self.feed.memory.overdue.get(key) or self.feed.memory.latest or self.sighting

    def _was_upgraded(self, key: str) -> bool:
        return self._last_sighting(key).version not in (None, self.sighting.version)


def _digest(observation: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(observation, digest_size=8).digest(), signed=True)


def _observed(stored: Document, observation: bytes) -> Document:
    fields = json.loads(observation)
    del fields["key"]
    attributes = fields.pop("attributes", None)
    return stored.updated(fields, attributes)
