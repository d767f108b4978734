"""Checks for risky services, such as RDP or a database, that anyone on the internet can reach."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from analysis.checks.declaration import check
from analysis.checks.findings import Finding, Severity
from analysis.firewall.engine.evaluation import Judgement
from analysis.firewall.engine.openings import Opening, load_openings
from analysis.firewall.engine.services import parse_protocol, parse_services
from analysis.firewall.engine.spans import Spans, intersect, subtract
from analysis.firewall.ways_in import Way, find_ways_in, judge_ways
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.text.phrases import listed


class _RiskyService(NamedTuple):
    """A service that should not face the internet."""

    name: str
    ports: Spans
    severity: Severity


def _risky(name: str, ports: str, severity: Severity) -> _RiskyService:
    """Return a risky service. Ports that are written without a protocol are those of both TCP and UDP."""
    return _RiskyService(name, parse_services(ports) or (), severity)


# Worst first.
_RISKY_SERVICES = [
    _risky("RDP", "tcp/3389", "high"),
    _risky("VNC", "tcp/5900", "high"),
    _risky("Telnet", "tcp/23", "high"),
    _risky("FTP", "tcp/21", "high"),
    _risky("SMB", "tcp/139,445", "high"),
    _risky("NFS", "2049", "high"),
    _risky("SNMP", "udp/161", "high"),
    _risky("IPMI", "udp/623", "high"),
    _risky("Docker", "tcp/2375", "high"),
    _risky("WinRM", "tcp/5985-5986", "high"),
    _risky("SQL Server", "tcp/1433", "high"),
    _risky("MySQL", "tcp/3306", "high"),
    _risky("PostgreSQL", "tcp/5432", "high"),
    _risky("Redis", "tcp/6379", "high"),
    _risky("MongoDB", "tcp/27017", "high"),
    _risky("Elasticsearch", "tcp/9200", "high"),
    _risky("memcached", "11211", "high"),
    _risky("raw printing", "tcp/9100", "high"),
    _risky("SSH", "tcp/22", "medium"),
    _risky("DNS", "53", "medium"),
    _risky("RTSP", "tcp/554", "medium"),
]


class _Exposure(NamedTuple):
    """One risky service, and a way in from the internet that leads to it."""

    way: Way
    service: _RiskyService


@check("RDP, SMB, databases, SSH and the like, published to anyone.")
def risky_ports(state: NetworkState) -> Iterator[Finding]:
    """Find forwards, NAT rules and firewall rules that let anyone on the internet reach a risky service."""
    # Record what the findings rest on, so that the answer can say how fresh that is.
    state.kinds_read.update(("port_forward", "nat_rule"))
    ways = find_ways_in(state, state.where, load_openings(state, state.where.and_("enabled")))
    exposures = []
    for way in ways:
        exposures += [_Exposure(way, service) for service in _risky_services_behind(way.opening)]
    unclear = [way.opening.name for way in ways if _is_for_anyone(way.opening) and not _has_plain_ports(way.opening)]
    if unclear:
        names = listed(dict.fromkeys(unclear), 5)
        # The answer shows this phrase after "Not judged:".
        state.unjudged.append(
            f"whether these publish a risky service, since their ports are not plain numbers: {names}."
        )
    blocked = _blocked_by_firewall(state, exposures)
    reachable = [exposure for exposure in exposures if exposure not in blocked]
    # The exposures of one way are next to each other, with the worst service first.
    for opening, group in groupby(reachable, key=lambda exposure: exposure.way.opening):
        yield _finding(opening, [exposure.service for exposure in group])


@check(
    "Port forwards that publish a risky service to anyone.",
    in_audit=False,
    in_overview=("high",),
    overview_rank=1,
    preload=("port_forward",),
)
def risky_forwards(state: NetworkState) -> Iterator[Finding]:
    """Find the port forwards that `risky_ports` would. This is quicker, because it reads no firewall's rules."""
    for forward in state.entities_of("port_forward"):
        if forward["enabled"] is False:
            continue
        opening = _as_opening(forward)
        if services := _risky_services_behind(opening):
            yield _finding(opening, services)


def _as_opening(forward: EntityVersion) -> Opening:
    """Return the opening that an enabled port forward makes."""
    return Opening(
        controller=forward.controller,
        site=forward.site,
        kind=forward.kind,
        key=forward.key,
        name=forward.name,
        protocol=forward["protocol"],
        public_ports=forward["outside_ports"],
        allowed_from=forward["allowed_from"],
        inside_ip=forward["inside_ip"],
        inside_ports=forward["inside_ports"],
    )


def _risky_services_behind(opening: Opening) -> list[_RiskyService]:
    """Return the risky services that an opening offers to anyone, each with only the ports that it opens."""
    if not _is_for_anyone(opening) or not _has_plain_ports(opening):
        return []
    # Both this and a risky service's `ports` are sets of protocol and port together, such as tcp/3389.
    reached_inside = opening.inside_service
    offered = []
    for service in _RISKY_SERVICES:
        if open_ports := intersect(service.ports, reached_inside):
            offered.append(service._replace(ports=open_ports))
    return offered


def _is_for_anyone(opening: Opening) -> bool:
    """Return whether an opening lets the whole internet in. A VPN server does not, since it asks for a login."""
    if opening.kind == "network":
        return False
    # Sources such as "not 203.0.113.0/24" shut out only those, and leave the rest of the internet in.
    return not opening.allowed_from or opening.allowed_from.startswith("not ")


def _has_plain_ports(opening: Opening) -> bool:
    """Return whether an opening's protocol and ports can be parsed. The name of a port group, for one, cannot.

    `Opening.inside_service` reads what it cannot parse as "any", and so would match services that are not offered.
    """
    ports_text = opening.inside_ports or opening.public_ports
    if ports_text and not parse_services(ports_text):
        return False
    return bool(parse_protocol(opening.protocol))


def _blocked_by_firewall(state: NetworkState, exposures: list[_Exposure]) -> list[_Exposure]:
    """Return the exposures not to report: those of NAT rules that the firewall does not seem to let through.

    A NAT rule opens only what the firewall's rules allow, so its exposure is returned unless an allow rule may match
    all of its sources. If it is returned and the judgement has an obstacle, a note says that it was not judged. If its
    firewall or inside address is not known, there is no judgement, and it counts as open.
    """
    by_nat = [exposure for exposure in exposures if exposure.way.opening.kind == "nat_rule"]
    judgements = judge_ways([(exposure.way, exposure.service.ports) for exposure in by_nat])
    blocked = []
    for exposure, judgement in zip(by_nat, judgements, strict=True):
        if judgement and not _lets_anyone_in(judgement):
            blocked.append(exposure)
            if judgement.obstacles:
                note = f"whether {exposure.way.opening.name} is open, since {judgement.obstacles[0]}."
                if note not in state.unjudged:
                    state.unjudged.append(note)
    return blocked


def _lets_anyone_in(judgement: Judgement) -> bool:
    """Return whether some allow rule that the flow reaches may match every source address of the flow."""
    for match in judgement.matches:
        rule = match.rule
        # `rule.possible` is the most that the rule can match. No source of the flow may be left outside it.
        if rule.effect == "allow" and rule.possible and not subtract(match.flow.source, rule.possible.source):
            return True
    return False


def _finding(opening: Opening, services: list[_RiskyService]) -> Finding:
    """Return the finding for an opening. It is as severe as the first of the services, which is the worst."""
    names = listed((service.name for service in services), 4)
    port = opening.public_ports or opening.inside_ports or "any"
    return Finding(
        severity=services[0].severity,
        controller=opening.controller,
        site=opening.site,
        kind=opening.kind,
        key=opening.key,
        name=opening.name,
        evidence=f"Publishes {names} on {opening.inside_ip} to anyone, at port {port}.",
        fix="Use a VPN, or limit its sources.",
    )
