"""Series as an answer: a ranking, one thing step by step, or a chart."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from analysis.answers.question import Answer, Context, Row
from analysis.metrics.series import Series, add_points, step_starts
from analysis.query.freshness import window_notes
from analysis.query.lookup import EntityRef, entities_by_id
from analysis.query.selection import Selection
from analysis.text.times import Window, format_time, format_window
from analysis.text.units import rounded
from store.errors import BadArgumentError
from store.periods import format_period

_TOP = 20
_BARS, _ROWS, _MOST_STEPS = 24, 48, 10_000
_ROUND_STEPS = (60, 300, 900, 1800, 3600, 2 * 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400, 7 * 86400, 30 * 86400)
_FIGURES = ("total", "last", "mean", "min", "max", "min_at_most", "max_at_least")
_HOUR_SECONDS = 3600


class _Steps(NamedTuple):
    starts: list[datetime]
    seconds: float


@dataclass
class Measurements:
    context: Context
    selection: Selection
    window: Window
    all_series: list[Series]
    step: float | None

    def ranking(self, subject: str, limit: int, offset: int, *, is_ranked: bool) -> Answer:
        context = self.context
        usual = _TOP if is_ranked and context.is_for_reading else 0
        listed = self.all_series
        if usual and not limit and listed[0].total:
            listed = [one for one in listed if one.total]
        page = listed[offset : offset + context.rows_for(limit or usual)]
        steps, numbers = self._cut(page, _BARS)
        things = self._things(page)
        rows = [_summary(one, things[one.entity_id]) | {"sparkline": one.sparkline(numbers)} for one in page]

        def brief(row: Row) -> Row:
            shown = context.place(row) | {name: row[name] for name in ("kind", "name")}
            shown["metric"] = None if is_ranked else row["metric"]
            return shown | _readable(row) | {"sparkline": row["sparkline"]}

        headline = f"{subject}: {len(self.all_series)} series."
        notes = [
            f"Each bar is {format_period(timedelta(seconds=steps.seconds))}, scaled to its row; a dot has no sample."
        ]
        if is_ranked and page and page[0].measure.is_counter:
            total = rounded(page[0].measure.name, sum(one.total for one in self.all_series))
            headline += f" Together {total}; at zero: {sum(not one.total for one in self.all_series)}."
        if len(listed) < len(self.all_series):
            notes.append("Those at zero are listed only if you give limit.")
        return Answer(headline, rows, notes, brief, len(listed), offset)

    def series(self, limit: int, offset: int) -> Answer:
        [one] = self.all_series
        steps, numbers = self._cut([one], _ROWS)
        sparkline = one.sparkline(numbers) if len(numbers) <= 4 * _ROWS else ""
        thing, name = self._things([one])[one.entity_id], one.measure.name
        rows = [
            {"from": point.start}
            | (
                {"total": point.value, "per_second": point.level}
                if one.measure.is_counter
                else {"mean": point.value} | _extremes(point.least, point.most, has_means=point.has_means)
            )
            for point in one.points.values()
        ]

        def brief(row: Row) -> Row:
            figures = {figure: _rounded(name, row[figure]) for figure in _FIGURES if figure in row}
            for low, high in (("min", "max"), ("min_at_most", "max_at_least")):
                if row.get(low) == row.get(high):
                    figures[low] = figures[high] = None
            return {"from": row["from"]} | figures

        figures = ", ".join(f"{figure} {text}" for figure, text in _readable(_summary(one, thing)).items() if text)
        notes = [
            f"{sparkline} Each row is {format_period(timedelta(seconds=steps.seconds))}; unsampled ones are left out."
        ]
        headline = f"{name} of {thing.kind} {thing.name} {self.window.describe(self.context.now)}: {figures}."
        return Answer(headline, rows[offset : offset + self.context.rows_for(limit)], notes, brief, len(rows), offset)

    def chart(self, subject: str, offset: int) -> tuple[bytes, list[str]]:
        """Return a PNG of the series from `offset` on, with a note if it cannot hold them all."""
        # Pillow is slow to import.
        from analysis.metrics.charts import COLOURS, Line, line_chart

        offset = offset if offset < len(self.all_series) else 0
        page = self.all_series[offset:]
        measure = page[0].measure
        if any(one.measure.name != measure.name for one in page):
            raise BadArgumentError(
                f"A chart is of one metric. Choose from: {', '.join(dict.fromkeys(one.measure.name for one in page))}."
            )
        page = page[: len(COLOURS)]
        steps, numbers = self._cut(page, 240)
        things, lines = self._things(page), dict[str, Line]()
        per = 1 if measure.name.endswith("bytes") else 3600
        for one in page:
            thing = things[one.entity_id]
            scale = per if measure.is_counter else 1
            lines[f"{thing.name} ({thing.key})" if thing.name in lines else thing.name] = [
                (steps.starts[number], one.points[number].level * scale if number in one.points else None)
                for number in numbers
            ]
        unit = ("/s" if per == 1 else "/h") * measure.is_counter
        png = line_chart(
            subject, lines, lambda value: rounded(measure.name, value) + unit, from_zero=measure.is_counter
        )
        if (end := offset + len(page)) == len(self.all_series):
            return png, []
        return png, [f"The chart has series {offset + 1}-{end} of {len(self.all_series)}; offset={end} has the next."]

    def notes(self) -> list[str]:
        context, notes = self.context, []
        measures = {one.measure for one in self.all_series}
        if any(measure.free for measure in measures):
            notes.append(
                "full_by carries on a straight line through the samples; "
                "it is empty unless space is shrinking steadily over 12 h or more."
            )
        if any(measure.kind == "client" and measure.is_counter for measure in measures):
            notes.append("A client's counters may mix LAN and internet traffic.")
        if summed := [one.summed_until for one in self.all_series if one.summed_until and not one.measure.is_counter]:
            until = format_time(datetime.fromtimestamp(max(summed), UTC), context.now)
            notes.append(
                f"Up to {until} only means of an hour or so are kept, so the true min and max are not known: "
                "min_at_most and max_at_least are the lowest and highest figures kept, and a last from then is a mean."
            )
        notes.append(f"The samples cover {format_window(*self._covered, context.now)}.")
        # Traffic is filled in from before the baseline, so what matters is where the samples begin.
        start = max(self._covered[0], *(feed.first_good_at for feed in self.selection.feeds if feed.first_good_at))
        return notes + window_notes(context, self.selection, start, self.window.end)

    @cached_property
    def _covered(self) -> tuple[datetime, datetime]:
        first, last = min(one.began for one in self.all_series), max(one.ended for one in self.all_series)
        return datetime.fromtimestamp(first, UTC), datetime.fromtimestamp(last, UTC)

    def _cut(self, page: list[Series], most: int) -> tuple[_Steps, range]:
        """Gives the series their points, in round steps that start at local midnight."""
        first, last = self._covered
        first = max(first, self.window.start or first)
        span = (last - first).total_seconds()
        spacing = max((one.ended - one.began) / one.samples for one in page[:1] or self.all_series)
        finest = max(span / most, min(spacing, 86400) * 0.9)
        seconds = self.step or next((s for s in _ROUND_STEPS if s >= finest), finest)
        # A shorter step would be given a whole hour's sample.
        if any(one.summed_until for one in page):
            seconds = max(seconds, _HOUR_SECONDS)
        if span / seconds > _MOST_STEPS or (span / seconds > 5 * most and len(page) > 1):
            raise BadArgumentError(f"That step cuts the window into {span / seconds:.0f} parts. Use a longer one.")
        steps = _Steps(step_starts(first, last, seconds), seconds)
        for one in page:
            one.points.clear()
        add_points(self.context, page, self.window, steps.starts)
        numbers = [number for one in page for number in one.points]
        return steps, range(min(numbers, default=0), max(numbers, default=0) + 1)

    def _things(self, page: list[Series]) -> dict[int, EntityRef]:
        return {
            thing.entity_id: thing
            for thing in entities_by_id(self.context, sorted({one.entity_id for one in page}), None)
        }


def _summary(series: Series, thing: EntityRef) -> Row:
    return {
        **{"controller": thing.controller, "site": thing.site or None, "kind": thing.kind, "key": thing.key},
        **{"name": thing.name, "metric": series.measure.name, "samples": series.samples},
        **{"total": series.total, "last": series.last, "mean": series.mean},
        **_extremes(series.least, series.most, has_means=series.summed_until is not None),
        **{"trend_per_day": series.trend_per_day if series.has_basis else None, "trend_fit": series.fit},
        **{"free_bytes": series.free, "full_by": series.full_by},
    }


def _extremes(least: float, most: float, *, has_means: bool) -> Row:
    """Return the min and max; or, where means hide them, what is known of them."""
    if has_means:
        return {"min": None, "max": None, "min_at_most": least, "max_at_least": most}
    return {"min": least, "max": most, "min_at_most": None, "max_at_least": None}


def _rounded(metric: str, value: float | None) -> str | None:
    return None if value is None else rounded(metric, value)


def _readable(row: Row) -> Row:
    name, trend, full_by = row["metric"], row["trend_per_day"], row["full_by"]
    shown = {figure: _rounded(name, row[figure]) for figure in _FIGURES}
    if row["free_bytes"] is not None:
        shown |= dict.fromkeys(("mean", "min", "max", "min_at_most", "max_at_least"))
    if trend is not None:
        is_flat = row["min"] == row["max"] and row["min_at_most"] == row["max_at_least"]
        noise = " (unsteady)" if row["trend_fit"] < 0.3 else ""
        trend = "flat" if is_flat else f"{'+' * (trend > 0)}{rounded(name, trend)}/day{noise}"
    free = None if row["free_bytes"] is None or name == "free_bytes" else rounded("bytes", row["free_bytes"])
    return shown | {"trend": trend, "free": free, "full_by": full_by and full_by.astimezone().date().isoformat()}
