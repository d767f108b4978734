"""The question `status`: how fresh the data is, what is failing, and when the collector was blind."""

from collections import Counter
from datetime import datetime

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import Controller, Limit, Offset, Since, Site
from analysis.answers.context import Context
from analysis.query.feed_health import KindHealth, health_of_kinds
from analysis.query.feeds import group_feeds
from analysis.query.freshness import age_note, format_baseline, retirement_notes, second_history_notes
from analysis.query.gaps import gap_notes
from analysis.query.selection import select
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed
from analysis.text.times import format_time, parse_time
from store.durations import format_duration
from store.errors import NothingKnownError
from store.reading.snapshot import FeedStatus

_MAX_GAPS = 10


@question(
    summary="See how fresh the data is and what is failing.",
    examples=["status", "status 7d --controller office"],
)
def status(
    context: Context,
    since: Since = "24h",
    controller: Controller = "",
    site: Site = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """How fresh the data is, what is failing and why, and when the collector was blind, by controller and kind."""
    start = parse_time("since", since, context.now)
    selection = select(context, controller, site)
    feeds = [feed for feed in selection.feeds if not feed.retired_at]
    if not feeds:
        raise NothingKnownError(" ".join(retirement_notes(context, selection.feeds)) or "Not collected yet.")

    healths = health_of_kinds(context, selection, start)

    notes = gap_notes(context, selection, start, None, _MAX_GAPS)
    if any(health.status == "overdue" for health in healths):
        notes.append("Overdue kinds have missed polls. Is the collector running?")
    notes += _passed_over_notes(feeds)
    notes += second_history_notes(context, selection)
    notes += _start_of_history_notes(context, feeds)
    notes.append(age_note(context, feeds))
    return Answer(
        _headline(context, healths, start),
        [_row(health) for health in healths[offset : offset + context.row_limit(limit)]],
        notes,
        brief=lambda row: _brief(row, context.now),
        total=len(healths),
        offset=offset,
    )


def _headline(context: Context, healths: list[KindHealth], start: datetime) -> str:
    """Return the headline, which counts the controllers, and the kinds that have each status."""
    controllers = {health.controller for health in healths}
    status_counts = Counter(health.status for health in healths)
    statuses = ", ".join(f"{count} {name}" for name, count in status_counts.items())
    return (
        f"{counted(len(controllers), 'controller')}; kinds: {statuses}. "
        f"Polls are counted from {format_time(start, context.now)}."
    )


def _row(health: KindHealth) -> Row:
    """Return the row that scripts get."""
    return {
        "controller": health.controller,
        "site": listed(health.site_names, 2) or None,
        "kind": health.kind,
        "status": health.status,
        "things": health.entity_count,
        "last_good_at": health.last_good_at,
        "last_attempt_at": health.last_attempt_at,
        "polls": health.polls,
        "not_ok": health.polls_not_ok,
        "error": health.error,
    }


def _brief(row: Row, now: datetime) -> Row:
    """Return what a person reads of a row, which has an age in place of the two times."""
    age = format_duration(now - row["last_good_at"]) if row["last_good_at"] else "never read"
    with_age = row | {"age": age}
    columns = ("controller", "site", "kind", "status", "things", "age", "polls", "not_ok", "error")
    return {name: with_age[name] for name in columns}


def _passed_over_notes(feeds: list[FeedStatus]) -> list[str]:
    """Return a note on each kind whose last good poll had rows that could not be stored."""
    notes = []
    for (controller, kind), group in group_feeds(feeds, lambda feed: (feed.controller, feed.kind)).items():
        if count := sum(feed.passed_over for feed in group):
            notes.append(f"{controller} {kind}: passed over {counted(count, 'row')} without an identifier.")
    return notes


def _start_of_history_notes(context: Context, feeds: list[FeedStatus]) -> list[str]:
    """Return a note on how far back these feeds reach, if any has been read."""
    baselines = [feed.first_good_at for feed in feeds if feed.first_good_at]
    if not baselines:
        return []
    # `kept_from` is set once older history has been deleted. No feed's `first_good_at` is then before it.
    began = "History is kept from" if context.snapshot.kept_from else "Collection began at"
    return [f"{began} {format_baseline(context, min(baselines))}."]
