"""Time for which only summed-up samples are kept: hourly rollups, and a controller's reports from before collection."""

from datetime import UTC, datetime, timedelta

from analysis.answers.question import Context
from analysis.query.selection import Selection
from analysis.query.sql import Sql
from analysis.text.times import Window

_HOUR = timedelta(hours=1)
_LONGEST_REPORT_STEP = timedelta(days=1)


def whole_samples(context: Context, selection: Selection, window: Window) -> Window:
    """Return the window with each edge that would cut a summed-up sample moved out to that sample's own edge."""
    query = "SELECT max(done_to) FROM internal.upkeep WHERE job = 'rollup'"
    [(rolled_up_to,)] = context.snapshot.rows(query)
    start, end = window
    if rolled_up_to and start and start < rolled_up_to:
        start = _hour_of(start)
    if rolled_up_to and end and end < rolled_up_to and end != _hour_of(end):
        end = _hour_of(end) + _HOUR
    if start and end and end < last_baseline(selection):
        return _whole_report_step(context, selection, start, end)
    return Window(start, end)


def last_baseline(selection: Selection) -> datetime:
    """Return the time from which none of the selection's samples comes from a report."""
    return max(feed.first_good_at for feed in selection.feeds if feed.first_good_at)


def _whole_report_step(context: Context, selection: Selection, start: datetime, end: datetime) -> Window:
    """Return the step of a report that holds the whole window, if there is one; else the window."""
    things = selection.feed_where
    where = Sql(f"entity_id IN (SELECT entity_id FROM internal.identity WHERE {things.text})", things.parameters)
    where = where.and_("sampled_at > ? AND sampled_at <= ?", end, end + _LONGEST_REPORT_STEP)
    where = where.and_("sampled_at <= ? AND sampled_at - to_seconds(seconds) <= ?", last_baseline(selection), start)
    query = f"SELECT min(sampled_at - to_seconds(seconds)), max(sampled_at) FROM internal.sample WHERE {where.text}"
    [(first, last)] = context.snapshot.rows(query, where.parameters)
    return Window(first or start, last or end)


def _hour_of(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
