"""How UniFi's firewalls are found, and how its rules and networks are read."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import override

from analysis.firewall.engine.model import FirewallModel, RuleDetails
from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.services import parse_services
from analysis.firewall.engine.spans import NOTHING, Spans, point, union
from analysis.firewall.engine.traffic import STATES
from analysis.firewall.unifi import inward_rules
from analysis.firewall.unifi.firewall import UnifiFirewall
from analysis.firewall.unifi.site import has_delegated_prefix
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql

# What each condition that cannot be evaluated depends on.
_DOUBTS = {
    "destination_app": "the application",
    "destination_app_category": "the application",
    "destination_web": "the URL",
    "destination_web_category": "the URL",
    "source_region": "the country",
    "destination_region": "the country",
    "schedule": "the time of day (a schedule)",
    "icmp_type": "the ICMP type",
    "source_mac": "the source's MAC",
}
_ICMP_SERVICES = {"echo-request": "icmp/8", "echo-reply": "icmp/0"}
_ICMPV6_SERVICES = {"echo-request": "icmpv6/128", "echo-reply": "icmpv6/129"}
# UniFi shows these generated rules as matching everyone, but applies them by a list that it does not show.
_GUEST_PORTAL_RULES = ("Block Unauthorized Traffic", "Allow Hotspot Portal")


class UnifiModel(FirewallModel):
    """The model of UniFi gateways, with either the zone-based or the legacy firewall."""

    is_modelled = True
    preloaded_kinds = ("network", "wan")

    @override
    def find_firewalls(self, state: NetworkState, controllers: Collection[str]) -> list[UnifiFirewall]:
        """Return a firewall for each site that has networks."""
        networks_by_site = defaultdict(list)
        for network in state.entities_of("network"):
            if network.controller in controllers:
                networks_by_site[network.controller, network.site].append(network)
        return [
            UnifiFirewall(state, controller, site, networks)
            for (controller, site), networks in networks_by_site.items()
        ]

    @override
    def read_details(self, rule: EntityVersion) -> RuleDetails:
        """Return a rule's connection states and ICMP type, and whether the guest portal decides whom it matches."""
        conditions = rule["other_conditions"] or ()
        is_for_portal = rule["generated"] and rule.name in _GUEST_PORTAL_RULES
        # NOTHING does not mean that the rule matches nothing: without the condition, the field is not used.
        return RuleDetails(
            states=_connection_states(rule) if "state" in conditions else NOTHING,
            icmp_types=_icmp_types(rule) if "icmp_type" in conditions else NOTHING,
            doubts=["the guest portal"] if is_for_portal else [],
        )

    @override
    def describe_condition(self, name: str) -> str:
        return _DOUBTS.get(name) or super().describe_condition(name)

    @override
    def faces_internet(self, state: NetworkState, rule: EntityVersion) -> bool:
        return inward_rules.faces_internet(state, rule)

    @override
    def find_inward_rules(self, state: NetworkState, where: Sql) -> Iterable[Opening]:
        return inward_rules.find_inward_rules(state, where)

    @override
    def find_upnp_settings(self, state: NetworkState, where: Sql) -> list[EntityVersion]:
        return state.entities_where(["setting"], where.and_("""contains(attributes, '"upnp_enabled":true')"""))

    @override
    def vpn_port(self, network: EntityVersion) -> str | None:
        port = network.attributes.get("local_port")
        return str(port) if port else None

    @override
    def has_delegated_prefix(self, network: EntityVersion) -> bool:
        return has_delegated_prefix(network)


def _icmp_types(rule: EntityVersion) -> Spans:
    """Return the ICMP type that a rule matches, as services. Empty means not understood: only a ping's types are."""
    if rule["protocol"] in ("icmpv6", "ipv6-icmp"):
        type_name = rule.attributes.get("icmp_v6_typename") or rule.attributes.get("icmpv6_typename")
        services = _ICMPV6_SERVICES
    else:
        type_name = rule.attributes.get("icmp_typename")
        services = _ICMP_SERVICES
    service = services.get(str(type_name).lower().replace("_", "-"))
    if service is None:
        return NOTHING
    return parse_services(service) or NOTHING


def _connection_states(rule: EntityVersion) -> Spans:
    """Return the connection states that a rule matches, as a set of their numbers in `STATES`.

    It is empty, which means not understood, if the rule names a state that is not there.
    """
    if rule.attributes.get("connection_state_type") == "RESPOND_ONLY":
        names = ["established", "related"]
    else:
        # A legacy rule has a flag for each state, and a zone policy has a list.
        names = [name for name in STATES if rule.attributes.get(f"state_{name}")]
        names += [name.lower() for name in rule.attribute_texts("connection_states")]
    if any(name not in STATES for name in names):
        return NOTHING
    return union(point(STATES[name]) for name in names)
