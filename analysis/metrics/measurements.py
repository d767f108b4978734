"""The series of a window: finding them, ranking them, and cutting them into steps of time.

A measure is what can be measured, such as a client's bytes. A series is one entity's samples of one measure, and
`Measurements` holds all the series that a question found.
"""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from analysis.answers.context import Context
from analysis.metrics.samples import load_points, load_series
from analysis.metrics.series import DAY_SECONDS, Series, step_starts
from analysis.metrics.targets import Targets
from analysis.metrics.window_widening import whole_samples
from analysis.query.entity_identities import EntityIdentity, entities_by_id
from analysis.query.freshness import require_collected
from analysis.query.selection import Selection
from analysis.text.times import Window
from store.errors import BadArgumentError

# How many steps one entity's series is cut into, unless the user gives their length.
STEPS_IN_A_SERIES = 48

_MAX_STEPS = 10_000
_HOUR_SECONDS = 3600
_ROUND_STEP_SECONDS = (
    [minutes * 60 for minutes in (1, 5, 15, 30)]
    + [hours * _HOUR_SECONDS for hours in (1, 2, 3, 6, 12)]
    + [days * DAY_SECONDS for days in (1, 7, 30)]
)


class Steps(NamedTuple):
    """Even steps of time."""

    starts: list[datetime]
    seconds: float
    # The positions in `starts` from the first step that has a sample to the last.
    numbers: range


@dataclass
class Measurements:
    """All the series that were found in a window."""

    context: Context
    # With only the feeds of the kinds that are measured.
    selection: Selection
    # As asked for, but widened where an edge would cut a sample that stands for an hour or a day.
    window: Window
    all_series: list[Series]

    @cached_property
    def first_sampled_at(self) -> datetime:
        """The start of the time that the samples cover."""
        return datetime.fromtimestamp(min(series.began for series in self.all_series), UTC)

    @cached_property
    def last_sampled_at(self) -> datetime:
        """The end of the time that the samples cover."""
        return datetime.fromtimestamp(max(series.ended for series in self.all_series), UTC)

    def rank(self, *, lowest_first: bool = False) -> None:
        """Sort the series by value, highest first unless told otherwise.

        When the highest is first, storage that is forecast to fill up comes before all the rest, the soonest first.
        """

        def order(series: Series) -> tuple[float, float, int]:
            # By when it is full (infinity for never, or to ignore that), then by value; the id settles ties.
            if lowest_first:
                return math.inf, series.value, series.entity_id
            full_by = series.full_by
            return full_by.timestamp() if full_by else math.inf, -series.value, series.entity_id

        self.all_series.sort(key=order)

    def entities_of(self, page: list[Series]) -> dict[int, EntityIdentity]:
        """Return the entities of some of the series, by id."""
        entities = entities_by_id(self.context, sorted({series.entity_id for series in page}), None)
        return {entity.entity_id: entity for entity in entities}

    def cut_into_steps(self, page: list[Series], usual_count: int, step_seconds: float | None = None) -> Steps:
        """Choose even steps of time, give each series in `page` a point per step, and return the steps.

        `page` has the series that will be shown. Without `step_seconds`, the steps have a round length, and there are
        at most about `usual_count` of them.
        """
        first = max(self.first_sampled_at, self.window.start or self.first_sampled_at)
        span = (self.last_sampled_at - first).total_seconds()
        seconds = step_seconds or _round_step(span / usual_count, self._sample_spacing(page))
        # `summed_until` is set if a series has samples that stand for a longer time, such as hourly rollups.
        if any(series.summed_until for series in page):
            # A shorter step would be given a whole hour's sample.
            seconds = max(seconds, _HOUR_SECONDS)
        count = span / seconds
        # Several series share one table or chart, so they get far fewer steps than one alone.
        if count > _MAX_STEPS or (len(page) > 1 and count > 5 * usual_count):
            raise BadArgumentError(f"That step cuts the window into {count:.0f} parts. Use a longer one.")
        starts = step_starts(first, self.last_sampled_at, seconds)
        load_points(self.context, page, self.window, starts)
        # The keys of `points` are positions in `starts`.
        numbers = [*series.points for series in page]
        return Steps(starts, seconds, range(min(numbers, default=0), max(numbers, default=0) + 1))

    def _sample_spacing(self, page: list[Series]) -> float:
        """Return the seconds between the samples of the page's first series; for an empty page, of the sparsest."""
        candidates = [page[0]] if page else self.all_series
        return max((series.ended - series.began) / series.samples for series in candidates)


def measure_targets(context: Context, selection: Selection, targets: Targets, asked: Window) -> Measurements:
    """Return the targets' series in a window; there may be none. Raise if their kinds have never been collected."""
    selection = selection.with_feeds_of({measure.kind for measure in targets.entities_by_measure})
    # None asks only whether they have been collected at all, and not by a certain time.
    require_collected(context, selection, None)
    window = whole_samples(context, selection, asked)
    all_series = []
    for measure, of_entities in targets.entities_by_measure.items():
        all_series += load_series(context, measure, of_entities, window)
    return Measurements(context, selection, window, all_series)


def _round_step(min_seconds: float, sample_spacing: float) -> float:
    """Return the shortest round step that is at least `min_seconds`, and not so short that most would be empty.

    `sample_spacing` is the seconds between samples. If no round step is long enough, the needed length is returned.
    """
    # Polls drift, so samples that are 5 minutes and a second apart still suit a step of 5 minutes.
    shortest = max(min_seconds, min(sample_spacing, DAY_SECONDS) * 0.9)
    for seconds in _ROUND_STEP_SECONDS:
        if seconds >= shortest:
            return seconds
    return shortest
