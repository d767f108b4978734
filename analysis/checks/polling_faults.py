"""Finds trouble with Yesternet's own polling, which `overview` reports before that of the network."""

from collections.abc import Iterator
from datetime import datetime

from analysis.answers.context import Context
from analysis.checks.findings import Finding, Severity
from analysis.query.feeds import group_feeds, is_overdue
from analysis.text.phrases import listed
from analysis.text.times import format_time
from store.reading.snapshot import FeedStatus


def collection_faults(context: Context, feeds: list[FeedStatus]) -> Iterator[Finding]:
    """Yield a finding for each controller that is no longer polled, and one for each whose polls go wrong."""
    now = context.now
    faulty_feeds = [feed for feed in feeds if _is_faulty(context, feed)]
    groups = group_feeds(faulty_feeds, lambda feed: (feed.controller, is_overdue(feed, now)))
    for (controller, are_overdue), group in groups.items():
        if are_overdue:
            yield _not_polled(controller, group, now)
        else:
            yield _not_up_to_date(controller, group)


def _is_faulty(context: Context, feed: FeedStatus) -> bool:
    """Return whether a feed that should still be collected is overdue, or its last poll went wrong.

    A feed is one kind in one site. It is retired once it is no longer meant to be polled.
    """
    if feed.retired_at or feed.controller in context.snapshot.retired_controllers:
        return False
    if is_overdue(feed, context.now) or feed.status in ("failed", "forbidden", "partial"):
        return True
    # A kind that the controller does not offer is a fault only if it once did.
    return feed.status != "ok" and feed.last_good_at is not None


def _not_polled(controller: str, feeds: list[FeedStatus], now: datetime) -> Finding:
    """Return the finding for a controller's overdue feeds."""
    last_attempt_at = max(feed.last_attempt_at for feed in feeds)
    evidence = f"Not polled since {format_time(last_attempt_at, now)}."
    return Finding("high", controller, "", "collector", None, controller, evidence, "Start the collector.")


def _not_up_to_date(controller: str, feeds: list[FeedStatus]) -> Finding:
    """Return the finding for a controller's feeds whose last poll went wrong."""
    worst = next((feed for feed in feeds if feed.status == "failed"), feeds[0])
    kinds = listed(sorted({feed.kind for feed in feeds}), 4)
    evidence = f"Not up to date: {kinds}. The last poll was {worst.status} ({worst.error})."
    severity: Severity = "high" if worst.status == "failed" else "medium"
    # It is about no stored entity, so it has no site ("") and no key (None), and bears the controller's name.
    return Finding(severity, controller, "", "collector", None, controller, evidence, "See status.")
