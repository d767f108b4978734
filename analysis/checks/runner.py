"""Runs the checks of `audit` or of `overview`, and returns their findings for a question or a report to phrase."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from analysis.answers.context import Context
from analysis.checks.declaration import Check
from analysis.checks.findings import SEVERITIES, Finding, worst_first
from analysis.checks.polling_faults import collection_faults
from analysis.checks.registry import AUDIT_CHECKS, OVERVIEW_CHECKS
from analysis.dependencies.kind_lists import rule_kinds
from analysis.query.entity_version import conditions_of
from analysis.query.freshness import require_collected
from analysis.query.network_state import NetworkState
from analysis.query.selection import Selection, select_without_retired


@dataclass(frozen=True)
class AuditResult:
    """What the checks of an audit found."""

    # By the name of each check that was run, worst first.
    by_check: dict[str, list[Finding]]
    state: NetworkState
    selection: Selection

    @property
    def findings(self) -> list[Finding]:
        """Every finding, by severity and then in the order of the checks."""
        findings = [*of_check for of_check in self.by_check.values()]
        return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))

    @property
    def unjudged(self) -> list[str]:
        """What the checks had to pass over, each worded to follow "Not judged: "."""
        return self.state.unjudged


@dataclass(frozen=True)
class OverviewResult:
    """What needs attention now."""

    # By the name of each check, after the collector's own faults.
    by_check: dict[str, list[Finding]]
    state: NetworkState
    selection: Selection

    @property
    def findings(self) -> list[Finding]:
        """Every finding, by severity, controller and site."""
        return sorted([*findings for findings in self.by_check.values()], key=worst_first)


def run_audit(
    context: Context,
    *,
    controller: str = "",
    site: str = "",
    at: datetime | None = None,
    checks: Iterable[Check] | None = None,
    threshold: timedelta | None = None,
) -> AuditResult:
    """Return what these checks find, or all of audit's checks, on the network as it was at a time or is now.

    `threshold` replaces each check's own idea of how long counts as unused, stale or vanished.
    """
    if checks is None:
        checks = AUDIT_CHECKS.values()
    selection = select_without_retired(context, controller, site, at)
    require_collected(context, selection, at)
    state = NetworkState(context, at, selection.where)
    state.threshold = threshold
    by_check = {check.name: sorted(check.find(state), key=worst_first) for check in checks}
    return AuditResult(by_check, state, selection)


def run_overview(context: Context, *, controller: str = "", site: str = "") -> OverviewResult:
    """Return what is wrong now with the collection of data and with the network.

    Of each check's findings, only those of the severities in its `in_overview` are kept.
    """
    selection = select_without_retired(context, controller, site, None)
    require_collected(context, selection, None)
    state = NetworkState(context, None, selection.where)
    state.preload(sorted({*check.preload for check in OVERVIEW_CHECKS}))
    by_check = {"collection_faults": list(collection_faults(context, selection.feeds))}
    for check in OVERVIEW_CHECKS:
        by_check[check.name] = [finding for finding in check.find(state) if finding.severity in check.in_overview]
    return OverviewResult(by_check, state, selection)


def conditions_by_finding(state: NetworkState, findings: Iterable[Finding]) -> dict[Finding, str]:
    """Return, for each finding that is about a rule, a line with all of that rule's conditions."""
    kinds = rule_kinds(state.context)
    about_rules = [finding for finding in findings if finding.kind in kinds]
    stored_rules = {}
    for kind in {finding.kind for finding in about_rules}:
        for rule in state.entities_of(kind):
            stored_rules[rule.controller, rule.site, kind, rule.key] = rule
    rules_by_finding = {}
    for finding in about_rules:
        if rule_found := stored_rules.get((finding.controller, finding.site, finding.kind, finding.key or "")):
            rules_by_finding[finding] = rule_found
    conditions = conditions_of(state.context, rules_by_finding.values(), state.at)
    return {finding: conditions[rule.entity_id] for finding, rule in rules_by_finding.items()}
