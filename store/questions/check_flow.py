from typing import Annotated

from store.asking.coverage import moment_notes, require_collected
from store.asking.moment import Moment
from store.asking.question import Answer, At, Context, Controller, Row, Site
from store.asking.selection import select, select_collected
from store.asking.things import as_of, parse_at
from store.errors import BadArgumentError, NothingKnownError
from store.flows.choosing import firewalls_meant
from store.flows.endpoints import Endpoint, endpoint
from store.flows.explanation import reason, rule_rows
from store.flows.firewalls import firewalls
from store.flows.flow import Flow
from store.flows.spans import Spans, common
from store.flows.traffic import (
    ANY_SERVICE,
    IPV4,
    PROTOCOLS,
    WITH_PORTS,
    describe_services,
    protocols_of,
    services_of,
)
from store.wording import unknown

_End = Annotated[str, "IP, CIDR, internet, or the name of a client, container, network or object."]
_ECHO_REQUESTS = {"icmp": 8, "icmpv6": 128}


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
    moment = Moment(context, parse_at(context, at))
    selection = select_collected(context, controller, site, moment.at)
    try:
        require_collected(context, select(context, controller, site, "firewall_rule"), moment.at)
    except NothingKnownError as error:
        return Answer(f"UNDECIDED: {error}", is_verdict=True)
    # A name may be known to another controller than the firewall's, as a container's is.
    ends = [_endpoint(moment, controller, site, *end) for end in (("source", source), ("destination", destination))]
    # A ping between IPv6 addresses is another protocol.
    is_v6 = not all(common(end.addresses, IPV4) for end in ends)
    service, source_ports = _services(
        "icmpv6" if is_v6 and protocol.lower() in ("ping", "icmp") else protocol.lower(), port, source_port
    )
    flow = Flow(ends[0].addresses, ends[1].addresses, service, source_ports, source_zone, destination_zone)
    if not any(flow.parts()):
        raise BadArgumentError("The source and the destination are of different IP versions.")
    what = describe_services(service) if service != ANY_SERVICE else "any traffic"
    subject = f"{what} from {ends[0].shown} to {ends[1].shown}{as_of(context, moment.at)}"

    places = {feed[:2] for feed in selection.feeds}
    candidates = firewalls_meant(
        [one for one in firewalls(moment) if (one.controller, one.site) in places], firewall, ends, context
    )
    if len(candidates) != 1:
        rows = [
            context.place({"controller": one.controller, "site": one.site}) | {"firewall": one.name}
            for one in candidates
        ]
        why = f"{len(rows)} firewalls could be meant; ask again with firewall" if rows else "no firewall is known"
        notes = moment_notes(context, selection.about(["firewall_rule"]), moment.at)
        return Answer(
            f"UNDECIDED: {why}. The flow: {subject}.",
            rows,
            notes,
            total=len(rows),
            how_to_get_more="Give site.",
            is_verdict=True,
        )

    [chosen] = candidates
    [judgement] = chosen.judge([flow])
    rows = rule_rows(judgement)
    headline = " ".join([f"{reason(judgement)} On {chosen.name}: {subject}.", *dict.fromkeys(judgement.warnings)])
    own_site = chosen.site if context.snapshot.products[chosen.controller] == "unifi" else ""
    notes = judgement.notes + moment_notes(
        context, select(context, chosen.controller, own_site).about(moment.kinds_read), moment.at
    )

    def brief(row: Row) -> Row:
        return {name: value for name, value in row.items() if name not in ("verdict", "key")}

    return Answer(headline, rows, notes, brief, len(rows), how_to_get_more="Narrow the flow.", is_verdict=True)


def _endpoint(moment: Moment, controller: str, site: str, argument: str, text: str) -> Endpoint:
    try:
        return endpoint(moment, select(moment.context, controller, site), argument, text)
    except NothingKnownError as error:
        if controller or site:
            return _endpoint(moment, "", "", argument, text)
        raise BadArgumentError(f"{argument}: {error}") from None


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
    if (port or source_port) and not common(protocols, WITH_PORTS):
        raise BadArgumentError(f"{protocol} has no ports here. Omit port.")
    service, source = (services_of(str(number) if number else "all") or () for number in (port, source_port))
    return common(protocols, service), source
