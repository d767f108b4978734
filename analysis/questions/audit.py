"""The question `audit`: what the checks find wrong with rules, objects, addresses, Wi-Fi, exposure and upkeep."""

from collections import Counter
from datetime import timedelta
from typing import Annotated, NamedTuple

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import At, Controller, Limit, Offset, Site
from analysis.answers.context import Context
from analysis.checks.declaration import Check
from analysis.checks.findings import SEVERITIES, Finding, describe_severities, finding_row
from analysis.checks.registry import AUDIT_CHECKS
from analysis.checks.runner import AuditResult, conditions_by_finding, run_audit
from analysis.query.freshness import notes_for_time
from analysis.query.point_in_time import as_of, parse_at
from analysis.questions.declaration import question
from analysis.text.choices import choose, split_commas
from analysis.text.phrases import counted

# How a note starts that tells what a check had to pass over.
NOT_JUDGED = "Not judged: "
# When every check is run for a reader, a long one must not bury the others.
_MAX_FINDINGS_PER_CHECK = 5
# A century. Much more would reach back before the year 1.
_MAX_DAYS = 36500

_CHECK_HELP = (
    "The checks to run, with commas between them. A word of their names, such as rules, means all that have it. "
    f"The default is all of them: {', '.join(AUDIT_CHECKS)}."
)
_DAYS_HELP = (
    "How many days must pass before a rule counts as unused (normally 90), an address as stale (30), "
    "or a client as vanished (1)."
)


class _Entry(NamedTuple):
    """A finding, with the name of the check that made it."""

    check: str
    finding: Finding


@question(
    summary="Check the configuration for risks and clutter.",
    examples=["audit", "audit shadowed_rules", "audit unused_rules --days 30 --format csv"],
)
def audit(
    context: Context,
    check: Annotated[str, f"With commas; omit for all: {', '.join(AUDIT_CHECKS)}.", _CHECK_HELP] = "",
    days: Annotated[int, "How long is unused (90), stale (30) or vanished (1).", _DAYS_HELP] = 0,
    at: At = "",
    controller: Controller = "",
    site: Site = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """Check rules, objects, addresses, Wi-Fi, exposure and upkeep. Each finding has its evidence and a fix."""
    checks = _parse_checks(check)
    time = parse_at(context, at)
    threshold = timedelta(days=min(days, _MAX_DAYS)) if days else None

    result = run_audit(context, controller=controller, site=site, at=time, checks=checks, threshold=threshold)

    # Someone who reads the answer and named neither a check nor a limit gets only each check's worst few findings.
    is_abridged = context.is_for_display and not check and not limit
    entries = _entries(result, is_abridged)
    rows = _rows(result, entries[offset : offset + context.row_limit(limit)])
    notes = _check_notes(result, checks, is_abridged) + _freshness_notes(context, result)

    def brief(row: Row) -> Row:
        details = {column: row[column] for column in ("kind", "name", "evidence", "fix", "conditions")}
        return {"severity": row["severity"], "check": row["check"]} | context.place(row) | details

    return Answer(_headline(context, result), rows, notes, brief, len(entries), offset)


def _parse_checks(text: str) -> list[Check]:
    """Return the checks that the argument names, each once, or all of them if it names none."""
    names = [*_check_names_for(word) for word in split_commas(text)]
    return [AUDIT_CHECKS[name] for name in dict.fromkeys(names or AUDIT_CHECKS)]


def _check_names_for(word: str) -> list[str]:
    """Return the names of the checks that a word means: "unused" means each check with that word in its name."""
    plain = word.lower().replace("-", "_").replace(" ", "_")
    if plain == "all":
        return list(AUDIT_CHECKS)
    # The underscores make it match whole words only: "rules" is in shadowed_rules, but "rule" is not.
    names = [name for name in AUDIT_CHECKS if f"_{plain}_" in f"_{name}_"]
    return names or [choose("check", word, AUDIT_CHECKS)]


def _entries(result: AuditResult, is_abridged: bool) -> list[_Entry]:
    """Return the findings to list, worst first. An abridged answer has only the worst few of each check."""
    entries = []
    for name, findings in result.by_check.items():
        shown = findings[:_MAX_FINDINGS_PER_CHECK] if is_abridged else findings
        entries += [_Entry(name, finding) for finding in shown]
    return sorted(entries, key=lambda entry: SEVERITIES.index(entry.finding.severity))


def _rows(result: AuditResult, entries: list[_Entry]) -> list[Row]:
    """Return a row for each entry. One about a rule also has that rule's conditions."""
    conditions = conditions_by_finding(result.state, [entry.finding for entry in entries])
    return [
        {"check": entry.check} | finding_row(entry.finding) | {"conditions": conditions.get(entry.finding)}
        for entry in entries
    ]


def _headline(context: Context, result: AuditResult) -> str:
    """Return a sentence that counts all the findings, listed or not, by severity."""
    severities = Counter(finding.severity for finding in result.findings)
    total = counted(severities.total(), "finding") + as_of(context, result.state.at)
    if not severities:
        return f"{total}."
    return f"{total}: {describe_severities(severities)}."


def _check_notes(result: AuditResult, checks: list[Check], is_abridged: bool) -> list[str]:
    """Return notes on which checks were cut short or found nothing, and on what they could not examine."""
    cut_short = []
    clean = []
    for name, findings in result.by_check.items():
        if not findings:
            clean.append(name)
        elif is_abridged and len(findings) > _MAX_FINDINGS_PER_CHECK:
            cut_short.append(f"{name} {len(findings)}")

    notes = []
    if cut_short:
        notes.append(
            f"Only the worst {_MAX_FINDINGS_PER_CHECK} are listed of: {', '.join(cut_short)}. "
            "Give check for all of them."
        )
    if clean:
        notes.append(f"Nothing found by: {', '.join(clean)}.")
    notes += [NOT_JUDGED + subject for subject in result.unjudged]
    for check in AUDIT_CHECKS.values():
        # Several checks may share a caveat.
        if check in checks and check.caveat and check.caveat not in notes:
            notes.append(check.caveat)
    return notes


def _freshness_notes(context: Context, result: AuditResult) -> list[str]:
    """Return notes on the age of the kinds that the checks read, or of all kinds if none of those is collected."""
    selection = result.selection.with_feeds_of(result.state.kinds_read)
    if not any(feed.first_good_at for feed in selection.feeds):
        selection = result.selection
    return notes_for_time(context, selection, result.state.at)
