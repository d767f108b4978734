from collections.abc import Iterator
from typing import Annotated

from store.asking.coverage import moment_notes, require_collected
from store.asking.exposed import Path, paths
from store.asking.moment import Item, Moment
from store.asking.question import Answer, At, Context, Limit, Offset, Row, Site, counted, listed
from store.asking.selection import Selection, Sql, select
from store.asking.things import as_of, load_things, parse_moment
from store.flows.evaluation import Judgement, distinct
from store.flows.firewalls import firewalls
from store.flows.flow import Flow
from store.flows.traffic import THE_INTERNET, all_addresses

_COLUMNS = (
    *("controller", "site", "kind", "key", "name", "protocol", "public_ip", "public_ports", "allowed_from"),
    *("inside_ip", "inside_ports", "host", "host_online", "workload", "workload_state", "link", "firewall"),
)
# Judging an opening reads its firewall's rules.
_MOST_FIREWALLS = 5


def exposure(
    context: Context,
    at: At = "",
    text: Annotated[str, "Only paths with this name, address or port."] = "",
    controller: Annotated[str, "Only this gateway's; the paths still cross to the others."] = "",
    site: Site = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """Every way in from the internet: public port, forward or NAT rule, inside address, host, and container or VM."""
    moment = Moment(context, parse_moment(context, at))
    selection = select(context, controller, site)
    require_collected(context, selection, moment.at)
    every = sorted(paths(moment, selection.where), key=lambda path: (*path.opening[:3], path.opening.name.casefold()))
    ways: list[tuple[Row, Path | None]] = [(_row(moment, path), path) for path in every if path.opening.enabled]
    ways += [(dict.fromkeys(_COLUMNS) | row, None) for row in _other_ways(moment, selection)]
    ways = [
        way
        for way in ways
        if any(
            text.casefold() in str(value).casefold()
            for name, value in way[0].items()
            if value and name not in ("key", "site")
        )
    ]
    page = ways[offset : offset + context.rows_for(limit)]
    notes = _judge(moment, [(row, path) for row, path in page if path])

    if disabled := [path.opening.name for path in every if not path.opening.enabled]:
        notes.append(f"Disabled, and left out: {listed(disabled, 10)}.")
    if any(path and path.is_ambiguous for _, path in page):
        notes.append(
            "ambiguous: several machines or sites have that address. Set `group` in the config to keep customers apart."
        )
    upnp = moment.some(["setting"], selection.where.also("""contains(attributes, '"upnp_enabled":true')"""))
    if upnp:
        notes.append(f"UPnP is on at {listed(map(_place, upnp), 5)}: what programs open with it is not collected.")
    kinds = ["port_forward", "nat_rule", "client", "container"]
    notes += moment_notes(context, (selection if site else select(context)).about(kinds), moment.at)

    def brief(row: Row) -> Row:
        def end(side: str) -> str | None:
            return ":".join(filter(None, (row[f"{side}_ip"], row[f"{side}_ports"]))) or None

        host = row["host"] and row["host"] + " (offline)" * (row["host_online"] is False)
        shown = {name: row[name] for name in ("kind", "name", "protocol")} | {"public": end("public")}
        shown |= {"allowed_from": row["allowed_from"], "inside": end("inside"), "host": host}
        return (
            context.place(row)
            | shown
            | {name: row[name] for name in ("workload", "workload_state", "link", "firewall")}
        )

    headline = f"{counted(len(ways), 'way')} in{f' with {text[:80]!r}' if text else ''}{as_of(context, moment.at)}."
    return Answer(headline, [row for row, _ in page], notes, brief, len(ways), offset)


def _row(moment: Moment, path: Path) -> Row:
    opening = path.opening
    wans = [
        wan["ip"] for wan in moment.all("wan") if (wan.controller, wan.site) == opening[:2] and wan["up"] and wan["ip"]
    ]
    hosts = [host for host in path.hosts if host.kind != "container"] or path.hosts
    names = dict.fromkeys(f"{host.name} on {host.controller}" if path.is_ambiguous else host.name for host in hosts)
    return {name: getattr(opening, name, None) for name in _COLUMNS} | {
        "public_ip": opening.public_ip or (wans[0] if len(wans) == 1 else None),
        "host": (" or " if path.is_ambiguous else " = ").join(names) or None,
        "host_online": any(host.online for host in hosts) if hosts else None,
        "workload": ", ".join(f"{one.item.kind} {one.item.name} ({one.basis})" for one in path.workloads) or None,
        "workload_state": ", ".join(one.item["state"] or "unknown" for one in path.workloads) or None,
        "link": "ambiguous" if path.is_ambiguous else None if path.hosts else "no known holder",
    }


def _judge(moment: Moment, ways: list[tuple[Row, Path]]) -> list[str]:
    """Whether the firewall's rules let the internet use each opening."""
    judged = 0
    for firewall in firewalls(moment) if ways else ():
        own = [
            (row, path.opening)
            for row, path in ways
            if firewall.applies(path.opening) and all_addresses([path.opening.inside_ip])
        ]
        judged += bool(own)
        if own and judged > _MOST_FIREWALLS:
            return [
                f"The firewall's verdict is given for {_MOST_FIREWALLS} firewalls at most; narrow by site, or ask "
                f"check_flow."
            ]
        flows = [
            Flow(
                all_addresses((opening.allowed_from or "").split(",")) or THE_INTERNET,
                all_addresses([opening.inside_ip]),
                opening.inside_service,
            )
            for _, opening in own
        ]
        for (row, _), judgement in zip(own, firewall.judge(flows) if flows else (), strict=True):
            row["firewall"] = _in_short(judgement)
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


def _other_ways(moment: Moment, selection: Selection) -> Iterator[Row]:
    """UniFi's VPN servers, and the rules that let the internet in without translation."""
    for network in moment.some(["network"], selection.where.also("""contains(fields, '"purpose":"vpn_server"')""")):
        if network["enabled"] is not False:
            port = network.attributes.get("local_port")
            yield _identity(network) | {
                "protocol": network["vpn_type"],
                "public_ports": port and str(port),
                "inside_ip": network["subnet"],
            }
    outside = {zone.key for zone in moment.all("zone") if zone.attributes.get("zone_key") == "external"}
    inward = selection.where.also("kind = 'firewall_rule'").also(
        """contains(fields, '"generated":false') AND contains(fields, '"action":"allow"') AND contains(fields, """
        """'"enabled":true')"""
    )
    inward = inward.also(
        "list_has_any((fields->'source_zones')::VARCHAR[], ?) OR regexp_matches(attributes->>'ruleset', "
        "'^WAN(v6)?_(IN|LOCAL)')",
        sorted(outside),
    )
    for rule in load_things(moment.context, inward, moment.at, Sql("entity_id"), 10_000)[0]:
        states = rule["attributes"]
        takes_new = states.get("state_new") or "NEW" in states.get("connection_states", ())
        if takes_new or "state" not in rule["other_conditions"]:
            yield {name: rule[name] for name in ("controller", "site", "kind", "key", "name", "protocol")} | {
                "allowed_from": ", ".join(rule["sources"]) or None,
                "inside_ip": ", ".join(rule["destinations"] or rule["destination_zones"] or ["any"]),
                "inside_ports": ",".join(rule["destination_ports"]) or None,
            }


def _identity(item: Item) -> Row:
    return {name: getattr(item, name) for name in ("controller", "site", "kind", "key", "name")}


def _place(item: Item) -> str:
    return f"{item.controller}/{item.site}"
