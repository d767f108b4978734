"""The shapes that rows of every collection share: types, references, literals and conditions."""

from datetime import UTC, datetime
from typing import Any

type Row = dict[str, Any]

# The UUID of the global domain, which is the same on every FMC.
GLOBAL = "e276abec-e0f2-11e3-8169-6d9ed49b625f"

# These tables give the `type` of a collection's rows, by the collection's name in the API's paths.
OBJECT_TYPES = {
    "hosts": "Host",
    "networks": "Network",
    "ranges": "Range",
    "fqdns": "FQDN",
    "networkgroups": "NetworkGroup",
    "dynamicobjects": "DynamicObject",
    "protocolportobjects": "ProtocolPortObject",
    "icmpv4objects": "ICMPV4Object",
    "icmpv6objects": "ICMPV6Object",
    "portobjectgroups": "PortObjectGroup",
    "securityzones": "SecurityZone",
    "interfacegroups": "InterfaceGroup",
    "urls": "Url",
    "urlgroups": "UrlGroup",
    "timeranges": "TimeRange",
}
POLICY_TYPES = {
    "accesspolicies": "AccessPolicy",
    "prefilterpolicies": "PrefilterPolicy",
    "ftdnatpolicies": "FTDNatPolicy",
    "ftds2svpns": "FTDS2SVpn",
}
INTERFACE_TYPES = {
    "physicalinterfaces": "PhysicalInterface",
    "subinterfaces": "SubInterface",
    "etherchannelinterfaces": "EtherChannelInterface",
    "vlaninterfaces": "VlanInterface",
    "bridgegroupinterfaces": "BridgeGroupInterface",
    "redundantinterfaces": "RedundantInterface",
    "loopbackinterfaces": "LoopbackInterface",
    "virtualtunnelinterfaces": "VTIInterface",
}
DEVICE_TYPES = {
    "devicerecords": "Device",
    "ftddevicehapairs": "DeviceHAPair",
    "ftddevicecluster": "DeviceCluster",
    "devicegrouprecords": "DeviceGroup",
}
TYPES = {
    **OBJECT_TYPES,
    **POLICY_TYPES,
    **INTERFACE_TYPES,
    **DEVICE_TYPES,
    "accessrules": "AccessRule",
    "prefilterrules": "PrefilterRule",
    "natrules": "FTDManualNatRule",
    "endpoints": "EndPoint",
    "ikesettings": "IkeSettings",
    "ipv4staticroutes": "IPv4StaticRoute",
    "ipv6staticroutes": "IPv6StaticRoute",
    "policyassignments": "PolicyAssignment",
}


def ref(row: Row, *extra_fields: str) -> Row:
    """Return a reference to a row, which repeats its type, id and name, and any `extra_fields`."""
    return {key: row[key] for key in ("type", "id", "name", "overridable", *extra_fields) if key in row}


def domain_of(row: Row) -> str:
    """Return the UUID of the domain that a row belongs to."""
    return str(row["metadata"]["domain"]["id"])


def condition(*members: Row) -> Row:
    """Return a rule's condition or a group's content. A member with an id is an object; any other is a literal.

    The result is like {"objects": [{"type": "Host", "id": "...", "name": "web-1"}], "literals": [{"type": "Host",
    "value": "10.0.0.7"}]}, without whichever list is empty.
    """
    # A reference repeats the object's protocol too, if it has one.
    objects = [ref(member, "protocol") for member in members if "id" in member]
    literals = [member for member in members if "id" not in member]
    content = {}
    if objects:
        content["objects"] = objects
    if literals:
        content["literals"] = literals
    return content


def address(value: str) -> Row:
    """Return the literal for a host's address or a network. A literal is a value that is used in place of an object."""
    return {"type": "Network" if "/" in value else "Host", "value": value}


def port(protocol: int, number: str | None = None) -> Row:
    """Return a port literal. `protocol` is an IP protocol number, such as 6 for TCP."""
    literal = {"type": "PortLiteral", "protocol": str(protocol)}
    if number:
        literal["port"] = number
    return literal


def is_wildcard(value: str) -> bool:
    """Return whether an address has a dotted mask with gaps in it, such as 10.10.0.5/255.255.0.255."""
    _, _, mask = value.partition("/")
    if "." not in mask:
        return False
    bits = "".join(f"{int(octet):08b}" for octet in mask.split("."))
    # An ordinary mask is ones and then zeros, so it never has a one after a zero.
    return "01" in bits


def rule_defaults(collection: str) -> Row:
    """Return the fields that a new rule has in "accessrules" or "prefilterrules"."""
    common = {"action": "ALLOW", "enabled": True, "logBegin": False, "logEnd": False, "sendEventsToFMC": False}
    if collection == "prefilterrules":
        return common | {"action": "ANALYZE", "ruleType": "PREFILTER", "bidirectional": False}
    return common | {
        "logFiles": False,
        "enableSyslog": False,
        "advancedLogging": {},
        "vlanTags": {},
        "sourceDynamicObjects": {},
        "destinationDynamicObjects": {},
        "variableSet": {"name": "Default-Set", "id": "76fa83ea-c972-11e2-8be8-8e45bb1343c0", "type": "VariableSet"},
    }


def milliseconds(moment: datetime) -> int:
    """Return a time in Unix milliseconds."""
    return int(moment.timestamp() * 1000)


def iso_time(moment: datetime) -> str:
    """Return a time as the API writes it: in UTC, to the second."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
