import queue
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from apscheduler.schedulers.background import BackgroundScheduler

from collector.service import ScheduledPoll, _follow_clock_steps


def turns_polled(interval, is_down, turns):
    polled = []

    def poll():
        polled.append(turn)
        return SimpleNamespace(is_down=is_down(turn))

    job = ScheduledPoll(SimpleNamespace(name="home", interval=interval, poll=poll), queue.SimpleQueue())
    for turn in range(turns):  # noqa: B007
        job.run()
    return polled


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [(1, [0, 1, 3, 7, 15, 23, 24]), (5, [0, 1, 3, 7, 13, 19, 20, 21, 22, 23, 24]), (60, list(range(25)))],
)
def test_a_controller_that_is_down_is_polled_less_until_it_is_back(minutes, expected):
    assert turns_polled(timedelta(minutes=minutes), lambda turn: turn < 18, 25) == expected


def test_a_clock_that_was_set_back_does_not_postpone_polls():
    scheduler = BackgroundScheduler(timezone=UTC)
    scheduler.start(paused=True)
    scheduler.add_job(print, "interval", minutes=5, id="home", next_run_time=datetime.now(UTC) + timedelta(hours=1))
    _follow_clock_steps(scheduler)
    assert scheduler.get_job("home").next_run_time <= datetime.now(UTC)
    scheduler.shutdown()
