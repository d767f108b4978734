"""Seven scripted days of the office: six changes that are deployed, and one that is not."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from simulator.fmc.example_office import office
from simulator.fmc.object_references import condition_of, port_forward_fields, reference_to
from simulator.fmc.rows import address, condition, port
from simulator.fmc.state import FmcState
from simulator.fmc.week_setup import add_initial_state
from simulator.scripted_week import ScriptedWeek, Step


class Week(ScriptedWeek[FmcState]):
    """The example office through seven scripted days. `advance` moves its FMC through them."""

    def __init__(self, end: datetime) -> None:
        super().__init__(end)
        self.fmc_state = office(self.start)
        add_initial_state(self.fmc_state, self.end)
        self.load_script(self.fmc_state, [Step(self.end - before_end, action) for before_end, action in _SCRIPT])


def _move_erp_to_tls(fmc: FmcState) -> None:
    """Change the port that the rule staff-to-erp allows."""
    fmc.edit_rule("Corporate", "staff-to-erp", "carol", destinationPorts=condition(port(6, "8443")))


def _publish_sftp(fmc: FmcState) -> None:
    """Publish a new SFTP server, with its objects, a NAT rule and an access rule."""
    objects = partial(condition_of, fmc)
    fmc.add_host("sftp-1", "10.10.20.40", "alice")
    fmc.add_host("sftp-public", "203.0.113.12", "alice")
    fmc.add_nat_rule(
        "HQ NAT", "AUTO", "alice", **port_forward_fields(fmc, "dmz", ("sftp-1", 22), ("sftp-public", 2222))
    )
    fmc.insert_rule(
        "Corporate",
        5,
        "allow-sftp",
        "alice",
        category="Published",
        sourceZones=objects("outside"),
        destinationZones=objects("dmz"),
        destinationNetworks=objects("sftp-1"),
        destinationPorts=objects("SSH"),
        logEnd=True,
        sendEventsToFMC=True,
    )


def _switch_mail_server(fmc: FmcState) -> None:
    """Point the NAT rule for mail at the second mail server."""
    fmc.edit_nat_rule("HQ NAT", 2, "bob", originalSource=reference_to(fmc, "mail-2"))


def _block_contractors(fmc: FmcState) -> None:
    """Insert a block just above staff-to-wiki, which cuts a few desks off from the wiki."""
    fmc.insert_rule(
        "Corporate",
        10,
        "block-contractors",
        "carol",
        action="BLOCK",
        sourceNetworks=condition(address("10.10.0.48/28")),
        destinationZones=condition_of(fmc, "dmz"),
        logBegin=True,
        sendEventsToFMC=True,
    )


def _admit_vendor(fmc: FmcState) -> None:
    """Let a vendor's network reach the database servers."""
    fmc.insert_rule(
        "Corporate",
        4,
        "vendor-to-db",
        "alice",
        sourceNetworks=condition(address("198.51.100.0/24")),
        destinationNetworks=condition(fmc.named("networkgroups", "db-servers")),
        # IP protocol 6 is TCP.
        destinationPorts=condition(port(6, "5432")),
        logEnd=True,
        sendEventsToFMC=True,
    )


def _add_database(fmc: FmcState) -> None:
    """Add a host to the group db-servers, which widens every rule that uses the group."""
    fmc.add_host("db-reporting", "10.10.10.7", "bob")
    fmc.add_member("db-servers", "db-reporting", "bob")


# Each entry is (how long before the end of the week it happens, the action). So minutes=-20 is 20 minutes later: a
# deployment follows its edit by that much.
_SCRIPT: tuple[tuple[timedelta, Callable[[FmcState], object]], ...] = (
    (timedelta(days=4), lambda fmc: fmc.edit("hosts", "web-1", "bob", value="10.10.20.11")),
    (timedelta(days=4, minutes=-20), lambda fmc: fmc.deploy("bob")),
    (timedelta(hours=86), _move_erp_to_tls),
    (timedelta(hours=86, minutes=-20), lambda fmc: fmc.deploy("carol")),
    (timedelta(hours=78), _publish_sftp),
    (timedelta(hours=78, minutes=-20), lambda fmc: fmc.deploy("alice")),
    (timedelta(hours=70), _switch_mail_server),
    (timedelta(hours=70, minutes=-20), lambda fmc: fmc.deploy("bob")),
    (timedelta(hours=62), _block_contractors),
    (timedelta(hours=62, minutes=-20), lambda fmc: fmc.deploy("carol")),
    (timedelta(hours=18), _admit_vendor),
    (timedelta(hours=18, minutes=-20), lambda fmc: fmc.deploy("alice")),
    (timedelta(hours=6), _add_database),
)
