"""Polls one controller and stores what it saw."""

import contextlib
import secrets
from collections import Counter, defaultdict
from datetime import datetime
from typing import NamedTuple

import structlog

from collector.base.clock import Clock
from collector.base.credentials import Credentials
from collector.base.errors import StoppingError
from collector.base.logging_setup import describe_crash
from collector.base.poll import Poll
from collector.duplicate_entries import Roster
from collector.settings import ControllerSettings
from collector.transport.scrubbed_json import scrubbing_with
from store.errors import StoreError
from store.ingest.batch import NO_SITE, Batch, Failure, FeedRead, PollState
from store.ingest.batch_writer import StoredBatch
from store.ingest.controller_identity import controller_ids_in
from store.ingest.controller_recognition import AnotherControllerError, SecondEntryError
from store.writing.writer import Writer

log = structlog.get_logger()


class PollResult(NamedTuple):
    """How one poll went."""

    # How many reads had each status. Empty if the poll could not be stored.
    statuses: Counter[str]
    # Whether nothing at all could be read.
    is_down: bool
    finished_at: datetime
    seconds: float

    @property
    def any_failed(self) -> bool:
        """Whether a read failed, or the poll could not be stored."""
        return not self.statuses or "failed" in self.statuses


class Poller:
    """Polls one entry of the config whenever it is told to.

    An entry is one controller's section of the config. Two entries may lead to the same controller by mistake.
    """

    def __init__(
        self,
        name: str,
        settings: ControllerSettings,
        credentials: Credentials,
        writer: Writer,
        clock: Clock,
        roster: Roster | None = None,
    ) -> None:
        self.name = name
        self.interval = settings.interval
        # The result of the last poll.
        self.latest: PollResult | None = None
        self._settings = settings
        self._writer = writer
        self._clock = clock
        self._roster = roster or Roster({name: settings.type})
        source_class = settings.vendor.source_class()
        with scrubbing_with(writer.fingerprint):
            self._source = source_class(settings, credentials, clock, writer.fingerprint)
        self._running_poll: Poll | None = None
        # Until this is true, a poll may begin with a few requests that tell which controller this is.
        self._is_recognised = False
        # Whether the store has ever refused a poll, because the address led to another controller.
        self._was_refused = False
        # Set once this entry turns out to be a controller that is collected under another name.
        self._second_entry_error: SecondEntryError | None = None
        if settings.insecure:
            log.warning("insecure = true: anyone on the path can pose as this controller", controller=name)

    def poll(self, *, is_full: bool = False) -> PollResult:
        """Poll the controller and store what it gave. Whatever goes wrong is logged, and not raised.

        A full poll reads every kind, however long that takes. Any other reads what is due and what it has time for.
        """
        started = self._clock.monotonic()
        statuses = Counter[str]()
        is_down = False
        with structlog.contextvars.bound_contextvars(controller=self.name, poll=secrets.token_hex(4)):
            try:
                poll, outcome = self._poll_and_store(is_full)
                statuses = Counter(row.status for row in outcome.polls)
                is_down = not poll.has_succeeded
                _log_incomplete_reads(outcome, poll.previous)
                seconds = round(self._clock.monotonic() - started, 2)
                log.info("poll finished", **statuses, changes=outcome.changes, seconds=seconds)
            except SecondEntryError as error:
                log.error("not polled", error=str(error))
                is_down = True
            except StoreError as error:
                log.error("poll not stored", error=str(error))
            except Exception as error:
                log.error("poll crashed", **describe_crash(error))
        # Later entries may be waiting to hear from this one, however it went.
        self._roster.announce(self.name, None)
        self._running_poll = None
        self.latest = PollResult(statuses, is_down, self._clock.now(), self._clock.monotonic() - started)
        return self.latest

    def log_progress(self) -> None:
        """Log how far the first poll has got. That one can take minutes, and someone is probably waiting for it."""
        poll = self._running_poll
        if poll and not self.latest:
            read_count = len(poll.batch.reads)
            log.info("first poll under way", controller=self.name, reads=read_count, reading=poll.current_kind)

    def interrupt(self) -> None:
        """Cut the running poll short. This is called from another thread."""
        self._source.interrupt()

    def close(self) -> None:
        """Sign out of the controller."""
        self._source.close()

    def _poll_and_store(self, is_full: bool) -> tuple[Poll, StoredBatch]:
        """Return the poll that was stored, and what storing it came to.

        If the address now leads to another controller, a poll of nothing but failures is stored instead. If this
        controller is already collected under another name, SecondEntryError is raised, now and at every later call.
        """
        if self._second_entry_error:
            raise self._second_entry_error.with_traceback(None)
        try:
            if not self._is_recognised:
                self._recognise()
            poll = self._read_everything(is_full)
            outcome = self._writer.write(poll.batch)
            if poll.has_succeeded:
                self._is_recognised = True
        except AnotherControllerError as error:
            self._is_recognised = False
            self._was_refused = True
            poll = self._refused_poll(str(error))
            outcome = self._writer.write(poll.batch)
        except SecondEntryError as error:
            self._second_entry_error = error
            self._writer.set_aside(self.name, error.first_name, self._clock.now())
            raise
        return poll, outcome

    def _read_everything(self, is_full: bool) -> Poll:
        """Return a poll in which all that is due has been read, and then as much of the past as there was time for."""
        poll = self._new_poll(is_full)
        self._running_poll = poll
        # Each finished read is whole in itself, so those are kept when a stop cuts the poll short.
        with contextlib.suppress(StoppingError):
            self._source.read_all(poll)
            poll.work_on_backlog()
        return poll

    def _new_poll(self, is_full: bool) -> Poll:
        """Return a poll that starts now, with nothing read yet."""
        settings = self._settings
        batch = Batch(self.name, settings.type, self._clock.now(), settings.group, replacement=settings.replacement)
        return Poll(batch, self._writer.poll_state(self.name), self.interval, self._clock, is_full=is_full)

    def _recognise(self) -> None:
        """Find out which controller this is before a whole poll is spent on it, if there is reason to doubt it.

        An entry's history is what the store has under its name. This raises SecondEntryError if the controller is
        collected under another name, and AnotherControllerError if it is not the one that the history is of.
        """
        histories = self._writer.histories(self._settings.type)
        history = histories.get(self.name)
        if history:
            # The pollers of later entries may be waiting to hear which controller this is. None tells them to go on
            # without its ids, which the store has.
            self._roster.announce(self.name, None)
            # `same_as` is set if this history was found to be a duplicate of another controller's.
            must_identify = self._was_refused or history.same_as is not None
        else:
            # A new entry may be a stored controller under a new name, or the same as another entry.
            must_identify = bool(histories) or self._roster.has_others_of_same_type(self.name)
        if not must_identify:
            return

        identity_poll = self._new_poll(is_full=True)
        with contextlib.suppress(StoppingError):
            self._source.read_identity(identity_poll)
        if not history:
            ids = controller_ids_in(identity_poll.batch)
            self._roster.announce(self.name, ids)
            if first_name := self._roster.earlier_entry(self.name, ids):
                raise SecondEntryError(self.name, first_name)
        # This also moves a history that was kept under another name to this one.
        if former_name := self._writer.recognise(identity_poll.batch):
            log.info("renamed: its history carries on", former_name=former_name)

    def _refused_poll(self, reason: str) -> Poll:
        """Return a poll in which every kind failed, so that answers say why they are not up to date."""
        poll = self._new_poll(is_full=False)
        failure = Failure("failed", reason)
        # These are all the feeds that were ever tried. Those of sites that have since gone are passed over.
        for site, kind in poll.previous.last_attempt_at:
            if site == NO_SITE or site in poll.previous.sites:
                poll.batch.reads.append(FeedRead(kind, site, failure, self._clock.now(), self.interval))
        return poll


def _log_incomplete_reads(outcome: StoredBatch, previous: PollState) -> None:
    """Log one line for each thing that went wrong, with the kinds and the sites that it cost."""
    rows_by_problem = defaultdict(list)
    for row in outcome.polls:
        if row.status != "ok":
            rows_by_problem[row.status, row.error].append(row)
    for (status, error), rows in rows_by_problem.items():
        has_worked_before = any((row.site, row.kind) in previous.last_good_at for row in rows)
        if status == "failed":
            write_log = log.error
        elif status in ("partial", "forbidden") or has_worked_before:
            write_log = log.warning
        else:
            # What a controller has never offered would be said at every poll, for ever.
            write_log = log.debug
        kinds = sorted({row.kind for row in rows})
        sites = sorted({row.site for row in rows if row.site})
        write_log("read incomplete", status=status, error=error, kinds=kinds, sites=sites)
