"""Samples, summed up for each thing and cut into even steps of time."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from analysis.answers.question import Context
from analysis.metrics.measures import Measure
from analysis.query.sql import Sql, in_
from analysis.text.times import Window

_DAY = 86400
# An hourly rollup stands for several samples.
_MEAN = "sum(value * weight) / sum(weight)"
_BARS = "▁▂▃▄▅▆▇█"
# A forecast needs this much history, and a line that explains this share of its variation.
_SHORTEST_BASIS = timedelta(hours=12)
_LEAST_FIT = 0.5
_FURTHEST = timedelta(days=3650)


class Point(NamedTuple):
    start: datetime
    # A counter's sum; otherwise the mean.
    value: float
    least: float
    most: float
    # Whether a mean is among its samples, so that the true extremes lie at or beyond `least` and `most`.
    has_means: bool
    # What is drawn: for a counter its rate, so that a step that is partly unobserved does not look like a dip.
    level: float


@dataclass
class Series:
    measure: Measure
    entity_id: int
    samples: int
    # In Unix seconds: most series of a ranking are never shown, and datetimes are slow to make.
    began: float
    ended: float
    # The end of its last sample that stands for a longer time; None if all are as they were taken.
    summed_until: float | None
    total: float
    mean: float
    least: float
    most: float
    last: float
    trend_per_day: float | None
    fit: float | None
    free: float | None
    points: dict[int, Point] = field(default_factory=dict)

    @property
    def value(self) -> float:
        return self.total if self.measure.is_counter else self.mean

    @property
    def full_by(self) -> datetime | None:
        """When the space runs out, if it is filling steadily."""
        filling = (self.trend_per_day or 0) * (-1 if self.measure.name == "free_bytes" else 1)
        is_steady = (self.fit or 0) >= _LEAST_FIT and self.samples > 2 and self.has_basis
        if self.free is None or filling <= 0 or not is_steady or self.free / filling > _FURTHEST.days:
            return None
        return datetime.fromtimestamp(self.ended, UTC) + timedelta(days=self.free / filling)

    @property
    def has_basis(self) -> bool:
        return self.ended - self.began >= _SHORTEST_BASIS.total_seconds()

    def sparkline(self, steps: range) -> str:
        """A dot is a step without samples. A counter's bars start from zero."""
        # Against the range of the samples themselves, so that noise in the means does not look like a swing.
        peak = max(point.level for point in self.points.values())
        low, high = (0, peak) if self.measure.is_counter else (self.least, self.most)
        scale = (len(_BARS) - 1) / (high - low) if high - low > abs(high) * 1e-9 else 0
        return "".join(
            _BARS[round((self.points[step].level - low) * scale)] if step in self.points else "·" for step in steps
        )


def step_starts(first: datetime, last: datetime, seconds: float) -> list[datetime]:
    """From local midnight. Whole days follow the calendar, so that they stay days when the clocks change."""
    midnight = last.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    origin, step = midnight if seconds % _DAY else midnight.replace(tzinfo=None), timedelta(seconds=seconds)
    numbers = range((first - midnight) // step - 2, (last - midnight) // step + 1)
    return [(origin + number * step).astimezone(UTC) for number in numbers]


def summarize(context: Context, measure: Measure, things: Sql, window: Window) -> list[Series]:
    """Return a series without points for each of the things that has a sample in the window."""
    source = _samples(context, measure, things, window)
    if measure.is_counter:
        began = "min(epoch_us(sampled_at) - coalesce(seconds, 0) * 1000000::BIGINT) / 1e6"
        statistics = "sum(value), NULL, NULL, NULL, NULL, NULL, NULL, NULL"
    else:
        began = "epoch(min(sampled_at))"
        statistics = (
            f"NULL, {_MEAN}, min(value), max(value), arg_max(value, sampled_at), "
            f"regr_slope(value, epoch(sampled_at)) * {_DAY}, regr_r2(value, epoch(sampled_at)), "
            "arg_max(free, sampled_at)"
        )
    rows = context.snapshot.rows(
        f"SELECT entity_id, count(*), {began}, epoch(max(sampled_at)), epoch(max(sampled_at) FILTER (is_summed)), "
        f"{statistics} FROM {source.text} GROUP BY 1",
        source.parameters,
    )
    series = [Series(measure, *row) for row in rows]
    for one in series:
        if one.samples < 2:
            one.trend_per_day = None
    return series


def add_points(context: Context, series: list[Series], window: Window, starts: list[datetime]) -> None:
    by_measure: dict[Measure, dict[int, Series]] = defaultdict(dict)
    for one in series:
        by_measure[one.measure][one.entity_id] = one
    for measure, own in by_measure.items():
        source = _samples(context, measure, in_("s.entity_id", list(own)), window)
        value, level = ("sum(value)", "sum(value) / greatest(sum(seconds), 1)") if measure.is_counter else (_MEAN,) * 2
        # A sample counts towards the step in which the time that it covers ends.
        for entity_id, number, *figures in context.snapshot.rows(
            f"SELECT entity_id, number - 1, {value}, min(value), max(value), bool_or(is_summed), {level} "
            f"FROM (FROM {source.text}) "
            "ASOF JOIN unnest(?::JSON::DOUBLE[]) WITH ORDINALITY steps(start, number) ON epoch(sampled_at) > start "
            "GROUP BY 1, 2 ORDER BY 2",
            [*source.parameters, json.dumps([start.timestamp() for start in starts])],
        ):
            own[entity_id].points[number] = Point(starts[number], *figures)


def _samples(context: Context, measure: Measure, things: Sql, window: Window) -> Sql:
    where = things.and_within("s.sampled_at", window)
    held = "v.entity_id = s.entity_id AND v.valid_from <= s.sampled_at AND coalesce(v.valid_to > s.sampled_at, true)"
    join = f"JOIN (FROM internal.version WHERE kind = '{measure.kind}') v ON {held}" if measure.is_column else ""
    is_summed = "coalesce(merged, 1) > 1"
    if not measure.is_counter and _may_have_reports(context, measure.kind, window):
        join += (
            " JOIN (SELECT entity_id, first_good_at FROM internal.identity JOIN internal.feed "
            f"USING (controller, site, kind) WHERE kind = '{measure.kind}') f ON f.entity_id = s.entity_id"
        )
        is_summed += " OR sampled_at < first_good_at"
    return Sql(
        f"(SELECT s.entity_id, sampled_at, seconds, coalesce(merged, 1) AS weight, {measure.expression} AS value, "
        f"{measure.free or 'NULL'} AS free, {is_summed} AS is_summed "
        f"FROM internal.sample s {join} WHERE {where.text}) WHERE value IS NOT NULL",
        where.parameters,
    )


def _may_have_reports(context: Context, kind: str, window: Window) -> bool:
    """Whether the window starts before a baseline. Samples from then are means, from the controller's reports."""
    baselines = (feed.first_good_at for feed in context.snapshot.feeds if feed.kind == kind)
    return any(baseline and (not window.start or window.start < baseline) for baseline in baselines)
