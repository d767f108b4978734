"""The horizontal axis of the timeline and of the charts."""

from datetime import datetime, timedelta
from typing import NamedTuple

from analysis.metrics.series import step_starts

# What fits on a phone, with some room for a window that is not quite a round length.
_MAX_TICKS = 4.5
# The round distances between two ticks.
_TICK_HOURS = (0.25, 1, 3, 6, 12, 24, 48, 7 * 24, 30 * 24, 91 * 24, 365 * 24)
# A label that is nearer than this to either end, in percent, would stick out.
_MARGIN = 5


class Tick(NamedTuple):
    """A labelled time on an axis."""

    position: float
    label: str


class TimeAxis(NamedTuple):
    """A stretch of time, laid out from left to right. Positions on it are percentages of its width."""

    start: datetime
    end: datetime

    def position(self, at: datetime) -> float:
        """Return where a time lies, from 0 to 100. A time outside the axis lies at its nearer end."""
        share = (at - self.start) / (self.end - self.start)
        return min(max(share, 0), 1) * 100

    @property
    def ticks(self) -> list[Tick]:
        """The times to label: a few round ones, none so near an end of the axis that its label would stick out."""
        min_hours = (self.end - self.start) / timedelta(hours=1) / _MAX_TICKS
        hours_apart = min((hours for hours in _TICK_HOURS if hours >= min_hours), default=min_hours)
        ticks = []
        for at in step_starts(self.start, self.end, hours_apart * 3600):
            position = self.position(at)
            if _MARGIN < position < 100 - _MARGIN:
                ticks.append(Tick(position, _label(at, hours_apart)))
        return ticks


def _label(at: datetime, hours_apart: float) -> str:
    """Return a tick's local time, only as exactly as it takes to tell it from the next tick's."""
    local = at.astimezone()
    if hours_apart < 24:
        return local.strftime("%a %H:%M")
    if hours_apart < 90 * 24:
        return local.strftime("%d %b")
    return local.strftime("%b %Y")
