"""Refuses a declaration that would store or answer wrongly, with a message that says how to mend it."""

from store.catalogue import COUNTER_SLOTS, GAUGE_SLOTS, Kind, Metric


class DeclarationError(Exception):
    """A kind is declared wrongly. This is a mistake in the code, never in what a controller sent."""


def check_declaration(kind: Kind) -> None:
    """Raise DeclarationError at the first mistake in a kind's metrics or traits."""
    _check_metrics(kind)
    _check_columns_of_traits(kind)
    _check_presence(kind)


def _check_presence(kind: Kind) -> None:
    """Raise unless a kind with `presence` has a `well_when` that it can go by.

    `presence` has the words with which `history` tells when an entity was there and when not. `well_when` names the
    column, and the value of it, that mean it is there.
    """
    if not kind.presence:
        return
    if not kind.well_when:
        raise DeclarationError(
            f'{kind.name} has presence but no well_when. Say which column shows it, as in WellWhen("online").'
        )
    if kind.presence.is_outage and kind.well_when.value is not True:
        raise DeclarationError(
            f"{kind.name} has is_outage, and an outage begins when a column turns false. "
            f'Give well_when a boolean column, as in WellWhen("up"), or remove is_outage.'
        )


def _check_metrics(kind: Kind) -> None:
    """Raise unless every metric has a name of its own, a real slot of its own, and traits that suit that slot."""
    owners: dict[str, str] = {}
    for metric in kind.metrics:
        subject = f"{kind.name}.{metric.name}"
        advice = _slot_advice(kind, metric)
        if metric.slot not in COUNTER_SLOTS + GAUGE_SLOTS:
            raise DeclarationError(f"{subject} is in the slot {metric.slot!r}, which does not exist. {advice}")
        if metric.slot in owners:
            raise DeclarationError(f"{subject} and {owners[metric.slot]} are both in the slot {metric.slot}. {advice}")
        if metric.name in owners.values():
            raise DeclarationError(f"{subject} is declared twice. Give one of them another name.")
        if metric.part_of and not metric.is_counter:
            raise DeclarationError(f"{subject} is a gauge, and only counters are added up. Remove its part_of.")
        owners[metric.slot] = metric.name


def _slot_advice(kind: Kind, metric: Metric) -> str:
    """Return a sentence on where a metric could go. A counter and a gauge cannot take each other's slots."""
    if metric.slot.startswith("counter"):
        suitable = COUNTER_SLOTS
    elif metric.slot.startswith("gauge"):
        suitable = GAUGE_SLOTS
    else:
        suitable = COUNTER_SLOTS + GAUGE_SLOTS
    taken = {declared.slot for declared in kind.metrics}
    free = [slot for slot in suitable if slot not in taken]
    if not free:
        return f"{kind.name} has no such slot left: declare the new metric on a kind of its own, as radio is to device."
    return f"Give the new metric a slot that this kind has never used. Free now: {', '.join(free)}."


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
