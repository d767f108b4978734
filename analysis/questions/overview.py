"""The question `overview`: what needs attention now, and how large and healthy each system is."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import Controller, Limit, Offset, Site
from analysis.answers.context import Context
from analysis.checks.findings import Finding, describe_severities, finding_row, worst_first
from analysis.checks.runner import OverviewResult, run_overview
from analysis.query.freshness import age_note
from analysis.questions.declaration import question
from analysis.questions.overview_summary import KindCount, SystemSummary, summarize_systems
from analysis.text.phrases import counted, listed
from analysis.text.units import format_measurement

# Beyond this many similar findings, they share a row.
_MAX_SIMILAR_ROWS = 3
_MAX_SYSTEMS = 12


@question(summary="Show what needs attention now.", examples=["overview", "overview --controller tower"])
def overview(
    context: Context, controller: Controller = "", site: Site = "", limit: Limit = 0, offset: Offset = 0
) -> Answer:
    """What needs attention now, worst first, and the size and health of each system."""
    result = run_overview(context, controller=controller, site=site)
    summaries = summarize_systems(result.state, result.selection)

    findings = _findings_to_list(context, result)
    rows = [finding_row(finding) for finding in findings[offset : offset + context.row_limit(limit)]]
    notes = _system_notes(summaries)
    if context.snapshot.retired_controllers:
        notes.append(f"No longer collected: {listed(sorted(context.snapshot.retired_controllers), 10)}.")
    notes.append("audit checks much more.")
    notes.append(age_note(context, result.selection.feeds))

    def brief(row: Row) -> Row:
        details = {column: row[column] for column in ("kind", "name", "evidence")}
        return {"severity": row["severity"]} | context.place(row) | details

    return Answer(_headline(result.findings), rows, notes, brief, len(findings), offset)


def _headline(findings: list[Finding]) -> str:
    """Return a sentence that counts the findings by severity."""
    if not findings:
        return "Nothing is known to need attention."
    return f"Needs attention: {describe_severities(Counter(finding.severity for finding in findings))}."


def _findings_to_list(context: Context, result: OverviewResult) -> list[Finding]:
    """Return the findings, worst first. A script gets them all; for a reader, many similar ones become one."""
    if not context.is_for_display:
        return result.findings
    return sorted([*_merge_similar(findings) for findings in result.by_check.values()], key=worst_first)


def _merge_similar(findings: list[Finding]) -> Iterator[Finding]:
    """Yield one check's findings, with each large group of similar ones replaced by one that stands for them all."""
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.severity, finding.controller, finding.kind, finding.fix].append(finding)
    for group in groups.values():
        if len(group) <= _MAX_SIMILAR_ROWS:
            yield from group
            continue
        first = group[0]
        sites = {finding.site for finding in group}
        yield first._replace(
            # Several sites are shown as "3 sites". With None, the row would seem to be in the other rows' site.
            site=first.site if len(sites) == 1 else counted(len(sites), "site"),
            key=None,
            name=listed(dict.fromkeys(finding.name for finding in group), 5),
            evidence=f"{len(group)} alike. The first: {first.evidence}",
        )


def _system_notes(summaries: list[SystemSummary]) -> list[str]:
    """Return a note for each of the first few systems, and one that names the rest."""
    notes = [_describe_system(summary) for summary in summaries[:_MAX_SYSTEMS]]
    others = [summary.controller for summary in summaries[_MAX_SYSTEMS:]]
    if others:
        notes.append(f"Give controller for the size of: {listed(others, 30)}.")
    return notes


def _describe_system(summary: SystemSummary) -> str:
    """Return a sentence such as "home (UniFi Network 9.0): 5 devices (4 online), 3 networks, ..."."""
    title = summary.controller
    if summary.system:
        title += f" ({summary.system.name} {summary.system['version']})"
    phrases = []
    if summary.site_count > 1:
        phrases.append(counted(summary.site_count, "site"))
    phrases += [_describe_count(count) for count in summary.counts]
    phrases += _describe_space(summary)
    phrases.append(f"{counted(summary.recent_changes, 'configuration change')} seen in 24 h")
    return f"{title}: {', '.join(phrases)}."


def _describe_count(count: KindCount) -> str:
    """Return a phrase such as "5 devices (4 online)"."""
    total = counted(count.total, count.kind)
    if not count.healthy_state:
        return total
    if count.is_stale:
        return f"{total} ({count.healthy} {count.healthy_state} when last read)"
    return f"{total} ({count.healthy} {count.healthy_state})"


def _describe_space(summary: SystemSummary) -> list[str]:
    """Return a phrase for how full a server's array is, and one for each of its pools."""
    arrays = []
    pools = []
    # A volume is an array or a disk. A disk with the role "cache" stands for its pool; others are left out.
    for volume, usage in summary.space.items():
        fill = f"{usage.used_share:.0%} full of {format_measurement('bytes', usage.total_bytes)}"
        if volume.kind == "disk_array":
            arrays.append(f"array {fill}")
        elif volume["role"] == "cache":
            pools.append(f"pool {volume.name} {fill}")
    return arrays + sorted(pools)
