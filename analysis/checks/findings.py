"""What a check finds."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from analysis.answers.question import Row
from analysis.query.network_state import EntityVersion, NetworkState

Severity = Literal["critical", "high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("critical", "high", "medium", "low")


class Finding(NamedTuple):
    severity: Severity
    controller: str
    site: str
    kind: str
    key: str | None
    name: str
    evidence: str
    fix: str


Check = Callable[[NetworkState], Iterable[Finding]]


def found(severity: Severity, item: EntityVersion, evidence: str, fix: str) -> Finding:
    return Finding(severity, item.controller, item.site, item.kind, item.key, item.name, evidence, fix)


def finding_row(finding: Finding) -> Row:
    return finding._asdict() | {"site": finding.site or None}


def worst_first(finding: Finding) -> tuple[int, str, str]:
    return SEVERITIES.index(finding.severity), finding.controller, finding.site


def by_severity(counts: Counter[Severity]) -> str:
    return ", ".join(f"{counts[level]} {level}" for level in SEVERITIES if counts[level])
