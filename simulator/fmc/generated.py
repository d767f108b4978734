"""Generates an FMC of any size, for benchmarks and tests."""

from datetime import datetime
from ipaddress import IPv4Address
from random import Random

from simulator.fmc.equipment import put_firewall
from simulator.fmc.rows import GLOBAL, Row, condition, port
from simulator.fmc.state import FmcState


def generated_fmc(now: datetime, *, rules: int, objects: int, seed: int) -> FmcState:
    """Return an FMC with that many objects, and one firewall whose policy has that many rules.

    Of each twenty objects, one is a group, one a range, two are networks and the rest are hosts. The same seed gives
    the same FMC.
    """
    fmc = FmcState(now)
    rng = Random(seed)
    all_objects: list[Row] = []
    for number in range(1, objects + 1):
        base_address = IPv4Address("10.0.0.0") + number * 16
        match number % 20:
            case 0:
                # The 19 objects since the last group, so that no group holds another.
                members = rng.sample(all_objects[-19:], 3)
                row = fmc.put("networkgroups", f"group-{number}", **condition(*members))
            case 19:
                row = fmc.put("ranges", f"range-{number}", value=f"{base_address + 1}-{base_address + 9}")
            case 17 | 18:
                row = fmc.put("networks", f"network-{number}", value=f"{base_address}/28")
            case _:
                row = fmc.put("hosts", f"host-{number}", value=str(base_address + 1))
        all_objects.append(row)
    policy = fmc.put_access_policy("Big", "BLOCK")
    for number in range(1, rules + 1):
        fmc.put_rule(
            policy,
            f"rule-{number}",
            action=rng.choice(("ALLOW", "ALLOW", "BLOCK")),
            sourceNetworks=condition(*rng.sample(all_objects, min(objects, 1))),
            destinationNetworks=condition(*rng.sample(all_objects, min(objects, 2))),
            destinationPorts=condition(port(6, str(rng.randint(1, 65535)))),
        )
    model = "Cisco Secure Firewall 4245 Threat Defense"
    fmc.assign(policy, put_firewall(fmc, "big-fw", "192.0.2.2", model, policy, GLOBAL))
    return fmc
