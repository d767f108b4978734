"""The queries that sum up stored samples into series and points.

A series has the figures for a whole window, and a point has those for one step of time in it. A counter's sample is
its increase over the `seconds` before `sampled_at`; a gauge's is a reading.
"""

import json
from collections import defaultdict
from datetime import datetime

from analysis.answers.context import Context
from analysis.metrics.measures import Measure
from analysis.metrics.series import DAY_SECONDS, Point, Series
from analysis.query.sql_builder import Source, Sql, compose, fetch, in_
from analysis.text.times import Window
from store.validity import in_force_at

# An hourly rollup stands for several samples, and so weighs more.
_MEAN = "sum(value * weight) / sum(weight)"

# These two give the fields of Series from `began` on, in order.
_COUNTER_FIGURES = """
    min(epoch_us(sampled_at) - coalesce(seconds, 0) * 1000000::BIGINT) / 1e6 AS began,
    epoch(max(sampled_at)) AS ended, epoch(max(sampled_at) FILTER (is_summed)) AS summed_until,
    sum(value) AS total, NULL AS mean, NULL AS lowest, NULL AS highest, NULL AS last,
    NULL AS trend_per_day, NULL AS fit, NULL AS last_free"""
_GAUGE_FIGURES = f"""
    epoch(min(sampled_at)) AS began,
    epoch(max(sampled_at)) AS ended, epoch(max(sampled_at) FILTER (is_summed)) AS summed_until,
    NULL AS total, {_MEAN} AS mean, min(value) AS lowest, max(value) AS highest, arg_max(value, sampled_at) AS last,
    if(count(*) > 1, regr_slope(value, epoch(sampled_at)) * {DAY_SECONDS}, NULL) AS trend_per_day,
    regr_r2(value, epoch(sampled_at)) AS fit, arg_max(free, sampled_at) AS last_free"""


def load_series(context: Context, measure: Measure, of_entities: Sql, window: Window) -> list[Series]:
    """Return a series, without points, for each entity that meets the condition and has a sample in the window."""
    source = _samples(context, measure, of_entities, window)
    figures = _COUNTER_FIGURES if measure.is_counter else _GAUGE_FIGURES
    rows = fetch(context.snapshot, t"SELECT entity_id, count(*), {figures:sql} FROM {source} GROUP BY entity_id")
    return [Series(measure, *row) for row in rows]


def load_points(context: Context, all_series: list[Series], window: Window, starts: list[datetime]) -> None:
    """Give each series a point for every step that it has samples in, in place of any points that it had.

    `starts` are the steps' starts, oldest first. A step's number is its position among them.
    """
    by_measure: dict[Measure, dict[int, Series]] = defaultdict(dict)
    for series in all_series:
        series.points.clear()
        by_measure[series.measure][series.entity_id] = series
    start_seconds = json.dumps([start.timestamp() for start in starts])
    for measure, by_entity in by_measure.items():
        source = _samples(context, measure, in_("sample.entity_id", list(by_entity)), window)
        # These are the fields `value` and `level` of Point. A counter's level is its rate per second.
        value_sql = "sum(value)" if measure.is_counter else _MEAN
        level_sql = "sum(value) / greatest(sum(seconds), 1)" if measure.is_counter else _MEAN
        # A sample counts towards the step in which the time that it covers ends.
        rows = fetch(
            context.snapshot,
            t"""SELECT entity_id, ordinal - 1 AS number,
                {value_sql:sql}, min(value), max(value), bool_or(is_summed), {level_sql:sql}
            FROM (FROM {source})
            ASOF JOIN unnest({start_seconds}::JSON::DOUBLE[]) WITH ORDINALITY steps(start, ordinal)
                ON epoch(sampled_at) > start
            GROUP BY entity_id, number ORDER BY number""",
        )
        for entity_id, number, *figures in rows:
            by_entity[entity_id].points[number] = Point(starts[number], *figures)


def _samples(context: Context, measure: Measure, of_entities: Sql, window: Window) -> Source:
    """Return the window's samples that have a value of the measure.

    The columns are entity_id, sampled_at, seconds, weight, value, free (the space left) and is_summed (whether the
    sample is a sum or mean over a longer time).
    """
    tables = t"internal.sample"
    if measure.is_column:
        in_force = in_force_at("version", "sample.sampled_at")
        tables += t""" JOIN (FROM internal.version WHERE kind = {measure.kind}) version
            ON version.entity_id = sample.entity_id AND {in_force:sql}"""
    # `merged` is how many samples an hourly rollup stands for. It is NULL for a sample that is as it was taken.
    is_summed_sql = "coalesce(merged, 1) > 1"
    if not measure.is_counter and _starts_before_first_poll(context, measure.kind, window):
        # A reading from before the feed's first poll is the controller's own mean, and so counts as summed too.
        tables += t""" JOIN (
            SELECT entity_id, first_good_at FROM internal.identity JOIN internal.feed USING (controller, site, kind)
            WHERE kind = {measure.kind}) baseline ON baseline.entity_id = sample.entity_id"""
        is_summed_sql += " OR sampled_at < first_good_at"
    free_sql = measure.free_bytes_sql or "NULL"
    where = of_entities.and_within("sample.sampled_at", window)
    samples = compose(t"""(
        SELECT sample.entity_id, sampled_at, seconds, coalesce(merged, 1) AS weight,
            {measure.value_sql:sql} AS value, {free_sql:sql} AS free, {is_summed_sql:sql} AS is_summed
        FROM {tables} WHERE {where})""")
    return Sql("value IS NOT NULL").over(samples)


def _starts_before_first_poll(context: Context, kind: str, window: Window) -> bool:
    """Return whether the window starts before the first good poll of any feed of this kind."""
    first_polls = [feed.first_good_at for feed in context.snapshot.feeds if feed.kind == kind and feed.first_good_at]
    return any(not window.start or window.start < first_poll for first_poll in first_polls)
