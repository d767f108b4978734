"""A small company's FMC: a pair at headquarters, a firewall at a branch, and a little of everything."""

from datetime import datetime, timedelta
from functools import partial

from simulator.fmc.built_ins import put_built_ins
from simulator.fmc.equipment import firewall, interface, pair, route
from simulator.fmc.estate import Estate
from simulator.fmc.rows import OBJECT_TYPES, Row, address, condition, port, ref

BRANCH = "b4a2c000-1111-2222-3333-000000000000"


def office(now: datetime) -> Estate:
    estate = Estate(now - timedelta(days=30))
    estate.domains[BRANCH] = "Global/Branch"
    put_built_ins(estate)
    _objects(estate)
    _access_policies(estate)
    _firewalls(estate)
    _nat(estate)
    _vpn(estate)
    estate.deploy("admin")
    estate.now = now - timedelta(days=2)
    _change_pppoe_password(estate)
    estate.now = now
    return estate


def _object(estate: Estate, name: str) -> Row:
    return estate.first_named(name, *OBJECT_TYPES)


def to_object(estate: Estate, name: str) -> Row:
    return ref(_object(estate, name))


def of_objects(estate: Estate, *members: str | Row) -> Row:
    """A condition, from the names of objects and from literals."""
    return condition(*(_object(estate, member) if isinstance(member, str) else member for member in members))


def _objects(estate: Estate) -> None:
    put, of = estate.put, partial(of_objects, estate)
    put("hosts", "db-primary", value="10.10.10.5", description="Orders database")
    put("hosts", "db-replica", value="10.10.10.6", description=" ")
    put("hosts", "web-1", value="10.10.20.10")
    put("hosts", "web-public", value="203.0.113.10")
    put("hosts", "web-v6", value="2001:db8:20::10")
    put("hosts", "isp-gateway", value="203.0.113.1")
    put("hosts", "dns-server", value="10.10.30.53", overridable=True)
    put("hosts", "branch-printer", value="10.20.0.9", domain=BRANCH)
    put("ranges", "db-range", value="10.10.10.1-10.10.10.20")
    put("ranges", "v6-pool", value="2001:db8:20::1-2001:db8:20::ff")
    put("networks", "db-net", value="10.10.10.0/24")
    put("networks", "hq-net", value="10.10.0.0/16")
    put("networks", "fifth-hosts", value="10.10.0.5/255.255.0.255")
    put("networks", "dmz-v6", value="2001:db8:20::/64")
    put("networks", "branch-lan", value="10.20.0.0/24", domain=BRANCH)
    put("fqdns", "updates", value="updates.example.com", dnsResolution="IPV4_AND_IPV6")
    put("networkgroups", "db-servers", **of("db-primary", "db-replica"))
    put("networkgroups", "servers", **of("db-servers", "web-1", "web-v6", address("10.10.40.0/28")))
    mappings = estate.rows("mappings", put("dynamicobjects", "quarantine", objectType="IP"))
    mappings += [{"mapping": "10.10.50.66"}, {"mapping": "10.10.60.7/28"}]
    put("protocolportobjects", "postgres", protocol="TCP", port="5432")
    put("protocolportobjects", "voice", protocol="UDP", port="16384-32767")
    put("protocolportobjects", "esp", protocol="ESP")
    put("icmpv4objects", "ping", icmpType="8")
    put("icmpv6objects", "no-route-v6", icmpType="1", code=0)
    put("portobjectgroups", "web-ports", objects=[ref(_object(estate, name), "port") for name in ("HTTP", "HTTPS")])
    for zone in ("inside", "outside", "dmz"):
        put("securityzones", zone, interfaceMode="ROUTED")
    put("interfacegroups", "uplinks", interfaceMode="ROUTED")
    put("urls", "intranet", url="intranet.example.com")
    put("urlgroups", "partners", **of("intranet", {"type": "Url", "url": "partner.example.org"}))
    put("timeranges", "until-2030", effectiveStartDateTime="Started", effectiveEndDateTime="2030-01-01T00:00")


def _access_policies(estate: Estate) -> None:
    of = partial(of_objects, estate)
    prefilter = estate.put(
        "prefilterpolicies",
        "Edge prefilter",
        defaultAction={"type": "PrefilterPolicyDefaultAction", "id": estate.new_id(), "action": "ANALYZE_TUNNELS"},
        rules={"refType": "list", "type": "PrefilterRule"},
    )
    rule = partial(estate.put_rule, prefilter)
    rule("fastpath-voice", action="FASTPATH", sourceInterfaces=of("inside"), destinationPorts=of("voice"))
    rule("block-gre", action="BLOCK", ruleType="TUNNEL", bidirectional=True, encapsulationPorts=["GRE"])

    corporate = estate.put_access_policy("Corporate", "BLOCK", prefilterPolicySetting=ref(prefilter))
    rule = partial(estate.put_rule, corporate)
    rule("block-quarantine", "Mandatory", action="BLOCK", sourceDynamicObjects=of("quarantine"))
    country = {"type": "Country", "id": "10", "name": "Antarctica"}
    rule("block-countries", "Mandatory", action="BLOCK", sourceZones=of("outside"), sourceNetworks=of(country))
    rule("monitor-servers", action="MONITOR", destinationNetworks=of("servers"), logEnd=True)
    rule(
        "allow-web",
        category="Published",
        sourceZones=of("outside"),
        destinationZones=of("dmz"),
        destinationNetworks=of("web-1", "web-v6"),
        destinationPorts=of("web-ports"),
        ipsPolicy={"type": "IntrusionPolicy", "id": estate.new_id(), "name": "Balanced Security and Connectivity"},
    )
    comment = {"date": f"{estate.now:%Y-%m-%dT%H:%M:%S}.000+0000", "comment": "For the shop", "user": {"name": "alice"}}
    rule(
        "web-to-db",
        sourceNetworks=of("web-1"),
        destinationNetworks=of("db-servers"),
        destinationPorts=of("postgres"),
        commentHistoryList=[comment],
    )
    rule(
        "admin-ssh",
        sourceNetworks=of(address("10.10.99.0/24"), address("10.10.98.7")),
        destinationNetworks=of("servers"),
        sourcePorts=of(port(6, "1024-65535")),
        destinationPorts=of(port(6, "22")),
        users=of({"type": "RealmUserGroup", "id": estate.new_id(), "name": "netops"}),
    )
    rule("allow-ping", destinationPorts=of("ping", {"type": "ICMPv4PortLiteral", "protocol": "1", "icmpType": "Any"}))
    rule(
        "block-games",
        action="BLOCK_RESET",
        sourceZones=of("inside"),
        applications={"applications": [{"type": "Application", "id": "9001", "name": "Example Game"}]},
        urls={"urlCategoriesWithReputation": [{"category": {"type": "URLCategory", "id": "games", "name": "Games"}}]},
        youTube={"siteKey": "FAKE-SECRET-site-key"},
    )
    rule("old-tunnel", enabled=False, sourceNetworks=of("fifth-hosts"), destinationPorts=of(port(47), "esp"))

    branch = estate.put_access_policy(
        "Branch", "INHERIT_FROM_PARENT", corporate, domain=BRANCH, prefilterPolicySetting=ref(prefilter)
    )
    rule = partial(estate.put_rule, branch)
    rule("branch-dns", "Mandatory", destinationNetworks=of("dns-server"), destinationPorts=of(port(17, "53")))
    rule(
        "branch-printing",
        action="TRUST",
        destinationNetworks=of("branch-printer"),
        vlanTags=of({"type": "VlanTagLiteral", "startTag": 20, "endTag": 20}),
        timeRangeObjects=[ref(_object(estate, "until-2030"))],
    )
    rule("branch-updates", sourceNetworks=of("branch-lan"), destinationNetworks=of("updates"), urls=of("partners"))


def _firewalls(estate: Estate) -> None:
    corporate, branch = estate.rows("accesspolicies")
    find = partial(_object, estate)
    # Devices can live only in a leaf domain.
    first, second = (
        firewall(estate, f"hq-fw-{n}", f"10.10.0.1{n}", "Cisco Secure Firewall 3110 Threat Defense", corporate, BRANCH)
        for n in (1, 2)
    )
    estate.assign(corporate, pair(estate, "hq-fw", first, second))
    add = partial(interface, estate, first)
    uplink = add("physical", "Ethernet1/1", "outside", "203.0.113.2/28", "outside")
    uplink["ipv6"] = {"enableIPV6": True, "addresses": [{"address": "2001:db8::2", "prefix": "64"}]}
    find("uplinks")["interfaces"] = [ref(uplink)]
    ports = [ref(add("physical", f"Ethernet1/{number}")) for number in (2, 3)]
    add("etherchannel", "Port-channel1", "inside", "10.10.0.1/24", "inside", etherChannelId=1, selectedInterfaces=ports)
    add("sub", "Port-channel1", "db", "10.10.10.254/24", "inside", subIntfId=10, vlanId=10)
    add("sub", "Port-channel1", "dmz", "10.10.20.1/255.255.255.0", "dmz", subIntfId=20, vlanId=20)
    add("loopback", "Loopback1", "router-id", "10.255.0.1/32", loopbackId=1)
    add("virtualtunnel", "Tunnel1", "to-cloud", "10.254.0.1/30", tunnelId=1, tunnelSource=ref(uplink))
    interface(estate, second, "physical", "Ethernet1/1", enabled=False)
    route(estate, first, "outside", find("any-ipv4"), find("isp-gateway"))
    route(estate, first, "inside", find("hq-net"), "10.10.0.254")
    route(estate, first, "outside", find("any-ipv6"), "2001:db8::1")

    lone = firewall(estate, "branch-fw", "10.20.0.2", "Cisco Firepower 1010 Threat Defense", branch, BRANCH)
    estate.assign(branch, lone)
    add = partial(interface, estate, lone)
    pppoe = {"vpdnGroupName": "isp", "pppoeUser": "branch", "pppoePassword": "FAKE-SECRET-pppoe-old"}
    add("physical", "Ethernet1/1", "wan", zone="outside", ipv4={"pppoe": pppoe})
    spare = add("physical", "Ethernet1/2", "spare", ipv4={"static": {}})
    add("physical", "Ethernet1/3", "backup", ipv4={"dhcp": {"enableDefaultRouteDHCP": True, "dhcpRouteMetric": 10}})
    add("vlan", "Vlan20", "lan", "10.20.0.1/24", "inside", vlanId=20)
    add("bridgegroup", "BVI1", "lab", "10.20.1.1/24", bridgeGroupId=1, selectedInterfaces=[ref(spare)])
    route(estate, lone, "wan", find("any-ipv4"), "198.51.100.1")
    estate.unsupported |= {(lone["id"], "redundantinterfaces"): 404, (lone["id"], "loopbackinterfaces"): 400}
    estate.put("devicegrouprecords", "branches", domain=BRANCH, members=[ref(lone)])

    dns = find("dns-server")
    overrides = {"parent": {"id": dns["id"], "type": "Host"}, "target": ref(lone)}
    override = dns | {"value": "10.20.0.53", "overrides": overrides, "metadata": dict(dns["metadata"])}
    estate.rows("overrides", dns).append(override)


def _nat(estate: Estate) -> None:
    to = partial(to_object, estate)
    policy = estate.put("ftdnatpolicies", "HQ NAT", rules={"refType": "list", "type": "FTDNatRule"})
    rule = partial(estate.put_nat_rule, policy)
    rule(
        "BEFORE_AUTO",
        natType="STATIC",
        enabled=True,
        description="Keep database addresses inside the VPN",
        originalSource=to("db-net"),
        translatedSource=to("db-net"),
        originalDestinationPort=to("postgres"),
        translatedDestinationPort=to("postgres"),
        interfaceInTranslatedSource=False,
    )
    rule(
        "AUTO",
        type="FTDAutoNatRule",
        natType="STATIC",
        originalNetwork=to("web-1"),
        translatedNetwork=to("web-public"),
        originalPort=0,
        translatedPort=0,
        sourceInterface=to("dmz"),
        destinationInterface=to("outside"),
        interfaceInTranslatedNetwork=False,
    )
    rule(
        "AFTER_AUTO",
        natType="DYNAMIC",
        enabled=True,
        originalSource=to("hq-net"),
        sourceInterface=to("inside"),
        destinationInterface=to("uplinks"),
        interfaceInTranslatedSource=True,
    )
    estate.assign(policy, estate.named("ftddevicehapairs", "hq-fw"))


def _vpn(estate: Estate) -> None:
    vpn = estate.put(
        "ftds2svpns",
        "to-partner",
        domain=BRANCH,
        topologyType="POINT_TO_POINT",
        routeBased=False,
        ikeV1Enabled=False,
        ikeV2Enabled=True,
        endpoints={"refType": "list", "type": "EndPoint"},
    )
    keys = {
        f"ikeV{n}Settings": {"authenticationType": "MANUAL_PRE_SHARED_KEY", "manualPreSharedKey": f"FAKE-SECRET-ike{n}"}
        for n in (1, 2)
    }
    vpn["ikeSettings"] = ref(estate.put("ikesettings", None, vpn, domain=BRANCH, **keys))
    estate.put(
        "endpoints",
        "hq-fw",
        vpn,
        peerType="PEER",
        extranet=False,
        device=ref(estate.named("ftddevicehapairs", "hq-fw")),
        interface=ref(estate.named("physicalinterfaces", "outside")),
        protectedNetworks={"networks": [ref(_object(estate, "db-net"))]},
    )
    estate.put(
        "endpoints",
        "partner",
        vpn,
        peerType="PEER",
        extranet=True,
        extranetInfo={"name": "partner", "ipAddress": "198.51.100.77", "isDynamicIP": False},
        tunnelAuthenticationSettings={f"ikev{n}PresharedKey": f"FAKE-SECRET-endpoint{n}" for n in (1, 2)},
    )


def _change_pppoe_password(estate: Estate) -> None:
    """Left undeployed, so that a secret shows as a value, under keys that look harmless."""
    pppoe = estate.named("physicalinterfaces", "wan")["ipv4"]["pppoe"]
    estate.edit("physicalinterfaces", "wan", "bob", ipv4={"pppoe": pppoe | {"pppoePassword": "FAKE-SECRET-pppoe-new"}})
    [change] = estate.pending[estate.named("devicerecords", "branch-fw")["id"]]
    # The audit log's snapshot shares this list.
    change["valueUpdated"][:] = [
        {"fieldName": "PPPoE Password", "oldValue": "FAKE-SECRET-pppoe-old", "newValue": "FAKE-SECRET-pppoe-new"}
    ]
