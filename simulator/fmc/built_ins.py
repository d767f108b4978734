"""The read-only objects that every FMC comes with."""

from simulator.fmc.rows import address
from simulator.fmc.state import FmcState


def put_built_in_objects(fmc: FmcState) -> None:
    """Add the built-in networks and ports, such as any-ipv4 and HTTPS."""
    rows = [
        fmc.put("networks", "any-ipv4", value="0.0.0.0/0", id="cb7116e8-66a6-480b-8f9b-295191a0940a"),
        # An FMC files this one under hosts, although its value is a network.
        fmc.put("hosts", "any-ipv6", value="::/0"),
        fmc.put("networks", "IPv6-IPv4-Mapped", value="::ffff:0.0.0.0/96"),
        fmc.put(
            "networkgroups",
            "any",
            literals=[address("0.0.0.0/0"), address("::/0")],
            id="69fa2a3a-4487-4e3c-816f-4098f684826e",
        ),
        fmc.put("protocolportobjects", "HTTP", protocol="TCP", port="80"),
        fmc.put("protocolportobjects", "HTTPS", protocol="TCP", port="443"),
        fmc.put("protocolportobjects", "SSH", protocol="TCP", port="22"),
    ]
    for row in rows:
        row["metadata"]["readOnly"] = {"state": True, "reason": "SYSTEM"}
