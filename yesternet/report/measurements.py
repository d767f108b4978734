"""The sections Traffic and Capacity, as the shapes of charts and bars. Positions and sizes are percentages."""

from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from analysis.metrics.rankings import RankedEntity, points_of, rank_entities
from analysis.metrics.window_widening import whole_samples
from analysis.text.times import Window
from analysis.text.units import format_measurement
from yesternet.report.scope import Scope
from yesternet.report.time_axis import TimeAxis

_MAX_CHARTS = 4
_MAX_BARS = 10
# A forecast of when a disk is full needs more than a day to go on.
_MIN_CAPACITY_WINDOW = timedelta(days=30)
# The width of a chart's only column, which has no neighbour to tell it by.
_LONE_STEP = timedelta(minutes=5)


class Column(NamedTuple):
    """The rectangle that shows one step of time in a chart."""

    left: float
    width: float
    height: float


class Chart(NamedTuple):
    """One entity's measurements over time."""

    title: str
    caption: str
    # What the full height stands for.
    top_label: str
    # A step without samples has none.
    columns: list[Column]
    axis: TimeAxis


class Bar(NamedTuple):
    """One entity's figure, as a horizontal bar."""

    name: str
    place: str
    # From 0 to 1.
    share: float
    text: str


class Measurements(NamedTuple):
    """The charts and bars of one section."""

    charts: list[Chart]
    bars: list[Bar]
    # How many of each there would be, if none were left out.
    total_charts: int
    total_bars: int
    # The time that the figures are for, where that is longer than the report's.
    widened_window: str | None = None


def traffic_of(scope: Scope, axis: TimeAxis) -> Measurements:
    """Return a chart for each of the busiest internet connections, and a bar for each of the busiest clients."""
    wans = [wan for wan in _busiest_first(scope, "wan") if wan.series.total]
    charts = [_traffic_chart(scope, wan, axis) for wan in wans[:_MAX_CHARTS]]

    clients = _busiest_first(scope, "client")
    bars = []
    for client in clients[:_MAX_BARS]:
        if not client.series.total:
            break
        share_of_busiest = client.series.total / clients[0].series.total
        text = format_measurement("bytes", client.series.total)
        bars.append(Bar(client.entity.name, _place(scope, client), share_of_busiest, text))
    # The loop stops at the first client without traffic. If that left room for more bars, nothing worth showing is left
    # out.
    total_bars = len(clients) if len(bars) == _MAX_BARS else len(bars)

    # Older samples are sums over an hour or more, which cannot be cut. So the figures may cover more than was asked.
    widened_window = None
    if charts or bars:
        measured_window = whole_samples(scope.context, scope.selection.with_feeds_of(["wan", "client"]), scope.window)
        if measured_window != scope.window:
            widened_window = measured_window.describe(scope.context.now)
    return Measurements(charts, bars, len(wans), total_bars, widened_window)


def capacity_of(scope: Scope, axis: TimeAxis) -> Measurements:
    """Return a bar for how full each array and each disk is, and a chart of each array over a month or more."""
    window = Window(min(axis.start, axis.end - _MIN_CAPACITY_WINDOW), scope.window.end)
    ranking = rank_entities(scope.context, "used_bytes", window, scope.controller, scope.site, kind="disk_array,disk")
    arrays = [ranked for ranked in ranking if ranked.entity.kind == "disk_array"]
    disks = [ranked for ranked in ranking if ranked.entity.kind != "disk_array"]

    charts: list[Chart] = []
    bars = []
    for storage in arrays + disks:
        size_bytes = _size_bytes(storage)
        if not size_bytes:
            continue
        share_used = storage.series.last / size_bytes
        text = f"{share_used:.0%} of {format_measurement('bytes', size_bytes)}"
        if storage.series.full_by:
            text += f"; full by {storage.series.full_by.astimezone():%Y-%m-%d} at this rate"
        bars.append(Bar(storage.entity.name, _place(scope, storage), share_used, text))
        if storage.entity.kind == "disk_array" and len(charts) < _MAX_CHARTS:
            charts.append(_capacity_chart(scope, storage, window, axis.end, text))
    # The two numbers are how many charts and bars there would be if none were left out.
    return Measurements(charts, bars[:_MAX_BARS], len(arrays), len(bars))


def _busiest_first(scope: Scope, kind: str) -> list[RankedEntity]:
    """Return the entities of a kind whose traffic was measured in the window, the busiest first."""
    return rank_entities(scope.context, "bytes", scope.window, scope.controller, scope.site, kind=kind)


def _size_bytes(storage: RankedEntity) -> float:
    """Return an array's or a disk's size, which is its latest used bytes plus its free bytes; 0 if not known."""
    if storage.series.free is None:
        return 0
    return storage.series.last + storage.series.free


def _traffic_chart(scope: Scope, wan: RankedEntity, axis: TimeAxis) -> Chart:
    """Return a chart of an internet connection's bytes per second, whose full height is their peak."""
    # For a counter such as bytes, a point's `level` is its rate per second.
    rates = {point.start: point.level for point in points_of(scope.context, wan.entity, "bytes", scope.window)}
    top = max(rates.values(), default=0) or 1
    return Chart(
        title=_title(scope, wan),
        caption=f"{format_measurement('bytes', wan.series.total)} in all",
        top_label=f"{format_measurement('bytes', top)}/s",
        columns=_columns(rates, top, axis),
        axis=axis,
    )


def _capacity_chart(scope: Scope, array: RankedEntity, window: Window, end: datetime, caption: str) -> Chart:
    """Return a chart of an array's used bytes from its first sample in the window. Its full height is the size."""
    used_bytes = {point.start: point.value for point in points_of(scope.context, array.entity, "used_bytes", window)}
    top = max(_size_bytes(array), *used_bytes.values())
    axis = TimeAxis(min(used_bytes), end)
    return Chart(
        title=_title(scope, array),
        caption=caption,
        top_label=format_measurement("bytes", top),
        columns=_columns(used_bytes, top, axis),
        axis=axis,
    )


def _columns(values: dict[datetime, float], top: float, axis: TimeAxis) -> list[Column]:
    """Return a column for each value, given by the start of its step. A value of `top` gets the full height.

    `values` must be oldest first. Every column is as wide as the shortest time between two of them.
    """
    step = min((later - earlier for earlier, later in pairwise(values)), default=_LONE_STEP)
    columns = []
    for start, value in values.items():
        left = axis.position(start)
        right = axis.position(start + step)
        columns.append(Column(round(left, 2), round(right - left, 2), round(value / top * 100, 1)))
    return columns


def _title(scope: Scope, ranked: RankedEntity) -> str:
    """Return the title of an entity's chart: its name, and its place in brackets."""
    return f"{ranked.entity.name} ({_place(scope, ranked)})"


def _place(scope: Scope, ranked: RankedEntity) -> str:
    """Return the names of an entity's controller and site."""
    return scope.context.place_name({"controller": ranked.entity.controller, "site": ranked.entity.site})
