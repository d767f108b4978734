"""Objects that every FMC is born with."""

from simulator.fmc.estate import Estate
from simulator.fmc.rows import address


def put_built_ins(estate: Estate) -> None:
    rows = [
        estate.put("networks", "any-ipv4", value="0.0.0.0/0", id="cb7116e8-66a6-480b-8f9b-295191a0940a"),
        # A host, for all that it is a network.
        estate.put("hosts", "any-ipv6", value="::/0"),
        estate.put("networks", "IPv6-IPv4-Mapped", value="::ffff:0.0.0.0/96"),
        estate.put(
            "networkgroups",
            "any",
            literals=[address("0.0.0.0/0"), address("::/0")],
            id="69fa2a3a-4487-4e3c-816f-4098f684826e",
        ),
        estate.put("protocolportobjects", "HTTP", protocol="TCP", port="80"),
        estate.put("protocolportobjects", "HTTPS", protocol="TCP", port="443"),
        estate.put("protocolportobjects", "SSH", protocol="TCP", port="22"),
    ]
    for row in rows:
        row["metadata"]["readOnly"] = {"state": True, "reason": "SYSTEM"}
