"""Traffic and capacity, as the shapes of charts. Positions are percentages."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from analysis.answers.question import Answer, Row
from analysis.metrics.series import step_starts
from analysis.metrics.summed_time import whole_samples
from analysis.text.units import rounded
from yesternet.report.scope import Scope

_MOST_CHARTS, _MOST_BARS = 4, 10
# What fits on a phone, with some room for a window that is not quite a round length.
_MOST_TICKS = 4.5
_TICK_HOURS = (0.25, 1, 3, 6, 12, 24, 48, 7 * 24, 30 * 24, 91 * 24, 365 * 24)


class TimeAxis(NamedTuple):
    start: datetime
    end: datetime

    def position(self, at: datetime) -> float:
        return min(max((at - self.start) / (self.end - self.start), 0), 1) * 100

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Round times, clear of the edges."""
        finest = (self.end - self.start) / timedelta(hours=1) / _MOST_TICKS
        hours = next((hours for hours in _TICK_HOURS if hours >= finest), finest)
        form = "%a %H:%M" if hours < 24 else "%d %b" if hours < 90 * 24 else "%b %Y"
        starts = step_starts(self.start, self.end, hours * 3600)
        return [(self.position(at), at.astimezone().strftime(form)) for at in starts if 5 < self.position(at) < 95]


class Chart(NamedTuple):
    title: str
    caption: str
    # What the full height stands for.
    top: str
    # Left edge, width and height. A step without samples has none.
    columns: list[tuple[float, float, float]]
    axis: TimeAxis


class Bar(NamedTuple):
    name: str
    place: str
    share: float
    text: str


class Measured(NamedTuple):
    charts: list[Chart]
    bars: list[Bar]
    # How many there are of each in all.
    chartable: int
    total: int
    # The time that the figures are for, where that is longer than the report's.
    covers: str | None = None


def traffic(scope: Scope, axis: TimeAxis) -> Measured:
    """The busiest internet connections over time, and the busiest clients."""
    wans = scope.over_window("metrics", metric="bytes", kind="wan")
    used = [row for row in wans.rows if row["total"]]
    charts = [
        _chart(scope, row, _series(scope, row), "per_second", axis, f"{rounded('bytes', row['total'])} in all")
        for row in used[:_MOST_CHARTS]
    ]
    clients = scope.over_window("metrics", metric="bytes", kind="client", limit=_MOST_BARS)
    bars = [
        Bar(
            row["name"],
            scope.context.place_name(row),
            row["total"] / clients.rows[0]["total"],
            rounded("bytes", row["total"]),
        )
        for row in clients.rows
        if row["total"]
    ]
    # Whoever has no bar on this page, and ranks behind one who had no traffic, had none either.
    total = (clients.total or 0) if len(bars) == _MOST_BARS else len(bars)
    covers = None
    if charts or bars:
        measured = whole_samples(scope.context, scope.selection.about(["wan", "client"]), scope.window)
        covers = measured.describe(scope.context.now) if measured != scope.window else None
    return Measured(charts, bars, len(used), total, covers)


def capacity(scope: Scope, axis: TimeAxis) -> Measured:
    """A forecast needs more than a day, so this looks back a month at least."""
    since = min(axis.start, axis.end - timedelta(days=30))
    month = replace(scope, window=scope.window._replace(start=since))
    stores = month.over_window("metrics", metric="used_bytes", kind="disk_array,disk")
    charts, bars = list[Chart](), list[Bar]()
    for row in sorted(stores.rows, key=lambda row: row["kind"] != "disk_array"):
        if row["free_bytes"] is None or not (size := row["last"] + row["free_bytes"]):
            continue
        forecast = f"; full by {row['full_by'].astimezone():%Y-%m-%d} at this rate" if row["full_by"] else ""
        text = f"{row['last'] / size:.0%} of {rounded('bytes', size)}{forecast}"
        bars.append(Bar(row["name"], scope.context.place_name(row), row["last"] / size, text))
        if row["kind"] == "disk_array" and len(charts) < _MOST_CHARTS:
            series = _series(month, row)
            charts.append(_chart(scope, row, series, "mean", TimeAxis(series.rows[0]["from"], axis.end), text, size))
    return Measured(charts, bars[:_MOST_BARS], sum(row["kind"] == "disk_array" for row in stores.rows), len(bars))


def _series(scope: Scope, row: Row) -> Answer:
    thing = {"controller": row["controller"], "site": row["site"], "kind": row["kind"], "ref": row["key"]}
    return scope.over_window("metrics", metric=row["metric"], **thing)


def _chart(scope: Scope, row: Row, series: Answer, figure: str, axis: TimeAxis, text: str, top: float = 0) -> Chart:
    starts = [point["from"] for point in series.rows]
    step = min((later - earlier for earlier, later in pairwise(starts)), default=timedelta(minutes=5))
    top = max(top, *(point[figure] for point in series.rows)) or 1
    columns = []
    for point in series.rows:
        left, right = axis.position(point["from"]), axis.position(point["from"] + step)
        columns.append((round(left, 2), round(right - left, 2), round(point[figure] / top * 100, 1)))
    return Chart(
        f"{row['name']} ({scope.context.place_name(row)})",
        text,
        rounded("bytes", top) + "/s" * (figure == "per_second"),
        columns,
        axis,
    )
