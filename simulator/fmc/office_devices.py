"""The example office's firewalls, with their interfaces, routes and VPN."""

from functools import partial

from simulator.fmc.equipment import put_failover_pair, put_firewall, put_interface, put_static_route
from simulator.fmc.object_references import find_object, reference_to
from simulator.fmc.office_objects import BRANCH
from simulator.fmc.rows import Row, ref
from simulator.fmc.state import FmcState


def put_firewalls(fmc: FmcState) -> None:
    """Add the firewalls of both sites, and assign each its access policy."""
    corporate, branch = fmc.rows("accesspolicies")
    _put_headquarters_pair(fmc, corporate)
    branch_firewall = _put_branch_firewall(fmc, branch)
    _override_dns_server(fmc, branch_firewall)


def _put_headquarters_pair(fmc: FmcState, policy: Row) -> None:
    """Add the failover pair at headquarters. Its primary has the interfaces and routes."""
    model = "Cisco Secure Firewall 3110 Threat Defense"
    # Devices can live only in a leaf domain.
    primary = put_firewall(fmc, "hq-fw-1", "10.10.0.11", model, policy, BRANCH)
    secondary = put_firewall(fmc, "hq-fw-2", "10.10.0.12", model, policy, BRANCH)
    fmc.assign(policy, put_failover_pair(fmc, "hq-fw", primary, secondary))
    add_interface = partial(put_interface, fmc, primary)
    uplink = add_interface("physical", "Ethernet1/1", "outside", "203.0.113.2/28", "outside")
    uplink["ipv6"] = {"enableIPV6": True, "addresses": [{"address": "2001:db8::2", "prefix": "64"}]}
    find_object(fmc, "uplinks")["interfaces"] = [ref(uplink)]
    ports = [ref(add_interface("physical", f"Ethernet1/{number}")) for number in (2, 3)]
    add_interface(
        "etherchannel", "Port-channel1", "inside", "10.10.0.1/24", "inside", etherChannelId=1, selectedInterfaces=ports
    )
    add_interface("sub", "Port-channel1", "db", "10.10.10.254/24", "inside", subIntfId=10, vlanId=10)
    add_interface("sub", "Port-channel1", "dmz", "10.10.20.1/255.255.255.0", "dmz", subIntfId=20, vlanId=20)
    add_interface("loopback", "Loopback1", "router-id", "10.255.0.1/32", loopbackId=1)
    add_interface("virtualtunnel", "Tunnel1", "to-cloud", "10.254.0.1/30", tunnelId=1, tunnelSource=ref(uplink))
    put_interface(fmc, secondary, "physical", "Ethernet1/1", enabled=False)
    put_static_route(fmc, primary, "outside", find_object(fmc, "any-ipv4"), find_object(fmc, "isp-gateway"))
    put_static_route(fmc, primary, "inside", find_object(fmc, "hq-net"), "10.10.0.254")
    put_static_route(fmc, primary, "outside", find_object(fmc, "any-ipv6"), "2001:db8::1")


def _put_branch_firewall(fmc: FmcState, policy: Row) -> Row:
    """Add the branch's firewall, a small model that lacks two types of interface, and return it."""
    firewall = put_firewall(fmc, "branch-fw", "10.20.0.2", "Cisco Firepower 1010 Threat Defense", policy, BRANCH)
    fmc.assign(policy, firewall)
    add_interface = partial(put_interface, fmc, firewall)
    pppoe = {"vpdnGroupName": "isp", "pppoeUser": "branch", "pppoePassword": "FAKE-SECRET-pppoe-old"}
    add_interface("physical", "Ethernet1/1", "wan", zone="outside", ipv4={"pppoe": pppoe})
    spare = add_interface("physical", "Ethernet1/2", "spare", ipv4={"static": {}})
    add_interface(
        "physical", "Ethernet1/3", "backup", ipv4={"dhcp": {"enableDefaultRouteDHCP": True, "dhcpRouteMetric": 10}}
    )
    add_interface("vlan", "Vlan20", "lan", "10.20.0.1/24", "inside", vlanId=20)
    add_interface("bridgegroup", "BVI1", "lab", "10.20.1.1/24", bridgeGroupId=1, selectedInterfaces=[ref(spare)])
    put_static_route(fmc, firewall, "wan", find_object(fmc, "any-ipv4"), "198.51.100.1")
    # Each is refused with its own HTTP status, so that a client meets both.
    fmc.unsupported |= {(firewall["id"], "redundantinterfaces"): 404, (firewall["id"], "loopbackinterfaces"): 400}
    fmc.put("devicegrouprecords", "branches", domain=BRANCH, members=[ref(firewall)])
    return firewall


def _override_dns_server(fmc: FmcState, firewall: Row) -> None:
    """Give the object dns-server another value on one firewall."""
    dns = find_object(fmc, "dns-server")
    overrides = {"parent": {"id": dns["id"], "type": "Host"}, "target": ref(firewall)}
    override = dns | {"value": "10.20.0.53", "overrides": overrides, "metadata": dict(dns["metadata"])}
    fmc.rows("overrides", dns).append(override)


def put_vpn(fmc: FmcState) -> None:
    """Add a site-to-site VPN from headquarters to a partner, with pre-shared keys in several places."""
    vpn = fmc.put(
        "ftds2svpns",
        "to-partner",
        domain=BRANCH,
        topologyType="POINT_TO_POINT",
        routeBased=False,
        ikeV1Enabled=False,
        ikeV2Enabled=True,
        endpoints={"refType": "list", "type": "EndPoint"},
    )
    keys: Row = {
        "ikeV1Settings": {"authenticationType": "MANUAL_PRE_SHARED_KEY", "manualPreSharedKey": "FAKE-SECRET-ike1"},
        "ikeV2Settings": {"authenticationType": "MANUAL_PRE_SHARED_KEY", "manualPreSharedKey": "FAKE-SECRET-ike2"},
    }
    vpn["ikeSettings"] = ref(fmc.put("ikesettings", None, vpn, domain=BRANCH, **keys))
    fmc.put(
        "endpoints",
        "hq-fw",
        vpn,
        peerType="PEER",
        extranet=False,
        device=ref(fmc.named("ftddevicehapairs", "hq-fw")),
        interface=ref(fmc.named("physicalinterfaces", "outside")),
        protectedNetworks={"networks": [reference_to(fmc, "db-net")]},
    )
    fmc.put(
        "endpoints",
        "partner",
        vpn,
        peerType="PEER",
        extranet=True,
        extranetInfo={"name": "partner", "ipAddress": "198.51.100.77", "isDynamicIP": False},
        tunnelAuthenticationSettings={
            "ikev1PresharedKey": "FAKE-SECRET-endpoint1",
            "ikev2PresharedKey": "FAKE-SECRET-endpoint2",
        },
    )
