from collections import Counter
from datetime import datetime

from analysis.answers.question import Answer, Context, Controller, Limit, Offset, Row, Since, Site
from analysis.query.freshness import (
    age_note,
    gap_notes,
    grouped,
    is_overdue,
    retirement_notes,
    second_history_notes,
    shown_baseline,
)
from analysis.query.selection import Selection, select
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed
from analysis.text.times import format_time, parse_time
from store.errors import NothingKnownError
from store.periods import format_period
from store.reading.snapshot import FeedStatus

_WORST_FIRST = ("failed", "forbidden", "partial", "overdue", "unsupported", "unavailable", "ok", "no longer collected")


@question(examples=["status", "status 7d --controller office"])
def status(
    context: Context,
    since: Since = "24h",
    controller: Controller = "",
    site: Site = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """How fresh the data is, what is failing and why, and when the collector was blind, by controller and kind."""
    now = context.now
    start = parse_time("since", since, now)
    selection = select(context, controller, site)
    feeds = [feed for feed in selection.feeds if not feed.retired_at]
    if not feeds:
        raise NothingKnownError(" ".join(retirement_notes(context, selection.feeds)) or "Not collected yet.")
    polls = _polls(context, selection, start)

    def standing(feed: FeedStatus) -> tuple[str, str, str, str | None]:
        if feed.controller in context.snapshot.retired:
            return feed.controller, "all", "no longer collected", None
        overdue = feed.status == "ok" and is_overdue(feed, now)
        return feed.controller, feed.kind, "overdue" if overdue else feed.status, feed.error

    # Sites that stand alike share a row, so that a hundred healthy ones take no more room than one.
    rows = [_row(context, *key, group, polls) for key, group in grouped(feeds, standing).items()]
    # What a controller has never served is no news; what it has stopped serving is.
    rows.sort(
        key=lambda row: (
            row["status"] == "unsupported" and not row["last_good_at"],
            _WORST_FIRST.index(row["status"]),
            row["controller"],
        )
    )

    def brief(row: Row) -> Row:
        age = format_period(now - row["last_good_at"]) if row["last_good_at"] else "never read"
        shown = {name: row[name] for name in ("controller", "site", "kind", "status", "things")}
        return shown | {"age": age} | {name: row[name] for name in ("polls", "not_ok", "error")}

    tally = Counter(row["status"] for row in rows)
    headline = (
        f"{counted(len({feed.controller for feed in feeds}), 'controller')}; kinds: "
        f"{', '.join(f'{count} {name}' for name, count in tally.items())}. "
        f"Polls are counted from {format_time(start, now)}."
    )
    notes = gap_notes(context, selection, start, None, most=10)
    if tally["overdue"]:
        notes.append("Overdue kinds have missed polls. Is the collector running?")
    for (name, kind), group in grouped(feeds, lambda feed: (feed.controller, feed.kind)).items():
        if count := sum(feed.passed_over for feed in group):
            notes.append(f"{name} {kind}: passed over {counted(count, 'row')} without an identifier.")
    notes += second_history_notes(context, selection)
    if baselines := [feed.first_good_at for feed in feeds if feed.first_good_at]:
        began = "History is kept from" if context.snapshot.kept_from else "Collection began at"
        notes.append(f"{began} {shown_baseline(context, min(baselines))}.")
    page = rows[offset : offset + context.rows_for(limit)]
    return Answer(headline, page, [*notes, age_note(context, feeds)], brief, len(rows), offset)


def _polls(context: Context, selection: Selection, start: datetime) -> dict[tuple[str, ...], tuple[int, ...]]:
    where = selection.feed_where.and_("started_at >= ?", start)
    counts = context.snapshot.rows(
        f"SELECT controller, site, kind, count(*), count(*) FILTER (status <> 'ok') "
        f"FROM internal.poll WHERE {where.text} GROUP BY ALL",
        where.parameters,
    )
    return {row[:3]: row[3:] for row in counts}


def _row(
    context: Context,
    controller: str,
    kind: str,
    status: str,
    error: str | None,
    feeds: list[FeedStatus],
    polls: dict[tuple[str, ...], tuple[int, ...]],
) -> Row:
    sites = sorted(context.snapshot.site_names.get(feed[:2], feed.site) for feed in feeds if feed.site)
    counts = [polls.get(feed[:3], (0, 0)) for feed in feeds]
    return {
        "controller": controller,
        "site": listed(sites, 2) or None,
        "kind": kind,
        "status": status,
        "things": sum(feed.things for feed in feeds) if kind in context.snapshot.kinds else None,
        "last_good_at": min((feed.last_good_at for feed in feeds if feed.last_good_at), default=None),
        "last_attempt_at": max(feed.last_attempt_at for feed in feeds),
        "polls": sum(count[0] for count in counts),
        "not_ok": sum(count[1] for count in counts),
        "error": error,
    }
