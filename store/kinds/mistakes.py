"""Refuses a declaration that would store or answer wrongly, with a message that says how to mend it."""

from store.catalogue import COUNTER_SLOTS, GAUGE_SLOTS, Kind


class DeclarationError(Exception):
    """A kind is declared wrongly. This is a mistake in the code, never in what a controller sent."""


def check_declaration(kind: Kind) -> None:
    """Raise DeclarationError at the first mistake in a kind's metrics or traits."""
    _check_metrics(kind)
    _check_columns_of_traits(kind)
    if kind.presence and not kind.well_when:
        raise DeclarationError(
            f'{kind.name} has presence but no well_when. Say which column shows it, as in WellWhen("online").'
        )


def _check_metrics(kind: Kind) -> None:
    """Raise unless every metric has a name of its own, a real slot of its own, and traits that suit that slot."""
    taken = set(kind.slots.values())
    free_slots = ", ".join(slot for slot in COUNTER_SLOTS + GAUGE_SLOTS if slot not in taken)
    if free_slots:
        advice = f"Give the new metric a slot that this kind has never used. Free now: {free_slots}."
    else:
        advice = "This kind has no slot left: declare the metric on a kind of its own."

    owners: dict[str, str] = {}
    for metric in kind.metrics:
        subject = f"{kind.name}.{metric.name}"
        if metric.slot not in COUNTER_SLOTS + GAUGE_SLOTS:
            raise DeclarationError(f"{subject} is in the slot {metric.slot!r}, which does not exist. {advice}")
        if metric.slot in owners:
            raise DeclarationError(f"{subject} and {owners[metric.slot]} are both in the slot {metric.slot}. {advice}")
        if metric.name in owners.values():
            raise DeclarationError(f"{subject} is declared twice. Give one of them another name.")
        if metric.part_of and not metric.is_counter:
            raise DeclarationError(f"{subject} is a gauge, and only counters are added up. Remove its part_of.")
        owners[metric.slot] = metric.name


def _check_columns_of_traits(kind: Kind) -> None:
    """Raise if a trait names, or needs, a column that the kind does not declare."""
    columns_by_trait = {
        "brief": kind.brief,
        "named_by": kind.named_by,
        "hardware_ids": kind.hardware_ids,
        "defined_by": kind.defined_by,
        "well_when": kind.well_when.columns if kind.well_when else (),
        "is_machine": ("ip",) if kind.is_machine else (),
    }
    for trait, columns in columns_by_trait.items():
        if isinstance(columns, str):
            raise DeclarationError(f"{kind.name}.{trait} must be a tuple. Write ({columns!r},), with the comma.")
        for column in columns:
            if column not in kind.columns:
                raise DeclarationError(
                    f"{kind.name}.{trait} needs the column {column!r}, which {kind.name} does not have. "
                    f"Declare that column, or correct the trait. Its columns are: {', '.join(kind.columns)}."
                )
