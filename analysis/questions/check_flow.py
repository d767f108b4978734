from typing import Annotated

from analysis.answers.question import Answer, At, Context, Controller, Row, Site
from analysis.firewall.engine.choosing import firewalls_meant
from analysis.firewall.engine.endpoints import Endpoint, endpoint
from analysis.firewall.engine.evaluation import Judgement
from analysis.firewall.engine.explanation import reason, rule_rows
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.spans import Spans, intersect, subtract, union
from analysis.firewall.engine.traffic import (
    ANY_SERVICE,
    IPV4,
    IPV6,
    PROTOCOLS,
    WITH_PORTS,
    describe_services,
    protocols_of,
    services_of,
)
from analysis.firewall.firewalls import find_firewalls
from analysis.query.entities import as_of, parse_at
from analysis.query.freshness import notes_for_time, require_collected
from analysis.query.network_state import NetworkState
from analysis.query.selection import select, select_collected
from analysis.questions.declaration import question
from analysis.text.phrases import unknown
from store.errors import BadArgumentError, NothingKnownError

_End = Annotated[str, "IP, CIDR, internet, any, or the name of a client, container, network or object."]
_FAMILIES = {"IPv4": IPV4, "IPv6": IPV6}
_ECHO_REQUESTS = {"icmp": 8, "icmpv6": 128}


@question(
    examples=[
        "check-flow 10.10.0.50 --destination wiki --port 443",
        "check-flow 10.10.0.50 --destination wiki --port 443 --at 6d",
        "check-flow IoT --destination Default",
    ]
)
def check_flow(
    context: Context,
    source: _End,
    destination: _End,
    protocol: Annotated[str, "tcp, udp, icmp and so on. Default: tcp with a port, else all."] = "",
    port: Annotated[int, "Omit for all."] = 0,
    at: At = "",
    firewall: Annotated[str, "Where several could be meant."] = "",
    source_port: Annotated[int, "If asked for."] = 0,
    source_zone: Annotated[str, "If asked for."] = "",
    destination_zone: Annotated[str, "If asked for."] = "",
    controller: Controller = "",
    site: Site = "",
) -> Answer:
    """Would a UniFi or FMC firewall let this through, now or at a past time, and by which rule? Also: can this VLAN
    reach that one? Answers ALLOW, BLOCK, or UNDECIDED with the candidates and what would settle it.
    """
    state = NetworkState(context, parse_at(context, at))
    selection = select_collected(context, controller, site, state.at)
    try:
        require_collected(context, select(context, controller, site, "firewall_rule"), state.at)
    except NothingKnownError as error:
        return Answer(f"UNDECIDED: {error}", is_verdict=True)
    # A name may be known to another controller than the firewall's, as a container's is.
    ends = [_endpoint(state, controller, site, *end) for end in (("source", source), ("destination", destination))]
    flows = _flows(ends, protocol.lower(), port, source_port, source_zone, destination_zone)
    service = union(flow.service for flow in flows.values())
    what = describe_services(service) if service != ANY_SERVICE else "any traffic"
    subject = f"{what} from {ends[0].shown} to {ends[1].shown}{_versions(ends, flows)}{as_of(context, state.at)}"

    places = {feed[:2] for feed in selection.feeds}
    candidates = firewalls_meant(
        [one for one in find_firewalls(state) if (one.controller, one.site) in places], firewall, ends, context
    )
    if len(candidates) != 1:
        rows = [
            context.place({"controller": one.controller, "site": one.site}) | {"firewall": one.name}
            for one in candidates
        ]
        why = f"{len(rows)} firewalls could be meant; ask again with firewall" if rows else "no firewall is known"
        notes = notes_for_time(context, selection.about(["firewall_rule"]), state.at)
        return Answer(
            f"UNDECIDED: {why}. The flow: {subject}.",
            rows,
            notes,
            total=len(rows),
            how_to_get_more="Give site.",
            is_verdict=True,
        )

    [chosen] = candidates
    judgement = Judgement.of_all(chosen.judge(list(flows.values())))
    rows = rule_rows(context, judgement, state.at)
    headline = " ".join([f"{reason(judgement)} On {chosen.name}: {subject}.", *dict.fromkeys(judgement.warnings)])
    own_site = chosen.site if context.vendor(chosen.controller).sites_are_networks else ""
    notes = judgement.notes + notes_for_time(
        context, select(context, chosen.controller, own_site).about(state.kinds_read), state.at
    )

    def brief(row: Row) -> Row:
        return {name: value for name, value in row.items() if name not in ("verdict", "key")}

    return Answer(headline, rows, notes, brief, len(rows), how_to_get_more="Narrow the flow.", is_verdict=True)


def _endpoint(state: NetworkState, controller: str, site: str, argument: str, text: str) -> Endpoint:
    try:
        return endpoint(state, select(state.context, controller, site), argument, text)
    except NothingKnownError as error:
        if controller or site:
            return _endpoint(state, "", "", argument, text)
        raise BadArgumentError(f"{argument}: {error}") from None


def _flows(
    ends: list[Endpoint], protocol: str, port: int, source_port: int, source_zone: str, destination_zone: str
) -> dict[str, Flow]:
    """Return a flow for each IP version that both ends have."""
    flows = {}
    for version, family in _FAMILIES.items():
        source, destination = (intersect(end.addresses, family) for end in ends)
        if source and destination:
            # A ping between IPv6 addresses is another protocol.
            is_v6_ping = family == IPV6 and protocol in ("ping", "icmp")
            service, source_ports = _services("icmpv6" if is_v6_ping else protocol, port, source_port)
            flows[version] = Flow(source, destination, service, source_ports, source_zone, destination_zone)
    if not flows:
        raise BadArgumentError(
            f"The source, {ends[0].shown}, and the destination, {ends[1].shown}, are of different IP versions."
        )
    return flows


def _versions(ends: list[Endpoint], flows: dict[str, Flow]) -> str:
    """Say which IP versions were judged, where the ends leave a doubt."""
    if len(flows) > 1:
        return ", over IPv4 and IPv6"
    [version] = flows
    if any(subtract(end.addresses, _FAMILIES[version]) for end in ends if not end.is_open):
        return f", over {version} only, as one end has no other"
    return ""


def _services(protocol: str, port: int, source_port: int) -> tuple[Spans, Spans]:
    protocol = protocol or ("tcp" if port or source_port else "all")
    protocol = {"ping": "icmp", "1": "icmp", "58": "icmpv6"}.get(protocol, protocol)
    if (protocols := protocols_of(protocol)) is None:
        raise unknown("protocol", protocol, [*PROTOCOLS, "tcp_udp", "all"])
    if protocol in _ECHO_REQUESTS:
        if port > 255:
            raise BadArgumentError("For ICMP, port is the type, from 1 to 255; omit it for a ping.")
        return services_of(f"{protocol}/{port or _ECHO_REQUESTS[protocol]}/0") or (), ANY_SERVICE
    if max(port, source_port) > 65535:
        raise BadArgumentError("A port is from 1 to 65535.")
    if (port or source_port) and not intersect(protocols, WITH_PORTS):
        raise BadArgumentError(f"{protocol} has no ports here. Omit port.")
    service, source = (services_of(str(number) if number else "all") or () for number in (port, source_port))
    return intersect(protocols, service), source
