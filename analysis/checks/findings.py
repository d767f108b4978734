"""A finding: one problem that a check has found, with its evidence and a fix."""

from collections import Counter
from typing import Literal, NamedTuple

from analysis.answers.answer import Row
from analysis.query.entity_version import EntityVersion

Severity = Literal["critical", "high", "medium", "low"]
# Worst first.
SEVERITIES: tuple[Severity, ...] = ("critical", "high", "medium", "low")


class Finding(NamedTuple):
    """One problem, and the entity that has it."""

    severity: Severity
    controller: str
    # Empty for a controller that has no sites.
    site: str
    kind: str
    # None if the finding is not about a stored entity, as with an event or the collector itself.
    key: str | None
    name: str
    # Whole sentences: what was seen, and what to do about it.
    evidence: str
    fix: str


def finding_about(entity: EntityVersion, severity: Severity, evidence: str, fix: str) -> Finding:
    """Return a finding about a stored entity."""
    return Finding(severity, entity.controller, entity.site, entity.kind, entity.key, entity.name, evidence, fix)


def finding_row(finding: Finding) -> Row:
    """Return a finding as a row of an answer."""
    return finding._asdict() | {"site": finding.site or None}


def worst_first(finding: Finding) -> tuple[int, str, str]:
    """Return a key that sorts findings by severity, then by controller and site."""
    return SEVERITIES.index(finding.severity), finding.controller, finding.site


def describe_severities(counts: Counter[Severity]) -> str:
    """Return counts of findings as a phrase, such as "1 high, 3 low"."""
    return ", ".join(f"{counts[severity]} {severity}" for severity in SEVERITIES if counts[severity])
