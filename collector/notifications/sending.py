"""One round of notifications to one destination, as a process of its own.

The collector cannot ask questions itself: opening a snapshot would undo the locks that its publisher relies on.
"""

import signal
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import structlog

from collector.logs import configure_logging, describe_crash
from collector.notifications.delivery import deliver
from collector.notifications.message import Message
from collector.notifications.news import News
from collector.notifications.notifier import Round
from collector.notifications.told import Told
from store.asking.question import Context
from store.errors import QuestionError, StoreError
from store.garbage import collect_garbage_rarely
from store.layout import Layout
from store.reading.reader import Reader
from store.reading.sql_worker import SqlWorker

log = structlog.get_logger()

_LONGEST_ROUND_SECONDS = 600


def tell(context: Context, job: Round, send: Callable[[Message], bool]) -> None:
    """What a service does not take stays untold, and goes out with the next round."""
    path = Layout(job.folder).told(job.name)
    stored = [name for name in job.controllers if name in context.snapshot.products]
    if not stored:
        return
    told, is_reachable = Told.load(path), True
    for topic in job.topics:
        news = News(context, ",".join(stored), job.digest_at, told.model_copy(deep=True))
        try:
            message = news.of(topic)
        except (QuestionError, StoreError) as error:
            log.error("notification not prepared", topic=topic, error=str(error))
            continue
        if news.told == told or (message and not is_reachable):
            continue
        # First, so that a process that is killed while it sends does not send that again.
        news.told.save(path)
        if not message or (is_reachable := send(message)):
            told = news.told
            log.debug("nothing to tell", topic=topic) if not message else log.info("notification sent", topic=topic)
        else:
            told.save(path)
            log.warning("notification not taken; it is tried again after the next poll", topic=topic)


def main() -> None:
    # The collector decides when this ends, and first lets a message on its way arrive.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    signal.alarm(_LONGEST_ROUND_SECONDS)
    job = Round.model_validate_json(sys.stdin.read())
    configure_logging(job.log_level)
    collect_garbage_rarely()
    structlog.contextvars.bind_contextvars(notification=job.name)
    try:
        with Reader(job.folder) as reader:
            tell(Context(reader, SqlWorker(job.folder), datetime.now(UTC)), job, partial(deliver, job.url))
    except (StoreError, OSError) as error:
        log.error("notifications not sent", error=str(error))
    except Exception as error:
        log.error("notifications crashed", **describe_crash(error))


if __name__ == "__main__":
    main()
