"""The question `check_flow`: would a firewall let this traffic through, and by which rule?"""

from typing import Annotated

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import At, Controller, Site
from analysis.answers.context import Context
from analysis.firewall.engine.addresses import IPV4, IPV6
from analysis.firewall.engine.endpoints import Endpoint, resolve_endpoint
from analysis.firewall.engine.evaluation import Judgement
from analysis.firewall.engine.explanation import explain_verdict, rule_rows
from analysis.firewall.engine.firewall_choice import choose_firewalls
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.model import Firewall
from analysis.firewall.engine.services import (
    ANY_SERVICE,
    PROTOCOLS,
    TCP_AND_UDP,
    describe_services,
    parse_protocol,
    parse_services,
)
from analysis.firewall.engine.spans import NOTHING, Spans, intersect, is_within, union
from analysis.firewall.firewalls import find_firewalls
from analysis.query.freshness import notes_for_time, require_collected
from analysis.query.network_state import NetworkState
from analysis.query.point_in_time import as_of, parse_at
from analysis.query.selection import Selection, select, select_without_retired
from analysis.questions.declaration import question
from analysis.text.choices import unknown_choice_error
from store.errors import BadArgumentError, NothingKnownError

_ENDPOINT_DESCRIPTION = "IP, CIDR, internet, any, or the name of a client, container, network or object."
_ENDPOINT_HELP = (
    "Give an IP address, a subnet, `internet`, `any`, a VLAN such as `vlan 20`, or the name of a client, container, "
    "device, network or address object."
)
_IP_VERSIONS = {"IPv4": IPV4, "IPv6": IPV6}
# Other ways to write the two ICMP protocols, whose numbers are 1 and 58.
_PROTOCOL_ALIASES = {"ping": "icmp", "1": "icmp", "58": "icmpv6"}
_ECHO_REQUEST_TYPES = {"icmp": 8, "icmpv6": 128}
_MAX_ICMP_TYPE = 255
_MAX_PORT = 65535


@question(
    summary="Say whether a firewall lets a flow through, and why.",
    examples=[
        "check-flow 10.10.0.50 --destination wiki --port 443",
        "check-flow 10.10.0.50 --destination wiki --port 443 --at 6d",
        "check-flow IoT --destination Default",
    ],
)
def check_flow(
    context: Context,
    source: Annotated[str, _ENDPOINT_DESCRIPTION, f"Where the traffic comes from. {_ENDPOINT_HELP}"],
    destination: Annotated[str, _ENDPOINT_DESCRIPTION, f"Where the traffic goes. {_ENDPOINT_HELP}"],
    protocol: Annotated[
        str,
        "tcp, udp, icmp and so on. Default: tcp with a port, else all.",
        "The IP protocol, such as tcp, udp, icmp or gre. The default is tcp if a port is given, and otherwise all.",
    ] = "",
    port: Annotated[int, "Omit for all.", "The destination port, or for ICMP the type. Omit it for all ports."] = 0,
    at: At = "",
    firewall: Annotated[
        str,
        "Where several could be meant.",
        "The name of the firewall to judge by. Needed only if the answer says that several could be meant.",
    ] = "",
    source_port: Annotated[
        int, "If asked for.", "The port that the traffic comes from. Needed only if the answer asks for it."
    ] = 0,
    source_zone: Annotated[
        str, "If asked for.", "The zone that the traffic enters by. Needed only if the answer asks for it."
    ] = "",
    destination_zone: Annotated[
        str, "If asked for.", "The zone that the traffic leaves by. Needed only if the answer asks for it."
    ] = "",
    controller: Controller = "",
    site: Site = "",
) -> Answer:
    """Would a UniFi or FMC firewall let this through, now or at a past time, and by which rule? Also: can this VLAN
    reach that one? Answers ALLOW, BLOCK, or UNDECIDED with the candidates and what would settle it.
    """
    state = NetworkState(context, parse_at(context, at))
    selection = select_without_retired(context, controller, site, state.at)
    try:
        require_collected(context, select(context, controller, site, "firewall_rule"), state.at)
    except NothingKnownError as error:
        return Answer(f"UNDECIDED: {error}", is_verdict=True)
    source_end = _parse_endpoint(state, controller, site, "source", source)
    destination_end = _parse_endpoint(state, controller, site, "destination", destination)
    flows = {}
    for ip_version, flow in _split_by_ip_version(source_end, destination_end).items():
        service, source_ports = _parse_services(protocol, port, source_port, ip_version)
        flows[ip_version] = Flow(flow.source, flow.destination, service, source_ports, source_zone, destination_zone)
    subject = _describe_flows(source_end, destination_end, flows) + as_of(context, state.at)

    candidates = choose_firewalls(context, _firewalls_in(state, selection), firewall, [source_end, destination_end])
    if len(candidates) != 1:
        return _answer_without_firewall(state, selection, candidates, subject)
    [chosen] = candidates
    judgement = Judgement.combine(chosen.judge(list(flows.values())))
    return _answer_with_verdict(state, chosen, judgement, subject)


def _parse_endpoint(state: NetworkState, controller: str, site: str, argument: str, text: str) -> Endpoint:
    """Return the endpoint that an argument means, looking first within the controller and site, then everywhere.

    `text` is what the user gave, and `argument` is its name for errors: "source" or "destination".
    """
    try:
        return resolve_endpoint(state, select(state.context, controller, site), argument, text)
    except NothingKnownError as error:
        if controller or site:
            # A name may be known to another controller than the firewall's, as a container's is.
            return _parse_endpoint(state, "", "", argument, text)
        raise BadArgumentError(f"{argument}: {error}") from None


def _split_by_ip_version(source: Endpoint, destination: Endpoint) -> dict[str, Flow]:
    """Return a flow of any service for each IP version that both ends have, as in {"IPv4": ..., "IPv6": ...}."""
    flows = {}
    for version, addresses in _IP_VERSIONS.items():
        flow = Flow(intersect(source.addresses, addresses), intersect(destination.addresses, addresses))
        if flow.source and flow.destination:
            flows[version] = flow
    if not flows:
        raise BadArgumentError(
            f"The source, {source.label}, and the destination, {destination.label}, are of different IP versions."
        )
    return flows


def _parse_services(protocol: str, port: int, source_port: int, ip_version: str) -> tuple[Spans, Spans]:
    """Return the flow's services (protocols with destination ports or ICMP types), and its source ports.

    A port of 0 is one that was not given. `ip_version` is "IPv4" or "IPv6".
    """
    protocol = protocol.lower()
    has_a_port = bool(port or source_port)
    if not protocol:
        protocol = "tcp" if has_a_port else "all"
    if ip_version == "IPv6" and protocol in ("ping", "icmp"):
        # A ping between IPv6 addresses is another protocol.
        protocol = "icmpv6"
    protocol = _PROTOCOL_ALIASES.get(protocol, protocol)
    protocols = parse_protocol(protocol)
    if protocols is None:
        raise unknown_choice_error("protocol", protocol, [*PROTOCOLS, "tcp_udp", "all"])

    if protocol in _ECHO_REQUEST_TYPES:
        # ICMP has no ports. Its service is written protocol/type/code, and the default type is that of a ping.
        if port > _MAX_ICMP_TYPE:
            raise BadArgumentError("For ICMP, port is the type, from 1 to 255; omit it for a ping.")
        icmp_type = port or _ECHO_REQUEST_TYPES[protocol]
        return parse_services(f"{protocol}/{icmp_type}/0") or NOTHING, ANY_SERVICE
    if max(port, source_port) > _MAX_PORT:
        raise BadArgumentError("A port is from 1 to 65535.")
    if has_a_port and not intersect(protocols, TCP_AND_UDP):
        raise BadArgumentError(f"{protocol} has no ports here. Omit port.")
    return intersect(protocols, _services_at(port)), _services_at(source_port)


def _services_at(port: int) -> Spans:
    """Return a port of TCP and UDP, or every service for 0."""
    if not port:
        return ANY_SERVICE
    return parse_services(str(port)) or NOTHING


def _firewalls_in(state: NetworkState, selection: Selection) -> list[Firewall]:
    """Return the firewalls of the selected sites."""
    sites = {feed.site_key for feed in selection.feeds}
    return [firewall for firewall in find_firewalls(state) if (firewall.controller, firewall.site) in sites]


def _describe_flows(source: Endpoint, destination: Endpoint, flows: dict[str, Flow]) -> str:
    """Return a phrase such as "tcp/443 from 10.0.0.5 to the internet", with the IP versions if they are in doubt.

    `flows` has a flow for each IP version that both ends have, under "IPv4" or "IPv6".
    """
    services = union(flow.service for flow in flows.values())
    what = "any traffic" if services == ANY_SERVICE else describe_services(services)
    phrase = f"{what} from {source.label} to {destination.label}"
    if len(flows) > 1:
        return f"{phrase}, over IPv4 and IPv6"
    [version] = flows
    # The one flow covers one IP version. Say so if an end has addresses of the other version too, which are not judged.
    # "internet" and "any" (is_open) always have both, and are not worth the remark.
    for end in (source, destination):
        if not end.is_open and not is_within(end.addresses, _IP_VERSIONS[version]):
            return f"{phrase}, over {version} only, as one end has no other"
    return phrase


def _answer_without_firewall(
    state: NetworkState, selection: Selection, candidates: list[Firewall], subject: str
) -> Answer:
    """Return the answer if there is no candidate firewall, or more than one. `subject` describes the flow."""
    context = state.context
    rows = []
    for firewall in candidates:
        place = context.place({"controller": firewall.controller, "site": firewall.site})
        rows.append(place | {"firewall": firewall.name})
    reason = f"{len(rows)} firewalls could be meant; ask again with firewall" if rows else "no firewall is known"
    notes = notes_for_time(context, selection.with_feeds_of(["firewall_rule"]), state.at)
    headline = f"UNDECIDED: {reason}. The flow: {subject}."
    return Answer(headline, rows, notes, total=len(rows), how_to_get_more="Give site.", is_verdict=True)


def _answer_with_verdict(state: NetworkState, firewall: Firewall, judgement: Judgement, subject: str) -> Answer:
    """Return the answer that gives a firewall's verdict, with a row for each rule that has a say."""
    context = state.context
    headline = " ".join([explain_verdict(judgement), f"On {firewall.name}: {subject}.", *judgement.warnings])
    rows = rule_rows(context, judgement, state.at)
    # The notes on freshness cover a UniFi firewall's own site, but all of an FMC's domains, since a firewall there also
    # uses the rules and objects of other domains.
    site = firewall.site if context.vendor(firewall.controller).sites_are_networks else ""
    feeds_read = select(context, firewall.controller, site).with_feeds_of(state.kinds_read)
    notes = judgement.notes + notes_for_time(context, feeds_read, state.at)
    return Answer(
        headline, rows, notes, _brief_row, total=len(rows), how_to_get_more="Narrow the flow.", is_verdict=True
    )


def _brief_row(row: Row) -> Row:
    """Return what a person reads of a row. The verdict is in the headline already."""
    return {column: value for column, value in row.items() if column not in ("verdict", "key")}
