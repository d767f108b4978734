"""Turns measurements into the lines of a chart."""

from typing import NamedTuple

from analysis.metrics.measurements import Measurements, Steps
from analysis.metrics.measures import Measure
from analysis.metrics.series import Series
from analysis.text.units import format_measurement
from store.errors import BadArgumentError

# Pillow is slow to import.
lazy from analysis.metrics.drawing import COLOURS, Line, line_chart

_STEPS_IN_A_CHART = 240


class _Rate(NamedTuple):
    """The unit of time in which a counter is drawn, such as 3600 seconds and "/h"."""

    seconds: int
    suffix: str


def draw_chart(
    measurements: Measurements, title: str, step_seconds: float | None, offset: int
) -> tuple[bytes, list[str]]:
    """Return a PNG of the series from `offset` on, and a note if it cannot hold them all."""
    total = len(measurements.all_series)
    # The offset also pages the table, where for a single series it counts steps. Then the chart starts at the top.
    if offset >= total:
        offset = 0
    remaining = measurements.all_series[offset:]
    metric_names = dict.fromkeys(series.measure.name for series in remaining)
    if len(metric_names) > 1:
        raise BadArgumentError(f"A chart is of one metric. Choose from: {', '.join(metric_names)}.")
    page = remaining[: len(COLOURS)]
    measure = page[0].measure
    rate = _rate_of(measure)
    steps = measurements.cut_into_steps(page, _STEPS_IN_A_CHART, step_seconds)
    entities = measurements.entities_of(page)

    lines: dict[str, Line] = {}
    for series in page:
        entity = entities[series.entity_id]
        name = f"{entity.name} ({entity.key})" if entity.name in lines else entity.name
        lines[name] = _line(series, steps, rate)

    def format_value(value: float) -> str:
        return format_measurement(measure.name, value) + rate.suffix

    png = line_chart(title, lines, format_value, from_zero=measure.is_counter)
    end = offset + len(page)
    if end == total:
        return png, []
    return png, [f"The chart has series {offset + 1}-{end} of {total}; offset={end} has the next."]


def _rate_of(measure: Measure) -> _Rate:
    """Return how to draw a measure: bytes by the second, other counters by the hour, and a gauge as it is."""
    if not measure.is_counter:
        return _Rate(1, "")
    if measure.name.endswith("bytes"):
        return _Rate(1, "/s")
    return _Rate(3600, "/h")


def _line(series: Series, steps: Steps, rate: _Rate) -> Line:
    """Return each step's start with a gauge's mean or a counter's rate, or with None if the step has no sample."""
    line: Line = []
    for number in steps.numbers:
        point = series.points.get(number)
        # A counter's `level` is per second, and `rate.seconds` is 3600 to draw it per hour. For a gauge it is 1.
        line.append((steps.starts[number], point.level * rate.seconds if point else None))
    return line
