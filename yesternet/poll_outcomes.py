"""Prints what a poll could and could not read, with advice. The commands `check` and `init` both do this."""

from collections import defaultdict
from typing import NamedTuple

import click

from analysis.answers.rendering import printable
from collector.probe import advice_for
from store.ingest.batch import Batch


class Outcome(NamedTuple):
    """How the reading of one feed went."""

    kind: str
    # One of the keys of `_STATUS_LABELS`.
    status: str
    error: str | None


class _Label(NamedTuple):
    """The words and the colour in which a status is printed."""

    text: str
    colour: str | None


# In the order in which they are printed.
_STATUS_LABELS = {
    "ok": _Label("readable", "green"),
    "unsupported": _Label("unsupported", None),
    "unavailable": _Label("switched off", None),
    "partial": _Label("partly readable", "yellow"),
    "forbidden": _Label("forbidden", "yellow"),
    "failed": _Label("failed", "red"),
}


def outcomes_of(batch: Batch) -> list[Outcome]:
    """Return how each reading of a poll went."""
    return [Outcome(reading.kind, reading.result.status, reading.result.error) for reading in batch.reads]


def all_went_well(outcomes: list[Outcome]) -> bool:
    """Return False if a reading failed, or if not one of them gave any data."""
    if _nothing_was_read(outcomes):
        return False
    return all(outcome.status != "failed" for outcome in outcomes)


def print_outcomes(controller_type: str, outcomes: list[Outcome]) -> None:
    """Print the kinds that share a status and an error together, and after them the error and what to do about it."""
    statuses = list(_STATUS_LABELS)
    # By status and error.
    kinds_by_result: dict[tuple[str, str], set[str]] = defaultdict(set)
    for outcome in sorted(outcomes, key=lambda outcome: statuses.index(outcome.status)):
        kinds_by_result[outcome.status, outcome.error or ""].add(outcome.kind)

    nothing_was_read = _nothing_was_read(outcomes)
    has_one_cause = nothing_was_read and len(kinds_by_result) == 1
    for (status, error), kinds in kinds_by_result.items():
        label = _STATUS_LABELS[status]
        subject = "everything" if has_one_cause else ", ".join(sorted(kinds))
        click.echo(f"  {click.style(label.text, fg=label.colour)}: {subject}")
        remedy = advice_for(controller_type, status, error, nothing_was_read=nothing_was_read)
        for line in (error, remedy):
            if line:
                click.echo(f"    {printable(line)}")


def _nothing_was_read(outcomes: list[Outcome]) -> bool:
    """Return whether readings were tried and none of them gave any data."""
    return bool(outcomes) and all(outcome.status not in ("ok", "partial") for outcome in outcomes)
