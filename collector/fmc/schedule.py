"""Decides when each kind of configuration is read: after a save, after a failure, and otherwise hourly.

The schedule is kept only in memory. A collector that restarts reads everything, and so misses no save.
"""

from collections.abc import Container
from datetime import timedelta
from typing import NamedTuple

from collector.base.poll import Poll
from collector.fmc.api import ReadOutcome

# The longest that a feed goes unread.
MAX_WAIT = timedelta(hours=1)

# By then the wait has long since reached `MAX_WAIT`, and doubling for ever would overflow.
_MAX_DOUBLINGS = 12


class Feed(NamedTuple):
    """One kind in one domain. It can stand for the store's plain (site, kind) as a key."""

    domain: str
    kind: str


class _LastRead(NamedTuple):
    """How the latest read of a feed ended."""

    outcome: ReadOutcome
    failures_in_a_row: int


class Schedule:
    """Remembers which feeds have been read since the last save that could have changed them."""

    def __init__(self) -> None:
        self._last_reads: dict[Feed, _LastRead] = {}

    def make_due(self, kinds: Container[str]) -> None:
        """Have these kinds read again in every domain, by forgetting their last reads. Something has been saved."""
        self._last_reads = {feed: read for feed, read in self._last_reads.items() if feed.kind not in kinds}

    def is_due(self, poll: Poll, feed: Feed) -> bool:
        """Return whether this poll should read a feed."""
        last_read = self._last_reads.get(feed)
        if last_read is None:
            return True
        if last_read.outcome == "listed" and _store_wants_confirmation(poll, feed):
            return True
        return poll.is_due(feed.kind, feed.domain, _wait_after(last_read, poll.interval))

    def record_read(self, poll: Poll, feed: Feed, outcome: ReadOutcome) -> None:
        """Remember how the read of a feed ended."""
        failures_in_a_row = 0
        if outcome == "failed":
            failures_in_a_row = 1
            # Failures add up only in a poll in which some read has worked. If the whole FMC is down, the feed is not to
            # blame, and is tried again at the next poll.
            if poll.has_succeeded and feed in self._last_reads:
                failures_in_a_row += self._last_reads[feed].failures_in_a_row
        self._last_reads[feed] = _LastRead(outcome, failures_in_a_row)


def _store_wants_confirmation(poll: Poll, feed: Feed) -> bool:
    """Return whether the store needs a second listing to believe a sudden loss, or a loss beside a junk row.

    A junk row has no usable key, so it could be the entity that seems to be lost.
    """
    previous = poll.previous
    # The two times differ if the store did not accept the latest listing.
    was_believed = previous.last_good_at.get(feed) == previous.last_attempt_at.get(feed)
    return not was_believed or feed in previous.awaits_confirmation


def _wait_after(last_read: _LastRead, poll_interval: timedelta) -> timedelta:
    """Return how long to wait before reading a feed again, which is MAX_WAIT unless its last read failed.

    After one failure it is one poll interval. That doubles with each further failure in a row, up to a limit.
    """
    if not last_read.failures_in_a_row:
        return MAX_WAIT
    doublings = min(last_read.failures_in_a_row - 1, _MAX_DOUBLINGS)
    back_off: timedelta = poll_interval * 2**doublings
    return min(back_off, MAX_WAIT)
