"""Widens a window so that it does not cut through a sample that stands for a long time, such as an hour or a day.

Such samples are the store's hourly rollups of old ones, and the controller's own reports of traffic, from which the
time before the first poll is filled in.
"""

from datetime import UTC, datetime, timedelta

from analysis.answers.context import Context
from analysis.query.selection import Selection
from analysis.query.sql_builder import fetch
from analysis.text.times import Window

_HOUR = timedelta(hours=1)
_MAX_REPORT_STEP = timedelta(days=1)


def whole_samples(context: Context, selection: Selection, window: Window) -> Window:
    """Return the window, widened to whole samples. Where only hourly ones are kept, 9:20-9:40 becomes 9:00-10:00."""
    # Samples from before this time have been rolled up into hours. It is None if none have.
    [(rolled_up_to,)] = fetch(context.snapshot, t"SELECT max(done_to) FROM internal.upkeep WHERE job = 'rollup'")
    start, end = window
    if rolled_up_to and start and start < rolled_up_to:
        start = _start_of_hour(start)
    if rolled_up_to and end and end < rolled_up_to and end != _start_of_hour(end):
        end = _start_of_hour(end) + _HOUR
    # Samples from before the first poll come from the controller's own reports, and one may cover a whole day.
    if start and end and end < _latest_first_poll(selection):
        return _whole_report_step(context, selection, start, end)
    return Window(start, end)


def _latest_first_poll(selection: Selection) -> datetime:
    """Return the time from which none of the selection's samples comes from a report."""
    return max(feed.first_good_at for feed in selection.feeds if feed.first_good_at)


def _whole_report_step(context: Context, selection: Selection, start: datetime, end: datetime) -> Window:
    """Return the window, widened to a sample that covers all of it, if there is one.

    Only samples from before the first poll count. They come from the controller's reports, in steps of up to a day.
    """
    # A sample covers the `seconds` before its `sampled_at`.
    [(step_start, step_end)] = fetch(
        context.snapshot,
        t"""SELECT min(sampled_at - to_seconds(seconds)), max(sampled_at) FROM internal.sample
        WHERE entity_id IN (SELECT entity_id FROM internal.identity WHERE {selection.feed_where})
            AND sampled_at > {end} AND sampled_at <= {end + _MAX_REPORT_STEP}
            AND sampled_at <= {_latest_first_poll(selection)} AND sampled_at - to_seconds(seconds) <= {start}""",
    )
    return Window(step_start or start, step_end or end)


def _start_of_hour(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
