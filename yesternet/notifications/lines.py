"""The wording of one entity, change or finding, as a line of a message."""

from analysis.answers.answer import Row
from analysis.answers.context import Context
from analysis.changes.change import Change
from analysis.changes.wording import describe_change
from analysis.checks.findings import Finding


def entity_label(context: Context, place: Row, kind: str, name: str) -> str:
    """Return a label such as "home / Default: wlan Maple". `place` is like {"controller": ..., "site": ...}."""
    return f"{context.place_name(place)}: {kind} {name}"


def change_line(context: Context, change: Change) -> str:
    """Return a line that names an entity and says how it changed."""
    return f"{entity_label(context, change.place, change.kind, change.name)}: {describe_change(context, change)}"


def finding_line(context: Context, finding: Finding) -> str:
    """Return a line that gives a finding's severity, entity and evidence."""
    place = {"controller": finding.controller, "site": finding.site}
    label = entity_label(context, place, finding.kind, finding.name)
    return f"[{finding.severity}] {label}. {finding.evidence}"
