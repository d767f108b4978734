"""The times in which the collector was blind, because it was not running or its polls failed."""

from datetime import datetime, timedelta
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.query.feeds import describe_scope, is_offered, is_overdue
from analysis.query.selection import Selection
from analysis.query.sql_builder import fetch
from analysis.text.phrases import counted
from analysis.text.times import format_window
from store.durations import format_duration


class BlindSpan(NamedTuple):
    """A stretch of time in which some of a controller's feeds were not seen."""

    controller: str
    start: datetime
    end: datetime


class _Gap(NamedTuple):
    """A logged gap, with all the sites and kinds of a controller that it hit."""

    controller: str
    start: datetime
    end: datetime
    reason: str
    sites: list[str]
    kinds: list[str]
    # How many gaps the query found before its limit.
    total: int


def gap_notes(
    context: Context, selection: Selection, since: datetime | None, until: datetime | None, max_gaps: int
) -> list[str]:
    """Return a note on each of the longest gaps that reach into a window, and one that counts the rest."""
    gaps = _longest_gaps(context, selection, since, until, max_gaps)
    notes = []
    for gap in gaps:
        scope = describe_scope(context.snapshot, gap.controller, set(gap.sites), set(gap.kinds))
        length = format_duration(max(gap.end - gap.start, timedelta()))
        window = format_window(gap.start, gap.end, context.now)
        notes.append(f"{scope}: blind for {length} ({window}), {gap.reason.rstrip('.')}.")
    # Every gap carries the same `total`: how many there were before the limit.
    if gaps and gaps[0].total > len(gaps):
        notes.append(f"And {counted(gaps[0].total - len(gaps), 'shorter blind spot')}; the view `gap` has them all.")
    return notes


def blind_spans(context: Context, selection: Selection, since: datetime, until: datetime) -> set[BlindSpan]:
    """Return the times in a window in which a feed went unseen: before its first poll, in a gap, or since its last."""
    where = selection.feed_where.and_(t"ended_at > {since} AND started_at < {until}")
    rows = fetch(context.snapshot, t"SELECT DISTINCT controller, started_at, ended_at FROM internal.gap WHERE {where}")
    spans = {BlindSpan(*row) for row in rows}
    for feed in selection.feeds:
        if feed.first_good_at:
            # If the first poll was before the window, this span is backwards, and the last line drops it.
            spans.add(BlindSpan(feed.controller, since, feed.first_good_at))
        # A gap is logged only once it is over, so one that is still going on is worked out from the feed's status.
        is_stuck = feed.status not in ("ok", "partial") or is_overdue(feed, context.now)
        # A feed that has never been read is no blind spot if the controller does not offer it.
        if is_stuck and not feed.retired_at and (feed.last_good_at or is_offered(feed)):
            spans.add(BlindSpan(feed.controller, feed.last_good_at or since, until))
    return {span for span in spans if max(span.start, since) < min(span.end, until)}


def _longest_gaps(
    context: Context, selection: Selection, since: datetime | None, until: datetime | None, max_gaps: int
) -> list[_Gap]:
    """Return the `max_gaps` longest gaps that reach into a window, the longest first.

    Gaps of one controller with the same start and end are joined, with a list of their sites and of their kinds. Each
    also has `total`, the number of gaps before the limit (`count(*) OVER ()`).
    """
    # Most windows are later than every gap, and need no query.
    last_gap_ended_at = context.snapshot.last_gap_ended_at
    if not last_gap_ended_at or (since and last_gap_ended_at <= since):
        return []
    where = selection.feed_where
    if since:
        where = where.and_(t"ended_at > {since}")
    if until:
        where = where.and_(t"started_at < {until}")
    rows = fetch(
        context.snapshot,
        t"""
        SELECT controller, started_at, ended_at, min(reason), list(DISTINCT site), list(DISTINCT kind), count(*) OVER ()
        FROM internal.gap
        WHERE {where}
        GROUP BY controller, started_at, ended_at
        ORDER BY ended_at - started_at DESC, started_at DESC
        LIMIT {max_gaps:sql}
        """,
    )
    return [_Gap(*row) for row in rows]
