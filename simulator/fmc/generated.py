"""An FMC of any size, the same for the same seed."""

from datetime import datetime
from ipaddress import IPv4Address
from random import Random

from simulator.fmc.equipment import firewall
from simulator.fmc.estate import Estate
from simulator.fmc.rows import GLOBAL, Row, condition, port


def generated(now: datetime, *, rules: int, objects: int, seed: int) -> Estate:
    """Exactly `objects` objects: of each twenty, one is a group, one a range, two networks and the rest hosts."""
    estate, rng = Estate(now), Random(seed)
    made: list[Row] = []
    for number in range(1, objects + 1):
        first = IPv4Address("10.0.0.0") + number * 16
        match number % 20:
            case 0:
                row = estate.put("networkgroups", f"group-{number}", **condition(*rng.sample(made[-19:], 3)))
            case 19:
                row = estate.put("ranges", f"range-{number}", value=f"{first + 1}-{first + 9}")
            case 17 | 18:
                row = estate.put("networks", f"network-{number}", value=f"{first}/28")
            case _:
                row = estate.put("hosts", f"host-{number}", value=str(first + 1))
        made.append(row)
    policy = estate.put_access_policy("Big", "BLOCK")
    for number in range(1, rules + 1):
        estate.put_rule(
            policy,
            f"rule-{number}",
            action=rng.choice(("ALLOW", "ALLOW", "BLOCK")),
            sourceNetworks=condition(*rng.sample(made, min(objects, 1))),
            destinationNetworks=condition(*rng.sample(made, min(objects, 2))),
            destinationPorts=condition(port(6, str(rng.randint(1, 65535)))),
        )
    model = "Cisco Secure Firewall 4245 Threat Defense"
    estate.assign(policy, firewall(estate, "big-fw", "192.0.2.2", model, policy, GLOBAL))
    return estate
