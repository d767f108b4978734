"""Notes on what the collector did and did not see, so that "nothing" is never mistaken for "not looking".

A question ends its notes with `notes_for_time` if it is about one moment, or `window_notes` if it is about a period.
A feed is one kind in one site of a controller, and its baseline is its first good poll. A feed is retired, or has
ended, once its site has been removed; a controller is retired once it has left the config.
"""

from dataclasses import replace
from datetime import datetime

from analysis.answers.context import Context
from analysis.query.feeds import describe_feeds, group_feeds, is_offered, is_overdue
from analysis.query.gaps import gap_notes
from analysis.query.selection import Selection
from analysis.text.times import format_time, next_whole_second, zone_note
from store.durations import format_duration
from store.errors import NothingKnownError
from store.reading.snapshot import FeedStatus

_MAX_NOTES = 4


def notes_for_time(context: Context, selection: Selection, at: datetime | None) -> list[str]:
    """Return the notes for an answer about one moment. Raises an error if nothing had been collected by then."""
    require_collected(context, selection, at)
    if at is None:
        return freshness_notes(context, selection)
    return window_notes(context, selection, at, at)


def window_notes(
    context: Context, selection: Selection, since: datetime | None, until: datetime | None, max_gaps: int = _MAX_NOTES
) -> list[str]:
    """Return notes on where collection began, broke off or ended inside a window; and last, the age of the data."""
    feeds = selection.feeds
    notes = _baseline_notes(context, feeds, since)
    notes += second_history_notes(context, selection, before=since)
    notes += gap_notes(context, selection, since, until, max_gaps)
    # If every feed has ended, `freshness_notes` says so.
    if any(not feed.retired_at for feed in feeds):
        notes += retirement_notes(context, [feed for feed in feeds if _ended_within(feed, since, until)])

    # How a feed is doing now does not matter if it has been read since the window ended.
    not_read_since = [feed for feed in feeds if not _was_read_since(feed, until)]
    if not not_read_since:
        return [*notes, age_note(context, feeds)]
    return notes + freshness_notes(context, replace(selection, feeds=not_read_since))


def freshness_notes(context: Context, selection: Selection) -> list[str]:
    """Return notes on the feeds that have ended, are failing or are late; and last, the age of the data."""
    # A feed is left out if the controller has never given it and does not offer it now: that is no blind spot. It stays
    # if the question named its kind (`selection.kinds`).
    relevant = [
        feed
        for feed in selection.feeds
        if not feed.retired_at and (feed.last_good_at or selection.kinds or is_offered(feed))
    ]
    still_polled = [feed for feed in relevant if feed.controller not in context.snapshot.retired_controllers]

    notes = []
    if all(feed.retired_at for feed in selection.feeds):
        notes += retirement_notes(context, selection.feeds)
    notes += _retired_controller_notes(context, relevant)
    notes += _failure_notes(context, still_polled)
    notes += _overdue_notes(context, still_polled)
    return [*_first_few(notes), age_note(context, still_polled or relevant)]


def require_collected(context: Context, selection: Selection, by: datetime | None) -> None:
    """Raise an error that says why, unless the store has some of the selection as it was at `by`. None is now."""
    baselines = [feed.first_good_at for feed in selection.feeds if feed.first_good_at]
    what = " or ".join(selection.kinds) or "this"
    if not baselines:
        *reasons, _age = freshness_notes(context, selection)
        raise NothingKnownError(" ".join([f"Not collected: no poll of {what} has succeeded.", *reasons]))
    if by is None:
        return
    kept_from = context.snapshot.kept_from
    if kept_from and by < kept_from:
        raise NothingKnownError(
            f"{format_time(by, context.now)} is no longer kept: keep_history has removed what came before "
            f"{format_time(kept_from, context.now)}. {zone_note(context.now)}"
        )
    if by < min(baselines):
        began = format_baseline(context, min(baselines))
        sentences = [
            f"{format_time(by, context.now)} was not collected: collection of {what} began at {began}.",
            *second_history_notes(context, selection, before=by),
            zone_note(context.now),
        ]
        raise NothingKnownError(" ".join(sentences))


def age_note(context: Context, feeds: list[FeedStatus]) -> str:
    """Return the note that ends every answer: how old the data of these feeds is, and the time now."""
    poll_times = [feed.last_good_at for feed in feeds if feed.last_good_at and not feed.retired_at]
    if not poll_times:
        # This gives only the time now, with its time zone.
        return zone_note(context.now)
    newest = format_duration(context.now - max(poll_times))
    oldest = format_duration(context.now - min(poll_times))
    age = newest if newest == oldest else f"{newest} to {oldest}"
    return f"Data is {age} old. {zone_note(context.now)}"


def retirement_notes(context: Context, feeds: list[FeedStatus]) -> list[str]:
    """Return a note on each site, among those of these feeds, that its controller no longer lists."""
    retired_sites = {feed.site_key: feed.retired_at for feed in feeds if feed.retired_at}
    notes = []
    for site_key, retired_at in retired_sites.items():
        name = context.snapshot.site_names.get(site_key, site_key.site)
        notes.append(
            f"{site_key.controller} stopped listing the site {name} by {format_time(retired_at, context.now)}. "
            "Everything in it ended then, and is not logged thing by thing."
        )
    return _first_few(notes)


def second_history_notes(context: Context, selection: Selection, before: datetime | None = None) -> list[str]:
    """Return a note on each selected controller that the store also has under a second name.

    What is stored under the second name is a second history, which questions leave out unless it is named. With
    `before`, one that is left out is mentioned only if it could tell more of that time: the first history began after
    `before`, and the second began earlier than the first.
    """
    selected = {feed.controller for feed in selection.feeds}
    notes = []
    for second, first in context.snapshot.same_as.items():
        if first not in selected:
            continue
        first_began = _collection_began(context, first)
        if second in selected:
            notes.append(f"{second} and {first} are one controller, so whatever both hold is counted twice.")
        elif before is None or (before < first_began and _collection_began(context, second) < first_began):
            notes.append(f"{second} is another history of {first}, and is left out; controller={second} asks it.")
    return notes


def format_baseline(context: Context, at: datetime) -> str:
    """Return the time of a baseline as text. It is rounded up, so that asking about the time shown finds it."""
    return format_time(next_whole_second(at), context.now)


def _baseline_notes(context: Context, feeds: list[FeedStatus], since: datetime | None) -> list[str]:
    """Return notes on the feeds whose history starts later than `since`.

    With `since` None, which means from the beginning, that is every feed that has had a good poll.
    """
    # Feeds share a note if they have the same controller and baseline.
    late_starters: dict[tuple[str, datetime], list[FeedStatus]] = {}
    for feed in feeds:
        if feed.first_good_at and (since is None or feed.first_good_at > since):
            late_starters.setdefault((feed.controller, feed.first_good_at), []).append(feed)
    notes = []
    for (_controller, began), group in late_starters.items():
        subject = describe_feeds(context.snapshot, group)
        # Where old history has been deleted, the snapshot gives the time of that cut as the baseline.
        if began == context.snapshot.kept_from:
            notes.append(f"{subject}: not kept before {format_time(began, context.now)} (keep_history).")
        else:
            notes.append(f"{subject}: not collected before {format_baseline(context, began)}, the baseline.")
    return _first_few(notes)


def _retired_controller_notes(context: Context, feeds: list[FeedStatus]) -> list[str]:
    """Return a note on each of these feeds' controllers that is no longer in the config."""
    notes = []
    for controller, group in group_feeds(feeds, lambda feed: feed.controller).items():
        if controller in context.snapshot.retired_controllers:
            last_seen = format_time(max(feed.last_good_at or feed.last_attempt_at for feed in group), context.now)
            notes.append(f"{controller} is no longer collected; it is shown as it was at {last_seen}.")
    return notes


def _failure_notes(context: Context, feeds: list[FeedStatus]) -> list[str]:
    """Return notes on the feeds whose last poll was not ok. Those of a controller that fail alike share a note."""
    failing = [feed for feed in feeds if feed.status != "ok"]
    groups = group_feeds(failing, lambda feed: (feed.controller, feed.status, feed.error))
    notes = []
    for (_controller, status, error), group in groups.items():
        good_times = [feed.last_good_at for feed in group if feed.last_good_at]
        last_good = f"last good poll {format_time(min(good_times), context.now)}" if good_times else "never collected"
        outcome = "failed" if status == "failed" else f"was {status}"
        notes.append(f"{describe_feeds(context.snapshot, group)}: last poll {outcome} ({error}); {last_good}.")
    return notes


def _overdue_notes(context: Context, feeds: list[FeedStatus]) -> list[str]:
    """Return a note on each controller whose feeds were ok, but have not been polled for too long."""
    overdue = [feed for feed in feeds if feed.status == "ok" and is_overdue(feed, context.now)]
    notes = []
    for group in group_feeds(overdue, lambda feed: feed.controller).values():
        since = format_time(max(feed.last_attempt_at for feed in group), context.now)
        notes.append(f"{describe_feeds(context.snapshot, group)}: not polled since {since}. Is the collector running?")
    return notes


def _collection_began(context: Context, controller: str) -> datetime:
    """Return the time of a controller's first good poll, or now if it has had none."""
    feeds = [feed for feed in context.snapshot.feeds if feed.controller == controller]
    return min((feed.first_good_at for feed in feeds if feed.first_good_at), default=context.now)


def _ended_within(feed: FeedStatus, since: datetime | None, until: datetime | None) -> bool:
    """Return whether a feed was retired inside a window. None leaves that side open."""
    if not feed.retired_at:
        return False
    return (since is None or since <= feed.retired_at) and (until is None or feed.retired_at <= until)


def _was_read_since(feed: FeedStatus, time: datetime | None) -> bool:
    """Return whether a feed has had a good poll at or after a time. None is now, which no poll is after."""
    return time is not None and feed.last_good_at is not None and feed.last_good_at >= time


def _first_few(notes: list[str]) -> list[str]:
    """Return the first few notes, then one that counts the rest."""
    if len(notes) <= _MAX_NOTES:
        return notes
    return [*notes[:_MAX_NOTES], f"And {len(notes) - _MAX_NOTES} more like these; see status."]
