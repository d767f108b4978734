"""Decides whether a stored thing that a listing leaves out has gone, or may only be out of sight."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from store.ingest.feed_state import FeedState
from store.ingest.listing import Listing
from store.ingest.versions import StoredEntity


class OutOfSight(NamedTuple):
    """Keys of things that are left out, and that may still be there."""

    # In a row, or in a part of the list, that could not be read.
    unread: set[str]
    # Perhaps in a row that has lost its identifier.
    unidentified: set[str]
    # Those of them that went just as such a row came.
    suspects: set[str]


def out_of_sight(
    left_out: Mapping[str, StoredEntity], listing: Listing, memory: FeedState, in_unread_policies: Set[int]
) -> OutOfSight:
    """Return those of the things left out that the listing does not prove to be gone."""
    unread_keys = set(listing.problems.unread_keys)
    unread = {
        key
        for key, thing in left_out.items()
        if key in unread_keys
        or thing.entity_id in in_unread_policies
        or listing.problems.may_hide(thing.document.fields)
    }
    others = {key: thing for key, thing in left_out.items() if key not in unread}
    # A row that is damaged for the first time may have any one's place. If the next poll has it too, it is
    # junk, unless what it may have hidden is back: then it is another row that is damaged now.
    has_junk_moved = bool(listing.problems.junk_rows) and not memory.behind_junk <= left_out.keys()
    if memory.sees_new_damage(listing) or has_junk_moved:
        return OutOfSight(unread, set(others), set(others) if listing.problems.junk_rows else set())
    # Those that went when such a row came stay while it may be theirs: it is blank, or has their name, or
    # nothing else is listed.
    texts = {text.removeprefix("/") for row in listing.problems.junk_rows for text in row}
    has_blank_row = not all(listing.problems.junk_rows)
    has_only_junk = bool(listing.problems.junk_rows) and not listing.entities
    suspects = {
        key
        for key, thing in others.items()
        if key in memory.behind_junk and (has_blank_row or has_only_junk or {key, thing.name} & texts)
    }
    # Nothing shows that a blank row is the one that the last poll had, so a loss beside it needs a second poll.
    just_gone = others.keys() - memory.overdue.keys() if has_blank_row else set()
    return OutOfSight(unread, suspects | just_gone, suspects)
