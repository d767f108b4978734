"""Compares one listing with what is stored: stages the new versions and says what changed."""

import hashlib
import json
from collections.abc import Iterator, Set
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property, partial
from typing import Literal

from store.catalogue import Kind
from store.ingest.absence import out_of_sight
from store.ingest.change_log import Change
from store.ingest.diff import Difference, Document, differences
from store.ingest.equivalence import Sameness, looks_like_id
from store.ingest.feed_state import FeedRecord, LastRead
from store.ingest.listing import Listing
from store.ingest.rekeying import rematch
from store.ingest.rule_order import Move
from store.ingest.versions import Entities, FormerVersion, StoredEntity
from store.kinds.base import UNOBSERVED
from store.secrets.fingerprints import Fingerprinter
from store.tables import IdentityRow

_NOTHING = Document({}, {})


@dataclass
class Comparison:
    entities: Entities
    fingerprint: Fingerprinter
    kind: Kind
    feed: FeedRecord
    listing: Listing
    sighting: LastRead
    finished_at: datetime
    # Ids of the rules that are stored in `listing.problems.unread_policies`.
    in_unread_policies: Set[int]

    def __post_init__(self) -> None:
        self._place = self.feed.site, self.kind.name
        self._sameness = cache(partial(Sameness, self.fingerprint, self.entities.ids_by_key))
        # Names of things that are kept because a row without an identifier may be theirs.
        self.unconfirmed: list[str] = []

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

        # A key that is made of a name changes when more or less of that name is hidden.
        pairs = self.fingerprint.pair_up(sorted(left_out), new) if left_out and new else {}
        vanished = {key: stored[key].document for key in sorted(left_out - set(pairs.values()))}
        renumbered = self._rematch(vanished, {key: new[key] for key in new if key not in pairs})
        self.entities.has_rekeyed |= bool(renumbered) and not self.listing.comparison.new_keys_are_ordinary
        for key, old_key in (pairs | renumbered).items():
            self.entities.rekey(*self._place, old_key, key)
            stored[key] = stored[old_key]
            altered.append(key)
            left_out.remove(old_key)
            del new[key]

        changes: list[Change] = []
        ids = self.entities.identify(*self._place, new)
        formerly = {} if self.kind.membership == "quiet" else self.entities.formerly(ids.values())
        for key, entity_id in ids.items():
            changes += self._add(key, entity_id, _observed(_NOTHING, new[key]), digests[key], formerly.get(entity_id))
        for key in altered:
            changes += self._update(key, stored[key], _observed(stored[key].document, observations[key]), digests[key])
        absent = {key: stored[key] for key in left_out}
        hidden = out_of_sight(absent, self.listing, self.feed.memory, self.in_unread_policies)
        self.unconfirmed = sorted(stored[key].name for key in hidden.unidentified if self._would_change(stored[key]))
        unseen = hidden.unread | hidden.unidentified
        for key in sorted(left_out - unseen):
            changes += self._miss(stored[key])
        self.feed.memory.awaits_confirmation = not hidden.unidentified <= self.feed.memory.overdue.keys()
        self.feed.memory.advance(self.listing, self.sighting, unseen)
        self.feed.memory.behind_junk = hidden.suspects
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
            yield change(old_position, new_position, "routine" if self.listing.comparison.is_routine(fields) else None)

    def _rematch(self, vanished: dict[str, Document], appeared: dict[str, bytes]) -> dict[str, str]:
        def was_renumbered(old_key: str, new_key: str) -> bool:
            # Only ids are renumbered: another MAC is another machine.
            has_ids = all(any(map(looks_like_id, key.split("/"))) for key in (old_key, new_key))
            return has_ids and (
                self._was_upgraded(old_key) or self.entities.has_rekeyed or len(old_key) != len(new_key)
            )

        vanished = {key: document for key, document in vanished.items() if key not in self.listing.problems.unread_keys}
        if not vanished or not appeared:
            return {}
        ids = self.entities.ids_by_key()
        documents = {key: _observed(_NOTHING, observation) for key, observation in appeared.items()}
        return rematch(self.kind, vanished, documents, self.listing.comparison.stable_id_attribute, ids, was_renumbered)

    def _add(
        self, key: str, entity_id: int, document: Document, digest: int, former: FormerVersion | None
    ) -> Iterator[Change]:
        thing = self.entities.add(self.feed.site, self.kind, key, entity_id, document, digest)
        memory = self.feed.memory
        if memory.complete_at and not memory.was_there_at_baseline(key, self.listing):
            is_hideable = self.listing.problems.may_hide(document.fields)
            added_after = memory.seen_whole_at(self.listing, is_hideable=is_hideable) or memory.complete_at
            yield self._came_or_went("added", thing, document, added_after)
        if former:
            yield from self._changes_while_away(thing, former, document)

    def _changes_while_away(self, thing: IdentityRow, former: FormerVersion, document: Document) -> Iterator[Change]:
        """Compare a thing that has returned with what it was."""
        memory = self.feed.memory
        has_just_changed = self._was_upgraded(thing.key) or self._reselected(thing.key)
        was_upgraded = bool(has_just_changed or (memory.steady_since and memory.steady_since > former.last_seen_at))
        # What is not observed now is unknown, and no edit.
        now = former.document.updated(document.fields, document.attributes | dict.fromkeys(document.unseen, UNOBSERVED))
        sameness = self._sameness(was_upgraded=was_upgraded, has_rekeyed=self.entities.has_rekeyed)
        unlogged = {self.listing.comparison.stable_id_attribute or ""}
        found = differences(self.kind, former.document, now, unlogged, self.listing.comparison.covered_by, sameness)
        yield from self._logged(thing, list(found), document, former.last_seen_at, was_upgraded)

    def _update(self, key: str, old: StoredEntity, document: Document, digest: int | None) -> Iterator[Change]:
        was_upgraded = self._was_upgraded(old.key)
        unlogged = self._reselected(old.key) | {self.listing.comparison.stable_id_attribute or ""}
        sameness = self._sameness(was_upgraded=was_upgraded, has_rekeyed=self.entities.has_rekeyed)
        found = list(
            differences(self.kind, old.document, document, unlogged, self.listing.comparison.covered_by, sameness)
        )
        differs = bool(found) or key != old.key or (document != old.document and sameness.may_be_renumbering)
        thing = self.entities.replace(self.feed.site, self.kind, key, old, document, digest, differs=differs)
        # A list that is read for the first time fills in values that were there all along.
        if self.feed.memory.is_first_of_a_part(self.listing):
            found = [difference for difference in found if difference.old is not None]
        yield from self._logged(thing, found, document, self._last_sighting(old.key).at, was_upgraded)

    def _logged(
        self, thing: IdentityRow, found: list[Difference], document: Document, earliest_at: datetime, was_upgraded: bool
    ) -> Iterator[Change]:
        change = partial(Change, self.kind, thing, earliest_at, self.finished_at, "changed")
        unlogged = self.listing.comparison.unlogged_fields(document.fields) if found else ()
        is_derived = self.listing.comparison.is_routine(document.fields)
        for field, old_value, new_value, tracking in found:
            if field in unlogged:
                continue
            if was_upgraded and field not in self.kind.columns and None in (old_value, new_value):
                yield change(tracking, field, old_value, new_value, "upgrade")
            else:
                yield change(tracking, field, old_value, new_value, "routine" if is_derived else None)

    def _would_change(self, absent: StoredEntity) -> bool:
        """Return whether believing that a thing is absent would alter what is stored of it."""
        instead = self.listing.comparison.if_absent(absent.document.fields)
        return instead is None or absent.document.updated(instead, None) != absent.document

    def _miss(self, old: StoredEntity) -> Iterator[Change]:
        instead = self.listing.comparison.if_absent(old.document.fields)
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
        if self._was_upgraded(thing.key) and self.listing.comparison.is_built_in(fields):
            return change._replace(significance="upgrade")
        return change._replace(significance="routine") if self.listing.comparison.is_routine(fields) else change

    @cached_property
    def _placements(self) -> dict[str, dict[str, object]]:
        return {
            key: {"policy": order.name or policy, "position": position}
            for policy, order in self.listing.orders.items()
            for position, key in enumerate(order.keys, 1)
            if key not in order.passive
        }

    def _last_sighting(self, key: str) -> LastRead:
        return self.feed.memory.overdue.get(key) or self.feed.memory.latest or self.sighting

    def _reselected(self, key: str) -> frozenset[str]:
        """Return the attributes that have begun or ceased to be kept since the thing was last read."""
        return self._last_sighting(key).selection ^ self.sighting.selection

    def _was_upgraded(self, key: str) -> bool:
        return self._last_sighting(key).version not in (None, self.sighting.version)


def _digest(observation: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(observation, digest_size=8).digest(), signed=True)


def _observed(stored: Document, observation: bytes) -> Document:
    fields = json.loads(observation)
    del fields["key"]
    attributes = fields.pop("attributes", None)
    return stored.updated(fields, attributes)
