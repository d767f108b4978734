"""Rows that are worked out when asked for: version, undeployed devices, health and hit counts."""

import zlib
from datetime import timedelta

from simulator.fmc.estate import Estate
from simulator.fmc.rows import Row, iso, milliseconds, owner, ref

_INTERNAL_TYPES = {"AccessPolicy": "PG.FIREWALL.NGFWAccessControlPolicy", "FTDNatPolicy": "PG.FIREWALL.NATPolicy"}
_COUNTED_BEFORE = timedelta(days=180)


def server_version(estate: Estate) -> Row:
    hours, minutes = divmod(139 + int((estate.now - estate.started).total_seconds()) // 60, 60)
    return {
        "type": "ServerVersion",
        "serverVersion": estate.version,
        "vdbVersion": "build 401 ( 2025-11-04 10:00:00 )",
        "sruVersion": "2025-11-05-001-vrt",
        "lspVersion": "lsp-rel-20251105-1200",
        "hostname": "fmc.office.example",
        "model": "Cisco Secure Firewall Management Center for VMware",
        "serialNumber": "None",
        "uptime": f"{hours} hours, {minutes} minutes",
        "uuid": "f3c00000-0000-4000-8000-000000000001",
    }


def deployable(estate: Estate, unit: Row) -> Row:
    members, domain = estate.members(unit), owner(unit)
    is_pair = len(members) > 1
    # A pair goes under its own name and a member's id.
    identity = {"id": members[0]["id"], "name": unit["name"]}
    row = identity | {
        "type": "DeployableDevice",
        "device": identity | {"type": "NGFW_HA" if is_pair else "SENSOR"},
        "domain": {"uuid": domain, "id": domain, "name": estate.domains[domain].replace("/", ">"), "type": "Domain"},
        "version": milliseconds(estate.now),
        "upToDate": False,
        "canBeDeployed": True,
        "isDeploying": False,
        "trafficInterruption": "NO",
        "policyStatusList": [
            {
                "policy": ref(policy) | {"type": _INTERNAL_TYPES[policy["type"]]},
                "upToDate": policy["type"] != "AccessPolicy",
                "versionTimeStamp": policy["metadata"]["timestamp"],
            }
            for policy in estate.policies_of(unit)
        ]
        + [{"policy": {"name": " lsp-rel-20251105-1200", "type": "RuleUpdate"}, "upToDate": True}],
    }
    return row | ({"deviceMembers": [ref(member) | {"type": "SENSOR"} for member in members]} if is_pair else {})


def alerts(estate: Estate, devices: list[Row]) -> list[Row]:
    """Each device's CPU module follows its `healthStatus`; the other modules stay green."""
    seconds = int(estate.now.timestamp())
    modules = [("0", "DISK_USAGE", "GREEN", "<b>/</b> is 41% full")]
    for device in devices:
        modules += [
            (device["id"], "CPU", device["healthStatus"].upper(), f"Using {5 + seconds // 60 % 30}% of CPU"),
            (device["id"], "INTERFACE", "GREEN", "Data interfaces are up"),
            (device["id"], "INTERFACE", "GREEN", "The management interface is up"),
        ]
    return [
        {"type": "Alert", "deviceUUID": uuid, "moduleID": module, "status": status, "details": details}
        | {"timestamp": seconds}
        for uuid, module, status, details in modules
    ]


def hit_count(estate: Estate, policy: Row, rule: Row, position: int) -> Row:
    name = rule.get("name", "Default Action")
    per_minute = 1 + zlib.crc32(name.encode()) % 9
    first = estate.started - _COUNTED_BEFORE
    fetched = estate.now - timedelta(minutes=10)
    last = estate.last_hits.get(name, fetched - timedelta(seconds=7)) if rule.get("enabled", True) else None
    return {
        "type": "HitCount",
        "rule": {"id": rule["id"], "name": name, "type": rule["type"]},
        "hitCount": per_minute * int((last - first).total_seconds() // 60) if last else 0,
        "firstHitTimeStamp": iso(first) if last else " ",
        "lastHitTimeStamp": iso(last) if last else " ",
        "lastFetchTimeStamp": iso(fetched),
        "metadata": {"domain": policy["metadata"]["domain"], "policy": ref(policy), "ruleIndex": position},
    }
