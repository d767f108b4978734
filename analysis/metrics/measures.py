"""What can be measured of each kind, and which of it a name means."""

from collections.abc import Collection
from typing import NamedTuple

from analysis.text.phrases import choose, unknown
from store.catalogue import Kind

_SUMS = {"bytes": ("rx_bytes", "tx_bytes"), "errors": ("rx_errors", "tx_errors")}
_SYNONYMS = {
    **dict.fromkeys(("traffic", "data", "usage", "bandwidth", "total_bytes"), "bytes"),
    **dict.fromkeys(("space", "capacity", "full"), "used_bytes"),
    "memory": "memory_percent",
    "temp": "temperature_celsius",
}


class Measure(NamedTuple):
    kind: str
    name: str
    description: str
    # Over a sample `s`; or, for a column, over the version `v` that held at it.
    expression: str
    is_counter: bool = False
    is_column: bool = False
    # For space: what is left.
    free: str | None = None


def measures_of(kind: Kind) -> dict[str, Measure]:
    slots = {name: f"s.{slot}" for name, slot in kind.slots.items()}
    measures = {}
    for name, parts in _SUMS.items():
        if name not in slots and all(part in slots for part in parts):
            first, second = (slots[part] for part in parts)
            total = f"coalesce({first}::DOUBLE + {second}, {first}, {second})"
            measures[name] = Measure(kind.name, name, f"{' and '.join(parts)} together.", total, is_counter=True)
    for metric in kind.metrics:
        free = slots.get("free_bytes") if metric.name in ("used_bytes", "free_bytes") else None
        measures[metric.name] = Measure(
            kind.name, metric.name, metric.description, slots[metric.name], metric.is_counter, free=free
        )
    for column in kind.columns.values() if kind.metrics else ():
        if column.sql_type in ("BIGINT", "DOUBLE") and column.tracking == "state":
            value = f"(v.fields->>'{column.name}')::DOUBLE"
            measures.setdefault(column.name, Measure(kind.name, column.name, column.description, value, is_column=True))
    return measures


def measures_called(name: str, kinds: Collection[Kind]) -> list[Measure]:
    """One for each kind that has it. The unit may be left off."""
    every = [measure for kind in kinds for measure in measures_of(kind).values()]
    names = {measure.name for measure in every}
    wanted = name.lower().replace(" ", "_").replace("-", "_")
    if wanted not in names:
        wanted = _SYNONYMS.get(wanted, wanted)
        longer = [known for known in names if known.startswith(f"{wanted}_")]
        if len(longer) > 1:
            raise unknown("metric", name, longer)
        wanted = longer[0] if longer else choose("metric", wanted, names)
    return [measure for measure in every if measure.name == wanted]
