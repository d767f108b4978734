"""The topic "finding": each critical or high finding of overview and audit, told when it first appears.

A finding "stands" for as long as the checks keep finding it. Its identity is the text from `_identity`, by which the
next run knows it again.
"""

import re
from datetime import timedelta

from analysis.checks.findings import Finding
from analysis.checks.runner import run_audit, run_overview
from analysis.text.phrases import counted
from store.errors import NothingKnownError
from store.reading.snapshot import FeedKey
from yesternet.notifications.lines import finding_line
from yesternet.notifications.message import Message, build_message
from yesternet.notifications.scope import Scope
from yesternet.notifications.state import NotificationState

SERIOUS_SEVERITIES = ("critical", "high")

# An audit takes seconds on a large estate. What overview checks is told at once.
_AUDIT_INTERVAL = timedelta(hours=1)
# Sizes, counts and ages, which change while a finding stays the same.
_FIGURES = re.compile(r"[0-9.]+( (s|min|h|d|.?B)\b)?")


def findings_message(scope: Scope, state: NotificationState) -> Message | None:
    """Return a message of the serious findings that have appeared since the last run, if there are any."""
    now = scope.context.now
    questions = ["overview"]
    # The difference is negative if the clock has been set back.
    if not state.audited_at or abs(now - state.audited_at) >= _AUDIT_INTERVAL:
        questions.append("audit")
        state.audited_at = now

    known_identities = {*identities for identities in state.findings.values()}
    new_findings = {}
    for question in questions:
        standing = _serious_findings(scope, question)
        watched_feeds = state.feeds.get(question, set())
        for identity, finding in standing.items():
            # What is found at the first sight of a kind in a site was there all along, and is no news.
            if identity not in known_identities and _feed_of(finding) in watched_feeds:
                new_findings[identity] = finding
        _remember_standing(state, question, set(standing))
        state.feeds[question] = {feed.key for feed in scope.feeds if feed.first_good_at}

    if not new_findings:
        return None
    lines = [f"{finding_line(scope.context, finding)} {finding.fix}" for finding in new_findings.values()]
    return build_message(counted(len(lines), "serious finding"), lines, "audit", is_trouble=True)


def _serious_findings(scope: Scope, question: str) -> dict[str, Finding]:
    """Return the serious findings of `question`, "overview" or "audit", by their identities.

    Those about the collector are left out, because the topic "failing" tells of them.
    """
    run_checks = run_audit if question == "audit" else run_overview
    try:
        findings = run_checks(scope.context, controller=scope.controllers).findings
    except NothingKnownError:
        return {}
    return {
        _identity(finding): finding
        for finding in findings
        if finding.severity in SERIOUS_SEVERITIES and finding.kind != "collector"
    }


def _remember_standing(state: NotificationState, question: str, standing: set[str]) -> None:
    """Record the identities of the findings that `question`, "overview" or "audit", has now.

    Those that have ended are forgotten for both questions. Otherwise an audit that is an hour old would keep alive a
    finding that overview has seen end.
    """
    ended = state.findings.get(question, set()) - standing
    state.findings = {name: identities - ended for name, identities in state.findings.items()}
    state.findings[question] = standing


def _feed_of(finding: Finding) -> FeedKey:
    """Return the feed that lists the entity which a finding is about."""
    return FeedKey(finding.controller, finding.site, finding.kind)


def _identity(finding: Finding) -> str:
    """Return a text that stays the same for as long as a finding stands. The state file holds these.

    It is made of the entity and of the evidence without its figures, so "92% full" and "93% full" are one finding.
    """
    if finding.kind == "event":
        # An alert is a new one whenever it recurs, so it goes by the time at which it last did. Its evidence is like "2
        # critical events in 24 h, last at <time>: <message>".
        _, _, gist = finding.evidence.partition("last at")
    else:
        gist = _FIGURES.sub("", finding.evidence)
    return repr([finding.controller, finding.site or None, finding.kind, finding.key or finding.name, gist])
