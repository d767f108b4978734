"""Rankings and series as typed rows, for callers such as the report that word them themselves."""

from typing import NamedTuple

from analysis.answers.context import Context
from analysis.metrics.measurements import STEPS_IN_A_SERIES, measure_targets
from analysis.metrics.measures import measures_called, measures_of
from analysis.metrics.series import Point, Series
from analysis.metrics.targets import measured_kinds, targets_of_entities, targets_of_ranking
from analysis.query.entity_identities import EntityIdentity
from analysis.query.selection import select
from analysis.text.times import Window
from store.errors import NothingKnownError


class RankedEntity(NamedTuple):
    """One place in a ranking."""

    entity: EntityIdentity
    series: Series


def rank_entities(
    context: Context,
    metric: str,
    window: Window,
    controller: str = "",
    site: str = "",
    kind: str = "",
    limit: int | None = None,
) -> list[RankedEntity]:
    """Return the entities that have samples of a metric in the window, as `metrics` ranks them; perhaps none."""
    try:
        selection = select(context, controller, site, kind)
        measures = measures_called(metric, measured_kinds(context, selection.kinds), measured_kinds(context))
        targets = targets_of_ranking(context, selection, measures)
        measurements = measure_targets(context, select(context, controller, site), targets, window)
    except NothingKnownError:
        return []
    measurements.rank()
    page = measurements.all_series[:limit]
    entities = measurements.entities_of(page)
    return [RankedEntity(entities[series.entity_id], series) for series in page]


def points_of(context: Context, entity: EntityIdentity, metric: str, window: Window) -> list[Point]:
    """Return one entity's series of a metric in round steps, oldest first. A step without samples is left out."""
    measure = measures_of(context.snapshot.kinds[entity.kind])[metric]
    targets = targets_of_entities(context, [entity], [measure], is_metric_named=True)
    measurements = measure_targets(context, select(context, entity.controller, entity.site), targets, window)
    if not measurements.all_series:
        return []
    [series] = measurements.all_series
    measurements.cut_into_steps([series], STEPS_IN_A_SERIES)
    return list(series.points.values())
