"""The example office that the demo and most tests use: a pair of firewalls at headquarters, and one at a branch."""

from datetime import datetime, timedelta

from simulator.fmc.built_ins import put_built_in_objects
from simulator.fmc.office_devices import put_firewalls, put_vpn
from simulator.fmc.office_objects import BRANCH, put_objects
from simulator.fmc.office_policies import put_access_policies, put_nat_policy
from simulator.fmc.state import FmcState


def office(now: datetime) -> FmcState:
    """Return the example office's FMC as it is at `now`, with a little of everything and one undeployed change."""
    fmc = FmcState(now - timedelta(days=30))
    fmc.domains[BRANCH] = "Global/Branch"
    put_built_in_objects(fmc)
    put_objects(fmc)
    put_access_policies(fmc)
    put_firewalls(fmc)
    put_nat_policy(fmc)
    put_vpn(fmc)
    fmc.deploy("admin")
    fmc.now = now - timedelta(days=2)
    _change_pppoe_password(fmc)
    fmc.now = now
    return fmc


def _change_pppoe_password(fmc: FmcState) -> None:
    """Change the branch's PPPoE password and leave the change undeployed.

    That shows a secret among the pending changes, as a value under keys that look harmless.
    """
    pppoe = fmc.named("physicalinterfaces", "wan")["ipv4"]["pppoe"]
    fmc.edit("physicalinterfaces", "wan", "bob", ipv4={"pppoe": pppoe | {"pppoePassword": "FAKE-SECRET-pppoe-new"}})
    [change] = fmc.pending[fmc.named("devicerecords", "branch-fw")["id"]]
    # Replace the list's content in place: the audit log's details of this save hold the same list, and must change too.
    change["valueUpdated"][:] = [
        {"fieldName": "PPPoE Password", "oldValue": "FAKE-SECRET-pppoe-old", "newValue": "FAKE-SECRET-pppoe-new"}
    ]
