from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta

from analysis.answers.question import Answer, Context, Controller, Limit, Offset, Row, Site
from analysis.checks import addressing, equipment, rules, security, servers, storage
from analysis.checks import updates as upkeep
from analysis.checks.findings import Check, Finding, Severity, by_severity, finding_row, worst_first
from analysis.query.freshness import age_note, grouped, is_overdue, require_collected
from analysis.query.network_state import NetworkState
from analysis.query.selection import Selection, select_collected
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed
from analysis.text.times import format_time
from analysis.text.units import rounded

_CHECKS: tuple[Check, ...] = (
    *(equipment.devices_down, equipment.links_down, servers.workloads_down, servers.power_and_licence),
    *(storage.disk_errors, storage.parity_overdue, storage.nearly_full),
    *(equipment.waiting, equipment.alerts, upkeep.firmware_behind),
)
# Of audit's checks, those that can find something grave and need not read every rule and object.
_GRAVE: tuple[Check, ...] = (security.risky_forwards, security.weak_wifi, rules.broad_rules, addressing.full_pools)
_SMALL_KINDS = ("wan", "container", "vm", "ups", "licence", "disk", "disk_array", "parity_check", "undeployed")
# Beyond this many of a sort, they share a row.
_ALIKE = 3
_MOST_SYSTEMS = 12
# Kinds whose number says how large a system is, each with what its things are while all is well.
_SIZES = {
    "device": "online",
    "client": "online",
    "network": None,
    "firewall_rule": None,
    "address_object": None,
    "disk": "ok",
    "container": "running",
    "vm": "running",
}


@question(examples=["overview", "overview --controller tower"])
def overview(
    context: Context, controller: Controller = "", site: Site = "", limit: Limit = 0, offset: Offset = 0
) -> Answer:
    """What needs attention now, worst first, and the size and health of each system."""
    selection = select_collected(context, controller, site, None)
    require_collected(context, selection, None)
    state = NetworkState(context, None, selection.where)
    state.preload(
        [
            *_SMALL_KINDS,
            "physical_disk",
            "pending_device",
            "system",
            "health",
            "wlan",
            "port_forward",
            "network",
            "zone",
        ]
    )
    by_check = [list(_collection_faults(context, selection)), *(list(check(state)) for check in _CHECKS)]
    by_check += [[finding for finding in check(state) if finding.severity == "high"] for check in _GRAVE]
    severities = Counter(finding.severity for findings in by_check for finding in findings)
    if context.is_for_reading:
        by_check = [list(_folded(findings)) for findings in by_check]
    findings = sorted((finding for findings in by_check for finding in findings), key=worst_first)
    rows = list(map(finding_row, findings[offset : offset + context.rows_for(limit)]))

    def brief(row: Row) -> Row:
        return (
            {"severity": row["severity"]}
            | context.place(row)
            | {name: row[name] for name in ("kind", "name", "evidence")}
        )

    parts = by_severity(severities)
    headline = f"Needs attention: {parts}." if parts else "Nothing is known to need attention."
    retired = [f"No longer collected: {listed(sorted(gone), 10)}."] if (gone := context.snapshot.retired) else []
    notes = [*_system_notes(state, selection), *retired, "audit checks much more.", age_note(context, selection.feeds)]
    return Answer(headline, rows, notes, brief, len(findings), offset)


def _collection_faults(context: Context, selection: Selection) -> Iterator[Finding]:
    now = context.now
    faults = (
        feed
        for feed in selection.feeds
        if not feed.retired_at
        and feed.controller not in context.snapshot.retired
        and (
            is_overdue(feed, now)
            or feed.status in ("failed", "forbidden", "partial")
            or (feed.status != "ok" and feed.last_good_at)
        )
    )
    for (controller, is_late), feeds in grouped(faults, lambda feed: (feed.controller, is_overdue(feed, now))).items():
        if is_late:
            evidence = f"Not polled since {format_time(max(feed.last_attempt_at for feed in feeds), now)}."
            yield Finding("high", controller, "", "collector", None, controller, evidence, "Start the collector.")
        else:
            worst = min(feeds, key=lambda feed: feed.status != "failed")
            kinds = listed(sorted({feed.kind for feed in feeds}), 4)
            evidence = f"Not up to date: {kinds}. The last poll was {worst.status} ({worst.error})."
            severity: Severity = "high" if worst.status == "failed" else "medium"
            yield Finding(severity, controller, "", "collector", None, controller, evidence, "See status.")


def _folded(findings: list[Finding]) -> Iterator[Finding]:
    alike = defaultdict(list)
    for finding in findings:
        alike[finding.severity, finding.controller, finding.kind, finding.fix].append(finding)
    for group in alike.values():
        first = group[0]
        if len(group) <= _ALIKE:
            yield from group
        else:
            sites = {finding.site for finding in group}
            yield first._replace(
                # A row without a site would be taken to be in the site that the other rows share.
                site=first.site if len(sites) == 1 else counted(len(sites), "site"),
                key=None,
                name=listed(dict.fromkeys(finding.name for finding in group), 5),
                evidence=f"{len(group)} alike. The first: {first.evidence}",
            )


def _system_notes(state: NetworkState, selection: Selection) -> list[str]:
    snapshot = state.context.snapshot
    sizes: Counter[tuple[str, str]] = Counter()
    for feed in selection.feeds:
        sizes[feed.controller, feed.kind] += 0 if feed.retired_at else feed.things
    where = selection.where.and_in("kind", [kind for kind, word in _SIZES.items() if word == "online"]).and_("online")
    query = f"SELECT (controller, kind), count(*) FROM internal.entity WHERE {where.text} GROUP BY 1"
    healthy = dict(snapshot.rows(query, where.parameters))
    well = (
        item
        for kind in ("disk", "container", "vm")
        for item in state.all(kind)
        if _SIZES[kind] in (item.get("status"), item.get("state")) and item.get("mounted") is not False
    )
    healthy |= Counter((item.controller, item.kind) for item in well)
    recent = selection.where.and_("observed_at > ? AND category = 'config'", state.time - timedelta(days=1))
    query = (
        f"SELECT controller, count(*) FROM internal.change WHERE {recent.text} AND significance = 'notable' GROUP BY 1"
    )
    edits = dict(snapshot.rows(query, recent.parameters))
    systems = {system.controller: f" ({system.name} {system['version']})" for system in state.all("system")}
    unread = {
        (feed.controller, feed.kind)
        for feed in selection.feeds
        if feed.last_good_at and feed.last_good_at < feed.last_attempt_at and not feed.retired_at
    }
    notes = []
    for controller in (controllers := sorted({feed.controller for feed in selection.feeds}))[:_MOST_SYSTEMS]:
        parts = [counted(sites, "site")] if (sites := sizes[controller, "site"]) > 1 else []
        for kind, word in _SIZES.items():
            if size := sizes[controller, kind]:
                part = counted(size, kind)
                if word:
                    when = " when last read" if (controller, kind) in unread else ""
                    part += f" ({healthy.get((controller, kind), 0)} {word}{when})"
                parts.append(part)
        parts += _fill_notes(state, controller)
        parts.append(f"{counted(edits.get(controller, 0), 'configuration change')} seen in 24 h")
        notes.append(f"{controller}{systems.get(controller, '')}: {', '.join(parts)}.")
    if more := controllers[_MOST_SYSTEMS:]:
        notes.append(f"Give controller for the size of: {listed(more, 30)}.")
    return notes


def _fill_notes(state: NetworkState, controller: str) -> list[str]:
    """Return a phrase for how full a server's array is, and one for each of its pools."""
    arrays, pools = [], []
    for item, (used, free) in state.cached(storage.fills).items():
        if item.controller != controller:
            continue
        fill = f"{used / (used + free):.0%} full of {rounded('bytes', used + free)}"
        if item.kind == "disk_array":
            arrays.append(f"array {fill}")
        elif item["role"] == "cache":
            pools.append(f"pool {item.name} {fill}")
    return arrays + sorted(pools)
