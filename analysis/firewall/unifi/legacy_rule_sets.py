"""UniFi's legacy firewall, which has a rule set for each sort of network and direction, such as LAN_IN."""

from collections.abc import Mapping
from dataclasses import replace

from analysis.firewall.engine.addresses import addresses_in
from analysis.firewall.engine.evaluation import Effect, Rule, built_in_rule
from analysis.firewall.engine.services import parse_services
from analysis.firewall.engine.spans import NOTHING, union
from analysis.firewall.engine.traffic import ESTABLISHED, Traffic
from analysis.firewall.unifi import implied_rules
from analysis.firewall.unifi.site import UnifiSite
from analysis.firewall.unifi.topology import Segment

_DNS = parse_services("53") or NOTHING
_DNS_DHCP_AND_ICMP = union(parse_services(service) or NOTHING for service in ("53", "udp/67", "icmp"))


def legacy_rule_lists(
    site: UnifiSite, rule_sets: Mapping[str, list[Rule]], source: Segment, destination: Segment, is_ipv6: bool
) -> list[list[Rule]]:
    """Return the rule sets that traffic meets between two segments, which must both have a role.

    Traffic for the gateway itself meets the source's LOCAL set. Other traffic meets the source's IN set, and then the
    destination's OUT set. A segment's role (LAN, GUEST or WAN) begins the name of its sets, as in LAN_IN or
    WANv6_LOCAL. `rule_sets` has the user's rules by those names.
    """
    version = "v6" if is_ipv6 else ""
    is_for_gateway = destination.role == "GATEWAY"
    direction = "LOCAL" if is_for_gateway else "IN"
    drops_the_rest = source.role == "WAN" or (source.role == "GUEST" and is_for_gateway)
    entering = _complete_rule_set(
        f"{source.role}{version}_{direction}",
        rule_sets,
        predefined=_predefined_rules(site, source, destination),
        default="block" if drops_the_rest else "allow",
    )

    leaving_name = f"{destination.role}{version}_OUT"
    if is_for_gateway or not rule_sets.get(leaving_name):
        return [entering]
    # What the first set allows must still get through the second, so "allow" becomes "pass" (on to the next list).
    passing = [replace(rule, effect="pass") if rule.effect == "allow" else rule for rule in entering]
    return [passing, _complete_rule_set(leaving_name, rule_sets, predefined=[], default="allow")]


def _complete_rule_set(
    name: str, rule_sets: Mapping[str, list[Rule]], predefined: list[Rule], default: Effect
) -> list[Rule]:
    """Return a rule set with the predefined rules in their place among the user's, and its default action last.

    `name` is that of the set, such as "LAN_IN", and `rule_sets` has the user's rules by such names.
    """
    before = []
    after = []
    for rule in rule_sets.get(name, ()):
        if rule.entity and rule.entity.attributes.get("after_predefined_rules"):
            after.append(rule)
        else:
            before.append(rule)
    return [*before, *predefined, *after, built_in_rule("the default action", default, policy=name)]


def _predefined_rules(site: UnifiSite, source: Segment, destination: Segment) -> list[Rule]:
    """Return the firewall's own rules between two segments, which its API does not list."""
    rules = implied_rules.isolation(source, destination) + implied_rules.port_forwards(site, source, destination)
    if source.role == "WAN":
        rules.append(built_in_rule("the predefined rule for replies", "allow", Traffic(state=ESTABLISHED)))
        if destination.role == "GATEWAY" and any(network["vpn_type"] for network in site.networks):
            rules.append(built_in_rule("the predefined rules for VPNs", "allow", doubt="whether it is that VPN's port"))
    elif source.role == "GUEST":
        rules += _predefined_guest_rules(site, destination)
    return rules


def _predefined_guest_rules(site: UnifiSite, destination: Segment) -> list[Rule]:
    """Return the firewall's own rules for traffic from a guest network."""
    guest_settings = site.setting_values("guest_access")
    has_portal = guest_settings.get("portal_enabled")
    rules = []
    if destination.role == "GATEWAY":
        rules.append(built_in_rule("the predefined rules for guests", "allow", Traffic(service=_DNS_DHCP_AND_ICMP)))
        if has_portal:
            rules.append(built_in_rule("the guest portal", "allow", doubt="whether it is the portal's port"))
    elif destination.role == "WAN":
        if has_portal:
            rules.append(built_in_rule("the guest portal", "block", doubt="whether the guest is authorized"))
    else:
        # The destination is a local network. Whether guests' DNS gets there depends on the firewall's version.
        dns = Traffic(service=_DNS)
        rules.append(built_in_rule("the predefined rule for guests' DNS", "allow", dns, doubt="the version"))
        subnets = [str(value) for name, value in guest_settings.items() if name.startswith("allowed_subnet")]
        if allowed := addresses_in(subnets):
            rules.append(built_in_rule("guests' pre-authorization access", "allow", Traffic(destination=allowed)))
        rules.append(built_in_rule("the predefined isolation of guests", "block"))
    return rules
