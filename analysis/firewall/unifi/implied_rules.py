"""What a UniFi site does to traffic without a firewall rule to show for it, put into the form of rules.

Much of it happens on switches and access points, or depends on more than addresses and ports. Such a rule has a doubt,
which says in words what it depends on. It matches nothing for certain: it never decides a flow alone, but makes the
verdict UNDECIDED if the rule that would decide does the opposite.
"""

from collections.abc import Iterator
from typing import Any

from analysis.firewall.engine.addresses import ANYWHERE, addresses_in
from analysis.firewall.engine.evaluation import Rule, built_in_rule
from analysis.firewall.engine.rules import EFFECTS
from analysis.firewall.engine.services import ANY_SERVICE, parse_protocol, parse_services
from analysis.firewall.engine.spans import Spans, intersect, subtract
from analysis.firewall.engine.traffic import NEW, Traffic
from analysis.firewall.unifi.site import UnifiSite
from analysis.firewall.unifi.topology import Segment
from analysis.query.entity_version import EntityVersion

# The attributes in which each end of a switch ACL lists what it matches.
_ACL_LISTS = ("specific_mac_addresses", "ips_or_subnets", "network_ids")
_WHICH_SWITCHES = "which switches it crosses"


def within_network(site: UnifiSite, network: EntityVersion) -> list[Rule]:
    """Return the rules for traffic between two machines of one network, which does not reach the gateway.

    The last rule allows whatever the others do not block.
    """
    rules = [*_client_blocks(site), *_switch_acls(site, network)]
    for wlan in site.enabled("wlan"):
        if wlan["network"] == network.key and (wlan.attributes.get("l2_isolation") or wlan["guest"]):
            doubt = "whether an end is on that Wi-Fi"
            rules.append(built_in_rule(f"client isolation on {wlan.name}", "block", doubt=doubt))
    switching = site.setting("global_switch")
    isolated_networks = switching.attribute_texts("acl_device_isolation") if switching else []
    if network["purpose"] == "guest" or network.key in isolated_networks:
        rules.append(built_in_rule(f"device isolation on {network.name}", "block", doubt=_WHICH_SWITCHES))
    rules.append(built_in_rule(f"both ends being in {network.name}, where the gateway does not see it", "allow"))
    return rules


def before_the_firewall(site: UnifiSite, source: Segment, destination: Segment) -> list[Rule]:
    """Return the rules that routed traffic meets before the firewall's own."""
    rules = list(_client_blocks(site))
    rules += _switch_acls(site, within=None)
    rules += _redirections(site, source)
    rules += _traffic_rules(site, destination)
    if source.network and destination.network and site.setting_values("global_switch").get("acl_l3_isolation"):
        rules.append(built_in_rule("layer 3 isolation on the switches", "block", doubt=_WHICH_SWITCHES))
    return rules


def isolation(source: Segment, destination: Segment) -> list[Rule]:
    """Return the rule, if any, by which the source's network is cut off from the internet or from other networks."""
    network = source.network
    if not network or destination.role == "GATEWAY":
        return []
    if destination.role == "WAN":
        if network.attributes.get("internet_access_enabled") is False:
            return [built_in_rule(f"internet access being off for {network.name}", "block")]
    elif network.attributes.get("network_isolation_enabled"):
        # The role is None for a VPN and for addresses that lie nowhere known. The network is None unless the addresses
        # are directly connected.
        is_local_network = destination.role and destination.network
        doubt = "" if is_local_network else "whether isolation covers that destination"
        return [built_in_rule(f"the network isolation of {network.name}", "block", doubt=doubt)]
    return []


def port_forwards(site: UnifiSite, source: Segment, destination: Segment) -> list[Rule]:
    """Return the rules by which port forwards let the internet reach their inside addresses."""
    if source.role != "WAN" or destination.role in ("WAN", "GATEWAY"):
        return []
    stored_by_key = {forward.key: forward for forward in site.entities("port_forward")}
    rules = []
    for forward in site.forwards:
        # `allowed_from` may be a group whose content is only partly known, so it gives certain and possible sources.
        allowed_from = site.objects.addresses([stored_by_key[forward.key]["allowed_from"] or "0.0.0.0/0"])
        traffic = Traffic(destination=addresses_in([forward.inside_ip]), service=forward.inside_service)
        certain = traffic._replace(source=allowed_from.certain)
        possible = traffic._replace(source=allowed_from.possible)
        rules.append(Rule(f"the port forward {forward.name}", "allow", certain, possible, allowed_from.doubts))
    return rules


def _client_blocks(site: UnifiSite) -> Iterator[Rule]:
    """Yield rules against traffic from and to each blocked client. Its address may be another's by now."""
    for client in site.blocked_clients:
        if addresses := addresses_in([client["ip"], client["fixed_ip"]]):
            for traffic in (Traffic(source=addresses), Traffic(destination=addresses)):
                yield built_in_rule(f"the block on {client.name}", "block", traffic, f"whether this is {client.name}")


def _switch_acls(site: UnifiSite, within: EntityVersion | None) -> Iterator[Rule]:
    """Yield a rule for each switch ACL that may block traffic within a network, or, with None, between networks."""
    for acl in site.enabled("acl_rule"):
        # An ACL that allows traffic does not get it past the gateway's rules, so only the others matter.
        if acl["action"] == "allow":
            continue
        # An ACL by MAC acts only within its own network.
        if acl["type"] == "mac" and (within is None or acl["network"] not in (None, within.key)):
            continue
        sources = [*acl.attribute_texts("traffic_source", name) for name in _ACL_LISTS]
        destinations = [*acl.attribute_texts("traffic_destination", name) for name in _ACL_LISTS]
        traffic = Traffic(
            source=_possible_addresses(site, sources), destination=_possible_addresses(site, destinations)
        )
        yield built_in_rule(f"the switch ACL {acl.name}", "block", traffic, _WHICH_SWITCHES)


def _redirections(site: UnifiSite, source: Segment) -> Iterator[Rule]:
    """Yield a rule of unknown effect for each destination NAT rule that may send the source's traffic elsewhere."""
    for nat_rule in site.enabled("nat_rule"):
        if nat_rule["type"] != "dnat" or not _may_enter_by(site, source, nat_rule["in_interface"]):
            continue
        # Both are sets of services (a protocol with a port), so they can be intersected: all of TCP and port 53 give
        # tcp/53. What cannot be parsed is taken to match anything.
        protocols = parse_protocol(nat_rule["protocol"]) or ANY_SERVICE
        ports = parse_services(nat_rule["destination_ports"] or "all") or ANY_SERVICE
        destinations = addresses_in([nat_rule["destination"]]) or ANYWHERE
        new_destination = nat_rule["translated_ip"]
        traffic = Traffic(
            source=addresses_in([nat_rule["source"]]) or ANYWHERE,
            # What is bound there anyway is not redirected.
            destination=subtract(destinations, addresses_in([new_destination])),
            service=intersect(protocols, ports),
            state=NEW,
        )
        yield built_in_rule(
            f"the NAT rule {nat_rule.name}", "unknown", traffic, f"its redirection to {new_destination}"
        )


def _may_enter_by(site: UnifiSite, source: Segment, network_key: str | None) -> bool:
    """Return whether traffic from a segment may enter the gateway by a network's interface. None is any.

    The internet may enter by any interface but that of an inside network. Where the segment's network is not known, as
    behind a static route, any interface is possible.
    """
    if not network_key:
        return True
    if source.network:
        return source.network.key == network_key
    if source.role == "WAN":
        return not any(network.key == network_key and network["purpose"] != "wan" for network in site.networks)
    return True


def _traffic_rules(site: UnifiSite, destination: Segment) -> Iterator[Rule]:
    """Yield a rule for each traffic rule that may allow or block traffic to the destination."""
    for traffic_rule in site.enabled("traffic_rule"):
        is_speed_limit = traffic_rule.attribute("bandwidth_limit", "enabled") is True
        if is_speed_limit or not _may_aim_at(traffic_rule, destination):
            continue
        clients = traffic_rule["applies_to"] or []
        traffic = Traffic(
            source=ANYWHERE if "all_clients" in clients else _possible_addresses(site, clients),
            destination=_possible_addresses(site, _destinations_of(traffic_rule)),
            state=NEW,
        )
        # Every traffic rule gets a doubt, so none matches for certain: `traffic` is only the most that it may match.
        if traffic_rule.attribute("schedule", "mode") in (None, "ALWAYS"):
            doubt = f"its match on {traffic_rule['matches']}"
        else:
            doubt = "the time of day (a schedule)"
        effect = EFFECTS.get(traffic_rule["action"], "unknown")
        yield built_in_rule(f"the traffic rule {traffic_rule.name}", effect, traffic, doubt)


def _may_aim_at(traffic_rule: EntityVersion, destination: Segment) -> bool:
    """Return whether a traffic rule's sort of target can lie in a segment."""
    if destination.role == "GATEWAY":
        return False
    if traffic_rule["matches"] == "ip":
        return True
    if traffic_rule["matches"] == "local_network":
        return destination.role != "WAN"
    # Apps, domains and regions are on the internet.
    return destination.role == "WAN"


def _destinations_of(traffic_rule: EntityVersion) -> list[str]:
    """Return the addresses, ranges or keys of networks that a traffic rule aims at. Other targets name none.

    UniFi lists them as `ip_addresses`: [{"ip_or_subnet": "10.0.0.0/24"}] and `ip_ranges`: [{"ip_start": "10.0.0.5",
    "ip_stop": "10.0.0.9"}].
    """
    if traffic_rule["matches"] == "local_network":
        return traffic_rule.attribute_texts("network_ids")
    if traffic_rule["matches"] != "ip":
        return []
    addresses = [str(entry.get("ip_or_subnet")) for entry in _entries(traffic_rule, "ip_addresses")]
    ranges = [f"{entry.get('ip_start')}-{entry.get('ip_stop')}" for entry in _entries(traffic_rule, "ip_ranges")]
    return addresses + ranges


def _entries(entity: EntityVersion, attribute: str) -> list[dict[str, Any]]:
    """Return the JSON objects in an attribute that should be a list of them."""
    value = entity.attribute(attribute)
    if not isinstance(value, list):
        return []
    return [entry for entry in value if isinstance(entry, dict)]


def _possible_addresses(site: UnifiSite, members: list[str]) -> Spans:
    """Return the most that some addresses, networks and clients can stand for. No members mean any address."""
    if not members:
        return ANYWHERE
    return site.objects.addresses(members).possible
