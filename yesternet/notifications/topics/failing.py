"""The topic "failing": a controller that keeps failing to give a kind, told when that starts and when it is over."""

from datetime import datetime

from analysis.query.feeds import group_feeds
from analysis.query.sql_builder import fetch
from analysis.text.phrases import listed
from analysis.text.times import format_time
from store.reading.snapshot import FeedKey, FeedStatus, Snapshot
from yesternet.notifications.message import Message, build_message
from yesternet.notifications.scope import Scope
from yesternet.notifications.state import FailingKind, NotificationState

# One or two failed polls are not worth a message.
_MIN_FAILURES_IN_A_ROW = 3
_MAX_KINDS_NAMED = 4
_MAX_CONTROLLERS_NAMED = 3


def failing_message(scope: Scope, state: NotificationState) -> Message | None:
    """Return a message of the kinds that have begun to fail or have recovered since the last run, if there are any."""
    # A feed is broken after one failed poll, but is reported as failing only after several in a row. `state.failing`
    # has what has been reported, and is replaced below.
    broken_feeds = [feed for feed in scope.feeds if _is_broken(feed)]
    repeatedly_broken_feeds = _failing_repeatedly(scope.context.snapshot, broken_feeds)
    newly_failing_feeds = [feed for feed in repeatedly_broken_feeds if _failing_kind(feed) not in state.failing]

    still_failing = state.failing & {_failing_kind(feed) for feed in broken_feeds}
    # What has stopped failing only because it is no longer collected has not recovered.
    recovered = (state.failing - still_failing) & {_failing_kind(feed) for feed in scope.feeds}
    state.failing = still_failing | {_failing_kind(feed) for feed in newly_failing_feeds}

    if not newly_failing_feeds and not recovered:
        return None
    return _message(newly_failing_feeds, recovered, scope.context.now)


def _is_broken(feed: FeedStatus) -> bool:
    """Return whether a feed's latest poll failed. What the account was never allowed to read is not failing."""
    if feed.retired_at:
        return False
    if feed.status == "forbidden":
        return feed.last_good_at is not None
    return feed.status == "failed"


def _failing_kind(feed: FeedStatus) -> FailingKind:
    """Return a feed's controller and kind. A kind that fails in one site after another is told only once."""
    return FailingKind(feed.controller, feed.kind)


def _failing_repeatedly(snapshot: Snapshot, broken_feeds: list[FeedStatus]) -> list[FeedStatus]:
    """Return those of the broken feeds that have failed several times since their last good poll, sorted."""
    if not broken_feeds:
        return []
    # Every poll since a feed's last good one has failed. If it has never had a good one, all its polls count.
    query = t"""
        SELECT controller, site, kind FROM internal.poll p JOIN internal.feed f USING (controller, site, kind)
        WHERE f.status IN ('failed', 'forbidden') AND coalesce(started_at > last_good_at, true)
        GROUP BY ALL HAVING count(*) >= {_MIN_FAILURES_IN_A_ROW} ORDER BY ALL"""
    keys = [FeedKey(*row) for row in fetch(snapshot, query)]
    feeds_by_key = {feed.key: feed for feed in broken_feeds}
    return [feeds_by_key[key] for key in keys if key in feeds_by_key]


def _message(failing_feeds: list[FeedStatus], recovered: set[FailingKind], now: datetime) -> Message:
    """Return a message with a line for each controller that fails, and for each that has recovered."""
    feeds_by_controller = group_feeds(failing_feeds, lambda feed: feed.controller)
    lines = [_failure_line(controller, feeds, now) for controller, feeds in feeds_by_controller.items()]

    recovered_controllers = sorted({failure.controller for failure in recovered})
    for controller in recovered_controllers:
        kinds = sorted(failure.kind for failure in recovered if failure.controller == controller)
        lines.append(f"{controller} gives {listed(kinds, _MAX_KINDS_NAMED)} again.")

    if failing_feeds:
        title = f"cannot read {listed(feeds_by_controller, _MAX_CONTROLLERS_NAMED)}"
    else:
        title = f"reading {listed(recovered_controllers, _MAX_CONTROLLERS_NAMED)} again"
    # "status" is the command that the message points to if lines are left out.
    return build_message(title, lines, "status", is_trouble=bool(failing_feeds))


def _failure_line(controller: str, feeds: list[FeedStatus], now: datetime) -> str:
    """Return a line that says which kinds a controller fails to give, why, and when one of them was last read."""
    kinds = listed(sorted({feed.kind for feed in feeds}), _MAX_KINDS_NAMED)
    good_times = [feed.last_good_at for feed in feeds if feed.last_good_at]
    last_good = format_time(max(good_times), now) if good_times else "none"
    return f"{controller} keeps failing to give {kinds} ({feeds[0].error}). Last good poll: {last_good}."
