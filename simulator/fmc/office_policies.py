"""The example office's prefilter, access and NAT policies."""

from functools import partial

from simulator.fmc.object_references import condition_of, reference_to
from simulator.fmc.office_objects import BRANCH
from simulator.fmc.rows import Row, address, port, ref
from simulator.fmc.state import FmcState


def put_access_policies(fmc: FmcState) -> None:
    """Add the prefilter policy, the corporate access policy, and the branch's, which inherits from that."""
    prefilter = _put_prefilter_policy(fmc)
    corporate = _put_corporate_policy(fmc, prefilter)
    _put_branch_policy(fmc, prefilter, corporate)


def _put_prefilter_policy(fmc: FmcState) -> Row:
    """Add the prefilter policy that both access policies use, and return it."""
    objects = partial(condition_of, fmc)
    prefilter = fmc.put(
        "prefilterpolicies",
        "Edge prefilter",
        defaultAction={"type": "PrefilterPolicyDefaultAction", "id": fmc.new_id(), "action": "ANALYZE_TUNNELS"},
        rules={"refType": "list", "type": "PrefilterRule"},
    )
    put_rule = partial(fmc.put_rule, prefilter)
    put_rule("fastpath-voice", action="FASTPATH", sourceInterfaces=objects("inside"), destinationPorts=objects("voice"))
    put_rule("block-gre", action="BLOCK", ruleType="TUNNEL", bidirectional=True, encapsulationPorts=["GRE"])
    return prefilter


def _put_corporate_policy(fmc: FmcState, prefilter: Row) -> Row:
    """Add the access policy of headquarters, whose rules have many sorts of condition, and return it."""
    objects = partial(condition_of, fmc)
    corporate = fmc.put_access_policy("Corporate", "BLOCK", prefilterPolicySetting=ref(prefilter))
    put_rule = partial(fmc.put_rule, corporate)
    put_rule("block-quarantine", "Mandatory", action="BLOCK", sourceDynamicObjects=objects("quarantine"))
    country = {"type": "Country", "id": "10", "name": "Antarctica"}
    put_rule(
        "block-countries", "Mandatory", action="BLOCK", sourceZones=objects("outside"), sourceNetworks=objects(country)
    )
    put_rule("monitor-servers", action="MONITOR", destinationNetworks=objects("servers"), logEnd=True)
    put_rule(
        "allow-web",
        category="Published",
        sourceZones=objects("outside"),
        destinationZones=objects("dmz"),
        destinationNetworks=objects("web-1", "web-v6"),
        destinationPorts=objects("web-ports"),
        ipsPolicy={"type": "IntrusionPolicy", "id": fmc.new_id(), "name": "Balanced Security and Connectivity"},
    )
    comment = {"date": f"{fmc.now:%Y-%m-%dT%H:%M:%S}.000+0000", "comment": "For the shop", "user": {"name": "alice"}}
    put_rule(
        "web-to-db",
        sourceNetworks=objects("web-1"),
        destinationNetworks=objects("db-servers"),
        destinationPorts=objects("postgres"),
        commentHistoryList=[comment],
    )
    put_rule(
        "admin-ssh",
        sourceNetworks=objects(address("10.10.99.0/24"), address("10.10.98.7")),
        destinationNetworks=objects("servers"),
        sourcePorts=objects(port(6, "1024-65535")),
        destinationPorts=objects(port(6, "22")),
        users=objects({"type": "RealmUserGroup", "id": fmc.new_id(), "name": "netops"}),
    )
    put_rule(
        "allow-ping",
        destinationPorts=objects("ping", {"type": "ICMPv4PortLiteral", "protocol": "1", "icmpType": "Any"}),
    )
    put_rule(
        "block-games",
        action="BLOCK_RESET",
        sourceZones=objects("inside"),
        applications={"applications": [{"type": "Application", "id": "9001", "name": "Example Game"}]},
        urls={"urlCategoriesWithReputation": [{"category": {"type": "URLCategory", "id": "games", "name": "Games"}}]},
        youTube={"siteKey": "FAKE-SECRET-site-key"},
    )
    put_rule(
        "old-tunnel", enabled=False, sourceNetworks=objects("fifth-hosts"), destinationPorts=objects(port(47), "esp")
    )
    return corporate


def _put_branch_policy(fmc: FmcState, prefilter: Row, corporate: Row) -> None:
    """Add the branch's access policy, in the branch's domain."""
    objects = partial(condition_of, fmc)
    branch = fmc.put_access_policy(
        "Branch", "INHERIT_FROM_PARENT", corporate, domain=BRANCH, prefilterPolicySetting=ref(prefilter)
    )
    put_rule = partial(fmc.put_rule, branch)
    put_rule(
        "branch-dns", "Mandatory", destinationNetworks=objects("dns-server"), destinationPorts=objects(port(17, "53"))
    )
    put_rule(
        "branch-printing",
        action="TRUST",
        destinationNetworks=objects("branch-printer"),
        vlanTags=objects({"type": "VlanTagLiteral", "startTag": 20, "endTag": 20}),
        timeRangeObjects=[reference_to(fmc, "until-2030")],
    )
    put_rule(
        "branch-updates",
        sourceNetworks=objects("branch-lan"),
        destinationNetworks=objects("updates"),
        urls=objects("partners"),
    )


def put_nat_policy(fmc: FmcState) -> None:
    """Add a NAT policy with one rule in each section, and assign it to the pair at headquarters."""
    reference = partial(reference_to, fmc)
    policy = fmc.put("ftdnatpolicies", "HQ NAT", rules={"refType": "list", "type": "FTDNatRule"})
    put_rule = partial(fmc.put_nat_rule, policy)
    put_rule(
        "BEFORE_AUTO",
        natType="STATIC",
        enabled=True,
        description="Keep database addresses inside the VPN",
        originalSource=reference("db-net"),
        translatedSource=reference("db-net"),
        originalDestinationPort=reference("postgres"),
        translatedDestinationPort=reference("postgres"),
        interfaceInTranslatedSource=False,
    )
    put_rule(
        "AUTO",
        type="FTDAutoNatRule",
        natType="STATIC",
        originalNetwork=reference("web-1"),
        translatedNetwork=reference("web-public"),
        originalPort=0,
        translatedPort=0,
        sourceInterface=reference("dmz"),
        destinationInterface=reference("outside"),
        interfaceInTranslatedNetwork=False,
    )
    put_rule(
        "AFTER_AUTO",
        natType="DYNAMIC",
        enabled=True,
        originalSource=reference("hq-net"),
        sourceInterface=reference("inside"),
        destinationInterface=reference("uplinks"),
        interfaceInTranslatedSource=True,
    )
    fmc.assign(policy, fmc.named("ftddevicehapairs", "hq-fw"))
