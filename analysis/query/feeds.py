"""Whether a feed is overdue or offered, and naming feeds in notes. A feed is one kind in one site of a controller."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime

from analysis.text.phrases import listed
from store.freshness import OVERDUE_AFTER_INTERVALS
from store.reading.snapshot import FeedStatus, SiteKey, Snapshot

# A name such as "home (all but client, wan)" is used only if it leaves out at most this many kinds.
_MAX_KINDS_EXCEPTED = 3


def is_overdue(feed: FeedStatus, now: datetime) -> bool:
    """Return whether a feed has gone so long without an attempt to poll it that polls have been missed."""
    return (now - feed.last_attempt_at).total_seconds() > OVERDUE_AFTER_INTERVALS * feed.interval_seconds


def is_offered(feed: FeedStatus) -> bool:
    """Return whether the controller has this feed to give at present, even if polling it fails."""
    return feed.status not in ("unsupported", "unavailable")


def group_feeds[Group: Hashable](
    feeds: Iterable[FeedStatus], by: Callable[[FeedStatus], Group]
) -> dict[Group, list[FeedStatus]]:
    """Return the feeds in groups, by what a function returns for each."""
    groups = defaultdict(list)
    for feed in feeds:
        groups[by(feed)].append(feed)
    return groups


def describe_feeds(snapshot: Snapshot, feeds: list[FeedStatus]) -> str:
    """Return a short name for some feeds of one controller, as `describe_scope` does."""
    sites = {feed.site for feed in feeds}
    kinds = {feed.kind for feed in feeds}
    return describe_scope(snapshot, feeds[0].controller, sites, kinds)


def describe_scope(snapshot: Snapshot, controller: str, sites: set[str], kinds: set[str]) -> str:
    """Return a short name for part of a controller, such as "home (Cabin) client, device".

    Sites and kinds are named only where not all of them are meant.

    `sites` are keys, and "" stands for what is in no site, such as the list of sites itself.
    """
    feeds = [feed for feed in snapshot.feeds if feed.controller == controller and not feed.retired_at]
    words = [controller]

    other_sites = {feed.site for feed in feeds if feed.kind in kinds} - sites
    if other_sites:
        site_names = sorted(snapshot.site_names.get(SiteKey(controller, site), site) for site in sites if site)
        words.append(f"({listed(site_names, 3)})")

    other_kinds = {feed.kind for feed in feeds if feed.site in sites and is_offered(feed)} - kinds
    are_outside_any_site = sites == {""}
    if other_kinds and len(other_kinds) < len(kinds) and len(other_kinds) <= _MAX_KINDS_EXCEPTED:
        words.append(f"(all but {', '.join(sorted(other_kinds))})")
    elif other_kinds or are_outside_any_site:
        words.append(listed(sorted(kinds), 6))
    return " ".join(words)
