"""What is added to the example office before the scripted week: more services, and faults for the checks to find."""

from datetime import datetime, timedelta
from functools import partial
from typing import Any

from simulator.fmc.equipment import put_static_route
from simulator.fmc.object_references import condition_of, port_forward_fields, reference_to
from simulator.fmc.rows import Row, address, port
from simulator.fmc.state import FmcState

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
    # These two are on the UniFi simulator's LAN. There, label-printer's address passes to another machine during the
    # week, and nothing has old-recorder's.
    "label-printer": "192.168.1.57",
    "old-recorder": "192.168.1.222",
    "recorder-public": "203.0.113.13",
}


def add_initial_state(fmc: FmcState, end: datetime) -> None:
    """Prepare an `office` for the scripted week that ends at `end`.

    Everything is added as if it had been there, and deployed, from the start.
    """
    now = fmc.now
    fmc.now = fmc.started
    _put_objects(fmc)
    _put_access_rules(fmc)
    _turn_on_logging(fmc)
    _put_nat_rules(fmc)
    # switch-telnet is shadowed, and web-to-primary has been redundant since web-to-db was put above it.
    fmc.last_hits |= {"switch-telnet": None, "web-to-primary": end - timedelta(days=120)}
    fmc.now = now


def _put_objects(fmc: FmcState) -> None:
    """Add more hosts, a group, a port, and a route to the network of the UniFi simulator's home."""
    for name, value in _HOSTS.items():
        fmc.put("hosts", name, value=value)
    fmc.put("networkgroups", "production", **condition_of(fmc, "servers", "erp-server"))
    fmc.put("protocolportobjects", "SMTP", protocol="TCP", port="25")
    annex = fmc.put("networks", "annex-lan", value="192.168.1.0/24")
    put_static_route(fmc, fmc.named("devicerecords", "hq-fw-1"), "inside", annex, "10.10.0.254")


def _put_access_rules(fmc: FmcState) -> None:
    """Add corporate rules, among them a shadowed one, a redundant one and one that allows everything."""
    objects = partial(condition_of, fmc)
    corporate = fmc.named("accesspolicies", "Corporate")
    rules = fmc.rows("accessrules", corporate)
    # Take block-games and the rules after it out, and put them back below the new ones. It matches by application, so
    # above them it would keep addresses and ports alone from deciding their flows.
    games_index = rules.index(fmc.named("accessrules", "block-games"))
    last_rules = rules[games_index:]
    del rules[games_index:]
    put_rule = partial(fmc.put_rule, corporate)

    def allow_tcp(name: str, source: str | Row, destination: str | Row, port_number: str, **fields: Any) -> None:
        """Add a rule that allows one TCP port from a source to a destination."""
        ports = objects(port(6, port_number))
        put_rule(
            name,
            sourceNetworks=objects(source),
            destinationNetworks=objects(destination),
            destinationPorts=ports,
            **fields,
        )

    put_rule(
        "allow-mail",
        sourceZones=objects("outside"),
        destinationZones=objects("dmz"),
        destinationNetworks=objects("mail-1", "mail-2"),
        destinationPorts=objects("SMTP"),
    )
    allow_tcp("staff-to-wiki", "hq-net", "wiki", "443", sourceZones=objects("inside"), destinationZones=objects("dmz"))
    allow_tcp("staff-to-erp", "hq-net", "erp", "8080")
    allow_tcp("backup-agents", "backup-server", "production", "9102")
    allow_tcp("print-labels", "erp", "label-printer", "9100")
    allow_tcp("web-to-primary", "web-1", "db-primary", "5432")
    put_rule("block-telnet", action="BLOCK", destinationPorts=objects(port(6, "23")))
    allow_tcp("switch-telnet", address("10.10.99.0/24"), address("10.10.0.0/24"), "23")
    rules.extend(last_rules)
    put_rule("temp-allow-all")

    fmc.named("accessrules", "block-quarantine")["destinationZones"] = objects("outside")


def _turn_on_logging(fmc: FmcState) -> None:
    """Make every rule log its connections, except print-labels, which is left as a fault for the checks to find."""
    for policy in fmc.rows("accesspolicies") + fmc.rows("prefilterpolicies"):
        for rule in fmc.rows("accessrules", policy) + fmc.rows("prefilterrules", policy):
            if rule["name"] == "print-labels":
                continue
            if rule["action"].startswith("BLOCK"):
                rule["logBegin"] = True
            else:
                rule["logEnd"] = True
            rule["sendEventsToFMC"] = True


def _put_nat_rules(fmc: FmcState) -> None:
    """Publish the mail server, and a recorder that no longer exists."""
    reference = partial(reference_to, fmc)
    put_rule = partial(fmc.put_nat_rule, fmc.named("ftdnatpolicies", "HQ NAT"))
    put_rule(
        "BEFORE_AUTO",
        natType="STATIC",
        enabled=True,
        originalSource=reference("mail-1"),
        originalSourcePort=reference("SMTP"),
        translatedSource=reference("mail-public"),
        translatedSourcePort=reference("SMTP"),
        sourceInterface=reference("dmz"),
        destinationInterface=reference("outside"),
        interfaceInTranslatedSource=False,
    )
    put_rule("AUTO", **port_forward_fields(fmc, "inside", ("old-recorder", 8443), ("recorder-public", 443)))
