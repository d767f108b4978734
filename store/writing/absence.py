"""Decides whether a stored thing that a listing leaves out has gone, or may only be out of sight."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from store.writing.batch import Listing
from store.writing.entities import Stored
from store.writing.feeds import Memory


class OutOfSight(NamedTuple):
    """Keys of things that are left out, and that may still be there."""

    # In a row, or in a part of the list, that could not be read.
    unread: set[str]
    # Perhaps in a row that has lost its identifier.
    unidentified: set[str]


def out_of_sight(
    left_out: Mapping[str, Stored], listing: Listing, memory: Memory, in_unread_policies: Set[int]
) -> OutOfSight:
    """Return those of the things left out that the listing does not prove to be gone."""
    unread_keys = set(listing.unread)
    unread = {
        key
        for key, thing in left_out.items()
        if key in unread_keys or thing.entity_id in in_unread_policies or listing.may_hide(thing.document.fields)
    }
    others = {key: thing for key, thing in left_out.items() if key not in unread}
    # A row that is damaged for the first time may have any one's place. If the next poll has it too, it is
    # junk, unless what it may have hidden is back: then it is another row that is damaged now.
    has_junk_moved = bool(listing.passed_over) and not memory.behind_junk <= left_out.keys()
    if memory.sees_new_damage(listing) or has_junk_moved:
        return OutOfSight(unread, set(others))
    # Those that went when such a row came stay while it may be theirs: it is blank, or has their name, or
    # nothing else is listed.
    texts = {text.removeprefix("/") for row in listing.passed_over for text in row}
    may_be_any = bool(listing.passed_over) and not (listing.entities and all(listing.passed_over))
    held_before = {key: thing for key, thing in others.items() if key in memory.behind_junk}
    return OutOfSight(unread, {key for key, thing in held_before.items() if may_be_any or {key, thing.name} & texts})
