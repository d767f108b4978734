"""The process that sends one destination whatever is new to it, and then ends.

The collector cannot ask questions itself: opening a snapshot would undo the locks that its publisher relies on.
"""

import fcntl
import signal
import sys
from collections.abc import Callable
from dataclasses import replace
from threading import Event

import structlog

from analysis.answers.context import Context
from collector.base.logging_setup import configure_logging, describe_crash
from store.errors import QuestionError, StoreError
from store.layout import Layout
from yesternet.garbage_collection import collect_garbage_rarely
from yesternet.notifications.delivery import deliver
from yesternet.notifications.jobs import NotificationJob
from yesternet.notifications.message import Message
from yesternet.notifications.scope import Scope
from yesternet.notifications.state import NotificationState
from yesternet.notifications.topics import MESSAGE_MAKERS
from yesternet.store_access import reading

log = structlog.get_logger()

_MAX_RUN_SECONDS = 600


def send_notifications(
    context: Context, job: NotificationJob, send: Callable[[Message], bool], stopping: Event | None = None
) -> None:
    """Send a message for each of the job's topics that has anything new, and record that it was sent.

    `send` returns whether the service took a message. Once `stopping` is set, no further message is begun.
    """
    stored_controllers = tuple(name for name in job.controllers if name in context.snapshot.controller_types)
    if not stored_controllers:
        return
    scope = Scope(replace(context, confined_to=stored_controllers), job.digest_at)
    state_file = Layout(job.folder).notification_file(job.name)
    # `saved_state` is what the file holds. `state` is what the destination is known to have been told.
    saved_state = NotificationState.load(state_file)
    state = saved_state.limited_to(job.topics)
    for topic in job.topics:
        # The topic updates a copy, which is dropped again unless its message gets through.
        new_state = state.model_copy(deep=True)
        try:
            message = MESSAGE_MAKERS[topic](scope, new_state)
        except (QuestionError, StoreError) as error:
            log.error("notification not prepared", topic=topic, error=str(error))
            continue
        if stopping and stopping.is_set():
            return
        # It is saved before sending, so that a process that is killed while it sends does not send that again.
        if new_state != saved_state:
            new_state.save(state_file)
            saved_state = new_state
        if not message:
            state = new_state
        elif send(message):
            state = new_state
            log.info("notification sent", topic=topic)
        else:
            # Undo the save above, so that the next run finds the same news again.
            state.save(state_file)
            saved_state = state
            log.warning("notification not taken; it is tried again after the next poll", topic=topic)


def main() -> None:
    """Run the job that is on standard input."""
    # A signal only asks for a stop. A message that is on its way is seen through, and so is neither lost nor repeated.
    stopping = Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: stopping.set())
    # Nothing handles this alarm, so it ends a process that hangs.
    signal.alarm(_MAX_RUN_SECONDS)
    job = NotificationJob.model_validate_json(sys.stdin.read())
    configure_logging(job.log_level)
    collect_garbage_rarely()
    structlog.contextvars.bind_contextvars(notification=job.name)
    try:
        _run_alone(job, stopping)
    except (StoreError, OSError) as error:
        log.error("notifications not sent", error=str(error))
    except Exception as error:
        log.error("notifications crashed", **describe_crash(error))


def _run_alone(job: NotificationJob, stopping: Event) -> None:
    """Run a job once no other process is running it. One that a killed collector started may still be."""
    lock_path = Layout(job.folder).notification_file(job.name).with_suffix(".lock")
    lock_path.parent.mkdir(exist_ok=True)
    with lock_path.open("w") as lock, reading(job.folder) as new_context:
        fcntl.flock(lock, fcntl.LOCK_EX)
        send_notifications(new_context(), job, lambda message: deliver(job.url, message), stopping)


if __name__ == "__main__":
    main()
