"""Doubts a list that has suddenly shrunk, until the next poll agrees.

A controller that is restarting answers with a part of a list, or with none of it.
"""

from store.ingest.feed_state import FeedState
from store.ingest.listing import Listing

# A list has lost much if half of it has gone, or a fifth of it and at least this many rows.
_MANY_ROWS = 10
# One row of two is an ordinary deletion.
_MIN_DOUBTED_LOSS = 2


def has_shrunk(listing: Listing, state: FeedState) -> bool:
    """Return whether any of a listing's lists is empty, or has lost much, since it was last believed."""
    return bool(_shrunk_lists(listing, state, _MIN_DOUBTED_LOSS))


def unconfirmed_losses(listing: Listing, state: FeedState, *, has_site_shrunk: bool) -> dict[str, int]:
    """Return the new size of each list that has suddenly shrunk, such as {"rows": 3}, or {} to believe the listing.

    One listing may be merged from several of the controller's lists, each with its own name. It is believed if none has
    shrunk, or if the previous poll doubted each shrunken list at about the same size. `has_site_shrunk` is whether any
    list of the same site has shrunk in this poll. Then the loss of a single row can be enough for doubt.
    """
    shrunk = _shrunk_lists(listing, state, 1 if has_site_shrunk else _MIN_DOUBTED_LOSS)
    # The allowance for rows that come and go, such as clients, also applies between the two polls.
    min_loss = listing.comparison.max_ordinary_loss + 1
    # Two sizes are about the same if going from the larger to the smaller would not be a great loss.
    for name, size in shrunk.items():
        doubted_size = state.doubted_sizes.get(name)
        if doubted_size is None or _has_lost_much(max(doubted_size, size), min(doubted_size, size), min_loss):
            return shrunk
    return {}


def _shrunk_lists(listing: Listing, state: FeedState, min_loss: int) -> dict[str, int]:
    """Return, by name, the sizes of the lists that are empty or have lost much since they were last believed.

    One listing may be merged from several of the controller's lists; a plain one gives a result such as {"rows": 3}. A
    list that still has rows must have lost at least `min_loss`, and more than the listing declares to be ordinary.
    """
    if listing.comparison.believes_any_loss:
        return {}
    min_loss = max(min_loss, listing.comparison.max_ordinary_loss + 1)
    sizes = state.sizes_in(listing)
    return {name: size for name, size in sizes.items() if _has_lost_much(state.sizes.get(name, 0), size, min_loss)}


def _has_lost_much(before: int, after: int, min_loss: int) -> bool:
    """Return whether a list has lost all its rows, or a large share that is at least `min_loss` rows.

    `before` and `after` are its sizes. A large share is a half, or a fifth if that is at least `_MANY_ROWS` rows.
    """
    lost = before - after
    if after == 0:
        return lost > 0
    is_large_share = lost * 2 >= before or (lost * 5 >= before and lost >= _MANY_ROWS)
    return is_large_share and lost >= min_loss
