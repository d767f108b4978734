"""What years of use add to the office: more services, and the leftovers that an audit should find."""

from datetime import datetime, timedelta
from functools import partial
from typing import Any

from simulator.fmc.equipment import route
from simulator.fmc.estate import Estate
from simulator.fmc.office import of_objects, to_object
from simulator.fmc.rows import Row, address, port

_HOSTS = {
    "wiki": "10.10.20.30",
    "mail-1": "10.10.20.25",
    "mail-2": "10.10.20.26",
    "mail-public": "203.0.113.11",
    "backup-server": "10.10.30.10",
    # One machine, entered twice.
    "erp": "10.10.30.20",
    "erp-server": "10.10.30.20",
    # Nothing uses it.
    "old-fileserver": "10.10.30.15",
    # On the UniFi stand-in's LAN, where the first address passes to another machine and nobody has the second.
    "label-printer": "192.168.1.57",
    "old-recorder": "192.168.1.222",
    "recorder-public": "203.0.113.13",
}


def add_clutter(estate: Estate, end: datetime) -> None:
    """As if it had been there, and deployed, from the start."""
    now, estate.now = estate.now, estate.started
    _objects(estate)
    _rules(estate)
    _nat(estate)
    # The one is shadowed, and the other has been redundant since web-to-db was put above it.
    estate.last_hits |= {"switch-telnet": None, "web-to-primary": end - timedelta(days=120)}
    estate.now = now


def port_forward(estate: Estate, zone: str, inside: tuple[str, int], outside: tuple[str, int]) -> Row:
    """The fields of an auto NAT rule that publishes a host's TCP port."""
    return {
        "type": "FTDAutoNatRule",
        "natType": "STATIC",
        "serviceProtocol": "TCP",
        "originalNetwork": to_object(estate, inside[0]),
        "originalPort": inside[1],
        "translatedNetwork": to_object(estate, outside[0]),
        "translatedPort": outside[1],
        "sourceInterface": to_object(estate, zone),
        "destinationInterface": to_object(estate, "outside"),
        "interfaceInTranslatedNetwork": False,
    }


def _objects(estate: Estate) -> None:
    for name, value in _HOSTS.items():
        estate.put("hosts", name, value=value)
    estate.put("networkgroups", "production", **of_objects(estate, "servers", "erp-server"))
    estate.put("protocolportobjects", "SMTP", protocol="TCP", port="25")
    annex = estate.put("networks", "annex-lan", value="192.168.1.0/24")
    route(estate, estate.named("devicerecords", "hq-fw-1"), "inside", annex, "10.10.0.254")


def _rules(estate: Estate) -> None:
    of, corporate = partial(of_objects, estate), estate.named("accesspolicies", "Corporate")
    rules = estate.rows("accessrules", corporate)
    # The rule on applications goes below the new ones, so that addresses and ports alone decide their flows.
    games = rules.index(estate.named("accessrules", "block-games"))
    rules[:], last = rules[:games], rules[games:]
    rule = partial(estate.put_rule, corporate)

    def service(name: str, source: str | Row, destination: str | Row, number: str, **fields: Any) -> None:
        ports = of(port(6, number))
        rule(name, sourceNetworks=of(source), destinationNetworks=of(destination), destinationPorts=ports, **fields)

    rule(
        "allow-mail",
        sourceZones=of("outside"),
        destinationZones=of("dmz"),
        destinationNetworks=of("mail-1", "mail-2"),
        destinationPorts=of("SMTP"),
    )
    service("staff-to-wiki", "hq-net", "wiki", "443", sourceZones=of("inside"), destinationZones=of("dmz"))
    service("staff-to-erp", "hq-net", "erp", "8080")
    service("backup-agents", "backup-server", "production", "9102")
    service("print-labels", "erp", "label-printer", "9100")
    service("web-to-primary", "web-1", "db-primary", "5432")
    rule("block-telnet", action="BLOCK", destinationPorts=of(port(6, "23")))
    service("switch-telnet", address("10.10.99.0/24"), address("10.10.0.0/24"), "23")
    rules += last
    rule("temp-allow-all")

    estate.named("accessrules", "block-quarantine")["destinationZones"] = of("outside")
    for policy in (*estate.rows("accesspolicies"), *estate.rows("prefilterpolicies")):
        for row in (*estate.rows("accessrules", policy), *estate.rows("prefilterrules", policy)):
            if row["name"] != "print-labels":
                row |= {"logBegin" if row["action"].startswith("BLOCK") else "logEnd": True, "sendEventsToFMC": True}


def _nat(estate: Estate) -> None:
    to, rule = partial(to_object, estate), partial(estate.put_nat_rule, estate.named("ftdnatpolicies", "HQ NAT"))
    rule(
        "BEFORE_AUTO",
        natType="STATIC",
        enabled=True,
        originalSource=to("mail-1"),
        originalSourcePort=to("SMTP"),
        translatedSource=to("mail-public"),
        translatedSourcePort=to("SMTP"),
        sourceInterface=to("dmz"),
        destinationInterface=to("outside"),
        interfaceInTranslatedSource=False,
    )
    rule("AUTO", **port_forward(estate, "inside", ("old-recorder", 8443), ("recorder-public", 443)))
