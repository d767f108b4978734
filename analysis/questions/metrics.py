"""The question `metrics`: a ranking, one entity's series, or the list of what is measured.

Figures come from stored samples, except for the hits of an FMC's rules. Of those there are only "fetched" totals, as
the FMC last got them from its firewalls.
"""

from datetime import timedelta
from typing import Annotated

from analysis.answers.answer import Answer
from analysis.answers.arguments import Controller, Limit, Offset, OneKind, Site, Until
from analysis.answers.context import Context
from analysis.metrics.charts import draw_chart
from analysis.metrics.fetched_hits import fetched_hits_answer, find_fetched_hits, mixed_hits_answer
from analysis.metrics.measurements import Measurements, measure_targets
from analysis.metrics.measures import Measure, measures_called, measures_of_all
from analysis.metrics.targets import Targets, measured_kinds, targets_of_entities, targets_of_ranking
from analysis.metrics.wording import measurement_notes, ranking_answer, series_answer
from analysis.query.freshness import age_note, window_notes
from analysis.query.ref_lookup import entities_called_any
from analysis.query.selection import Selection, select
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed
from analysis.text.times import Window, parse_window
from store.durations import parse_duration
from store.errors import BadArgumentError, NothingKnownError

_USUAL_WINDOW = timedelta(days=1)
# A forecast of when storage will be full needs a longer history.
_USUAL_WINDOW_FOR_SPACE = timedelta(days=30)
_MIN_STEP = timedelta(minutes=1)
_MAX_STEP = timedelta(days=3650)


@question(
    summary="Rank or chart traffic, errors, space and the like.",
    examples=[
        "metrics traffic --since 7d --limit 5",
        "metrics used_bytes",
        "metrics temperature --ref disk3 --since 7d --chart disk3.png",
    ],
)
def metrics(
    context: Context,
    metric: Annotated[
        str,
        "Such as bytes (traffic), errors, used_bytes, temperature, airtime, cpu, signal, latency. Omit for all of "
        "ref's, or for the list.",
        "What to measure, such as traffic, errors, used_bytes, temperature, airtime, cpu, signal or latency. "
        "Leave it out to see all the metrics of --ref or, without that, the list of metrics.",
    ] = "",
    ref: Annotated[
        str,
        "These things, with commas; a device includes its ports and radios. Omit to rank all.",
        "Measure only these things, separated by commas. A device includes its ports and radios. "
        "Without it, everything that has the metric is ranked.",
    ] = "",
    since: Annotated[
        str,
        "Default 24h; for space, 30d.",
        "Start at this time, such as 2026-03-01, 2w or yesterday. The default is 24h, or 30d for storage space.",
    ] = "",
    until: Until = "",
    step: Annotated[str, "Of a series, such as 1d.", "Cut a series into steps of this length, such as 15m or 1d."] = "",
    lowest: Annotated[bool, "Rank lowest first.", "Rank the lowest first, as for the weakest signal."] = False,
    chart: Annotated[bool, "Add a PNG.", "Also draw a line chart, as a PNG."] = False,
    controller: Controller = "",
    site: Site = "",
    kind: OneKind = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """Measurements over time: a ranking (top clients, port errors), or one thing's series, with trends. used_bytes
    forecasts when the array and each disk are full.
    """
    # A metric may be written with its kind, as in disk.temperature.
    if "." in metric and not kind:
        kind, _, metric = metric.partition(".")
    selection = select(context, controller, site, kind)
    if chart and not metric:
        raise BadArgumentError("A chart needs a metric.")
    measures = _parse_measures(context, selection, metric, kind)
    if not metric and not ref:
        return _list_of_metrics(context, selection, measures, limit, offset)
    # The kind may be that of the entities that `ref` names or of their parts, so it does not narrow the search.
    of_any_kind = select(context, controller, site)
    if ref:
        entities = entities_called_any(context, of_any_kind, ref)
        targets = targets_of_entities(context, entities, measures, is_metric_named=bool(metric))
    else:
        targets = targets_of_ranking(context, selection, measures)
    usual_window = _USUAL_WINDOW_FOR_SPACE if metric and targets.is_space else _USUAL_WINDOW
    window = parse_window(since, until, context.now, usual_window)
    step_seconds = _parse_step(step)

    measurements = measure_targets(context, of_any_kind, targets, window)
    if metric:
        measurements.rank(lowest_first=lowest)

    subject = _subject(measurements, measures[0].name if metric else "Metrics", ref)
    # This stays None unless hits are asked for, and some of the rules are an FMC's.
    fetched = None
    if metric or not measurements.all_series:
        # A ranking also takes in what the selected firewalls have counted for rules from elsewhere, such as a parent
        # domain's.
        firewalls = None if ref else of_any_kind
        fetched = find_fetched_hits(context, targets, firewalls, window.end, lowest_first=lowest)
    if not measurements.all_series:
        if not fetched:
            raise _no_samples(measurements, subject, targets)
        answer = fetched_hits_answer(context, fetched, limit, offset)
        if not ref and _has_other_than_fmcs(context, measurements.selection):
            answer.notes.insert(0, f"The other controllers' rules have no samples: {subject}.")
        if chart or step:
            answer.notes.insert(0, "A total has no series, so there are no steps and no chart.")
        return answer

    if fetched:
        answer = mixed_hits_answer(measurements, fetched, subject, step_seconds, limit, offset)
    elif (ref or step) and len(measurements.all_series) == 1:
        answer = series_answer(measurements, step_seconds, limit, offset)
    else:
        answer = ranking_answer(measurements, subject, step_seconds, limit, offset, is_ranked=bool(metric))
    answer.notes += _left_out_notes(targets, is_ranking=not ref)
    answer.notes += _widened_window_notes(measurements, window)
    answer.notes += measurement_notes(measurements)
    if chart:
        # Among fetched totals, `offset` does not count series, so the chart is of the first ones.
        answer.png, chart_notes = draw_chart(measurements, subject, step_seconds, 0 if fetched else offset)
        answer.notes += chart_notes
    return answer


def _parse_measures(context: Context, selection: Selection, metric: str, kind: str) -> list[Measure]:
    """Return the selected kinds' measures that `metric` names; all of them if it is empty.

    `kind` is the argument as it was typed. The selection already reflects it, so it serves only for the error.
    """
    all_kinds = measured_kinds(context)
    kinds = measured_kinds(context, selection.kinds)
    if not kinds:
        choices = listed((measured.name for measured in all_kinds), 30)
        raise BadArgumentError(f"Nothing is measured of {kind}. Choose from: {choices}.")
    return measures_called(metric, kinds, all_kinds) if metric else measures_of_all(kinds)


def _parse_step(text: str) -> float | None:
    """Return the seconds in a step such as "15m" or "day"; None if none is given."""
    if not text:
        return None
    # A unit alone, such as "day", means one of it.
    period = parse_duration(text if text[0].isdigit() else f"1{text}")
    if not period or not _MIN_STEP <= period <= _MAX_STEP:
        raise BadArgumentError(
            f"Cannot read step={text[:80]!r}. Use a period of a minute or more, such as 15m, 1h or 1d."
        )
    return period.total_seconds()


def _list_of_metrics(
    context: Context, selection: Selection, measures: list[Measure], limit: int, offset: int
) -> Answer:
    """Return the answer that lists what is measured of the kinds that the selection has."""
    # `things` is how many entities a feed has.
    collected_kinds = {feed.kind for feed in selection.feeds if feed.things}
    rows = []
    for measure in measures:
        if measure.kind in collected_kinds:
            rows.append({"kind": measure.kind, "metric": measure.name, "meaning": measure.description})
    page = rows[offset : offset + context.row_limit(limit)]
    notes = [age_note(context, selection.feeds)]
    return Answer(f"{counted(len(rows), 'metric')}.", page, notes, total=len(rows), offset=offset)


def _subject(measurements: Measurements, what: str, ref: str) -> str:
    """Return what is measured, of what and when, as headlines and charts say it."""
    if ref:
        what += f" of {ref[:80]}"
    return f"{what} {measurements.window.describe(measurements.context.now)}"


def _no_samples(measurements: Measurements, subject: str, targets: Targets) -> NothingKnownError:
    """Return the error for a window without samples, with what may explain it.

    `subject` says what was measured, of what and when, as a headline does.
    """
    sentences = [f"No samples: {subject}."]
    if any(measure.name == "hits" for measure in targets.entities_by_measure):
        sentences.append("A rule has no sample while it has no hits. Only zone policies and access rules are counted.")
    window = measurements.window
    sentences += window_notes(measurements.context, measurements.selection, window.start, window.end)
    return NothingKnownError(" ".join(sentences))


def _has_other_than_fmcs(context: Context, selection: Selection) -> bool:
    """Return whether any selected controller is not an FMC, the one vendor that deploys policies to firewalls."""
    return any(not context.vendor(feed.controller).deploys_policies for feed in selection.feeds)


def _widened_window_notes(measurements: Measurements, asked: Window) -> list[str]:
    """Return a note if the figures are of a wider window than was asked for."""
    if measurements.window == asked:
        return []
    return ["The window is widened to whole samples, since only hourly or daily ones are kept for that time."]


def _left_out_notes(targets: Targets, *, is_ranking: bool) -> list[str]:
    """Return a note on how to see what was left out: other kinds in a ranking, or an entity's minor metrics."""
    if not targets.left_out:
        return []
    if is_ranking:
        kinds = [measure.kind for measure in targets.left_out]
        return [f"Also measured of: {', '.join(kinds)} (give kind)."]
    names = dict.fromkeys(measure.name for measure in targets.left_out)
    return [f"Shown only when named as metric: {', '.join(names)}."]
