"""The section Findings: what overview and audit find, each said once, and with no one problem burying the others."""

from collections import Counter
from typing import NamedTuple

from analysis.checks.findings import SEVERITIES, Finding, Severity
from analysis.checks.runner import conditions_by_finding, run_audit, run_overview
from analysis.text.lists import readable_summary
from store.errors import NothingKnownError
from yesternet.report.scope import Scope

# Of findings that have the same severity, kind and fix.
_MAX_SIMILAR_FINDINGS = 10


class Findings(NamedTuple):
    """What the section shows."""

    # How many there are in all.
    totals: Counter[Severity]
    # Worst first. A severity without findings is left out.
    shown: dict[Severity, list[Finding]]
    # For each of the audit's findings about a rule, all that the rule matches.
    conditions: dict[Finding, str]
    # What the audit had to pass over.
    unjudged: list[str]


def findings_of(scope: Scope) -> Findings:
    """Return the findings at the end of the report's window."""
    findings = _health_findings(scope)
    conditions: dict[Finding, str] = {}
    unjudged = []
    # An FMC domain uses the rules of the domains above it, so those are audited too.
    for audited in [scope, *scope.parent_scopes()]:
        try:
            audit = run_audit(scope.context, controller=audited.controller, site=audited.site, at=scope.window.end)
        except NothingKnownError:
            continue
        findings += audit.findings
        # A finding about a rule is shown with all that the rule matches.
        for finding, summary in conditions_by_finding(audit.state, audit.findings).items():
            conditions[finding] = readable_summary(summary)
        unjudged += audit.unjudged
    findings = _without_repeats(findings)
    totals = Counter(finding.severity for finding in findings)
    return Findings(totals, _shown_by_severity(findings), conditions, list(dict.fromkeys(unjudged)))


def _health_findings(scope: Scope) -> list[Finding]:
    """Return what overview finds, but for trouble with collection, which has a section of its own."""
    if scope.window.end:
        # The report ends in the past, and overview knows only the present.
        return []
    try:
        overview = run_overview(scope.context, controller=scope.controller, site=scope.site)
    except NothingKnownError:
        return []
    return [finding for finding in overview.findings if finding.kind != "collector"]


def _without_repeats(findings: list[Finding]) -> list[Finding]:
    """Return one finding for each entity and piece of evidence. Some are found by both overview and audit."""
    by_identity = {}
    for finding in findings:
        identity = (finding.controller, finding.site, finding.kind, finding.key, finding.name, finding.evidence)
        by_identity[identity] = finding
    return list(by_identity.values())


def _shown_by_severity(findings: list[Finding]) -> dict[Severity, list[Finding]]:
    """Return the findings by severity, with only the first few of those that are similar.

    Findings are similar if they have the same severity, kind and fix.
    """
    shown: dict[Severity, list[Finding]] = {severity: [] for severity in SEVERITIES}
    counts: Counter[tuple[str, str, str]] = Counter()
    for finding in findings:
        problem = (finding.severity, finding.kind, finding.fix)
        counts[problem] += 1
        if counts[problem] <= _MAX_SIMILAR_FINDINGS:
            shown[finding.severity].append(finding)
    return {severity: shown[severity] for severity in SEVERITIES if shown[severity]}
