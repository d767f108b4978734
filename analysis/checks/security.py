"""Settings and openings that make a break-in easier."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from analysis.checks.findings import Finding, Severity, found
from analysis.firewall.engine.evaluation import Judgement
from analysis.firewall.engine.openings import Opening, openings
from analysis.firewall.engine.spans import Spans, intersect, subtract
from analysis.firewall.engine.traffic import protocols_of, services_of
from analysis.firewall.ways_in import judge_ways, ways_in
from analysis.query.network_state import NetworkState
from analysis.text.phrases import listed


class _Risk(NamedTuple):
    severity: Severity
    service: Spans
    name: str


_RISKY: dict[Severity, dict[str, str]] = {
    "high": {
        **{"tcp/3389": "RDP", "tcp/5900": "VNC", "tcp/23": "Telnet", "tcp/21": "FTP", "tcp/139,445": "SMB"},
        **{"2049": "NFS", "udp/161": "SNMP", "udp/623": "IPMI", "tcp/2375": "Docker", "tcp/5985-5986": "WinRM"},
        **{"tcp/1433": "SQL Server", "tcp/3306": "MySQL", "tcp/5432": "PostgreSQL", "tcp/6379": "Redis"},
        **{"tcp/27017": "MongoDB", "tcp/9200": "Elasticsearch", "11211": "memcached", "tcp/9100": "raw printing"},
    },
    "medium": {"tcp/22": "SSH", "53": "DNS", "tcp/554": "RTSP"},
}
_RISKS = [_Risk(level, services_of(text) or (), name) for level, own in _RISKY.items() for text, name in own.items()]


def risky_ports(state: NetworkState) -> Iterator[Finding]:
    """A NAT rule opens only what the firewall's rules then allow."""
    state.kinds_read.update(("port_forward", "nat_rule"))
    ways = ways_in(state, state.where, openings(state, state.where.and_("enabled")))
    risks = [(way, risk) for way in ways for risk in _risks(way.opening)]
    doubted = [(way, risk) for way, risk in risks if way.opening.kind == "nat_rule"]
    judgements = judge_ways([(way, risk.service) for way, risk in doubted])
    closed = [
        pair
        for pair, judgement in zip(doubted, judgements, strict=True)
        if judgement and not _lets_anyone_in(judgement)
    ]
    for opening, own in groupby((pair for pair in risks if pair not in closed), lambda pair: pair[0].opening):
        yield _published(opening, [risk for _, risk in own])


def risky_forwards(state: NetworkState) -> Iterator[Finding]:
    """The part of risky_ports that needs no firewall's rules."""
    for forward in state.all("port_forward"):
        identity = forward.controller, forward.site, forward.kind, forward.key, forward.name
        columns = ("enabled", "protocol", "", "outside_ports", "allowed_from", "inside_ip", "inside_ports")
        opening = Opening(*identity, *(forward.get(column) for column in columns))
        if opening.enabled is not False and (risks := _risks(opening)):
            yield _published(opening, risks)


def _risks(opening: Opening) -> list[_Risk]:
    ports = opening.inside_ports or opening.public_ports
    is_for_anyone = not opening.allowed_from or opening.allowed_from.startswith("not ")
    if (
        opening.kind == "network"
        or not is_for_anyone
        or (ports and not services_of(ports))
        or not protocols_of(opening.protocol)
    ):
        return []
    return [risk._replace(service=part) for risk in _RISKS if (part := intersect(risk.service, opening.inside_service))]


def _lets_anyone_in(judgement: Judgement) -> bool:
    allowing = (match for match in judgement.matches if match.rule.effect == "allow")
    return any(rule.possible and not subtract(flow.source, rule.possible.source) for rule, _, flow in allowing)


def _published(opening: Opening, risks: list[_Risk]) -> Finding:
    port = opening.public_ports or opening.inside_ports or "any"
    evidence = f"Publishes {listed((risk.name for risk in risks), 4)} on {opening.inside_ip} to anyone, at port {port}."
    return Finding(risks[0].severity, *opening[:5], evidence, "Use a VPN, or limit its sources.")


def weak_wifi(state: NetworkState) -> Iterator[Finding]:
    guests = {(one.controller, one.key) for one in state.all("network") if one["purpose"] == "guest"}
    for wlan in state.all("wlan"):
        settings, fix = wlan.attributes, "Use WPA2 with AES, or WPA3."
        if wlan["enabled"] is False:
            continue
        if wlan["security"] == "open" and not settings.get("wpa3_support"):
            is_for_guests = wlan["guest"] or (wlan.controller, wlan["network"]) in guests
            evidence = f"It is open, and leads to {'a guest' if is_for_guests else 'an ordinary'} network."
            yield found("medium" if is_for_guests else "high", wlan, evidence, fix)
        elif wlan["security"] == "wep":
            yield found("high", wlan, "It uses WEP.", fix)
        elif wlan["security"] != "open" and (
            settings.get("wpa_mode") in ("wpa1", "auto") or settings.get("wpa_enc") in ("tkip", "auto")
        ):
            yield found("medium", wlan, "It accepts WPA1 or TKIP.", fix)


def ips_off(state: NetworkState) -> Iterator[Finding]:
    modes: dict[str, tuple[Severity, str]] = {"disabled": ("medium", "is off"), "ids": ("low", "only detects")}
    for setting in state.all("setting"):
        if setting.name == "ips" and (mode := modes.get(str(setting.attribute("ips_mode")))):
            yield found(mode[0], setting, f"Intrusion prevention {mode[1]}.", "Set it to block.")


def upnp_on(state: NetworkState) -> Iterator[Finding]:
    for setting in state.all("setting"):
        if setting.attributes.get("upnp_enabled"):
            yield found("medium", setting, "UPnP is on, so any program inside can open ports.", "Switch it off.")
