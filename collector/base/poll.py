"""One poll of one controller. A vendor says what to read; this times each read and contains its failure."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Protocol

import structlog

from collector.base.clock import Clock
from collector.base.errors import ControllerError, ReadError, StoppingError, TransientError
from collector.base.logs import describe_crash
from store.ingest.batch import Batch, Failure, PollState, Reading
from store.ingest.listing import Listing

log = structlog.get_logger()

# Unanswered reads in a row after which the controller counts as down, and the rest are not tried.
_SILENCES_FROM_THE_START = 2
_SILENCES_LATER = 5
# No optional read starts after the first share of the interval. While some of the past is still to be
# fetched, other reads stop at the second and leave it the rest.
_WORKING_SHARE = 0.8
_SHARE_BESIDE_BACKLOG = 0.62
# A batch is held in memory, so the past is fetched in portions.
_MOST_BACKLOG_ROWS = 200_000

# Adds to a listing that has been read, a step at a time, yielding the number of rows that each step added.
Backlog = Iterator[int]


class Poll:
    def __init__(
        self,
        batch: Batch,
        previous: PollState,
        interval: timedelta,
        clock: Clock,
        *,
        is_full: bool,
        after_read: Callable[[Reading], None] = lambda reading: None,
    ) -> None:
        """A full poll reads every kind, however long that takes."""
        self.batch, self.previous, self.interval = batch, previous, interval
        self.has_succeeded = False
        self.current_kind = ""
        self._after_read = after_read
        self._clock, self._is_full = clock, is_full
        self._started = clock.monotonic()
        self._silences: set[TransientError] = set()
        self._given_up: Failure | None = None
        self._backlogs: list[Backlog] = []

    def has_time(self) -> bool:
        return self._is_within(_SHARE_BESIDE_BACKLOG if self._backlogs else _WORKING_SHARE)

    def _is_within(self, share: float) -> bool:
        return self._is_full or self._clock.monotonic() - self._started < share * self.interval.total_seconds()

    def is_due(self, kind: str, site: str, interval: timedelta) -> bool:
        last = self.previous.last_attempt_at.get((site, kind))
        # The last attempt is in the future when the clock has been set back.
        return self._is_full or last is None or abs(self.batch.started_at - last) > interval - self.interval / 2

    def read(
        self, kind: str, site: str, fetch: Callable[[], Listing], interval: timedelta | None = None
    ) -> Listing | None:
        self.current_kind = kind
        result = self._given_up or self._attempt(kind, fetch)
        self.batch.readings.append(Reading(kind, site, result, self._clock.now(), interval or self.interval))
        self._after_read(self.batch.readings[-1])
        return result if isinstance(result, Listing) else None

    def add_backlog(self, backlog: Backlog, *, is_urgent: bool = False) -> None:
        self._backlogs.insert(0 if is_urgent else len(self._backlogs), backlog)

    def work_on_backlog(self) -> None:
        """Takes at least one step, so that even a poll with no time to spare gets there in the end."""
        self.current_kind = "past logs and traffic"
        rows = steps = 0
        for backlog in self._backlogs:
            try:
                while (
                    not self._given_up and (self._is_within(_WORKING_SHARE) or not steps) and rows < _MOST_BACKLOG_ROWS
                ):
                    steps += 1
                    if (added := next(backlog, None)) is None:
                        break
                    rows += added
            except ReadError as error:
                log.warning("the controller's past could not be read", error=str(error))
                if isinstance(error, TransientError | ControllerError):
                    return
            except StoppingError:
                raise
            except Exception as error:
                log.error("read crashed", **describe_crash(error))

    def _attempt(self, kind: str, fetch: Callable[[], Listing]) -> Listing | Failure:
        try:
            listing = fetch()
        except ReadError as error:
            failure = Failure(error.status, str(error))
            # A set, because kinds that share a request fail with the same error.
            self._silences = self._silences | {error} if isinstance(error, TransientError) else set()
            threshold = _SILENCES_LATER if self.has_succeeded else _SILENCES_FROM_THE_START
            if isinstance(error, ControllerError) or len(self._silences) >= threshold:
                self._given_up = failure
            return failure
        except StoppingError:
            raise
        except Exception as error:
            log.error("read crashed", kind=kind, **describe_crash(error))
            return Failure("failed", f"the answer could not be processed ({type(error).__name__}); see the log")
        self._silences, self.has_succeeded = set(), True
        return listing


class Source(Protocol):
    """What a vendor provides."""

    def read_all(self, poll: Poll) -> None: ...

    def read_identity(self, poll: Poll) -> None:
        """Read only what tells which controller this is: its instance id and its hardware."""

    def interrupt(self) -> None:
        """From another thread: make `read_all` raise StoppingError at once."""

    def close(self) -> None:
        """Sign out."""
