from typing import Annotated

from analysis.answers.question import ALL_ROWS, Answer, At, Context, Limit, Offset, Row, Site
from analysis.dependencies.inward_paths import InwardPath, paths
from analysis.dependencies.way_search import WaySearch
from analysis.firewall.engine.evaluation import Judgement, distinct
from analysis.firewall.engine.openings import Opening
from analysis.firewall.ways_in import Way, judge_ways, ways_in
from analysis.query.entities import as_of, load_entities, parse_at
from analysis.query.freshness import notes_for_time, require_collected
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.rule_conditions import MORE_CONDITIONS
from analysis.query.selection import select, select_collected
from analysis.query.sql import Sql, in_
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed
from store.catalogue import texts_of

_COLUMNS = (
    *("controller", "site", "kind", "key", "name", "protocol", "public_ip", "public_ports", "allowed_from"),
    *("inside_ip", "inside_ports", "host", "host_online", "workload", "workload_state", "link", "firewall"),
    "conditions",
)
# Judging an opening reads its firewall's rules, which takes too long for a page that someone is waiting for.
_MAX_FIREWALLS = 5
_MAX_NAMED = 10


@question(examples=["exposure", "exposure 6d --text ssh"])
def exposure(
    context: Context,
    at: At = "",
    text: Annotated[str, "Only paths with this name, address, subnet or port (3389, tcp/443)."] = "",
    controller: Annotated[str, "Only this gateway's; the paths still cross to the others."] = "",
    site: Site = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """Every way in from the internet: public port, forward or NAT rule, inside address, host, and container or VM."""
    state = NetworkState(context, parse_at(context, at))
    selection = select_collected(context, controller, site, state.at)
    require_collected(context, selection, state.at)
    every = sorted(paths(state, selection.where), key=lambda path: (*path.opening[:3], path.opening.name.casefold()))
    by_rule = {(*path.opening[:4], path.opening.inside_ip): path for path in every}
    found = ways_in(state, selection.where, [path.opening for path in every if path.opening.enabled])
    search = WaySearch(state, text, [way.opening for way in found])
    ways, unsure = [], []
    for way in found:
        path = by_rule.get((*way.opening[:4], way.opening.inside_ip))
        row = _row(way.opening, path)
        finding = search.finds(way.opening, row, [host.key for host in path.hosts] if path else []) if text else True
        if finding:
            ways.append((row, way))
        elif finding is None:
            unsure.append(way.opening.name)
    page = ways[offset : offset + context.rows_for(limit)]
    _add_conditions(state, page)
    notes = _judge(page, _MAX_FIREWALLS if context.is_for_reading else len(page))
    notes += [f"Not judged: {what}" for what in state.unjudged]
    if unsure:
        names = listed(dict.fromkeys(unsure), _MAX_NAMED)
        notes.append(f"May have {text[:80]!r} too, in a part that cannot be compared: {names}. Omit text to see them.")

    listed_rules = {way.opening[:4] for way in found}
    if inner := [path.opening.name for path in every if path.opening.enabled and path.opening[:4] not in listed_rules]:
        notes.append(f"On no firewall, or not towards the internet, and left out: {_named(inner)}")
    if disabled := [path.opening.name for path in every if not path.opening.enabled]:
        notes.append(f"Disabled, and left out: {_named(disabled)}")
    if any(row["link"] == "ambiguous" for row, _ in page):
        notes.append(
            "ambiguous: several machines or sites have that address. Set `group` in the config to keep customers apart."
        )
    upnp = state.select(["setting"], selection.where.and_("""contains(attributes, '"upnp_enabled":true')"""))
    if upnp:
        notes.append(f"UPnP is on at {listed(map(_place, upnp), 5)}: what programs open with it is not collected.")
    kinds = ["port_forward", "nat_rule", "firewall_rule", "network", "client", "container"]
    notes += notes_for_time(context, (selection if site else select(context)).about(kinds), state.at)

    def brief(row: Row) -> Row:
        def end(side: str) -> str | None:
            address, ports = row[f"{side}_ip"], row[f"{side}_ports"]
            if address and ports and ":" in address:
                address = f"[{address}]"
            return ":".join(filter(None, (address, ports))) or None

        host = row["host"] and row["host"] + " (offline)" * (row["host_online"] is False)
        shown = {name: row[name] for name in ("kind", "name", "protocol")} | {"public": end("public")}
        shown |= {"allowed_from": row["allowed_from"], "inside": end("inside"), "host": host}
        return (
            context.place(row)
            | shown
            | {name: row[name] for name in ("workload", "workload_state", "link", "firewall", "conditions")}
        )

    headline = f"{counted(len(ways), 'way')} in{f' with {text[:80]!r}' if text else ''}{as_of(context, state.at)}."
    return Answer(headline, [row for row, _ in page], notes, brief, len(ways), offset, whole_columns=("conditions",))


def _named(names: list[str]) -> str:
    rest = " The view opening has them all." if len(names) > _MAX_NAMED else ""
    return f"{listed(names, _MAX_NAMED)}.{rest}"


def _add_conditions(state: NetworkState, page: list[tuple[Row, Way]]) -> None:
    """Give each row whatever else narrows its rule, so that no rule reads as open to anyone when it is not."""
    ruled = [(row, way.opening) for row, way in page if row["kind"] != "network"]
    if not ruled:
        return
    where = in_("key", {row["key"] for row, _ in ruled}).and_in("kind", {row["kind"] for row, _ in ruled})
    rules, _ = load_entities(state.context, where, state.at, Sql("entity_id"), ALL_ROWS)
    by_identity = {(rule["controller"], rule["kind"], rule["key"]): rule for rule in rules}
    for row, opening in ruled:
        if rule := by_identity.get((opening.controller, opening.kind, opening.key)):
            columns = _columns_not_shown(rule, opening)
            parts = [f"{name}: {', '.join(texts_of(rule[name]))}" for name in columns if rule[name]]
            row["conditions"] = "; ".join(filter(None, [*parts, rule[MORE_CONDITIONS]])) or None


def _columns_not_shown(rule: Row, opening: Opening) -> list[str]:
    if opening.kind == "firewall_rule":
        one_version = ["ip_version"] if rule["ip_version"] != "both" else []
        return [*one_version, "source_zones", "source_ports", "destination_zones"]
    if opening.kind == "port_forward":
        # The public address tells which WAN it is.
        return [] if opening.public_ip else ["wan"]
    # A static rule is written from the inside out, so the stranger is its destination.
    is_reversed = rule["source_key"] and rule["source_key"] == opening.inside_key
    return ["destination_ports" if is_reversed else "source_ports"]


def _row(opening: Opening, path: InwardPath | None) -> Row:
    row = {name: getattr(opening, name, None) for name in _COLUMNS}
    if not path:
        return row
    hosts = [host for host in path.hosts if host.kind != "container"] or path.hosts
    names = dict.fromkeys(f"{host.name} on {host.controller}" if path.is_ambiguous else host.name for host in hosts)
    return row | {
        "host": (" or " if path.is_ambiguous else " = ").join(names) or None,
        "host_online": any(host.online for host in hosts) if hosts else None,
        "workload": ", ".join(f"{one.item.kind} {one.item.name} ({one.basis})" for one in path.workloads) or None,
        "workload_state": ", ".join(one.item["state"] or "unknown" for one in path.workloads) or None,
        "link": "ambiguous" if path.is_ambiguous else None if path.hosts else "no known holder",
    }


def _judge(page: list[tuple[Row, Way]], max_firewalls: int) -> list[str]:
    """Whether the firewall's rules let the internet use each opening."""
    translating = [(row, way) for row, way in page if way.firewall and way.opening.kind != "firewall_rule"]
    involved = list(dict.fromkeys(way.firewall for _, way in translating))
    judged = [(row, way) for row, way in translating if way.firewall in involved[:max_firewalls]]
    for (row, _), judgement in zip(
        judged, judge_ways([(way, way.opening.inside_service) for _, way in judged]), strict=True
    ):
        row["firewall"] = judgement and _in_short(judgement)
    if len(involved) > max_firewalls:
        return [
            f"{counted(len(translating) - len(judged), 'row has', 'rows have')} no verdict, because only "
            f"{max_firewalls} firewalls are judged at a time. Narrow by site, or ask check_flow."
        ]
    return []


def _in_short(judgement: Judgement) -> str:
    if judgement.verdict != "UNDECIDED":
        return f"{judgement.verdict} by {judgement.deciding[0].name}"
    rules = distinct(judgement.matches)
    allowing, others = (
        [rule.name for rule in rules if rule.effect in effects] for effects in (["allow"], ["block", "unknown"])
    )
    if judgement.obstacles or not allowing:
        return "UNDECIDED"
    return f"UNDECIDED: allowed by {listed(allowing, 2)}, but for {listed(others, 2)}"


def _place(item: EntityVersion) -> str:
    return f"{item.controller}/{item.site}"
