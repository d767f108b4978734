"""Puts measurements into words: a ranking, one series step by step, and the notes that go with both."""

from datetime import UTC, datetime, timedelta

from analysis.answers.answer import Answer, Row
from analysis.metrics.measurements import STEPS_IN_A_SERIES, Measurements, Steps
from analysis.metrics.series import Point, Series
from analysis.query.entity_identities import EntityIdentity
from analysis.query.freshness import window_notes
from analysis.text.times import format_time, format_window
from analysis.text.units import format_measurement
from store.durations import format_duration

USUAL_RANKING_ROWS = 20
_BARS_IN_A_RANKING = 24
_MAX_BARS_IN_A_SERIES = 4 * STEPS_IN_A_SERIES
_BARS = "▁▂▃▄▅▆▇█"
# The columns of a row that are in the metric's own unit. The last two replace min and max where only means are kept.
_FIGURES = ("total", "last", "mean", "min", "max", "min_at_most", "max_at_least")
# A trend whose line explains less than this share of the variation is called unsteady.
_STEADY_THRESHOLD = 0.3


def ranking_answer(
    measurements: Measurements, subject: str, step_seconds: float | None, limit: int, offset: int, *, is_ranked: bool
) -> Answer:
    """Return an answer with a row and a sparkline for each series, in the order that they have.

    `subject` starts the headline. `is_ranked` says that all are of one metric, and that the caller has sorted them.

    `step_seconds` is the time that one bar of a sparkline covers; with None, one is chosen. A `limit` of 0 is the
    default.
    """
    context = measurements.context
    all_series = measurements.all_series
    shown = all_series
    if is_ranked and context.is_for_display and not limit:
        limit = USUAL_RANKING_ROWS
        # Counters at zero are left out, unless one leads the ranking: then all are zero, or the lowest were asked for.
        if all_series[0].total:
            shown = [series for series in all_series if series.total]
    page = shown[offset : offset + context.row_limit(limit)]
    steps = measurements.cut_into_steps(page, _BARS_IN_A_RANKING, step_seconds)
    entities = measurements.entities_of(page)
    rows = []
    for series in page:
        rows.append(_summary_row(series, entities[series.entity_id]) | {"sparkline": _sparkline(series, steps)})

    # A person reads this shorter row, and a script gets the full one.
    def brief(row: Row) -> Row:
        return {
            **context.place(row),
            "kind": row["kind"],
            "name": row["name"],
            "metric": None if is_ranked else row["metric"],
            **_readable_figures(row),
            "sparkline": row["sparkline"],
        }

    headline = f"{subject}: {len(all_series)} series."
    if is_ranked and page and page[0].measure.is_counter:
        total = format_measurement(page[0].measure.name, sum(series.total for series in all_series))
        at_zero = [series for series in all_series if not series.total]
        headline += f" Together {total}; at zero: {len(at_zero)}."
    notes = [f"Each bar is {_step_length(steps)}, scaled to its row; a dot has no sample."]
    if len(shown) < len(all_series):
        notes.append("Those at zero are listed only if you give limit.")
    return Answer(headline, rows, notes, brief, len(shown), offset)


def series_answer(measurements: Measurements, step_seconds: float | None, limit: int, offset: int) -> Answer:
    """Return an answer with a row for each step of the only series."""
    context = measurements.context
    [series] = measurements.all_series
    metric = series.measure.name
    steps = measurements.cut_into_steps([series], STEPS_IN_A_SERIES, step_seconds)
    entity = measurements.entities_of([series])[series.entity_id]
    rows = [_point_row(series, point) for point in series.points.values()]

    def brief(row: Row) -> Row:
        figures = {figure: _rounded_or_none(metric, row[figure]) for figure in _FIGURES if figure in row}
        # Equal extremes only repeat the mean. A row has the second pair in place of the first if some of its samples
        # are means, which hide the true extremes.
        for low, high in (("min", "max"), ("min_at_most", "max_at_least")):
            if row.get(low) == row.get(high):
                figures[low] = None
                figures[high] = None
        return {"from": row["from"]} | figures

    readable = _readable_figures(_summary_row(series, entity))
    overall = ", ".join(f"{figure} {text}" for figure, text in readable.items() if text)
    headline = f"{metric} of {entity.kind} {entity.name} {measurements.window.describe(context.now)}: {overall}."
    sparkline = _sparkline(series, steps) if len(steps.numbers) <= _MAX_BARS_IN_A_SERIES else ""
    notes = [f"{sparkline} Each row is {_step_length(steps)}; unsampled ones are left out."]
    return Answer(headline, rows[offset : offset + context.row_limit(limit)], notes, brief, len(rows), offset)


def measurement_notes(measurements: Measurements) -> list[str]:
    """Return notes on how to read the figures, and on the time that they cover."""
    context = measurements.context
    notes = []
    measures = {series.measure for series in measurements.all_series}
    if any(measure.free_bytes_sql for measure in measures):
        notes.append(
            "full_by carries on a straight line through the samples; "
            "it is empty unless space is shrinking steadily over 12 h or more."
        )
    if any(measure.kind == "client" and measure.is_counter for measure in measures):
        notes.append("A client's counters may mix LAN and internet traffic.")
    gauges = [series for series in measurements.all_series if not series.measure.is_counter]
    # A series' `summed_until` is the Unix time up to which it has means over longer times, and not single readings.
    summed_until = [series.summed_until for series in gauges if series.summed_until]
    if summed_until:
        until = format_time(datetime.fromtimestamp(max(summed_until), UTC), context.now)
        notes.append(
            f"Up to {until} only means of an hour or so are kept, so the true min and max are not known: "
            "min_at_most and max_at_least are the lowest and highest figures kept, and a last from then is a mean."
        )
    covered = format_window(measurements.first_sampled_at, measurements.last_sampled_at, context.now)
    notes.append(f"The samples cover {covered}.")
    # Traffic is filled in from before the first poll, so what matters is where the samples begin.
    first_polls = [feed.first_good_at for feed in measurements.selection.feeds if feed.first_good_at]
    start = max([measurements.first_sampled_at, *first_polls])
    return notes + window_notes(context, measurements.selection, start, measurements.window.end)


def _summary_row(series: Series, entity: EntityIdentity) -> Row:
    """Return the row for a whole series, with its figures as numbers."""
    return {
        "controller": entity.controller,
        "site": entity.site or None,
        "kind": entity.kind,
        "key": entity.key,
        "name": entity.name,
        "metric": series.measure.name,
        "samples": series.samples,
        "total": series.total,
        "last": series.last,
        "mean": series.mean,
        **_extremes(series.lowest, series.highest, has_means=series.summed_until is not None),
        "trend_per_day": series.trend_per_day if series.is_long_enough_for_trend else None,
        "trend_fit": series.fit,
        "free_bytes": series.free,
        "full_by": series.full_by,
    }


def _point_row(series: Series, point: Point) -> Row:
    """Return the row for one step of a series."""
    if series.measure.is_counter:
        return {"from": point.start, "total": point.value, "per_second": point.level}
    extremes = _extremes(point.lowest, point.highest, has_means=point.has_means)
    return {"from": point.start, "mean": point.value, **extremes}


def _extremes(lowest: float, highest: float, *, has_means: bool) -> Row:
    """Return the columns min and max; or, if some samples are means that hide the true extremes, bounds on them."""
    if has_means:
        return {"min": None, "max": None, "min_at_most": lowest, "max_at_least": highest}
    return {"min": lowest, "max": highest, "min_at_most": None, "max_at_least": None}


def _readable_figures(row: Row) -> Row:
    """Return the figures of a series' summary row, rounded and with units."""
    figures = {figure: _rounded_or_none(row["metric"], row[figure]) for figure in _FIGURES}
    free_text = None
    if row["free_bytes"] is not None:
        # Of storage, only the present level and the trend matter.
        figures |= dict.fromkeys(("mean", "min", "max", "min_at_most", "max_at_least"))
        # For free_bytes itself, `last` has that figure already.
        if row["metric"] != "free_bytes":
            free_text = format_measurement("bytes", row["free_bytes"])
    full_by = row["full_by"].astimezone().date().isoformat() if row["full_by"] else None
    return figures | {"trend": _readable_trend(row), "free": free_text, "full_by": full_by}


def _readable_trend(row: Row) -> str | None:
    """Return the trend of a series' summary row, such as "+2 GB/day" or "flat"; None if it has none."""
    per_day = row["trend_per_day"]
    if per_day is None:
        return None
    # Only one of these two pairs has values: the second if some samples are means. The other is None and None.
    if row["min"] == row["max"] and row["min_at_most"] == row["max_at_least"]:
        return "flat"
    sign = "+" if per_day > 0 else ""
    trend = f"{sign}{format_measurement(row['metric'], per_day)}/day"
    # The fit is the share of the samples' variation that a straight line explains.
    if row["trend_fit"] < _STEADY_THRESHOLD:
        trend += " (unsteady)"
    return trend


def _sparkline(series: Series, steps: Steps) -> str:
    """Return a bar for each step, or a dot for one without samples."""
    # A point's `level` is a counter's rate per second, or a gauge's mean.
    if series.measure.is_counter:
        bottom = 0.0
        top = max(point.level for point in series.points.values())
    else:
        # The range of the samples themselves is used, so that noise in the means does not look like a swing.
        bottom = series.lowest
        top = series.highest
    # The tolerance keeps rounding errors from being drawn as a swing.
    is_flat = top - bottom <= abs(top) * 1e-9
    scale = 0 if is_flat else (len(_BARS) - 1) / (top - bottom)
    bars = []
    for number in steps.numbers:
        point = series.points.get(number)
        bars.append(_BARS[round((point.level - bottom) * scale)] if point else "·")
    return "".join(bars)


def _step_length(steps: Steps) -> str:
    return format_duration(timedelta(seconds=steps.seconds))


def _rounded_or_none(metric: str, value: float | None) -> str | None:
    return None if value is None else format_measurement(metric, value)
