"""Seven scripted days of the office: six changes that are deployed, and one that is not."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from simulator.fmc.clutter import add_clutter, port_forward
from simulator.fmc.estate import Estate
from simulator.fmc.office import of_objects, office, to_object
from simulator.fmc.rows import address, condition, port
from simulator.script import ScriptedWeek


class Week(ScriptedWeek[Estate]):
    def __init__(self, end: datetime) -> None:
        super().__init__(end)
        self.estate = office(self.start)
        add_clutter(self.estate, self.end)
        self.load_script(self.estate, [(self.end - before, action) for before, action in _STEPS])


def _move_erp_to_tls(estate: Estate) -> None:
    estate.edit_rule("Corporate", "staff-to-erp", "carol", destinationPorts=condition(port(6, "8443")))


def _publish_sftp(estate: Estate) -> None:
    of = partial(of_objects, estate)
    estate.add_host("sftp-1", "10.10.20.40", "alice")
    estate.add_host("sftp-public", "203.0.113.12", "alice")
    estate.add_nat_rule("HQ NAT", "AUTO", "alice", **port_forward(estate, "dmz", ("sftp-1", 22), ("sftp-public", 2222)))
    estate.insert_rule(
        "Corporate",
        5,
        "allow-sftp",
        "alice",
        category="Published",
        sourceZones=of("outside"),
        destinationZones=of("dmz"),
        destinationNetworks=of("sftp-1"),
        destinationPorts=of("SSH"),
        logEnd=True,
        sendEventsToFMC=True,
    )


def _switch_mail_server(estate: Estate) -> None:
    estate.edit_nat_rule("HQ NAT", 2, "bob", originalSource=to_object(estate, "mail-2"))


def _block_contractors(estate: Estate) -> None:
    """Just above staff-to-wiki, from which it takes a few desks."""
    estate.insert_rule(
        "Corporate",
        10,
        "block-contractors",
        "carol",
        action="BLOCK",
        sourceNetworks=condition(address("10.10.0.48/28")),
        destinationZones=of_objects(estate, "dmz"),
        logBegin=True,
        sendEventsToFMC=True,
    )


def _admit_vendor(estate: Estate) -> None:
    estate.insert_rule(
        "Corporate",
        4,
        "vendor-to-db",
        "alice",
        sourceNetworks=condition(address("198.51.100.0/24")),
        destinationNetworks=condition(estate.named("networkgroups", "db-servers")),
        destinationPorts=condition(port(6, "5432")),
        logEnd=True,
        sendEventsToFMC=True,
    )


def _add_database(estate: Estate) -> None:
    estate.add_host("db-reporting", "10.10.10.7", "bob")
    estate.add_member("db-servers", "db-reporting", "bob")


_STEPS: tuple[tuple[timedelta, Callable[[Estate], object]], ...] = (
    (timedelta(days=4), lambda estate: estate.edit("hosts", "web-1", "bob", value="10.10.20.11")),
    (timedelta(days=4, minutes=-20), lambda estate: estate.deploy("bob")),
    (timedelta(hours=86), _move_erp_to_tls),
    (timedelta(hours=86, minutes=-20), lambda estate: estate.deploy("carol")),
    (timedelta(hours=78), _publish_sftp),
    (timedelta(hours=78, minutes=-20), lambda estate: estate.deploy("alice")),
    (timedelta(hours=70), _switch_mail_server),
    (timedelta(hours=70, minutes=-20), lambda estate: estate.deploy("bob")),
    (timedelta(hours=62), _block_contractors),
    (timedelta(hours=62, minutes=-20), lambda estate: estate.deploy("carol")),
    (timedelta(hours=18), _admit_vendor),
    (timedelta(hours=17, minutes=40), lambda estate: estate.deploy("alice")),
    (timedelta(hours=6), _add_database),
)
