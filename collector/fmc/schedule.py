"""When each kind of configuration is read. A restart forgets this, reads everything, and so misses no save."""

from collections.abc import Container
from datetime import timedelta
from typing import NamedTuple

from collector.base.poll import Poll
from collector.fmc.api import Outcome

HOUR = timedelta(hours=1)

# A domain and a kind.
FeedKey = tuple[str, str]


class _Read(NamedTuple):
    outcome: Outcome
    mishaps_in_a_row: int


class Schedule:
    def __init__(self) -> None:
        self._since_last_save: dict[FeedKey, _Read] = {}

    def outdate(self, kinds: Container[str]) -> None:
        self._since_last_save = {feed: read for feed, read in self._since_last_save.items() if feed[1] not in kinds}

    def is_due(self, poll: Poll, feed: FeedKey) -> bool:
        if (read := self._since_last_save.get(feed)) is None:
            return True
        past = poll.previous
        # The store wants a second look before it believes a sudden loss, or a loss beside a junk row.
        is_doubted = past.last_good_at.get(feed) != past.last_attempt_at.get(feed) or feed in past.unconfirmed
        if read.outcome == "listed" and is_doubted:
            return True
        back_off = poll.interval * 2 ** min(read.mishaps_in_a_row - 1, 12) if read.mishaps_in_a_row else HOUR
        return poll.is_due(feed[1], feed[0], min(back_off, HOUR))

    def note(self, poll: Poll, feed: FeedKey, outcome: Outcome) -> None:
        # While the FMC is down nothing is sent, so there is nothing to back off from.
        before = self._since_last_save.get(feed) if poll.has_succeeded else None
        mishaps = (before.mishaps_in_a_row if before else 0) + 1 if outcome == "mishap" else 0
        self._since_last_save[feed] = _Read(outcome, mishaps)
