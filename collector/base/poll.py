"""One poll of one controller. A vendor's source says what to read; this times each read and contains its failure."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Protocol

import structlog

from collector.base.clock import Clock
from collector.base.errors import ControllerError, ReadError, StoppingError, TransientError
from collector.base.logging_setup import describe_crash
from store.ingest.batch import Batch, Failure, FeedRead, PollState
from store.ingest.listing import Listing

log = structlog.get_logger()

# Unanswered reads in a row after which the controller counts as down, and the rest are not tried.
_MAX_UNANSWERED_AT_START = 2
_MAX_UNANSWERED_LATER = 5
# The fraction of the poll's interval after which no optional read, and no further step of a backlog, starts.
_WORKING_SHARE = 0.8
# While a backlog is waiting, optional reads stop at this fraction instead, to leave it some time.
_SHARE_BESIDE_BACKLOG = 0.62
# A batch is held in memory, so the past is fetched in portions.
_MAX_BACKLOG_ROWS = 200_000

# Fetches past logs or traffic into a listing that has been read, a step at a time.
# It yields the number of rows that each step added.
Backlog = Iterator[int]


class Poll:
    """A poll under way. A source calls `read` for each feed, and the results gather in `batch`."""

    def __init__(
        self,
        batch: Batch,
        previous: PollState,
        interval: timedelta,
        clock: Clock,
        *,
        is_full: bool,
        after_read: Callable[[FeedRead], None] = lambda read: None,
    ) -> None:
        """Begin a poll. A full one reads every kind, however long that takes."""
        self.batch = batch
        # What earlier polls left behind.
        self.previous = previous
        # The time from one poll to the next.
        self.interval = interval
        # Whether any read has given a listing.
        self.has_succeeded = False
        # What is being read, for reports of progress.
        self.current_kind = ""
        self._clock = clock
        self._is_full = is_full
        self._after_read = after_read
        self._started = clock.monotonic()
        # The errors of the latest reads in a row that got no answer. Kinds that share a request fail with the same
        # error, which a set counts once.
        self._unanswered: set[TransientError] = set()
        # Once this is set, every further read fails with it, and nothing is sent.
        self._fatal_failure: Failure | None = None
        self._backlogs: list[Backlog] = []

    def has_time(self) -> bool:
        """Return whether there is time for a read that could wait until the next poll."""
        return self._is_within(_SHARE_BESIDE_BACKLOG if self._backlogs else _WORKING_SHARE)

    def is_due(self, kind: str, site: str, interval: timedelta) -> bool:
        """Return whether it is time to read a feed that has a longer interval than the poll."""
        last_attempt_at = self.previous.last_attempt_at.get((site, kind))
        # A full poll reads every feed, due or not.
        if self._is_full or last_attempt_at is None:
            return True
        # The last attempt is in the future when the clock has been set back.
        waited = abs(self.batch.started_at - last_attempt_at)
        # It is read in the poll that is nearest to its time.
        return waited > interval - self.interval / 2

    def read(
        self, kind: str, site: str, fetch: Callable[[], Listing], interval: timedelta | None = None
    ) -> Listing | None:
        """Read one feed and add the result to the batch. Return the listing, or None if the read failed.

        Give `interval` for a feed that is not read at every poll.
        """
        self.current_kind = kind
        # Once the poll has given up on the controller, each remaining feed gets that failure without a request.
        result = self._fatal_failure or self._attempt(kind, fetch)
        read = FeedRead(kind, site, result, self._clock.now(), interval or self.interval)
        self.batch.reads.append(read)
        self._after_read(read)
        return result if isinstance(result, Listing) else None

    def add_backlog(self, backlog: Backlog, *, is_urgent: bool = False) -> None:
        """Queue the fetching of past logs or traffic, for the time left after the reads. Urgent work goes first."""
        if is_urgent:
            self._backlogs.insert(0, backlog)
        else:
            self._backlogs.append(backlog)

    def work_on_backlog(self) -> None:
        """Fetch as much of the past as there is time for.

        Each backlog is an iterator: a step of it fetches some past logs or traffic, and yields how many rows it added.
        At least one step is taken, so that even polls with no time to spare get there in the end.
        """
        self.current_kind = "past logs and traffic"
        if self._fatal_failure:
            return
        row_count = 0
        has_taken_step = False
        for backlog in self._backlogs:
            try:
                while row_count < _MAX_BACKLOG_ROWS and (self._is_within(_WORKING_SHARE) or not has_taken_step):
                    has_taken_step = True
                    added_rows = next(backlog, None)
                    if added_rows is None:
                        break
                    row_count += added_rows
            except ReadError as error:
                log.warning("the controller's past could not be read", error=str(error))
                # With these errors the other backlogs would fail too. Any other error costs only this one.
                if isinstance(error, TransientError | ControllerError):
                    return
            except StoppingError:
                raise
            except Exception as error:
                log.error("read crashed", **describe_crash(error))

    def _is_within(self, share: float) -> bool:
        """Return whether less than this share of the interval has passed. A full poll has no limit."""
        return self._is_full or self._clock.monotonic() - self._started < share * self.interval.total_seconds()

    def _attempt(self, kind: str, fetch: Callable[[], Listing]) -> Listing | Failure:
        """Return what `fetch` gives, or why it gave nothing. Even a bug in a mapping costs only this read."""
        try:
            listing = fetch()
        except ReadError as error:
            return self._note_failure(error)
        except StoppingError:
            raise
        except Exception as error:
            log.error("read crashed", kind=kind, **describe_crash(error))
            return Failure("failed", f"the answer could not be processed ({type(error).__name__}); see the log")
        self._unanswered.clear()
        self.has_succeeded = True
        return listing

    def _note_failure(self, error: ReadError) -> Failure:
        """Return an error as a failure, and give up on this poll if the controller is down or refuses everything."""
        failure = Failure(error.status, str(error))
        if isinstance(error, TransientError):
            self._unanswered.add(error)
        else:
            self._unanswered.clear()
        # Several unanswered reads in a row mean that the controller is down. It takes more of them once a read of this
        # poll has succeeded. A ControllerError, such as a refused login, is enough by itself.
        threshold = _MAX_UNANSWERED_LATER if self.has_succeeded else _MAX_UNANSWERED_AT_START
        if isinstance(error, ControllerError) or len(self._unanswered) >= threshold:
            self._fatal_failure = failure
        return failure


class Source(Protocol):
    """What a vendor provides to poll one controller. It lives as long as the collector, and so can keep a session."""

    def read_all(self, poll: Poll) -> None:
        """Call `poll.read` for each feed that is due."""

    def read_identity(self, poll: Poll) -> None:
        """Read only what tells which controller this is: its instance id and its hardware."""

    def interrupt(self) -> None:
        """Make `read_all` raise StoppingError at once. This is called from another thread."""

    def close(self) -> None:
        """Sign out."""
