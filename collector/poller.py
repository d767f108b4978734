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
from collector.base.logs import describe_crash
from collector.base.poll import Poll
from collector.roster import Roster
from collector.settings import ControllerSettings
from collector.transport.scrubbed_json import scrubbing_with
from store.errors import StoreError
from store.ingest.batch import NO_SITE, Batch, Failure, PollState, Reading
from store.ingest.batch_writer import Outcome
from store.ingest.controller_identity import AnotherControllerError, SecondEntryError
from store.ingest.controller_ids import marks_in
from store.writing.writer import Writer

log = structlog.get_logger()


class PollResult(NamedTuple):
    # Empty if the poll could not be stored.
    statuses: Counter[str]
    is_down: bool
    finished_at: datetime
    seconds: float

    @property
    def any_failed(self) -> bool:
        return not self.statuses or "failed" in self.statuses


class Poller:
    def __init__(
        self,
        name: str,
        settings: ControllerSettings,
        credentials: Credentials,
        writer: Writer,
        clock: Clock,
        roster: Roster | None = None,
    ) -> None:
        self.name, self.interval = name, settings.interval
        self._settings, self._writer, self._clock = settings, writer, clock
        with scrubbing_with(writer.fingerprint):
            source_class = settings.vendor.source_class()
            self._source = source_class(settings, credentials, clock, writer.fingerprint)
        self.latest: PollResult | None = None
        self._running: Poll | None = None
        self._roster = roster or Roster({name: settings.type})
        # Until then, each poll begins with a few requests that tell which controller this is.
        self._is_recognised = False
        self._was_refused = False
        self._second_entry: SecondEntryError | None = None
        if settings.insecure:
            log.warning("insecure = true: anyone on the path can pose as this controller", controller=name)

    def poll(self, *, is_full: bool = False) -> PollResult:
        started, statuses, is_down = self._clock.monotonic(), Counter[str](), False
        with structlog.contextvars.bound_contextvars(controller=self.name, poll=secrets.token_hex(4)):
            try:
                statuses, is_down = self._poll(is_full, started)
            except SecondEntryError as error:
                log.error("not polled", error=str(error))
                is_down = True
            except StoreError as error:
                log.error("poll not stored", error=str(error))
            except Exception as error:
                log.error("poll crashed", **describe_crash(error))
        self._roster.announce(self.name, None)
        self._running = None
        self.latest = PollResult(statuses, is_down, self._clock.now(), self._clock.monotonic() - started)
        return self.latest

    def log_progress(self) -> None:
        """Of the first poll only, which can take minutes and which someone is probably waiting for."""
        if not self.latest and (poll := self._running):
            log.info(
                "first poll under way", controller=self.name, reads=len(poll.batch.readings), reading=poll.current_kind
            )

    def interrupt(self) -> None:
        self._source.interrupt()

    def close(self) -> None:
        self._source.close()

    def _poll(self, is_full: bool, started: float) -> tuple[Counter[str], bool]:
        """Return how many reads had each status, and whether the controller counts as down."""
        if self._second_entry:
            raise self._second_entry.with_traceback(None)
        try:
            if not self._is_recognised:
                self._recognise()
            poll = self._running = self._new_poll(is_full)
            # Each finished read is whole in itself, so those are kept when a stop cuts the poll short.
            with contextlib.suppress(StoppingError):
                self._source.read_all(poll)
                poll.work_on_backlog()
            outcome = self._writer.write(poll.batch)
            self._is_recognised = self._is_recognised or poll.has_succeeded
        except AnotherControllerError as error:
            self._is_recognised = False
            self._was_refused = True
            poll = self._refused_poll(str(error))
            outcome = self._writer.write(poll.batch)
        except SecondEntryError as error:
            self._second_entry = error
            self._writer.set_aside(self.name, error.first_name, self._clock.now())
            raise
        _report(outcome, poll.previous, self._clock.monotonic() - started)
        return Counter(row.status for row in outcome.polls), not poll.has_succeeded

    def _new_poll(self, is_full: bool) -> Poll:
        settings = self._settings
        batch = Batch(self.name, settings.type, self._clock.now(), settings.group, replacement=settings.replacement)
        return Poll(batch, self._writer.recall(self.name), self.interval, self._clock, is_full=is_full)

    def _recognise(self) -> None:
        """Find out which controller this is before a whole poll is spent on it, where there is cause to ask."""
        stored = self._writer.histories(self._settings.type)
        own = stored.get(self.name)
        if own:
            self._roster.announce(self.name, None)
            has_cause = self._was_refused or own.same_as is not None
        else:
            has_cause = bool(stored) or self._roster.has_others_like(self.name)
        if not has_cause:
            return
        probe = self._new_poll(is_full=True)
        with contextlib.suppress(StoppingError):
            self._source.read_identity(probe)
        if not own:
            marks = marks_in(probe.batch)
            self._roster.announce(self.name, marks)
            if first_name := self._roster.earlier_entry(self.name, marks):
                raise SecondEntryError(self.name, first_name)
        if former_name := self._writer.recognise(probe.batch):
            log.info("renamed: its history carries on", former_name=former_name)

    def _refused_poll(self, reason: str) -> Poll:
        """Return a poll in which every kind failed, so that answers say why they are not up to date."""
        poll = self._new_poll(is_full=False)
        failure = Failure("failed", reason)
        poll.batch.readings = [
            Reading(kind, site, failure, self._clock.now(), self.interval)
            for site, kind in poll.previous.last_attempt_at
            if site == NO_SITE or site in poll.previous.sites
        ]
        return poll


def _report(outcome: Outcome, previous: PollState, seconds: float) -> None:
    troubles = defaultdict(list)
    for row in outcome.polls:
        if row.status != "ok":
            troubles[row.status, row.error].append(row)
    for (status, error), rows in troubles.items():
        # What a controller has never offered would be said at every poll, for ever.
        is_news = status in ("partial", "forbidden") or any(
            (row.site, row.kind) in previous.last_good_at for row in rows
        )
        write = log.error if status == "failed" else log.warning if is_news else log.debug
        kinds, sites = sorted({row.kind for row in rows}), sorted({row.site for row in rows if row.site})
        write("read incomplete", status=status, error=error, kinds=kinds, sites=sites)
    statuses = Counter(row.status for row in outcome.polls)
    log.info("poll finished", **statuses, changes=outcome.changes, seconds=round(seconds, 2))
