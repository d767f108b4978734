"""The shapes that rows of every collection share: types, references, literals and conditions."""

from datetime import UTC, datetime
from typing import Any

Row = dict[str, Any]

# The same on every FMC.
GLOBAL = "e276abec-e0f2-11e3-8169-6d9ed49b625f"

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


def ref(row: Row, *also: str) -> Row:
    """A reference, which repeats the target's name and any other fields asked for."""
    return {key: row[key] for key in ("type", "id", "name", "overridable", *also) if key in row}


def owner(row: Row) -> str:
    return str(row["metadata"]["domain"]["id"])


def condition(*members: Row) -> Row:
    """A rule's condition or a group's content, from rows and literals."""
    parts = {
        "objects": [ref(member, "protocol") for member in members if "id" in member],
        "literals": [member for member in members if "id" not in member],
    }
    return {key: part for key, part in parts.items() if part}


def address(value: str) -> Row:
    return {"type": "Network" if "/" in value else "Host", "value": value}


def port(protocol: int, number: str | None = None) -> Row:
    return {"type": "PortLiteral", "protocol": str(protocol)} | ({"port": number} if number else {})


def is_wildcard(value: str) -> bool:
    mask = value.partition("/")[2]
    return "." in mask and "01" in "".join(f"{int(octet):08b}" for octet in mask.split("."))


def rule_defaults(collection: str) -> Row:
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
    return int(moment.timestamp() * 1000)


def iso(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
