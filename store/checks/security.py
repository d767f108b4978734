"""Settings and openings that make a break-in easier."""

from collections.abc import Iterator

from store.asking.moment import Moment
from store.checks.findings import Finding, Severity, found
from store.flows.openings import openings
from store.flows.spans import common
from store.flows.traffic import services_of

_RISKY = {
    "high": {
        **{"tcp/3389": "RDP", "tcp/5900": "VNC", "tcp/23": "Telnet", "tcp/21": "FTP", "tcp/139,445": "SMB"},
        **{"2049": "NFS", "udp/161": "SNMP", "udp/623": "IPMI", "tcp/2375": "Docker", "tcp/5985-5986": "WinRM"},
        **{"tcp/1433": "SQL Server", "tcp/3306": "MySQL", "tcp/5432": "PostgreSQL", "tcp/6379": "Redis"},
        **{"tcp/27017": "MongoDB", "tcp/9200": "Elasticsearch", "11211": "memcached", "tcp/9100": "raw printing"},
    },
    "medium": {"tcp/22": "SSH", "53": "DNS", "tcp/554": "RTSP"},
}


def risky_ports(moment: Moment) -> Iterator[Finding]:
    moment.kinds_read.update(("port_forward", "nat_rule"))
    for opening in openings(moment, moment.where.also("enabled AND allowed_from IS NULL")):
        # An FMC's NAT rule for all ports opens only what its access rules allow.
        if (
            not (opening.inside_ports or opening.public_ports)
            and moment.context.snapshot.products[opening.controller] == "fmc"
        ):
            continue
        for severity, services in _RISKY.items():
            if names := [
                name for service, name in services.items() if common(services_of(service) or (), opening.inside_service)
            ]:
                evidence = (
                    f"Publishes {', '.join(names[:4])} on {opening.inside_ip} to anyone, at port "
                    f"{opening.public_ports or 'any'}."
                )
                yield Finding(severity, *opening[:5], evidence, "Use a VPN, or limit its sources.")  # type: ignore[arg-type]
                break


def weak_wifi(moment: Moment) -> Iterator[Finding]:
    guests = {(one.controller, one.key) for one in moment.all("network") if one["purpose"] == "guest"}
    for wlan in moment.all("wlan"):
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


def ips_off(moment: Moment) -> Iterator[Finding]:
    modes: dict[str, tuple[Severity, str]] = {"disabled": ("medium", "is off"), "ids": ("low", "only detects")}
    for setting in moment.all("setting"):
        if setting.name == "ips" and (mode := modes.get(setting.attributes.get("ips_mode", ""))):
            yield found(mode[0], setting, f"Intrusion prevention {mode[1]}.", "Set it to block.")


def upnp_on(moment: Moment) -> Iterator[Finding]:
    for setting in moment.all("setting"):
        if setting.attributes.get("upnp_enabled"):
            yield found("medium", setting, "UPnP is on, so any program inside can open ports.", "Switch it off.")
