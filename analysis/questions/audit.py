from collections import Counter
from datetime import timedelta
from typing import Annotated

from analysis.answers.question import Answer, At, Context, Controller, Limit, Offset, Row, Site
from analysis.checks.findings import SEVERITIES, by_severity, finding_row, worst_first
from analysis.checks.registry import CHECKS
from analysis.query.entities import as_of, parse_at
from analysis.query.freshness import notes_for_time, require_collected
from analysis.query.network_state import NetworkState, conditions_of
from analysis.query.rule_conditions import RULE_KINDS
from analysis.query.selection import select_collected
from analysis.questions.declaration import question
from analysis.text.phrases import choose, commas, counted

# When every check is run for a reader, a long one must not bury the others.
_MOST_OF_EACH = 5
# How a note starts that tells what a check had to pass over.
NOT_JUDGED = "Not judged: "


@question(examples=["audit", "audit shadowed_rules", "audit unused_rules --days 30 --format csv"])
def audit(
    context: Context,
    check: Annotated[str, f"With commas; omit for all: {', '.join(CHECKS)}."] = "",
    days: Annotated[int, "How long is unused (90), stale (30) or vanished (1)."] = 0,
    at: At = "",
    controller: Controller = "",
    site: Site = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """Check rules, objects, addresses, Wi-Fi, exposure and upkeep. Each finding has its evidence and a fix."""
    names = list(dict.fromkeys(name for word in commas(check) for name in _called(word))) or list(CHECKS)
    when = parse_at(context, at)
    selection = select_collected(context, controller, site, when)
    state = NetworkState(context, when, selection.where)
    state.threshold = timedelta(days=min(days, 36500)) if days else None
    require_collected(context, selection, state.at)
    by_check = {name: sorted(CHECKS[name](state), key=worst_first) for name in names}
    severities = Counter(finding.severity for findings in by_check.values() for finding in findings)
    most = _MOST_OF_EACH if context.is_for_reading and not (check or limit) else None
    found = [(finding, name) for name, findings in by_check.items() for finding in findings[:most]]
    found.sort(key=lambda pair: SEVERITIES.index(pair[0].severity))
    rows = [
        {"check": name} | finding_row(finding) for finding, name in found[offset : offset + context.rows_for(limit)]
    ]
    _add_conditions(state, rows)

    notes = []
    if cut := [f"{name} {len(findings)}" for name, findings in by_check.items() if most and len(findings) > most]:
        notes.append(f"Only the worst {most} are listed of: {', '.join(cut)}. Give check for all of them.")
    if clean := [name for name, findings in by_check.items() if not findings]:
        notes.append(f"Nothing found by: {', '.join(clean)}.")
    notes += [NOT_JUDGED + what for what in state.unjudged] + _blind_notes(names)
    read = selection.about(state.kinds_read)
    notes += notes_for_time(context, read if any(feed.first_good_at for feed in read.feeds) else selection, state.at)

    def brief(row: Row) -> Row:
        shown = {name: row[name] for name in ("kind", "name", "evidence", "fix", "conditions")}
        return {"severity": row["severity"], "check": row["check"]} | context.place(row) | shown

    parts = by_severity(severities)
    headline = f"{counted(severities.total(), 'finding')}{as_of(context, state.at)}{f': {parts}' if parts else ''}."
    return Answer(headline, rows, notes, brief, len(found), offset)


def _add_conditions(state: NetworkState, rows: list[Row]) -> None:
    """Give each finding about a rule that rule's conditions."""

    def identity(row: Row) -> tuple[str, str, str, str]:
        return row["controller"], row["site"] or "", row["kind"], row["key"]

    wanted = {identity(row) for row in rows if row["kind"] in RULE_KINDS}
    rules = {
        (rule.controller, rule.site, kind, rule.key): rule
        for kind in {row["kind"] for row in rows}.intersection(RULE_KINDS)
        for rule in state.all(kind)
        if (rule.controller, rule.site, kind, rule.key) in wanted
    }
    conditions = conditions_of(state.context, rules.values(), state.at)
    for row in rows:
        rule = rules.get(identity(row))
        row["conditions"] = conditions[rule.entity_id] if rule else None


def _called(word: str) -> list[str]:
    """A word of their names, such as rules or unused, means all that have it."""
    plain = word.lower().replace("-", "_").replace(" ", "_")
    if plain == "all":
        return list(CHECKS)
    return [name for name in CHECKS if f"_{plain}_" in f"_{name}_"] or [choose("check", word, CHECKS)]


def _blind_notes(names: list[str]) -> list[str]:
    notes = []
    if "unused_rules" in names:
        notes.append(
            "Only UniFi zone policies and FMC access rules have hit counts; a restart or clearing resets them."
        )
    if {"stale_addresses", "reassigned_addresses"}.intersection(names):
        notes.append("An address is judged only if it lies in exactly one network whose clients are collected.")
    return notes
