"""Runs the pollers, once or on a schedule, and publishes what they store."""

import contextlib
import queue
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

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
_MOST_SKIPPED_POLLS = 7
_LONGEST_BACK_OFF = timedelta(minutes=30)


class ScheduledPoll:
    """A controller's job. While the controller is down it sits out ever more of its turns."""

    def __init__(self, poller: Poller, wake: queue.SimpleQueue[str]) -> None:
        self.is_running = False
        self._poller, self._wake = poller, wake
        self._times_down = self._turns_to_skip = 0

    def run(self) -> None:
        if self._turns_to_skip:
            self._turns_to_skip -= 1
            return
        self.is_running = True
        result = self._poller.poll()
        self.is_running = False
        self._wake.put("stored")
        self._times_down = self._times_down + 1 if result.is_down else 0
        interval = self._poller.interval
        doubling = 2 ** min(max(self._times_down - 1, 0), _MOST_SKIPPED_POLLS) - 1
        self._turns_to_skip = min(doubling, _MOST_SKIPPED_POLLS, max(_LONGEST_BACK_OFF // interval - 1, 0))
        if self._turns_to_skip:
            wait = (self._turns_to_skip + 1) * interval
            log.warning("backing off", controller=self._poller.name, next_poll_in_seconds=wait.total_seconds())


class Service:
    def __init__(
        self,
        pollers: Sequence[Poller],
        writer: Writer,
        retention: Retention,
        after_publish: Callable[[], None],
        heartbeat: Callable[[], None],
    ) -> None:
        self._pollers, self._writer, self._retention = pollers, writer, retention
        self._after_publish, self._heartbeat = after_publish, heartbeat
        self._progress_due = time.monotonic() + _PROGRESS_SECONDS
        # Unlike an Event, this queue is safe to use from a signal handler.
        self._wake: queue.SimpleQueue[str] = queue.SimpleQueue()

    def stop(self) -> None:
        self._wake.put("stop")

    def run_once(self) -> bool:
        """Whether every poll ran to its end with no kind failing."""
        with ThreadPoolExecutor(len(self._pollers)) as threads:
            polls = [threads.submit(poller.poll, is_full=True) for poller in self._pollers]
            for poll in polls:
                poll.add_done_callback(lambda _: self._wake.put("stored"))
            was_stopped = False
            while not (was_stopped or all(poll.done() for poll in polls)):
                was_stopped = self._next_news() == "stop"
            self._interrupt()
        while not was_stopped and self._tidy():
            was_stopped = self._next_news(0) == "stop"
        self._finish()
        return not was_stopped and not any(poll.result().any_failed for poll in polls)

    def run(self) -> None:
        jobs = [ScheduledPoll(poller, self._wake) for poller in self._pollers]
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
        scheduler.start()
        log.info("collector started", controllers=[poller.name for poller in self._pollers])
        try:
            self._publish_until_stopped(jobs, scheduler)
        finally:
            scheduler.pause()
            self._interrupt()
            scheduler.shutdown()
            self._finish()
        log.info("collector stopped")

    def _publish_until_stopped(self, jobs: list[ScheduledPoll], scheduler: BackgroundScheduler) -> None:
        linger = min(_LINGER_SECONDS, *(poller.interval.total_seconds() for poller in self._pollers))
        due: float | None = None
        is_untidy = False
        while (news := self._next_news()) != "stop":
            if news == "stored":
                due = min(due or float("inf"), time.monotonic() + linger * any(job.is_running for job in jobs))
            if due is not None and time.monotonic() >= due:
                is_untidy = has_published = self._publish()
                due = None if has_published else time.monotonic() + _RETRY_PUBLISH_SECONDS
            elif is_untidy:
                is_untidy = self._tidy()
            _follow_clock_steps(scheduler)

    def _next_news(self, seconds: float = 1) -> str | None:
        self._heartbeat()
        if time.monotonic() >= self._progress_due:
            self._progress_due = time.monotonic() + _PROGRESS_SECONDS
            for poller in self._pollers:
                poller.log_progress()
        with contextlib.suppress(queue.Empty):
            return self._wake.get(timeout=seconds)
        return None

    def _tidy(self) -> bool:
        try:
            return self._writer.tidy(self._retention)
        except StoreError as error:
            log.error("retention failed; nothing was removed", error=str(error))
            return False

    def _publish(self) -> bool:
        try:
            self._writer.publish()
        except StoreError as error:
            log.error("publish failed; readers keep the previous snapshot", error=str(error))
            return False
        self._after_publish()
        return True

    def _interrupt(self) -> None:
        for poller in self._pollers:
            poller.interrupt()

    def _finish(self) -> None:
        with ThreadPoolExecutor(len(self._pollers)) as threads:
            for poller in self._pollers:
                threads.submit(poller.close)
            self._writer.publish()
        self._after_publish()


def _follow_clock_steps(scheduler: BackgroundScheduler) -> None:
    """APScheduler sleeps through a step forward, as on resume, and waits out a step back."""
    now = datetime.now(UTC)
    for job in scheduler.get_jobs():
        if job.next_run_time - now > job.trigger.interval + timedelta(seconds=1):
            job.modify(next_run_time=now)
    scheduler.wakeup()
