"""What can be measured of each kind, and which of it a name means.

A measure is anything that `metrics` can show: a declared metric, a sum of metrics, or a numeric column of state.

All kinds share one table of samples, with columns such as counter_1 and gauge_2. A metric's `slot` is the one of those
that holds it.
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
    # SQL for its value, such as "sample.gauge_1". That of a column reads the `version` that held at the sample's time.
    value_sql: str
    is_counter: bool = False
    is_column: bool = False
    # Whether it is shown only when asked for by name.
    is_minor: bool = False
    # "used" or "free" for a measure of storage space; None for any other.
    space: str | None = None
    # For a measure of storage space: SQL for the bytes that are left, from which to forecast when it is full.
    free_bytes_sql: str | None = None


def measures_of(kind: Kind) -> dict[str, Measure]:
    """Return a kind's measures by name: sums first, then metrics, then columns.

    A kind without metrics has none, because even a column is read at the times of the kind's samples.
    """
    if not kind.metrics:
        return {}
    measures: dict[str, Measure] = {}
    for measure in _measures_from_sums(kind) + _measures_from_metrics(kind) + _measures_from_columns(kind):
        measures.setdefault(measure.name, measure)
    return measures


def measures_of_all(kinds: Collection[Kind]) -> list[Measure]:
    """Return every measure of these kinds."""
    return [*measures_of(kind).values() for kind in kinds]


def measures_called(name: str, kinds: Collection[Kind], all_kinds: Collection[Kind]) -> list[Measure]:
    """Return the measure that a name means, once for each of `kinds` that has it.

    The unit may be left off, as in cpu for cpu_percent. A synonym will do too; it is looked up in `all_kinds`, so it
    need not be declared by one of `kinds`.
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


def _measures_from_sums(kind: Kind) -> list[Measure]:
    """Return a measure for each sum of counters, such as bytes, which rx_bytes and tx_bytes declare to be `part_of`.

    A sum that the kind stores as a metric of its own is left out.
    """
    parts_by_sum: dict[str, list[Metric]] = defaultdict(list)
    for metric in kind.metrics:
        # `slots` is keyed by the names of the metrics that the kind stores.
        if metric.part_of and metric.part_of not in kind.slots:
            parts_by_sum[metric.part_of].append(metric)
    measures = []
    for name, parts in parts_by_sum.items():
        description = f"{' and '.join(part.name for part in parts)} together."
        # A part that was not measured counts as nothing, but if none was, the sum is NULL too.
        columns = [_sample_column(part) for part in parts]
        total_sql = " + ".join(f"coalesce({column}::DOUBLE, 0)" for column in columns)
        value_sql = f"if(coalesce({', '.join(columns)}) IS NULL, NULL, {total_sql})"
        measures.append(Measure(kind.name, name, description, value_sql, is_counter=True))
    return measures


def _measures_from_metrics(kind: Kind) -> list[Measure]:
    """Return a measure for each metric that a kind declares.

    Those of storage space, used or free, can also read the kind's free bytes, to forecast when the space runs out.
    """
    free_metric = next((metric for metric in kind.metrics if metric.space == "free"), None)
    free_bytes_sql = _sample_column(free_metric) if free_metric else None
    measures = []
    for metric in kind.metrics:
        is_storage_space = metric.space is not None
        measure = Measure(
            kind.name,
            metric.name,
            metric.description,
            value_sql=_sample_column(metric),
            is_counter=metric.is_counter,
            is_minor=metric.is_minor,
            space=metric.space,
            free_bytes_sql=free_bytes_sql if is_storage_space else None,
        )
        measures.append(measure)
    return measures


def _sample_column(metric: Metric) -> str:
    """Return SQL for the column of the sample table that holds a metric, such as "sample.gauge_1"."""
    return f"sample.{metric.slot}"


def _measures_from_columns(kind: Kind) -> list[Measure]:
    """Return a measure for each numeric column of state, such as a disk's errors."""
    measures = []
    for column in kind.columns.values():
        if column.sql_type in ("BIGINT", "DOUBLE") and column.tracking == "state":
            value_sql = f"(version.fields->>'{column.name}')::DOUBLE"
            measures.append(
                Measure(kind.name, column.name, column.description, value_sql, is_column=True, is_minor=column.is_minor)
            )
    return measures
