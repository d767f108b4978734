"""Adds firewalls to an FMC, with their failover pairs, interfaces and static routes."""

from typing import Any

from simulator.fmc.rows import Row, address, domain_of, ref
from simulator.fmc.state import FmcState


def put_firewall(fmc: FmcState, name: str, host: str, model: str, policy: Row, domain: str) -> Row:
    """Add a healthy, deployed firewall that runs an access policy, and return it.

    `host` is its management address, and `domain` is a domain's UUID.
    """
    device = fmc.put(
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
    # Unlike other rows, a device names only the last part of its domain.
    _, _, domain_name = fmc.domains[domain].rpartition("/")
    device["metadata"] = {
        "domain": fmc.domain_ref(domain) | {"name": domain_name},
        "deviceSerialNumber": f"SIM{device['id'][-8:]}",
        "snortVersion": "3.1.79.1-121",
        "vdbVersion": "Build 401 - 2025-11-04 10:00:00.0",
        "lspVersion": "lsp-rel-20251105-1200",
    }
    return device


def put_failover_pair(fmc: FmcState, name: str, primary: Row, secondary: Row) -> Row:
    """Join two firewalls in a failover pair whose primary is active, and return the pair."""
    link = {
        "logicalName": "failover",
        "activeIP": "169.254.1.1",
        "standbyIP": "169.254.1.2",
        "subnetMask": "255.255.255.252",
    }
    row = fmc.put(
        "ftddevicehapairs",
        name,
        domain=domain_of(primary),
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


def put_interface(
    fmc: FmcState,
    device: Row,
    interface_type: str,
    name: str,
    ifname: str = "",
    cidr: str = "",
    zone: str = "",
    **fields: Any,
) -> Row:
    """Add an interface to a firewall and return it.

    `interface_type` is the start of its collection's name, such as "physical" or "sub". `name` is the hardware's
    name, such as "Ethernet1/1", and `ifname` is the logical name, such as "outside". `zone` names a security zone for
    it to join.
    """
    defaults: Row = {
        "enabled": True,
        "MTU": 1500,
        "mode": "NONE",
        "managementOnly": False,
        "ipv6": {"enableIPV6": False},
    }
    row = fmc.put(f"{interface_type}interfaces", name, device, metadata={"state": "COMMITTED"}, **(defaults | fields))
    if ifname:
        row["ifname"] = ifname
    if cidr:
        ip, netmask = cidr.split("/")
        row["ipv4"] = {"static": {"address": ip, "netmask": netmask}}
    if zone:
        zone_row = fmc.named("securityzones", zone)
        row["securityZone"] = {"id": zone_row["id"], "type": "SecurityZone"}
        # The reference to the device repeats its registration key, which puts a secret inside a zone's row.
        zone_row.setdefault("interfaces", []).append(ref(row) | {"device": ref(device, "regKey")})
    return row


def put_static_route(fmc: FmcState, device: Row, ifname: str, network: Row, gateway: str | Row) -> None:
    """Add a route to a network object. The gateway is an address or a host object.

    `ifname` is the logical name of the interface by which it leaves, such as "outside".
    """
    fmc.put(
        "ipv6staticroutes" if ":" in network["value"] else "ipv4staticroutes",
        None,
        device,
        interfaceName=ifname,
        selectedNetworks=[ref(network)],
        gateway={"literal": address(gateway)} if isinstance(gateway, str) else {"object": ref(gateway)},
        metricValue=1,
        isTunneled=False,
    )
