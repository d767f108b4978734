"""The question `exposure`: which ways lead in from the internet, and to what?

An opening is an outside address and port that lead to an inside one, as with a port forward. A way in is an opening
that faces the internet, with its firewall. To judge one is to work out whether that firewall's rules let it be used.
"""

from functools import partial
from typing import Annotated, NamedTuple

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import At, Limit, Offset, Site
from analysis.answers.context import Context
from analysis.dependencies.exposed_hosts import InwardPath, find_inward_paths
from analysis.dependencies.exposure_filter import WaySearch
from analysis.firewall.engine.explanation import summarize_verdict
from analysis.firewall.engine.openings import Opening
from analysis.firewall.opening_conditions import describe_other_conditions
from analysis.firewall.ways_in import Way, find_upnp_settings, find_ways_in, judge_ways
from analysis.query.freshness import notes_for_time, require_collected
from analysis.query.network_state import NetworkState
from analysis.query.point_in_time import as_of, parse_at
from analysis.query.selection import select, select_without_retired
from analysis.query.sql_builder import Sql
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed

_OPENING_COLUMNS = (
    "controller",
    "site",
    "kind",
    "key",
    "name",
    "protocol",
    "public_ip",
    "public_ports",
    "allowed_from",
    "inside_ip",
    "inside_ports",
)
# `workload` is the container or VM that listens. `link` says if the inside address has no known holder, or several.
_OTHER_COLUMNS = ("host", "host_online", "workload", "workload_state", "link", "firewall", "conditions")
_KINDS_READ = ["port_forward", "nat_rule", "firewall_rule", "network", "client", "container"]
# Reading a firewall's rules is slow, so an answer that someone is waiting for has verdicts from only this many.
_MAX_FIREWALLS = 5
_MAX_NAMED = 10


class _TracedWay(NamedTuple):
    """A way in, with the machines that it leads to."""

    way: Way
    # None for a way that translates no address.
    path: InwardPath | None


class _Exposure(NamedTuple):
    """The ways in of some sites, and the forwards and NAT rules that let nothing in from the internet."""

    ways: list[_TracedWay]
    # Enabled, but on no firewall or not towards the internet.
    not_facing_internet: list[Opening]
    disabled: list[Opening]


@question(
    summary="List every way in from the internet.",
    examples=["exposure", "exposure 6d --text ssh"],
)
def exposure(
    context: Context,
    at: At = "",
    text: Annotated[
        str,
        "Only paths with this name, address, subnet or port (3389, tcp/443).",
        "List only the ways in that have this name, address, subnet or port, such as 3389 or tcp/443.",
    ] = "",
    controller: Annotated[
        str,
        "Only this gateway's; the paths still cross to the others.",
        "List only the ways in through this controller's firewalls. They are still followed to the machines of "
        "other controllers.",
    ] = "",
    site: Site = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """Every way in from the internet: public port, forward or NAT rule, inside address, host, and container or VM."""
    state = NetworkState(context, parse_at(context, at))
    selection = select_without_retired(context, controller, site, state.at)
    require_collected(context, selection, state.at)

    found = _find_exposure(state, selection.where)
    ways, undecidable = _search(state, found.ways, text)
    page = ways[offset : offset + context.row_limit(limit)]

    rows = [_row(traced) for traced in page]
    conditions = describe_other_conditions(state, [traced.way.opening for traced in page])
    for row, traced in zip(rows, page, strict=True):
        row["conditions"] = conditions.get(traced.way.opening)
    # Judging is slow, so it is limited when someone waits for the answer. A page has no more firewalls than rows, so
    # the other case is no limit.
    max_firewalls = _MAX_FIREWALLS if context.is_for_display else len(page)
    notes = _add_verdicts(rows, [traced.way for traced in page], max_firewalls)
    notes += [f"Not judged: {what}" for what in state.unjudged]
    notes += _notes_on_left_out(found, undecidable, text)
    if any(row["link"] == "ambiguous" for row in rows):
        notes.append(
            "ambiguous: several machines or sites have that address. Set `group` in the config to keep customers apart."
        )
    notes += _notes_on_upnp(state, selection.where)
    # Paths cross to other controllers, so the age of their data matters too.
    feeds_read = selection if site else select(context)
    notes += notes_for_time(context, feeds_read.with_feeds_of(_KINDS_READ), state.at)

    with_text = f" with {text[:80]!r}" if text else ""
    headline = f"{counted(len(ways), 'way')} in{with_text}{as_of(context, state.at)}."
    brief = partial(_brief_row, context)
    return Answer(headline, rows, notes, brief, total=len(ways), offset=offset, whole_columns=("conditions",))


def _find_exposure(state: NetworkState, where: Sql) -> _Exposure:
    """Return the ways in of the sites that `where` selects, and the openings there that let nothing in.

    A path is an opening with the machines at its inside address. A way that translates no address has none.
    """
    all_paths = sorted(find_inward_paths(state, where), key=lambda path: _sort_key(path.opening))
    enabled = [path.opening for path in all_paths if path.opening.enabled]
    disabled = [path.opening for path in all_paths if not path.opening.enabled]
    ways = find_ways_in(state, where, enabled)

    # One opening may lead to several inside addresses, so both are needed to find a way's path.
    paths_by_target = {(path.opening.identity, path.opening.inside_ip): path for path in all_paths}
    traced = [_TracedWay(way, paths_by_target.get((way.opening.identity, way.opening.inside_ip))) for way in ways]
    facing_internet = {way.opening.identity for way in ways}
    not_facing_internet = [opening for opening in enabled if opening.identity not in facing_internet]
    return _Exposure(traced, not_facing_internet, disabled)


def _sort_key(opening: Opening) -> tuple[str, str, str, str]:
    return opening.controller, opening.site, opening.kind, opening.name.casefold()


def _search(state: NetworkState, ways: list[_TracedWay], text: str) -> tuple[list[_TracedWay], list[Opening]]:
    """Return the ways that match `text` (a name, address or port), and the openings for which that cannot be told."""
    if not text:
        return ways, []
    search = WaySearch(state, text, [traced.way.opening for traced in ways])
    matching = []
    undecidable = []
    for traced in ways:
        host_keys = [host.key for host in traced.path.hosts] if traced.path else []
        # True, False, or None for "cannot tell".
        has_text = search.finds(traced.way.opening, _row(traced), host_keys)
        if has_text:
            matching.append(traced)
        elif has_text is None:
            undecidable.append(traced.way.opening)
    return matching, undecidable


def _row(traced: _TracedWay) -> Row:
    """Return the row of a way in, as yet without its verdict and its conditions."""
    row: Row = {column: getattr(traced.way.opening, column) for column in _OPENING_COLUMNS}
    row |= dict.fromkeys(_OTHER_COLUMNS)
    path = traced.path
    if not path:
        return row

    # A container is shown as the workload, and as the host too only if nothing else has the address.
    hosts = [host for host in path.hosts if host.kind != "container"] or path.hosts
    # `link` says what is wrong with the step from the inside address to a machine. It stays None if nothing is.
    if not hosts:
        row["link"] = "no known holder"
    elif path.is_ambiguous:
        row["link"] = "ambiguous"
        row["host"] = " or ".join(dict.fromkeys(f"{host.name} on {host.controller}" for host in hosts))
    else:
        # These are one machine, as different controllers call it.
        row["host"] = " = ".join(dict.fromkeys(host.name for host in hosts))
    if hosts:
        row["host_online"] = any(host.online for host in hosts)
    if path.workloads:
        # The basis is why that container or VM is thought to be the one.
        row["workload"] = ", ".join(f"{entity.kind} {entity.name} ({basis})" for entity, basis in path.workloads)
        row["workload_state"] = ", ".join(entity["state"] or "unknown" for entity, _ in path.workloads)
    return row


def _add_verdicts(rows: list[Row], ways: list[Way], max_firewalls: int) -> list[str]:
    """Set each row's `firewall` to whether the firewall lets the internet use that way in.

    `rows` and `ways` are in the same order. Only the ways of the first `max_firewalls` firewalls get a verdict, and the
    note that is returned counts the others.
    """
    # A way that is itself a firewall rule needs no verdict.
    need_verdict = {
        index: way for index, way in enumerate(ways) if way.firewall and way.opening.kind != "firewall_rule"
    }
    firewalls = list(dict.fromkeys(way.firewall for way in need_verdict.values()))
    within_limit = {index: way for index, way in need_verdict.items() if way.firewall in firewalls[:max_firewalls]}
    judgements = judge_ways([(way, way.opening.inside_service) for way in within_limit.values()])
    for index, judgement in zip(within_limit, judgements, strict=True):
        if judgement:
            rows[index]["firewall"] = summarize_verdict(judgement)

    left_out = len(need_verdict) - len(within_limit)
    if not left_out:
        return []
    return [
        f"{counted(left_out, 'row has', 'rows have')} no verdict, because only {max_firewalls} firewalls are judged "
        "at a time. Narrow by site, or ask check_flow."
    ]


def _notes_on_left_out(found: _Exposure, undecidable: list[Opening], text: str) -> list[str]:
    """Return notes that name the openings which have no row, and say why.

    `text` is what the user searched for. `undecidable` are the openings of which it cannot be told whether they match
    it.
    """
    notes = []
    if undecidable:
        names = listed(dict.fromkeys(opening.name for opening in undecidable), _MAX_NAMED)
        notes.append(f"May have {text[:80]!r} too, in a part that cannot be compared: {names}. Omit text to see them.")
    if found.not_facing_internet:
        notes.append(f"On no firewall, or not towards the internet, and left out: {_names(found.not_facing_internet)}")
    if found.disabled:
        notes.append(f"Disabled, and left out: {_names(found.disabled)}")
    return notes


def _names(openings: list[Opening]) -> str:
    """Return the end of a sentence that names some openings."""
    names = listed((opening.name for opening in openings), _MAX_NAMED)
    if len(openings) > _MAX_NAMED:
        return f"{names}. The view opening has them all."
    return f"{names}."


def _notes_on_upnp(state: NetworkState, where: Sql) -> list[str]:
    """Return a note that names the sites in which programs can open ports themselves, if there are any."""
    sites = [f"{setting.controller}/{setting.site}" for setting in find_upnp_settings(state, where)]
    if not sites:
        return []
    return [f"UPnP is on at {listed(sites, 5)}: what programs open with it is not collected."]


def _brief_row(context: Context, row: Row) -> Row:
    """Return what a person reads of a row: each address with its ports, and no keys."""
    host = row["host"]
    if host and row["host_online"] is False:
        host += " (offline)"
    return context.place(row) | {
        "kind": row["kind"],
        "name": row["name"],
        "protocol": row["protocol"],
        "public": _address_with_ports(row["public_ip"], row["public_ports"]),
        "allowed_from": row["allowed_from"],
        "inside": _address_with_ports(row["inside_ip"], row["inside_ports"]),
        "host": host,
        "workload": row["workload"],
        "workload_state": row["workload_state"],
        "link": row["link"],
        "firewall": row["firewall"],
        "conditions": row["conditions"],
    }


def _address_with_ports(address: str | None, ports: str | None) -> str | None:
    """Return a text such as 10.0.0.5:443 or [2001:db8::5]:443, or whichever part is known."""
    if not (address and ports):
        return address or ports or None
    if ":" in address:
        return f"[{address}]:{ports}"
    return f"{address}:{ports}"
