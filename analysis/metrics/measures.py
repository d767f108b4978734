"""What can be measured of each kind, and which of it a name means.

A measure is anything that `metrics` can show: a declared metric, a sum of metrics, or a numeric column of state.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from analysis.text.choices import choose, unknown_choice_error
from store.catalogue import Kind, Metric


class Measure(NamedTuple):
    """One quantity of one kind, with the SQL that reads it."""

    kind: str
    name: str
    description: str
    # SQL over a row `sample`; or, for a column, over the `version` that held when it was taken.
    expression: str
    is_counter: bool = False
    is_column: bool = False
    # Whether it is shown only when asked for by name.
    is_minor: bool = False
    # For storage: whether this is the space that is "used" or "free", and SQL for the space that is left.
    space: str | None = None
    free_expression: str | None = None


def measures_of(kind: Kind) -> dict[str, Measure]:
    """Return a kind's measures by name: sums first, then metrics, then columns. Without metrics it has none."""
    if not kind.metrics:
        return {}
    measures: dict[str, Measure] = {}
    for measure in _sums(kind) + _metrics(kind) + _columns(kind):
        measures.setdefault(measure.name, measure)
    return measures


def measures_of_all(kinds: Collection[Kind]) -> list[Measure]:
    """Return every measure of these kinds."""
    return [*measures_of(kind).values() for kind in kinds]


def measures_called(name: str, kinds: Collection[Kind], all_kinds: Collection[Kind]) -> list[Measure]:
    """Return the measure that a name means, once for each of `kinds` that has it.

    The unit may be left off, and a synonym that any of `all_kinds` declares will do.
    """
    measures = measures_of_all(kinds)
    known_names = {measure.name for measure in measures}
    wanted = name.lower().replace(" ", "_").replace("-", "_")
    if wanted not in known_names:
        wanted = _name_for_synonym(wanted, all_kinds)
        with_units = [known for known in known_names if known.startswith(f"{wanted}_")]
        if len(with_units) > 1:
            raise unknown_choice_error("metric", name, with_units)
        wanted = with_units[0] if with_units else choose("metric", wanted, known_names)
    return [measure for measure in measures if measure.name == wanted]


def _name_for_synonym(word: str, kinds: Collection[Kind]) -> str:
    """Return the name of the metric that has this word as a synonym; the word itself if none has."""
    for kind in kinds:
        for metric in kind.metrics:
            if word in metric.synonyms:
                return metric.name
    return word


def _sums(kind: Kind) -> list[Measure]:
    """Return the sums that a kind's counters are `part_of`, except any that it stores as a metric of its own."""
    parts_by_sum: dict[str, list[Metric]] = defaultdict(list)
    for metric in kind.metrics:
        if metric.part_of and metric.part_of not in kind.slots:
            parts_by_sum[metric.part_of].append(metric)
    measures = []
    for name, parts in parts_by_sum.items():
        description = f"{' and '.join(part.name for part in parts)} together."
        # A part that was not measured counts as nothing, but if none was, the sum is NULL too.
        slots = [f"sample.{part.slot}" for part in parts]
        total = " + ".join(f"coalesce({slot}::DOUBLE, 0)" for slot in slots)
        expression = f"if(coalesce({', '.join(slots)}) IS NULL, NULL, {total})"
        measures.append(Measure(kind.name, name, description, expression, is_counter=True))
    return measures


def _metrics(kind: Kind) -> list[Measure]:
    """Return a measure for each metric that a kind declares."""
    free_space = next((f"sample.{metric.slot}" for metric in kind.metrics if metric.space == "free"), None)
    measures = []
    for metric in kind.metrics:
        measure = Measure(
            kind.name,
            metric.name,
            metric.description,
            f"sample.{metric.slot}",
            is_counter=metric.is_counter,
            is_minor=metric.is_minor,
            space=metric.space,
            free_expression=free_space if metric.space else None,
        )
        measures.append(measure)
    return measures


def _columns(kind: Kind) -> list[Measure]:
    """Return a measure for each numeric column of state, such as a disk's errors."""
    measures = []
    for column in kind.columns.values():
        if column.sql_type in ("BIGINT", "DOUBLE") and column.tracking == "state":
            value = f"(version.fields->>'{column.name}')::DOUBLE"
            measures.append(
                Measure(kind.name, column.name, column.description, value, is_column=True, is_minor=column.is_minor)
            )
    return measures
