"""One poll of one controller. A vendor says what to read; this times each read and contains its failure."""

from collections.abc import Callable
from datetime import timedelta
from typing import Protocol

import structlog

from collector.clock import Clock
from collector.errors import ControllerError, ReadError, StoppingError, TransientError
from collector.logs import describe_crash
from store.writing.batch import Batch, Failure, Listing, Reading, Recollection

log = structlog.get_logger()

# Unanswered reads in a row after which the controller counts as down, and the rest are not tried.
_SILENCES_FROM_THE_START = 2
_SILENCES_LATER = 5


class Poll:
    def __init__(self, batch: Batch, recollection: Recollection, interval: timedelta, clock: Clock) -> None:
        self.batch, self.recollection = batch, recollection
        self.has_succeeded = False
        self._interval, self._clock = interval, clock
        self._silences = 0
        self._given_up: Failure | None = None

    def read(self, kind: str, site: str, fetch: Callable[[], Listing]) -> Listing | None:
        result = self._given_up or self._attempt(kind, fetch)
        self.batch.readings.append(Reading(kind, site, result, self._clock.now(), self._interval))
        return result if isinstance(result, Listing) else None

    def _attempt(self, kind: str, fetch: Callable[[], Listing]) -> Listing | Failure:
        try:
            listing = fetch()
        except ReadError as error:
            failure = Failure(error.status, str(error))
            self._silences = self._silences + 1 if isinstance(error, TransientError) else 0
            patience = _SILENCES_LATER if self.has_succeeded else _SILENCES_FROM_THE_START
            if isinstance(error, ControllerError) or self._silences >= patience:
                self._given_up = failure
            return failure
        except StoppingError:
            raise
        except Exception as error:
            log.error("read crashed", kind=kind, **describe_crash(error))
            return Failure("failed", f"the answer could not be processed ({type(error).__name__}); see the log")
        self._silences, self.has_succeeded = 0, True
        return listing


class Source(Protocol):
    """What a vendor provides."""

    def read_all(self, poll: Poll) -> None: ...

    def interrupt(self) -> None:
        """From another thread: make `read_all` raise StoppingError at once."""

    def close(self) -> None:
        """Sign out."""
