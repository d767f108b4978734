"""A line chart as a PNG."""

import io
import math
from collections.abc import Callable
from datetime import datetime

from PIL import Image, ImageDraw, ImageFont

from analysis.answers.cells import printable

# None breaks the line: nothing was measured there.
Line = list[tuple[datetime, float | None]]

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
# Drawn at twice the size and reduced, since Pillow does not smooth lines.
_WIDTH, _HEIGHT = 1760, 800
_LEFT, _RIGHT, _TOP, _BOTTOM = 170, 1690, 130, 730
_TIME_LABELS = 5


def line_chart(title: str, lines: dict[str, Line], label: Callable[[float], str], *, from_zero: bool) -> bytes:
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(24)
    times = [at.timestamp() for line in lines.values() for at, _ in line]
    values = [value for line in lines.values() for _, value in line if value is not None]
    ticks = _ticks(0 if from_zero else min(values), max(values))
    first, span = min(times), max(times) - min(times) or 1

    def place(at: float, value: float) -> tuple[float, float]:
        height = (value - ticks[0]) / (ticks[-1] - ticks[0])
        return _LEFT + (at - first) / span * (_RIGHT - _LEFT), _BOTTOM - height * (_BOTTOM - _TOP)

    draw.text((_LEFT, 20), printable(title), "black", ImageFont.load_default(30))
    for tick in ticks:
        _, y = place(first, tick)
        draw.line([(_LEFT, y), (_RIGHT, y)], "#dddddd", 2)
        draw.text((_LEFT - 14, y), label(tick), "#444444", font, anchor="rm")
    for number in range(_TIME_LABELS):
        at = first + span * number / (_TIME_LABELS - 1)
        text = datetime.fromtimestamp(at).astimezone().strftime("%d %b %H:%M")
        draw.text((place(at, ticks[0])[0] - 10, _BOTTOM + 20), text, "#444444", font, anchor="mt")
    legend_x: float = _LEFT
    for (name, line), colour in zip(lines.items(), COLOURS, strict=False):
        text = printable(name)[: 110 // len(lines)]
        draw.text((legend_x, 72), text, colour, font)
        legend_x += draw.textlength(text, font) + 40
        previous = None
        for moment, value in line:
            point = None if value is None else place(moment.timestamp(), value)
            if point:
                draw.line([previous or point, point], colour, 4)
                draw.circle(point, 3, colour)
            previous = point
    png = io.BytesIO()
    image.reduce(2).quantize(64).save(png, "PNG")
    return png.getvalue()


def _ticks(low: float, high: float) -> list[float]:
    """Round values that span both, and differ in their first three figures."""
    rough = max((high - low) / 4, abs(high) / 100) or 1
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    return [step * number for number in range(first, max(math.ceil(high / step), first + 1) + 1)]
