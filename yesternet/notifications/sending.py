"""One round of notifications to one destination, as a process of its own.

The collector cannot ask questions itself: opening a snapshot would undo the locks that its publisher relies on.
"""

import fcntl
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from threading import Event

import structlog

from analysis.answers.question import Context
from analysis.vendors import find_vendor
from collector.base.logs import configure_logging, describe_crash
from store.errors import QuestionError, StoreError
from store.layout import Layout
from store.reading.reader import Reader
from store.reading.sql_worker import SqlWorker
from yesternet.garbage_collection import collect_garbage_rarely
from yesternet.notifications.delivery import deliver
from yesternet.notifications.message import Message
from yesternet.notifications.notifier import NotificationJob
from yesternet.notifications.state import Told
from yesternet.notifications.topics import News

log = structlog.get_logger()

_LONGEST_ROUND_SECONDS = 600


def tell(
    context: Context, job: NotificationJob, send: Callable[[Message], bool], stopping: Event | None = None
) -> None:
    path = Layout(job.folder).told(job.name)
    if not (stored := tuple(name for name in job.controllers if name in context.snapshot.controller_types)):
        return
    context = replace(context, confined_to=stored)
    saved = Told.load(path)
    told = saved.only_of(job.topics)
    for topic in job.topics:
        news = News(context, job.digest_at, told.model_copy(deep=True))
        try:
            message = news.of(topic)
        except (QuestionError, StoreError) as error:
            log.error("notification not prepared", topic=topic, error=str(error))
            continue
        if stopping and stopping.is_set():
            return
        # First, so that a process that is killed while it sends does not send that again.
        if news.told != saved:
            (saved := news.told).save(path)
        if not message:
            told = news.told
        elif send(message):
            told = news.told
            log.info("notification sent", topic=topic)
        else:
            (saved := told).save(path)
            log.warning("notification not taken; it is tried again after the next poll", topic=topic)


def main() -> None:
    # A message that is on its way is seen through, so that it is neither lost nor repeated.
    stopping = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    signal.alarm(_LONGEST_ROUND_SECONDS)
    job = NotificationJob.model_validate_json(sys.stdin.read())
    configure_logging(job.log_level)
    collect_garbage_rarely()
    structlog.contextvars.bind_contextvars(notification=job.name)
    try:
        lock_path = Layout(job.folder).told(job.name).with_suffix(".lock")
        lock_path.parent.mkdir(exist_ok=True)
        with lock_path.open("w") as lock, Reader(job.folder) as reader:
            # The round of a collector that was killed may still be running.
            fcntl.flock(lock, fcntl.LOCK_EX)
            tell(
                Context(reader, SqlWorker(job.folder), datetime.now(UTC), find_vendor),
                job,
                partial(deliver, job.url),
                stopping,
            )
    except (StoreError, OSError) as error:
        log.error("notifications not sent", error=str(error))
    except Exception as error:
        log.error("notifications crashed", **describe_crash(error))


if __name__ == "__main__":
    main()
