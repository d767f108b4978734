"""Chooses what to measure: which measures, each of which entities."""

from typing import NamedTuple

from analysis.answers.context import Context
from analysis.metrics.application_usage import application_usage_of
from analysis.metrics.measures import Measure, measures_of
from analysis.query.entity_identities import EntityIdentity
from analysis.query.entity_parts import with_parts
from analysis.query.selection import Selection
from analysis.query.sql_builder import Sql, compose, in_
from store.catalogue import Kind
from store.errors import BadArgumentError


class Targets(NamedTuple):
    """What is measured, and what could have been."""

    # For each measure, a condition on `sample.entity_id`.
    entities_by_measure: dict[Measure, Sql]
    # What a note offers besides: in a ranking, the same metric of other kinds; otherwise, the minor metrics.
    left_out: list[Measure]

    @property
    def is_space(self) -> bool:
        """Whether all that is measured is storage that can run out."""
        return all(measure.free_bytes_sql for measure in self.entities_by_measure)


def measured_kinds(context: Context, names: tuple[str, ...] = ()) -> list[Kind]:
    """Return the kinds that have metrics, or only those of them that are named."""
    kinds = [kind for kind in context.snapshot.kinds.values() if kind.metrics]
    return [kind for kind in kinds if not names or kind.name in names]


def targets_of_entities(
    context: Context, entities: list[EntityIdentity], measures: list[Measure], *, is_metric_named: bool
) -> Targets:
    """Return the targets for entities that were asked about by name.

    If the user named a metric that they do not have, it is looked for in their parts, such as a switch's ports. If no
    metric was named, the entities and their parts get all their measures except those shown only on request (minor).
    """
    # Removed entities are measured only if the name fits no present one.
    entities = [entity for entity in entities if entity.is_present] or entities
    kinds = {measure.kind for measure in measures}
    # If none of them has any of the measures, try their parts, and their traffic by application.
    if not any(entity.kind in kinds for entity in entities):
        entities = with_parts(context, entities) + application_usage_of(context, entities)
    elif not is_metric_named:
        entities = with_parts(context, entities)

    targets = Targets({}, [])
    for measure in measures:
        ids = [entity.entity_id for entity in entities if entity.kind == measure.kind]
        if not ids:
            continue
        if measure.is_minor and not is_metric_named:
            targets.left_out.append(measure)
        else:
            targets.entities_by_measure[measure] = in_("sample.entity_id", ids)
    if not targets.entities_by_measure:
        raise _no_such_metric(context, entities)
    return targets


def targets_of_ranking(context: Context, selection: Selection, measures: list[Measure]) -> Targets:
    """Return the targets for ranking all of a selection. `measures` are one metric, as several kinds have it.

    The same traffic passes a client, a port and a WAN, so a ranking is of one kind. Only storage space is ranked
    across kinds, such as disks and arrays together.
    """
    collected_kinds = {feed.kind for feed in selection.feeds if feed.things}
    # Prefer the kinds of which the selection has any things.
    candidates = [measure for measure in measures if measure.kind in collected_kinds] or measures
    # False sorts first: metrics are preferred to columns, and then clients to every other kind.
    candidates = sorted(candidates, key=lambda measure: (measure.is_column, measure.kind != "client"))
    chosen = [measure for measure in candidates if _is_own_space(context, measure)] or [candidates[0]]

    entities_by_measure = {}
    for measure in chosen:
        ids = t"SELECT entity_id FROM internal.identity WHERE kind = {measure.kind} AND ({selection.where})"
        entities_by_measure[measure] = compose(t"sample.entity_id IN ({ids})")
    return Targets(entities_by_measure, [measure for measure in candidates if measure not in chosen])


def _is_own_space(context: Context, measure: Measure) -> bool:
    """Return whether a measure is of storage that its entities fill themselves.

    A share has free space but no used space: it only repeats what is left on its disks.
    """
    has_used_space = any(metric.space == "used" for metric in context.snapshot.kinds[measure.kind].metrics)
    return bool(measure.free_bytes_sql) and has_used_space


def _no_such_metric(context: Context, entities: list[EntityIdentity]) -> BadArgumentError:
    """Return the error for entities that lack the metric, which names those that they have."""
    names = {*measures_of(context.snapshot.kinds[entity.kind]) for entity in entities}
    advice = f"Choose from: {', '.join(sorted(names))}." if names else "Nothing is measured of it; ask history."
    return BadArgumentError(f"{entities[0].kind} {entities[0].name} has no such metric. {advice}")
