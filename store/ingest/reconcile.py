"""Compares one listing with what is stored: stages the new versions and says what changed."""

import hashlib
import json
from collections.abc import Set

from store.catalogue import Kind
from store.ingest.absence import find_out_of_sight
from store.ingest.change_builder import ChangeBuilder
from store.ingest.change_log import Change
from store.ingest.diff import Difference, Document, find_differences
from store.ingest.equivalence import Equivalence, looks_like_id
from store.ingest.feed_state import FeedRecord, LastRead
from store.ingest.listing import Listing
from store.ingest.rekeying import match_new_keys
from store.ingest.versions import EntityWriter, FormerVersion, StoredEntity
from store.kinds.base import UNOBSERVED
from store.secrets.fingerprints import Fingerprinter
from store.table_rows import IdentityRow


class Reconciler:
    """Brings the stored entities of one feed into line with one listing.

    An observation is a listed entity as JSON, with only the fields that the mapping has set. Its digest is stored
    with the entity, so that an entity that is listed exactly as before need not be loaded or compared.
    """

    def __init__(
        self,
        entities: EntityWriter,
        fingerprint: Fingerprinter,
        kind: Kind,
        feed: FeedRecord,
        listing: Listing,
        this_read: LastRead,
        change_builder: ChangeBuilder,
    ) -> None:
        self._entities = entities
        self._fingerprint = fingerprint
        self._kind = kind
        self._feed = feed
        self._state = feed.memory
        self._listing = listing
        self._comparison = listing.comparison
        self._this_read = this_read
        self._change_builder = change_builder
        # By key: each listed entity as JSON, with only the fields that the mapping has set.
        self._observations = {
            entity.key: entity.__pydantic_serializer__.to_json(entity, exclude_unset=True)
            for entity in listing.entities
        }
        self._digests = {key: _digest(observation) for key, observation in self._observations.items()}
        self._equivalences: dict[tuple[bool, bool], Equivalence] = {}
        self._changes: list[Change] = []
        # After `run`: the names of the entities that are kept because a row without a key may be theirs.
        self.unconfirmed_names: list[str] = []

    def run(self, rules_in_unread_policies: Set[int]) -> list[Change]:
        """Stage the new versions, update the feed's state and return the changes to log.

        `rules_in_unread_policies` are the ids of the stored rules whose policy could not be read.
        """
        # A digest is a hash of an entity as it was listed. One whose digest is as before is not even loaded.
        known = self._entities.known(self._feed.site, self._kind.name)
        new_keys = [key for key in self._digests if key not in known]
        altered_keys = [key for key, digest in self._digests.items() if key in known and known[key].digest != digest]
        unlisted_keys = known.keys() - self._digests.keys()
        stored = self._entities.load(self._feed.site, self._kind.name, [*altered_keys, *unlisted_keys])
        unlisted = {key: stored[key] for key in sorted(unlisted_keys)}

        # An entity whose key has changed is an altered one, not a removal and an addition.
        old_keys = self._find_old_keys(new_keys, unlisted)
        for key, old_key in old_keys.items():
            self._entities.rekey(self._feed.site, self._kind.name, old_key, key)
            stored[key] = unlisted.pop(old_key)
            altered_keys.append(key)

        self._add_all([key for key in new_keys if key not in old_keys])
        for key in altered_keys:
            document = _apply_observation(stored[key].document, self._observations[key])
            self._update(key, stored[key], document, self._digests[key])
        self._settle_unlisted(unlisted, rules_in_unread_policies)
        return self._changes_to_log()

    def _find_old_keys(self, new_keys: list[str], unlisted: dict[str, StoredEntity]) -> dict[str, str]:
        """Return {new key: old key} for the listed entities that have been stored under another key until now."""
        if not new_keys or not unlisted:
            return {}
        # A key that is made of a name is "respelled" when a secret in that name begins or ceases to be hidden.
        respelled = self._fingerprint.pair_up(list(unlisted), new_keys)
        # The entity of a row that could not be read is still there, so no new key can be its successor.
        not_vanished = {*respelled.values(), *self._listing.problems.unread_keys}
        vanished = {key: entity.document for key, entity in unlisted.items() if key not in not_vanished}
        appeared_keys = [key for key in new_keys if key not in respelled]
        if not vanished or not appeared_keys:
            return respelled

        renumbered = match_new_keys(
            self._kind,
            vanished,
            appeared={key: self._first_document(key) for key in appeared_keys},
            stable_id_attribute=self._comparison.stable_id_attribute,
            ids_by_key=self._entities.ids_by_key(),
            may_be_renumbered=self._may_be_renumbered,
        )
        # From here on, the rest of the batch allows for other ids having been renumbered too.
        if renumbered and not self._comparison.new_keys_are_ordinary:
            self._entities.has_rekeyed = True
        return respelled | renumbered

    def _may_be_renumbered(self, old_key: str, new_key: str) -> bool:
        """Return whether there is cause to think that the controller has turned the one key into the other."""
        # Only ids are renumbered: another MAC is another machine.
        if not (_contains_id(old_key) and _contains_id(new_key)):
            return False
        return self._was_upgraded(old_key) or self._entities.has_rekeyed or len(old_key) != len(new_key)

    def _add_all(self, keys: list[str]) -> None:
        """Stage the listed entities that are not stored as current, whether they are new or have returned."""
        ids = self._entities.assign_ids(self._feed.site, self._kind.name, keys)
        # A kind whose additions and removals are not logged ("quiet") has no edits logged on a return either.
        former_versions = {} if self._kind.membership == "quiet" else self._entities.former_versions(ids.values())
        for key, entity_id in ids.items():
            document = self._first_document(key)
            identity = self._entities.add(self._feed.site, self._kind, key, entity_id, document, self._digests[key])
            self._log_addition(identity, document)
            if entity_id in former_versions:
                self._log_edits_while_away(identity, former_versions[entity_id], document)

    def _log_addition(self, identity: IdentityRow, document: Document) -> None:
        """Log that an entity was added, unless it may have been there since the feed's first poll."""
        # `complete_at` is the last poll that overlooked nothing. It is None while the first listing is being stored.
        state = self._state
        if state.complete_at is None or state.was_there_at_baseline(identity.key, self._listing):
            return
        # The addition is dated between this poll and the last one that would have shown the entity.
        is_in_unread_part = self._listing.problems.may_hide(document.fields)
        added_after = state.last_seen_whole_at(self._listing, is_in_unread_part=is_in_unread_part) or state.complete_at
        was_upgraded = self._was_upgraded(identity.key)
        self._changes.append(
            self._change_builder.added_or_removed("added", identity, document, added_after, was_upgraded=was_upgraded)
        )

    def _log_edits_while_away(self, identity: IdentityRow, former: FormerVersion, document: Document) -> None:
        """Log how an entity that has returned differs from what it was when it was removed."""
        # When the controller's version, or the set of attributes that Yesternet keeps, last changed.
        steady_since = self._state.steady_since
        # It counts as an upgrade if the software, or the attributes that are kept, changed while it was away.
        was_upgraded = (
            self._was_upgraded(identity.key)
            or bool(self._attributes_kept_differently(identity.key))
            or (steady_since is not None and steady_since > former.last_seen_at)
        )
        # What is not observed now is unknown, and no edit.
        attributes = document.attributes | dict.fromkeys(document.unseen_attributes, UNOBSERVED)
        current = former.document.updated(document.fields, attributes)
        differences = self._differences(former.document, current, self._equivalence(was_upgraded=was_upgraded))
        self._changes += self._change_builder.edits(
            identity, document, differences, former.last_seen_at, was_upgraded=was_upgraded
        )

    def _update(self, key: str, old: StoredEntity, document: Document, digest: int | None) -> None:
        """Stage a stored entity's new content, and log what differs.

        `key` differs from `old.key` if the entity has a new one. `digest` is the hash of the entity as it was listed,
        or None if it was not listed.
        """
        was_upgraded = self._was_upgraded(old.key)
        equivalence = self._equivalence(was_upgraded=was_upgraded)
        differences = self._differences(old.document, document, equivalence, self._attributes_kept_differently(old.key))
        # New ids are no change, but the old version must keep the ids that were in use in its time.
        may_have_new_ids = equivalence.may_be_renumbering and document != old.document
        is_new_version = bool(differences) or key != old.key or may_have_new_ids
        identity = self._entities.replace(
            self._feed.site, self._kind, key, old, document, digest, is_new_version=is_new_version
        )
        # A listing may be merged from several of the controller's lists. One that is read for the first time fills in
        # values that were there all along, and those are no edits.
        if self._state.has_first_read_of_a_list(self._listing):
            differences = [difference for difference in differences if difference.old is not None]
        self._changes += self._change_builder.edits(
            identity, document, differences, self._last_read(old.key).at, was_upgraded=was_upgraded
        )

    def _settle_unlisted(self, unlisted: dict[str, StoredEntity], rules_in_unread_policies: Set[int]) -> None:
        """Record the absence of each stored entity that the listing leaves out, unless it may only be out of sight.

        Those stay as they are, and the feed's state notes them as `overdue`: not read since an earlier poll.
        """
        out_of_sight = find_out_of_sight(unlisted, self._listing, self._state, rules_in_unread_policies)
        # The "unidentified" may be in a junk row, or in one that has only now become unreadable.
        unconfirmed = [unlisted[key] for key in out_of_sight.unidentified]
        self.unconfirmed_names = sorted(entity.name for entity in unconfirmed if self._would_absence_alter(entity))
        kept_keys = out_of_sight.unread | out_of_sight.unidentified
        for key, entity in unlisted.items():
            if key not in kept_keys:
                self._record_absence(entity)
        # A key that is not overdue yet is missing for the first time. `remember` then makes all kept keys overdue.
        self._state.awaits_confirmation = any(key not in self._state.overdue for key in out_of_sight.unidentified)
        self._state.remember(self._listing, self._this_read, kept_keys)
        self._state.keys_behind_junk = out_of_sight.behind_junk

    def _would_absence_alter(self, entity: StoredEntity) -> bool:
        """Return whether believing that an entity is absent would alter what is stored of it."""
        absent_fields = self._comparison.if_absent(entity.document.fields)
        return absent_fields is None or entity.document.updated(absent_fields, None) != entity.document

    def _record_absence(self, entity: StoredEntity) -> None:
        """Remove an entity that is proven absent, or set the fields that the mapping wants instead."""
        # Such as {"online": False}, for an entity that is kept while it is not listed. None means to remove it.
        absent_fields = self._comparison.if_absent(entity.document.fields)
        if absent_fields is not None:
            document = entity.document.updated(absent_fields, None)
            if document != entity.document:
                self._update(entity.key, entity, document, digest=None)
            return
        feed = self._feed
        self._entities.remove(feed.site, self._kind.name, entity.key)
        identity = IdentityRow(entity.entity_id, feed.controller, feed.site, self._kind.name, entity.key, entity.name)
        last_seen_at = self._last_read(entity.key).at
        self._changes.append(
            self._change_builder.added_or_removed(
                "removed", identity, entity.document, last_seen_at, was_upgraded=self._was_upgraded(entity.key)
            )
        )

    def _changes_to_log(self) -> list[Change]:
        """Return the changes, except those marked "quiet", which are never logged.

        A change of configuration gets as its actor whoever the listing says last edited the entity, if it says.
        """
        changes = []
        for change in self._changes:
            if change.tracking == "config":
                changes.append(change._replace(actor=self._listing.editors.get(change.identity.key)))
            elif change.tracking != "quiet":
                changes.append(change)
        return changes

    def _first_document(self, key: str) -> Document:
        """Return a listed entity's content, with nothing taken over from a stored version."""
        return _apply_observation(Document({}, {}), self._observations[key])

    def _differences(
        self, old: Document, new: Document, equivalence: Equivalence, quiet_attributes: frozenset[str] = frozenset()
    ) -> list[Difference]:
        """Return what differs between two versions. Edits of `quiet_attributes` are marked as not to be logged.

        So is an edit of the stable id, the attribute by which an entity is recognised when its key has changed.
        """
        if self._comparison.stable_id_attribute:
            quiet_attributes |= {self._comparison.stable_id_attribute}
        return find_differences(self._kind, old, new, equivalence, quiet_attributes, self._comparison.covered_by)

    def _equivalence(self, *, was_upgraded: bool) -> Equivalence:
        """Return the test of whether two values mean the same, such as an entity's old id and its new one.

        It allows for new ids if the controller `was_upgraded`, or if this batch has shown a renumbering
        (`has_rekeyed`). Each test is reused, because its table of ids is costly.
        """
        has_rekeyed = self._entities.has_rekeyed
        if (was_upgraded, has_rekeyed) not in self._equivalences:
            self._equivalences[was_upgraded, has_rekeyed] = Equivalence(
                self._fingerprint, self._entities.ids_by_key, was_upgraded=was_upgraded, has_rekeyed=has_rekeyed
            )
        return self._equivalences[was_upgraded, has_rekeyed]

    def _last_read(self, key: str) -> LastRead:
        """Return an entity's last read. That is the feed's, unless partial listings have left the entity out since."""
        return self._state.overdue.get(key) or self._state.last_read or self._this_read

    def _attributes_kept_differently(self, key: str) -> frozenset[str]:
        """Return the attributes that Yesternet has begun or ceased to keep since an entity was last read."""
        return self._last_read(key).named_attributes ^ self._this_read.named_attributes

    def _was_upgraded(self, key: str) -> bool:
        """Return whether the controller's software has changed since an entity was last read."""
        return self._last_read(key).version not in (None, self._this_read.version)


def _contains_id(key: str) -> bool:
    """Return whether a key is an id, or has one among its parts, as "<id>/<name>" does."""
    return any(looks_like_id(part) for part in key.split("/"))


def _digest(observation: bytes) -> int:
    """Return a hash of an observation that fits a BIGINT column."""
    return int.from_bytes(hashlib.blake2b(observation, digest_size=8).digest(), signed=True)


def _apply_observation(stored: Document, observation: bytes) -> Document:
    """Return a stored version's content with what has now been observed laid over it."""
    fields = json.loads(observation)
    del fields["key"]
    attributes = fields.pop("attributes", None)
    return stored.updated(fields, attributes)
