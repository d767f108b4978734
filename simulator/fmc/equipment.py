"""Firewalls, their pairs, interfaces and routes."""

from typing import Any

from simulator.fmc.estate import Estate
from simulator.fmc.rows import Row, address, owner, ref


def firewall(estate: Estate, name: str, host: str, model: str, policy: Row, domain: str) -> Row:
    device = estate.put(
        "devicerecords",
        name,
        hostName=host,
        model=model,
        description="NOT SUPPORTED",
        sw_version="7.6.2",
        ftdMode="ROUTED",
        snortEngine="SNORT3",
        license_caps=["ESSENTIALS", "IPS", "URL"],
        healthStatus="green",
        healthMessage="All modules are normal.",
        isConnected=True,
        deploymentStatus="DEPLOYED",
        accessPolicy=ref(policy),
        regKey="FAKE-SECRET-registration-key",
        natID="FAKE-SECRET-nat-id",
    )
    device["metadata"] = {
        "domain": estate.domain_ref(domain) | {"name": estate.domains[domain].rpartition("/")[2]},
        "deviceSerialNumber": f"SIM{device['id'][-8:]}",
        "snortVersion": "3.1.79.1-121",
        "vdbVersion": "Build 401 - 2025-11-04 10:00:00.0",
        "lspVersion": "lsp-rel-20251105-1200",
    }
    return device


def pair(estate: Estate, name: str, primary: Row, secondary: Row) -> Row:
    link = {"logicalName": "failover", "activeIP": "169.254.1.1", "standbyIP": "169.254.1.2"}
    link["subnetMask"] = "255.255.255.252"
    row = estate.put(
        "ftddevicehapairs",
        name,
        domain=owner(primary),
        ftdHABootstrap={"isEncryptionEnabled": True, "sharedKey": "FAKE-SECRET-failover-key", "lanFailover": link},
        ftdHAFailoverTriggerCriteria={"peerPollTime": 1, "peerHoldTime": 15, "noOfFailedInterfaceLimit": 1},
        metadata={"configStatus": "HEALTHY_CONFIG", "lastUser": {"name": "admin", "type": "User"}},
    )
    for role, device, status in (("primary", primary, "Active"), ("secondary", secondary, "Standby")):
        row[role] = {"id": device["id"], "name": device["name"]}
        row["metadata"][f"{role}Status"] = {"device": dict(row[role]), "currentStatus": status}
        device["metadata"]["containerDetails"] = ref(row) | {"role": role.upper(), "status": status}
        device["metadata"]["isPartOfContainer"] = True
    return row


def interface(
    estate: Estate, device: Row, kind: str, name: str, ifname: str = "", cidr: str = "", zone: str = "", **fields: Any
) -> Row:
    defaults: Row = {"enabled": True, "MTU": 1500, "mode": "NONE", "managementOnly": False}
    defaults["ipv6"] = {"enableIPV6": False}
    row = estate.put(f"{kind}interfaces", name, device, metadata={"state": "COMMITTED"}, **defaults | fields)
    if ifname:
        row["ifname"] = ifname
    if cidr:
        row["ipv4"] = {"static": dict(zip(("address", "netmask"), cidr.split("/"), strict=True))}
    if zone:
        target = estate.named("securityzones", zone)
        row["securityZone"] = {"id": target["id"], "type": "SecurityZone"}
        target.setdefault("interfaces", []).append(ref(row) | {"device": ref(device, "regKey")})
    return row


def route(estate: Estate, device: Row, ifname: str, network: Row, gateway: str | Row) -> None:
    estate.put(
        "ipv6staticroutes" if ":" in network["value"] else "ipv4staticroutes",
        None,
        device,
        interfaceName=ifname,
        selectedNetworks=[ref(network)],
        gateway={"literal": address(gateway)} if isinstance(gateway, str) else {"object": ref(gateway)},
        metricValue=1,
        isTunneled=False,
    )
