"""Rows that are worked out when asked for: version, undeployed devices, health and hit counts."""

import zlib
from datetime import timedelta

from simulator.fmc.rows import Row, domain_of, iso_time, milliseconds, ref
from simulator.fmc.state import FmcState

# The names by which deployment/deployabledevices calls the types of policy.
_INTERNAL_TYPES = {"AccessPolicy": "PG.FIREWALL.NGFWAccessControlPolicy", "FTDNatPolicy": "PG.FIREWALL.NATPolicy"}
# How long before the simulated FMC's `started` each rule was first hit.
_HIT_COUNT_AGE = timedelta(days=180)


def server_version(fmc: FmcState) -> Row:
    """Return the one row of info/serverversion."""
    uptime_minutes = 139 + int((fmc.now - fmc.started).total_seconds()) // 60
    hours, minutes = divmod(uptime_minutes, 60)
    return {
        "type": "ServerVersion",
        "serverVersion": fmc.version,
        "vdbVersion": "build 401 ( 2025-11-04 10:00:00 )",
        "sruVersion": "2025-11-05-001-vrt",
        "lspVersion": "lsp-rel-20251105-1200",
        "hostname": "fmc.office.example",
        "model": "Cisco Secure Firewall Management Center for VMware",
        "serialNumber": "None",
        "uptime": f"{hours} hours, {minutes} minutes",
        "uuid": "f3c00000-0000-4000-8000-000000000001",
    }


def deployable(fmc: FmcState, target: Row) -> Row:
    """Return the row of deployment/deployabledevices for a target that has changes pending.

    A target is a failover pair, or a firewall that is not in one.
    """
    members = fmc.devices_of(target)
    domain = domain_of(target)
    is_pair = len(members) > 1
    # A pair goes under its own name and a member's id.
    identity = {"id": members[0]["id"], "name": target["name"]}
    row = identity | {
        "type": "DeployableDevice",
        "device": identity | {"type": "NGFW_HA" if is_pair else "SENSOR"},
        "domain": {"uuid": domain, "id": domain, "name": fmc.domains[domain].replace("/", ">"), "type": "Domain"},
        "version": milliseconds(fmc.now),
        "upToDate": False,
        "canBeDeployed": True,
        "isDeploying": False,
        "trafficInterruption": "NO",
        "policyStatusList": _policy_statuses(fmc, target),
    }
    if is_pair:
        row["deviceMembers"] = [ref(member) | {"type": "SENSOR"} for member in members]
    return row


def _policy_statuses(fmc: FmcState, target: Row) -> list[Row]:
    """Return whether each of a target's policies is up to date. It is always the access policy that is not."""
    statuses = []
    for policy in fmc.policies_of(target):
        statuses.append(
            {
                "policy": ref(policy) | {"type": _INTERNAL_TYPES[policy["type"]]},
                "upToDate": policy["type"] != "AccessPolicy",
                "versionTimeStamp": policy["metadata"]["timestamp"],
            }
        )
    statuses.append({"policy": {"name": " lsp-rel-20251105-1200", "type": "RuleUpdate"}, "upToDate": True})
    return statuses


def alerts(fmc: FmcState, devices: list[Row]) -> list[Row]:
    """Return the health alerts of the FMC itself, whose device id is "0", and of these devices.

    Each device's CPU module follows its `healthStatus`; the other modules stay green.
    """
    seconds = int(fmc.now.timestamp())

    def alert(device_id: str, module: str, status: str, details: str) -> Row:
        return {
            "type": "Alert",
            "deviceUUID": device_id,
            "moduleID": module,
            "status": status,
            "details": details,
            "timestamp": seconds,
        }

    cpu_percent = 5 + seconds // 60 % 30
    rows = [alert("0", "DISK_USAGE", "GREEN", "<b>/</b> is 41% full")]
    for device in devices:
        rows.append(alert(device["id"], "CPU", device["healthStatus"].upper(), f"Using {cpu_percent}% of CPU"))
        rows.append(alert(device["id"], "INTERFACE", "GREEN", "Data interfaces are up"))
        rows.append(alert(device["id"], "INTERFACE", "GREEN", "The management interface is up"))
    return rows


def hit_count(fmc: FmcState, policy: Row, rule: Row, position: int) -> Row:
    """Return the hit count of a rule or of a policy's default action.

    A rule is hit at a steady rate until now, or until its time in `last_hits`. A disabled one was never hit.
    """
    name = rule.get("name", "Default Action")
    fetched = fmc.now - timedelta(minutes=10)
    row = {
        "type": "HitCount",
        "rule": {"id": rule["id"], "name": name, "type": rule["type"]},
        "hitCount": 0,
        # A single space is how an FMC says "never".
        "firstHitTimeStamp": " ",
        "lastHitTimeStamp": " ",
        "lastFetchTimeStamp": iso_time(fetched),
        "metadata": {"domain": policy["metadata"]["domain"], "policy": ref(policy), "ruleIndex": position},
    }
    # A rule that is not in `last_hits` is still in use, so it was hit just before the counts were fetched.
    last_hit = fmc.last_hits.get(name, fetched - timedelta(seconds=7))
    if last_hit is not None and rule.get("enabled", True):
        first_hit = fmc.started - _HIT_COUNT_AGE
        hits_per_minute = 1 + zlib.crc32(name.encode()) % 9
        row["hitCount"] = hits_per_minute * int((last_hit - first_hit).total_seconds() // 60)
        row["firstHitTimeStamp"] = iso_time(first_hit)
        row["lastHitTimeStamp"] = iso_time(last_hit)
    return row
