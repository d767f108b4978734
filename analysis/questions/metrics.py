from datetime import datetime, timedelta
from typing import Annotated

from analysis.answers.question import Answer, Context, Controller, Limit, Offset, OneKind, Site, Until
from analysis.metrics.application_usage import usage_of
from analysis.metrics.measurements import Measurements
from analysis.metrics.measures import Measure, measures_called, measures_of
from analysis.metrics.series import Series, summarize
from analysis.metrics.summed_time import whole_samples
from analysis.query.freshness import age_note, require_collected, window_notes
from analysis.query.lookup import each_called, with_parts
from analysis.query.selection import Selection, select
from analysis.query.sql import Sql, in_
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed
from analysis.text.times import parse_window
from store.errors import BadArgumentError, NothingKnownError
from store.periods import parse_period

_HITS = "An FMC's hits are the kind hit_count."
# These say little beside the others, so they are shown only when asked for by name.
_MINOR = ("uptime_seconds", "last_hit_epoch", "total_hits", "free_bytes", "spinning", "uplink_port")


@question(
    examples=[
        "metrics traffic --since 7d --limit 5",
        "metrics used_bytes",
        "metrics temperature --ref disk3 --since 7d --chart disk3.png",
    ]
)
def metrics(
    context: Context,
    metric: Annotated[
        str,
        "Such as bytes (traffic), errors, used_bytes, temperature, airtime, cpu, signal, latency. Omit for all of "
        "ref's, or for the list.",
    ] = "",
    ref: Annotated[str, "These things, with commas; a device includes its ports and radios. Omit to rank all."] = "",
    since: Annotated[str, "Default 24h; for space, 30d."] = "",
    until: Until = "",
    step: Annotated[str, "Of a series, such as 1d."] = "",
    lowest: Annotated[bool, "Rank lowest first."] = False,
    chart: Annotated[bool, "Add a PNG."] = False,
    controller: Controller = "",
    site: Site = "",
    kind: OneKind = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """Measurements over time: a ranking (top clients, port errors), or one thing's series, with trends. used_bytes
    forecasts when the array and each disk are full.
    """
    if "." in metric and not kind:
        kind, _, metric = metric.partition(".")
    # With a ref, the kind may be that of the thing or of its parts.
    selection = select(context, controller, site, kind)
    kinds = [
        one for one in context.snapshot.kinds.values() if one.metrics and one.name in (selection.kinds or [one.name])
    ]
    if not kinds:
        measured = listed((one.name for one in context.snapshot.kinds.values() if one.metrics), 30)
        raise BadArgumentError(f"Nothing is measured of {kind}. Choose from: {measured}.")
    if chart and not metric:
        raise BadArgumentError("A chart needs a metric.")
    if not (metric or ref):
        every = [measure for one in kinds for measure in measures_of(one).values()]
        return _catalogue(context, selection, every, limit, offset)
    measures = measures_called(metric, kinds) if metric else [m for one in kinds for m in measures_of(one).values()]
    if ref:
        wanted, notes = _of_things(context, select(context, controller, site), ref, measures, is_named=bool(metric))
    else:
        wanted, notes = _of_all(selection, measures)
    is_space = bool(metric) and all(measure.free for measure in wanted)
    asked = parse_window(since, until, context.now, timedelta(days=30 if is_space else 1))
    selection = select(context, controller, site).about({measure.kind for measure in wanted})
    require_collected(context, selection, None)
    window = whole_samples(context, selection, asked)
    if window != asked:
        notes.append("The window is widened to whole samples, since only hourly or daily ones are kept for that time.")

    series = [one for measure, things in wanted.items() for one in summarize(context, measure, things, window)]
    subject = f"{measures[0].name if metric else 'Metrics'}{f' of {ref[:80]}' if ref else ''}"
    subject += f" {window.describe(context.now)}"
    if not series:
        raise NothingKnownError(
            " ".join(
                [f"No samples: {subject}.", *[_HITS] * (metric == "hits"), *window_notes(context, selection, *window)]
            )
        )
    if metric:
        series.sort(key=lambda one: _rank(one, context.now, is_space=is_space, lowest=lowest))
    report = Measurements(context, selection, window, series, _parse_step(step))
    answer = (
        report.series(limit, offset)
        if (ref or step) and len(series) == 1
        else report.ranking(subject, limit, offset, is_ranked=bool(metric))
    )
    answer.notes += notes + report.notes()
    if chart:
        answer.png, chart_notes = report.chart(subject, offset)
        answer.notes += chart_notes
    return answer


def _catalogue(context: Context, selection: Selection, measures: list[Measure], limit: int, offset: int) -> Answer:
    present = {feed.kind for feed in selection.feeds if feed.things}
    rows = [{"kind": m.kind, "metric": m.name, "meaning": m.description} for m in measures if m.kind in present]
    page = rows[offset : offset + context.rows_for(limit)]
    return Answer(
        f"{counted(len(rows), 'metric')}.", page, [age_note(context, selection.feeds)], None, len(rows), offset
    )


def _of_things(
    context: Context, selection: Selection, ref: str, measures: list[Measure], *, is_named: bool
) -> tuple[dict[Measure, Sql], list[str]]:
    """Return the things to measure for each measure, and notes. A named metric is of the parts if not of the whole."""
    things = each_called(context, selection, ref)
    things = [thing for thing in things if thing.is_present] or things
    kinds = {measure.kind for measure in measures}
    if not any(thing.kind in kinds for thing in things):
        things = with_parts(context, things) + usage_of(context, things)
    elif not is_named:
        things = with_parts(context, things)
    wanted = {
        measure: in_("s.entity_id", ids)
        for measure in measures
        if (ids := [thing.entity_id for thing in things if thing.kind == measure.kind])
    }
    minor = [] if is_named else [measure for measure in wanted if measure.name in _MINOR]
    wanted = {measure: things for measure, things in wanted.items() if measure not in minor}
    if not wanted:
        own = {name for thing in things for name in measures_of(context.snapshot.kinds[thing.kind])}
        choices = f"Choose from: {', '.join(sorted(own))}." if own else "Nothing is measured of it; ask history."
        raise BadArgumentError(f"{things[0].kind} {things[0].name} has no such metric. {choices}")
    names = ", ".join(dict.fromkeys(measure.name for measure in minor))
    return wanted, [f"Shown only when named as metric: {names}."] if minor else []


def _of_all(selection: Selection, measures: list[Measure]) -> tuple[dict[Measure, Sql], list[str]]:
    """The same traffic passes a client, a port and a WAN, so a ranking is of one kind. Space is compared across all."""
    present = [
        measure for measure in measures if any(feed.kind == measure.kind and feed.things for feed in selection.feeds)
    ]
    present = sorted(present or measures, key=lambda measure: (measure.is_column, measure.kind != "client"))
    chosen = [measure for measure in present if measure.free and measure.kind != "share"] or present[:1]
    others = [measure.kind for measure in present if measure not in chosen]
    where = selection.where
    wanted = {
        measure: Sql(
            f"s.entity_id IN (SELECT entity_id FROM internal.identity WHERE kind = ? AND {where.text})",
            [measure.kind, *where.parameters],
        )
        for measure in chosen
    }
    return wanted, [f"Also measured of: {', '.join(others)} (give kind)."] if others else []


def _rank(series: Series, now: datetime, *, is_space: bool, lowest: bool) -> tuple[float, float, int]:
    left = (series.full_by - now).total_seconds() if is_space and series.full_by and not lowest else float("inf")
    return left, series.value if lowest else -series.value, series.entity_id


def _parse_step(text: str) -> float | None:
    period = parse_period(text if text[:1].isdigit() else f"1{text}") if text else None
    if text and not (period and timedelta(minutes=1) <= period <= timedelta(days=3650)):
        raise BadArgumentError(
            f"Cannot read step={text[:80]!r}. Use a period of a minute or more, such as 15m, 1h or 1d."
        )
    return period.total_seconds() if period else None
