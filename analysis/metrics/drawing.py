"""Draws a line chart as a PNG, with Pillow."""

import io
import math
from collections.abc import Callable
from datetime import datetime

from PIL import Image, ImageDraw, ImageFont

from analysis.answers.rendering import printable

# Times with their values. None breaks the line: nothing was measured there.
type Line = list[tuple[datetime, float | None]]

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_GRID_COLOUR = "#dddddd"
_LABEL_COLOUR = "#444444"

# In pixels. It is drawn at twice the size and reduced, since Pillow does not smooth lines.
_WIDTH = 1760
_HEIGHT = 800
# The edges of the plot, inside the labels.
_LEFT = 170
_RIGHT = 1690
_TOP = 130
_BOTTOM = 730

_TIME_LABELS = 5
_LEGEND_CHARACTERS = 110


def line_chart(title: str, lines: dict[str, Line], format_value: Callable[[float], str], *, from_zero: bool) -> bytes:
    """Return a PNG of named lines. Any beyond the number of `COLOURS` are not drawn."""
    points = [*line for line in lines.values()]
    times = [at.timestamp() for at, _ in points]
    values = [value for _, value in points if value is not None]
    chart = _Chart(min(times), max(times), _ticks(0 if from_zero else min(values), max(values)))
    chart.draw_title(title)
    chart.draw_value_axis(format_value)
    chart.draw_time_axis()
    chart.draw_legend(list(lines))
    for line, colour in zip(lines.values(), COLOURS, strict=False):
        chart.draw_line(line, colour)
    return chart.as_png()


class _Chart:
    """An image that is being drawn, with the scales of its two axes. Times are in Unix seconds."""

    def __init__(self, first_time: float, last_time: float, ticks: list[float]) -> None:
        self._first_time = first_time
        self._time_span = (last_time - first_time) or 1
        self._ticks = ticks
        self._image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
        self._draw = ImageDraw.Draw(self._image)
        self._font = ImageFont.load_default(24)

    def draw_title(self, title: str) -> None:
        """Write the title at the top."""
        self._draw.text((_LEFT, 20), printable(title), "black", ImageFont.load_default(30))

    def draw_value_axis(self, format_value: Callable[[float], str]) -> None:
        """Draw a grid line and a label for each tick."""
        for tick in self._ticks:
            y = self._y(tick)
            self._draw.line([(_LEFT, y), (_RIGHT, y)], _GRID_COLOUR, 2)
            self._draw.text((_LEFT - 14, y), format_value(tick), _LABEL_COLOUR, self._font, anchor="rm")

    def draw_time_axis(self) -> None:
        """Write evenly spaced local times under the plot."""
        for number in range(_TIME_LABELS):
            at = self._first_time + self._time_span * number / (_TIME_LABELS - 1)
            label = datetime.fromtimestamp(at).astimezone().strftime("%d %b %H:%M")
            self._draw.text((self._x(at) - 10, _BOTTOM + 20), label, _LABEL_COLOUR, self._font, anchor="mt")

    def draw_legend(self, names: list[str]) -> None:
        """Write the lines' names in a row, each in its line's colour."""
        x: float = _LEFT
        for name, colour in zip(names, COLOURS, strict=False):
            label = printable(name)[: _LEGEND_CHARACTERS // len(names)]
            self._draw.text((x, 72), label, colour, self._font)
            x += self._draw.textlength(label, self._font) + 40

    def draw_line(self, line: Line, colour: str) -> None:
        """Draw a dot for each value, joined to the one before it unless there is a gap."""
        previous = None
        for at, value in line:
            if value is None:
                previous = None
                continue
            point = (self._x(at.timestamp()), self._y(value))
            self._draw.line([previous or point, point], colour, 4)
            self._draw.circle(point, 3, colour)
            previous = point

    def as_png(self) -> bytes:
        """Return the image at its final size, with few enough colours to be small."""
        png = io.BytesIO()
        self._image.reduce(2).quantize(64).save(png, "PNG")
        return png.getvalue()

    def _x(self, at: float) -> float:
        """Return the horizontal position of a time."""
        return _LEFT + (at - self._first_time) / self._time_span * (_RIGHT - _LEFT)

    def _y(self, value: float) -> float:
        """Return the vertical position of a value."""
        share_of_height = (value - self._ticks[0]) / (self._ticks[-1] - self._ticks[0])
        return _BOTTOM - share_of_height * (_BOTTOM - _TOP)


def _ticks(low: float, high: float) -> list[float]:
    """Return two or more round values that span from `low` to `high`, and differ in their first three figures."""
    # About four intervals, but none under 1% of the top value, or neighbouring labels would be rounded to one text.
    rough_step = max((high - low) / 4, abs(high) / 100) or 1
    power = 10 ** math.floor(math.log10(rough_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough_step)
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    return [step * number for number in range(first, last + 1)]
