"""Runs the pollers, once or on a schedule, and publishes what they store."""

import math
import queue
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Literal

import structlog
from apscheduler.events import EVENT_JOB_MAX_INSTANCES
from apscheduler.executors.pool import ThreadPoolExecutor as JobThreads
from apscheduler.schedulers.background import BackgroundScheduler

from collector.poller import Poller
from store.errors import StoreError
from store.writing.retention import Retention
from store.writing.writer import Writer

log = structlog.get_logger()

# How long stored data waits for polls that are still running, so that they share one publish.
_LINGER_SECONDS = 5.0
_PROGRESS_SECONDS = 10.0
_RETRY_PUBLISH_SECONDS = 30.0
_MAX_SKIPPED_POLLS = 7
_MAX_BACK_OFF = timedelta(minutes=30)

# What wakes the main thread: a poll has ended, or the collector is to stop.
type _Message = Literal["stored", "stop"]


class ScheduledPoll:
    """A controller's job in the scheduler. While the controller is down it sits out ever more of its turns."""

    def __init__(self, poller: Poller, messages: queue.SimpleQueue[_Message]) -> None:
        self.is_running = False
        self._poller = poller
        self._messages = messages
        # The number of polls in a row that have found the controller down.
        self._times_down = 0
        self._turns_to_skip = 0

    def run(self) -> None:
        """Take one turn: poll the controller, unless this turn is to be skipped."""
        if self._turns_to_skip:
            self._turns_to_skip -= 1
            return
        self.is_running = True
        result = self._poller.poll()
        self.is_running = False
        # Even after a failed poll, this has the main thread publish, so that readers learn of the failure.
        self._messages.put("stored")
        if result.is_down:
            self._times_down += 1
            self._back_off()
        else:
            self._times_down = 0

    def _back_off(self) -> None:
        """Double the wait for the next poll, by skipping 0, 1, 3 and then 7 turns, up to the longest back-off."""
        interval = self._poller.interval
        # This cap only keeps the power of two small. `max_turns` is the limit that counts.
        doublings = min(self._times_down - 1, _MAX_SKIPPED_POLLS)
        # Skipping n turns is a wait of n + 1 intervals, which must fit into _MAX_BACK_OFF.
        max_turns = min(_MAX_SKIPPED_POLLS, max(_MAX_BACK_OFF // interval - 1, 0))
        self._turns_to_skip = min(2**doublings - 1, max_turns)
        if self._turns_to_skip:
            wait = (self._turns_to_skip + 1) * interval
            log.warning("backing off", controller=self._poller.name, next_poll_in_seconds=wait.total_seconds())


class Service:
    """The collector's main thread. Polls run in threads of their own, and this one publishes and applies retention."""

    def __init__(
        self,
        pollers: Sequence[Poller],
        writer: Writer,
        retention: Retention,
        after_publish: Callable[[], None],
        heartbeat: Callable[[], None],
    ) -> None:
        """`after_publish` is called after each new snapshot, and `heartbeat` about every second."""
        self._pollers = pollers
        self._writer = writer
        self._retention = retention
        self._after_publish = after_publish
        self._heartbeat = heartbeat
        self._progress_due = time.monotonic() + _PROGRESS_SECONDS
        # Unlike an Event, this queue is safe to use from a signal handler.
        self._messages: queue.SimpleQueue[_Message] = queue.SimpleQueue()

    def stop(self) -> None:
        """Make `run` or `run_once` finish. A signal handler may call this."""
        self._messages.put("stop")

    def run_once(self) -> bool:
        """Poll every controller in full and publish. Return whether every poll ran to its end with no kind failing.

        Retention is applied before the publish, until it has no more to do.
        """
        with ThreadPoolExecutor(len(self._pollers)) as threads:
            polls = [threads.submit(poller.poll, is_full=True) for poller in self._pollers]
            for poll in polls:
                poll.add_done_callback(lambda _: self._messages.put("stored"))
            was_stopped = False
            while not (was_stopped or all(poll.done() for poll in polls)):
                was_stopped = self._wait_for_message() == "stop"
            # Leaving this block waits for the threads, so polls that still run after a stop are cut short.
            self._interrupt_pollers()
        while not was_stopped and self._take_retention_step():
            was_stopped = self._wait_for_message(seconds=0) == "stop"
        self._sign_out_and_publish()
        return not was_stopped and not any(poll.result().any_failed for poll in polls)

    def run(self) -> None:
        """Poll each controller on its schedule, until `stop` is called."""
        jobs = [ScheduledPoll(poller, self._messages) for poller in self._pollers]
        scheduler = self._new_scheduler(jobs)
        scheduler.start()
        log.info("collector started", controllers=[poller.name for poller in self._pollers])
        try:
            self._publish_until_stopped(jobs, scheduler)
        finally:
            scheduler.pause()
            self._interrupt_pollers()
            scheduler.shutdown()
            self._sign_out_and_publish()
        log.info("collector stopped")

    def _new_scheduler(self, jobs: list[ScheduledPoll]) -> BackgroundScheduler:
        """Return a scheduler that, once started, runs each poller's job at once and then at its interval."""
        # A thread each, so that no controller waits for another. A late poll still runs, once.
        scheduler = BackgroundScheduler(
            executors={"default": JobThreads(len(jobs))},
            job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
            timezone=UTC,
        )
        scheduler.add_listener(
            lambda event: log.warning("poll skipped: the last one is still running", controller=event.job_id),
            EVENT_JOB_MAX_INSTANCES,
        )
        for poller, job in zip(self._pollers, jobs, strict=True):
            seconds = poller.interval.total_seconds()
            scheduler.add_job(job.run, "interval", seconds=seconds, id=poller.name, next_run_time=datetime.now(UTC))
        return scheduler

    def _publish_until_stopped(self, jobs: list[ScheduledPoll], scheduler: BackgroundScheduler) -> None:
        """Publish soon after each poll, and apply retention in between, until told to stop."""
        shortest_interval = min(poller.interval for poller in self._pollers)
        linger_seconds = min(_LINGER_SECONDS, shortest_interval.total_seconds())
        # By the monotonic clock. It is infinite while there is nothing to publish.
        publish_at = math.inf
        has_retention_work = False
        while True:
            message = self._wait_for_message()
            if message == "stop":
                return
            if message == "stored":
                # A poll has ended. If others still run, wait a little, so that they can share one publish.
                wait_seconds = linger_seconds if any(job.is_running for job in jobs) else 0
                publish_at = min(publish_at, time.monotonic() + wait_seconds)

            if time.monotonic() >= publish_at:
                has_published = self._publish()
                # Each publish starts a round of retention, which takes one step at each turn of this loop.
                has_retention_work = has_published
                publish_at = math.inf if has_published else time.monotonic() + _RETRY_PUBLISH_SECONDS
            elif has_retention_work:
                has_retention_work = self._take_retention_step()
            _follow_clock_steps(scheduler)

    def _wait_for_message(self, seconds: float = 1) -> _Message | None:
        """Return the next message, or None if none comes in time. This also gives the heartbeat and logs progress."""
        self._heartbeat()
        if time.monotonic() >= self._progress_due:
            self._progress_due = time.monotonic() + _PROGRESS_SECONDS
            for poller in self._pollers:
                poller.log_progress()
        try:
            return self._messages.get(timeout=seconds)
        except queue.Empty:
            return None

    def _take_retention_step(self) -> bool:
        """Remove or roll up one portion of old data. Return whether there may be more."""
        try:
            return self._writer.tidy(self._retention)
        except StoreError as error:
            log.error("retention failed; nothing was removed", error=str(error))
            return False

    def _publish(self) -> bool:
        """Publish a snapshot, and return whether that worked."""
        try:
            self._writer.publish()
        except StoreError as error:
            log.error("publish failed; readers keep the previous snapshot", error=str(error))
            return False
        self._after_publish()
        return True

    def _interrupt_pollers(self) -> None:
        for poller in self._pollers:
            poller.interrupt()

    def _sign_out_and_publish(self) -> None:
        """Publish for the last time, while the pollers sign out."""
        with ThreadPoolExecutor(len(self._pollers)) as threads:
            for poller in self._pollers:
                threads.submit(poller.close)
            self._writer.publish()
        self._after_publish()


def _follow_clock_steps(scheduler: BackgroundScheduler) -> None:
    """Keep the polls on schedule when the clock jumps.

    Left alone, APScheduler sleeps through a step forward, as on resume, and waits out a step back.
    """
    now = datetime.now(UTC)
    for job in scheduler.get_jobs():
        # A poll can be more than one interval away only if the clock has been set back.
        if job.next_run_time - now > job.trigger.interval + timedelta(seconds=1):
            job.modify(next_run_time=now)
    # This makes it look at the clock again, and so notice a step forward.
    scheduler.wakeup()
