"""Decides whether a stored entity that a listing leaves out has gone, or may only be out of sight."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from store.ingest.feed_state import FeedState
from store.ingest.listing import Listing
from store.ingest.versions import StoredEntity


class OutOfSight(NamedTuple):
    """The keys of entities that are not listed, and that may still be there."""

    # Those in a row, or in a part of the list, that could not be read.
    unread: set[str]
    # Those that may be in a junk row (a row without a usable key), or in a row that has only now become unreadable.
    unidentified: set[str]
    # Those of the unidentified that vanished in the poll in which a junk row appeared, so that it may be their row.
    behind_junk: set[str]


def find_out_of_sight(
    unlisted: Mapping[str, StoredEntity], listing: Listing, state: FeedState, rules_in_unread_policies: Set[int]
) -> OutOfSight:
    """Return those of the unlisted entities that the listing does not prove to be gone.

    `unlisted` holds the stored entities that the listing leaves out, by key. `state` must still be the previous poll's.
    `rules_in_unread_policies` are entity ids.

    The result has three sets of keys: the entities in a row or a part of the list that could not be read, those that a
    damaged row may stand for, and those of the latter that vanished just when a junk row appeared.
    """
    problems = listing.problems
    unread_keys = set(problems.unread_keys)
    unread = set()
    unexplained = {}
    for key, entity in unlisted.items():
        is_in_unread_policy = entity.entity_id in rules_in_unread_policies
        if key in unread_keys or is_in_unread_policy or problems.may_hide(entity.document.fields):
            unread.add(key)
        else:
            unexplained[key] = entity

    # A row that is damaged for the first time may be any entity's, so all that is missing stays for now. A junk row
    # that the last poll had too is not new, unless an entity that it stood for is listed again: then it is another row.
    is_hidden_entity_back = any(key not in unlisted for key in state.keys_behind_junk)
    if state.has_new_damage(listing) or (problems.junk_rows and is_hidden_entity_back):
        behind_junk = set(unexplained) if problems.junk_rows else set()
        return OutOfSight(unread, set(unexplained), behind_junk)

    behind_junk = _still_behind_junk(unexplained, listing, state)
    unidentified = set(behind_junk)
    if _has_blank_row(listing):
        # Nothing shows that a blank row is the one that the last poll had, so a loss beside it needs a second poll.
        # The overdue ones were missing from the last poll too, so they have had theirs.
        unidentified |= unexplained.keys() - state.overdue.keys()
    return OutOfSight(unread, unidentified, behind_junk)


def _still_behind_junk(unexplained: Mapping[str, StoredEntity], listing: Listing, state: FeedState) -> set[str]:
    """Return the keys of the entities that vanished when a junk row appeared, and whose row it may still be.

    That is so if the row is blank, if nothing else is listed, or if the row holds the entity's key or name.
    `unexplained` has, by key, the stored entities that are missing though no failed read accounts for it.
    """
    junk_rows = listing.problems.junk_rows
    keys = unexplained.keys() & state.keys_behind_junk
    if _has_blank_row(listing) or (junk_rows and not listing.entities):
        return keys
    # Docker puts a slash before a container's name.
    texts = {text.removeprefix("/") for row in junk_rows for text in row}
    return {key for key in keys if key in texts or unexplained[key].name in texts}


def _has_blank_row(listing: Listing) -> bool:
    """Return whether the listing has a junk row without any text in it."""
    return any(not texts for texts in listing.problems.junk_rows)
