"""Builds the parts of rules that refer to objects, from the objects' names."""

from simulator.fmc.rows import OBJECT_TYPES, Row, condition, ref
from simulator.fmc.state import FmcState


def find_object(fmc: FmcState, name: str) -> Row:
    """Return the object with that name, of whatever type."""
    return fmc.first_named(name, *OBJECT_TYPES)


def reference_to(fmc: FmcState, name: str) -> Row:
    """Return a reference to the named object."""
    return ref(find_object(fmc, name))


def condition_of(fmc: FmcState, *members: str | Row) -> Row:
    """Return a rule's condition or a group's content. Each member is an object's name, or a literal.

    A literal is a value written into the rule, such as address("10.0.0.0/8"). `rows.condition` shows the result.
    """
    rows = [find_object(fmc, member) if isinstance(member, str) else member for member in members]
    return condition(*rows)


def port_forward_fields(fmc: FmcState, zone: str, inside: tuple[str, int], outside: tuple[str, int]) -> Row:
    """Return the fields of an auto NAT rule that publishes a TCP port of a host in `zone`.

    `inside` and `outside` are each the name of a host object and a port.
    """
    inside_host, inside_port = inside
    outside_host, outside_port = outside
    return {
        "type": "FTDAutoNatRule",
        "natType": "STATIC",
        "serviceProtocol": "TCP",
        "originalNetwork": reference_to(fmc, inside_host),
        "originalPort": inside_port,
        "translatedNetwork": reference_to(fmc, outside_host),
        "translatedPort": outside_port,
        "sourceInterface": reference_to(fmc, zone),
        "destinationInterface": reference_to(fmc, "outside"),
        "interfaceInTranslatedNetwork": False,
    }
