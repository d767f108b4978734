"""How the collection of each kind is going, which `status` reports."""

from datetime import datetime
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.query.feeds import group_feeds, is_overdue
from analysis.query.selection import Selection
from analysis.query.sql_builder import fetch
from store.reading.snapshot import FeedKey, FeedStatus

_NO_LONGER_COLLECTED = "no longer collected"
_WORST_FIRST = ("failed", "forbidden", "partial", "overdue", "unsupported", "unavailable", "ok", _NO_LONGER_COLLECTED)


class KindHealth(NamedTuple):
    """How one kind of one controller is being collected, in all the sites with the same status and error."""

    controller: str
    site_names: list[str]
    # "all" for a controller that is no longer collected.
    kind: str
    status: str
    error: str | None
    # None for a log, which has no entities.
    entity_count: int | None
    # That of the site which has gone longest without a good poll.
    last_good_at: datetime | None
    last_attempt_at: datetime
    polls: int
    polls_not_ok: int


class _Outcome(NamedTuple):
    """What feeds must have in common to be reported together."""

    controller: str
    kind: str
    status: str
    error: str | None


class _PollCount(NamedTuple):
    """How many polls a feed has had."""

    total: int
    not_ok: int


def health_of_kinds(context: Context, selection: Selection, since: datetime) -> list[KindHealth]:
    """Return the health of the selected feeds, the worst first. Polls are counted from `since`.

    A feed is one kind in one site. Sites with the same status and error are reported together, so that a hundred
    healthy ones take no more room than one. Sites that have been removed are left out.
    """
    feeds = [feed for feed in selection.feeds if not feed.retired_at]
    poll_counts = _count_polls(context, selection, since)
    groups = group_feeds(feeds, lambda feed: _outcome_of(context, feed))
    kinds = [_sum_up(context, outcome, group, poll_counts) for outcome, group in groups.items()]
    return sorted(kinds, key=_worst_first)


def _outcome_of(context: Context, feed: FeedStatus) -> _Outcome:
    """Return how a feed stands: as its last poll ended, unless it is overdue or its controller left the config."""
    if feed.controller in context.snapshot.retired_controllers:
        # "all" stands in for the kind, so that all of this controller's feeds are reported as one.
        return _Outcome(feed.controller, "all", _NO_LONGER_COLLECTED, None)
    if feed.status == "ok" and is_overdue(feed, context.now):
        return _Outcome(feed.controller, feed.kind, "overdue", feed.error)
    return _Outcome(feed.controller, feed.kind, feed.status, feed.error)


def _count_polls(context: Context, selection: Selection, since: datetime) -> dict[FeedKey, _PollCount]:
    """Return how many polls each feed has had since a time. A feed that has had none is left out."""
    where = selection.feed_where.and_(t"started_at >= {since}")
    rows = fetch(
        context.snapshot,
        t"SELECT controller, site, kind, count(*), count(*) FILTER (status <> 'ok') "
        t"FROM internal.poll WHERE {where} GROUP BY ALL",
    )
    return {
        FeedKey(controller, site, kind): _PollCount(total, not_ok) for controller, site, kind, total, not_ok in rows
    }


def _sum_up(
    context: Context, outcome: _Outcome, feeds: list[FeedStatus], poll_counts: dict[FeedKey, _PollCount]
) -> KindHealth:
    """Return the health of feeds that share an outcome."""
    snapshot = context.snapshot
    counts = [poll_counts[feed.key] for feed in feeds if feed.key in poll_counts]
    return KindHealth(
        controller=outcome.controller,
        site_names=sorted(snapshot.site_names.get(feed.site_key, feed.site) for feed in feeds if feed.site),
        kind=outcome.kind,
        status=outcome.status,
        error=outcome.error,
        # A feed such as the log has no entities to count.
        entity_count=sum(feed.things for feed in feeds) if outcome.kind in snapshot.kinds else None,
        last_good_at=min((feed.last_good_at for feed in feeds if feed.last_good_at), default=None),
        last_attempt_at=max(feed.last_attempt_at for feed in feeds),
        polls=sum(count.total for count in counts),
        polls_not_ok=sum(count.not_ok for count in counts),
    )


def _worst_first(health: KindHealth) -> tuple[bool, int, str]:
    """Return a sort key. What a controller has never served is no news, and goes last."""
    was_never_served = health.status == "unsupported" and not health.last_good_at
    return was_never_served, _WORST_FIRST.index(health.status), health.controller
