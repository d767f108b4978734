"""Notes on what the collector did and did not see, so that "nothing" is never mistaken for "not looking"."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from analysis.answers.question import Context
from analysis.query.selection import Selection
from analysis.text.phrases import counted, listed
from analysis.text.times import format_time, format_window, next_whole_second, zone_note
from store.errors import NothingKnownError
from store.freshness import OVERDUE_AFTER_INTERVALS
from store.periods import format_period
from store.reading.snapshot import FeedStatus

_MOST_NOTES = 4


def is_overdue(feed: FeedStatus, now: datetime) -> bool:
    return (now - feed.last_attempt_at).total_seconds() > OVERDUE_AFTER_INTERVALS * feed.interval_seconds


def grouped[Group: Hashable](
    feeds: Iterable[FeedStatus], by: Callable[[FeedStatus], Group]
) -> dict[Group, list[FeedStatus]]:
    groups = defaultdict(list)
    for feed in feeds:
        groups[by(feed)].append(feed)
    return groups


def freshness_notes(context: Context, selection: Selection) -> list[str]:
    """What is failing or late, then the age of the data."""
    now = context.now
    live = [feed for feed in selection.feeds if not feed.retired_at]
    # A feature that a controller has never had is no blind spot, unless it is the one asked about.
    feeds = [feed for feed in live if feed.last_good_at or selection.kinds or _is_fault(feed)]
    notes = [] if live else retirement_notes(context, selection.feeds)
    retired = grouped((feed for feed in feeds if feed.controller in context.snapshot.retired), lambda f: f.controller)
    for controller, group in retired.items():
        last = format_time(max(feed.last_good_at or feed.last_attempt_at for feed in group), now)
        notes.append(f"{controller} is no longer collected; it is shown as it was at {last}.")
    every, feeds = feeds, [feed for feed in feeds if feed.controller not in retired]
    troubled = grouped((feed for feed in feeds if feed.status != "ok"), lambda f: (f.controller, f.status, f.error))
    for (_, status, error), group in troubled.items():
        good = [feed.last_good_at for feed in group if feed.last_good_at]
        known = f"last good poll {format_time(min(good), now)}" if good else "never collected"
        outcome = "failed" if status == "failed" else f"was {status}"
        notes.append(f"{_subject(context, group)}: last poll {outcome} ({error}); {known}.")
    late = grouped((feed for feed in feeds if feed.status == "ok" and is_overdue(feed, now)), lambda f: f.controller)
    for group in late.values():
        since = format_time(max(feed.last_attempt_at for feed in group), now)
        notes.append(f"{_subject(context, group)}: not polled since {since}. Is the collector running?")
    return [*_few(notes), age_note(context, feeds or every)]


def retirement_notes(context: Context, feeds: list[FeedStatus]) -> list[str]:
    sites = {feed[:2]: feed.retired_at for feed in feeds if feed.retired_at}
    return _few(
        [
            f"{place[0]} stopped listing the site {context.snapshot.site_names.get(place, place[1])} by "
            f"{format_time(at, context.now)}. Everything in it ended then, and is not logged thing by thing."
            for place, at in sites.items()
        ]
    )


def second_history_notes(context: Context, selection: Selection, before: datetime | None = None) -> list[str]:
    """Return a note on each history that is left out because its controller is here under another name.

    With `before`, only on those that reach further back than that other name does.
    """
    shown = {feed.controller for feed in selection.feeds}
    notes = []
    for name, first_name in context.snapshot.same_as.items():
        if name in shown and first_name in shown:
            notes.append(f"{name} and {first_name} are one controller, so whatever both hold is counted twice.")
        elif first_name in shown and (not before or _began(context, name) < _began(context, first_name) > before):
            notes.append(f"{name} is another history of {first_name}, and is left out; controller={name} asks it.")
    return notes


def _began(context: Context, controller: str) -> datetime:
    own = (feed.first_good_at for feed in context.snapshot.feeds if feed.controller == controller)
    return min(filter(None, own), default=context.now)


def age_note(context: Context, feeds: list[FeedStatus]) -> str:
    polls = [feed.last_good_at for feed in feeds if feed.last_good_at and not feed.retired_at]
    if not polls:
        return zone_note(context.now)
    ages = dict.fromkeys(format_period(context.now - at) for at in (max(polls), min(polls)))
    return f"Data is {' to '.join(ages)} old. {zone_note(context.now)}"


def notes_for_time(context: Context, selection: Selection, at: datetime | None) -> list[str]:
    """For a question about one moment. Raises if nothing had been collected by then."""
    require_collected(context, selection, at)
    if at is None:
        return freshness_notes(context, selection)
    return window_notes(context, selection, at, at)


def window_notes(
    context: Context, selection: Selection, since: datetime | None, until: datetime | None, most_gaps: int = _MOST_NOTES
) -> list[str]:
    """Where collection began, broke off or ended inside the window; and last, the age of the data."""
    feeds = selection.feeds
    began = grouped(
        (feed for feed in feeds if feed.first_good_at and (since is None or feed.first_good_at > since)),
        lambda feed: (feed.controller, feed.first_good_at or context.now),
    )
    notes = _few(
        [
            f"{_subject(context, group)}: not kept before {format_time(at, context.now)} (keep_history)."
            if at == context.snapshot.kept_from
            else f"{_subject(context, group)}: not collected before {shown_baseline(context, at)}, the baseline."
            for (_, at), group in began.items()
        ]
    )
    notes += second_history_notes(context, selection, before=since)
    notes += gap_notes(context, selection, since, until, most_gaps)
    if any(not feed.retired_at for feed in feeds):
        ended = [
            feed
            for feed in feeds
            if feed.retired_at and (since or feed.retired_at) <= feed.retired_at <= (until or feed.retired_at)
        ]
        notes += retirement_notes(context, ended)
    open_ended = [feed for feed in feeds if not (until and feed.last_good_at and feed.last_good_at >= until)]
    if not open_ended:
        return [*notes, age_note(context, feeds)]
    return notes + freshness_notes(context, replace(selection, feeds=open_ended))


def gap_notes(
    context: Context,
    selection: Selection,
    since: datetime | None,
    until: datetime | None,
    most: int = _MOST_NOTES,
) -> list[str]:
    if not (latest := context.snapshot.last_gap_ended_at) or (since and latest <= since):
        return []
    where = selection.feed_where
    where = where.and_("ended_at > ?", since) if since else where
    where = where.and_("started_at < ?", until) if until else where
    gaps = context.snapshot.rows(
        f"SELECT controller, started_at, ended_at, min(reason), list(DISTINCT site), list(DISTINCT kind), "
        f"count(*) OVER () FROM internal.gap WHERE {where.text} GROUP BY controller, started_at, ended_at "
        f"ORDER BY ended_at - started_at DESC, started_at DESC LIMIT {most:d}",
        where.parameters,
    )
    notes = [
        f"{_describe(context, controller, set(sites), set(kinds))}: blind for {_span(context, start, end)}, "
        f"{reason.rstrip('.')}."
        for controller, start, end, reason, sites, kinds, _ in gaps
    ]
    if gaps and (more := gaps[0][-1] - len(gaps)):
        notes.append(f"And {counted(more, 'shorter blind spot')}; the view `gap` has them all.")
    return notes


def blind_spans(
    context: Context, selection: Selection, since: datetime, until: datetime
) -> set[tuple[str, datetime, datetime]]:
    """By controller, the times in which something went unseen: before its baseline, in a gap, or ever since."""
    where = selection.feed_where.and_("ended_at > ? AND started_at < ?", since, until)
    query = f"SELECT DISTINCT controller, started_at, ended_at FROM internal.gap WHERE {where.text}"
    spans = set(context.snapshot.rows(query, where.parameters))
    for feed in selection.feeds:
        if feed.first_good_at:
            spans.add((feed.controller, since, feed.first_good_at))
        is_stuck = feed.status not in ("ok", "partial") or is_overdue(feed, context.now)
        if is_stuck and not feed.retired_at and (feed.last_good_at or _is_fault(feed)):
            spans.add((feed.controller, feed.last_good_at or since, until))
    return {span for span in spans if max(span[1], since) < min(span[2], until)}


def require_collected(context: Context, selection: Selection, by: datetime | None) -> None:
    baselines = [feed.first_good_at for feed in selection.feeds if feed.first_good_at]
    what = " or ".join(selection.kinds) or "this"
    if not baselines:
        reasons = " ".join(freshness_notes(context, selection)[:-1])
        raise NothingKnownError(f"Not collected: no poll of {what} has succeeded. {reasons}".strip())
    if by and (kept := context.snapshot.kept_from) and by < kept:
        raise NothingKnownError(
            f"{format_time(by, context.now)} is no longer kept: keep_history has removed what came before "
            f"{format_time(kept, context.now)}. {zone_note(context.now)}"
        )
    if by and by < min(baselines):
        others = second_history_notes(context, selection, before=by)
        raise NothingKnownError(
            f"{format_time(by, context.now)} was not collected: collection of {what} began at "
            + " ".join([f"{shown_baseline(context, min(baselines))}.", *others, zone_note(context.now)])
        )


def _is_fault(feed: FeedStatus) -> bool:
    return feed.status not in ("unsupported", "unavailable")


def shown_baseline(context: Context, at: datetime) -> str:
    # Rounded up, so that asking about the time shown finds the baseline.
    return format_time(next_whole_second(at), context.now)


def _span(context: Context, start: datetime, end: datetime) -> str:
    return f"{format_period(max(end - start, timedelta()))} ({format_window(start, end, context.now)})"


def _subject(context: Context, feeds: list[FeedStatus]) -> str:
    return _describe(context, feeds[0].controller, {feed.site for feed in feeds}, {feed.kind for feed in feeds})


def _describe(context: Context, controller: str, sites: set[str], kinds: set[str]) -> str:
    """The controller, narrowed by sites and kinds only where not all of them are meant."""
    own = [feed for feed in context.snapshot.feeds if feed.controller == controller and not feed.retired_at]
    words = [controller]
    if {feed.site for feed in own if feed.kind in kinds} - sites:
        names = (context.snapshot.site_names.get((controller, site), site) for site in sites if site)
        words.append(f"({listed(sorted(names), 3)})")
    others = {feed.kind for feed in own if feed.site in sites and _is_fault(feed)} - kinds
    if others and len(others) < min(len(kinds), 4):
        words.append(f"(all but {listed(sorted(others), 3)})")
    elif others or sites == {""}:
        words.append(listed(sorted(kinds), 6))
    return " ".join(words)


def _few(notes: list[str]) -> list[str]:
    more = len(notes) - _MOST_NOTES
    return notes[:_MOST_NOTES] + ([f"And {more} more like these; see status."] if more > 0 else [])
