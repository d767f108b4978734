"""A series: one entity's samples of one measure, summed up as a whole and in even steps of time."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from analysis.metrics.measures import Measure

DAY_SECONDS = 86400
# A forecast needs this much history, and a straight line through the samples that fits this well (R², from 0 to 1).
_MIN_HISTORY = timedelta(hours=12)
_MIN_FIT = 0.5
_MAX_FORECAST_DAYS = 3650


class Point(NamedTuple):
    """A series' samples within one step of time."""

    start: datetime
    # A counter's sum; otherwise the mean.
    value: float
    lowest: float
    highest: float
    # Whether a mean is among its samples, so that the true extremes lie at or beyond `lowest` and `highest`.
    has_means: bool
    # What is drawn. For a counter it is the rate per second, so that a step that is partly unobserved does not look
    # like a dip; otherwise it is the mean.
    level: float


@dataclass
class Series:
    """The figures for one entity's samples of one measure in a window."""

    measure: Measure
    entity_id: int
    # How many samples there are.
    samples: int
    # The time that they cover, in Unix seconds: most series are never shown, and datetimes are slow to make.
    began: float
    ended: float
    # The end of its last sample that stands for a longer time, such as an hourly rollup; None if there is none.
    summed_until: float | None
    # Only a counter has a total, and only a gauge has the figures after it. Those that it lacks are None.
    total: float
    mean: float
    lowest: float
    highest: float
    last: float
    # The slope of a straight line through the samples, and the share of their variation that the line explains.
    trend_per_day: float | None
    fit: float | None
    # For storage: the bytes that were left at the last sample.
    free: float | None
    # By the number of their step. It is empty until `samples.load_points` is called.
    points: dict[int, Point] = field(default_factory=dict)

    @property
    def value(self) -> float:
        """The figure that it is ranked by: a counter's total, or a gauge's mean."""
        return self.total if self.measure.is_counter else self.mean

    @property
    def is_long_enough_for_trend(self) -> bool:
        """Whether it covers enough time for its trend to mean anything."""
        return self.ended - self.began >= _MIN_HISTORY.total_seconds()

    @property
    def full_by(self) -> datetime | None:
        """When the space runs out, if it is filling steadily; otherwise None."""
        # `fit` is the share of the samples' variation that a straight line explains, from 0 to 1.
        is_steady = (self.fit or 0) >= _MIN_FIT and self.samples > 2 and self.is_long_enough_for_trend
        if self.free is None or not self.trend_per_day or not is_steady:
            return None
        # Storage fills as its used space rises, or as its free space falls.
        filled_per_day = -self.trend_per_day if self.measure.space == "free" else self.trend_per_day
        if filled_per_day < 0:
            return None
        days_left = self.free / filled_per_day
        # So distant a forecast is not given.
        if days_left > _MAX_FORECAST_DAYS:
            return None
        return datetime.fromtimestamp(self.ended, UTC) + timedelta(days=days_left)


def step_starts(first: datetime, last: datetime, seconds: float) -> list[datetime]:
    """Return the starts of even steps that cover `first` to `last`, oldest first.

    Steps are `seconds` long, and are aligned to the local midnight before `last`.
    """
    midnight = last.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    step = timedelta(seconds=seconds)
    origin = midnight
    if seconds % DAY_SECONDS == 0:
        # Without a zone, whole days follow the calendar, and so stay days when the clocks change.
        origin = midnight.replace(tzinfo=None)
    # Two spare steps at the start allow for a change of the clocks, and for a sample at the very start of a step.
    numbers = range((first - midnight) // step - 2, (last - midnight) // step + 1)
    return [(origin + number * step).astimezone(UTC) for number in numbers]
