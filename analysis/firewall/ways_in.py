"""Every way from the internet to the inside, each with the firewall that it passes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from analysis.firewall.engine.addresses import IPV4_INTERNET, addresses_in
from analysis.firewall.engine.evaluation import Judgement
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.model import Firewall
from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.spans import Spans
from analysis.firewall.firewalls import controllers_by_model, find_firewalls, note_unmodelled
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, fetch, has_fields


class Way(NamedTuple):
    """An opening that faces the internet, with the firewall whose rules decide who may use it."""

    opening: Opening
    # None if no firewall is known to apply it.
    firewall: Firewall | None


def find_ways_in(state: NetworkState, where: Sql, openings: list[Opening]) -> list[Way]:
    """Return those of the openings that face the internet, then the ways in that need no address translation.

    `openings` are port forwards and NAT rules. The ways without translation are VPN servers and firewall rules that
    allow the internet in. They are sought in the sites that `where` selects. If the firewall of one of those sites is
    not modelled, `state.unjudged` says so.
    """
    firewalls_by_controller = defaultdict(list)
    # A new state, which is not limited to a selection as `state` may be.
    for firewall in find_firewalls(NetworkState(state.context, state.at)):
        firewalls_by_controller[firewall.controller].append(firewall)

    ways = []
    for opening in openings:
        ways += _ways_through(state, opening, firewalls_by_controller[opening.controller])

    sites = _selected_sites(state, where)
    every_firewall = [*firewalls for firewalls in firewalls_by_controller.values()]
    selected_firewalls = [firewall for firewall in every_firewall if (firewall.controller, firewall.site) in sites]
    note_unmodelled(state, (firewall.controller for firewall in selected_firewalls))
    for firewall in selected_firewalls:
        ways += [Way(opening, firewall) for opening in dict.fromkeys(firewall.routed_ways())]

    ways += [Way(opening, None) for opening in _vpn_servers(state, where)]
    for model, controllers in controllers_by_model(state.context).items():
        inward_rules = model.find_inward_rules(state, where.and_in("controller", controllers))
        ways += [Way(opening, None) for opening in inward_rules]
    return ways


def judge_ways(ways_and_services: list[tuple[Way, Spans]]) -> list[Judgement | None]:
    """Return, for each way and service, what the way's firewall does with that service from the internet.

    It is None where the firewall or the inside address is not known.
    """
    # A firewall is given all its flows at once, so that it reads its rules only once.
    # Each flow is kept by its index in `ways_and_services`, to put the judgements back in that order.
    flows_by_firewall: dict[Firewall, dict[int, Flow]] = defaultdict(dict)
    for index, (way, service) in enumerate(ways_and_services):
        inside = _addresses_in_list(way.opening.inside_ip)
        if way.firewall and inside:
            sources = _addresses_in_list(way.opening.allowed_from) or IPV4_INTERNET
            flows_by_firewall[way.firewall][index] = Flow(sources, inside, service)

    judgements: list[Judgement | None] = [None] * len(ways_and_services)
    for firewall, flows in flows_by_firewall.items():
        for index, judgement in zip(flows, firewall.judge(list(flows.values())), strict=True):
            judgements[index] = judgement
    return judgements


def find_upnp_settings(state: NetworkState, where: Sql) -> list[EntityVersion]:
    """Return the settings that let programs inside open ways of their own, which are not collected."""
    settings: list[EntityVersion] = []
    for model, controllers in controllers_by_model(state.context).items():
        settings += model.find_upnp_settings(state, where.and_in("controller", controllers))
    return settings


def _ways_through(state: NetworkState, opening: Opening, firewalls: list[Firewall]) -> list[Way]:
    """Return a way for each of a controller's firewalls that applies the opening towards the internet.

    If no firewall is known to apply it, one way without a firewall is returned, so that the opening is still reported.
    The result is empty only where it is certain that no firewall applies it.
    """
    ways = []
    for firewall in firewalls:
        if applied := firewall.as_way_in(opening):
            ways.append(Way(applied, firewall))
    if ways:
        return ways
    vendor = state.context.vendor(opening.controller)
    # An FMC's NAT rule acts only on the firewalls that its policy is assigned to. If every assignment was read and no
    # firewall applies the rule towards the internet, it is no way in.
    follows_assignments = vendor.deploys_policies and vendor.firewall.is_modelled
    if follows_assignments and state.is_fully_collected(opening.controller, "policy_assignment"):
        return []
    return [Way(opening, None)]


def _selected_sites(state: NetworkState, where: Sql) -> set[tuple[str, str]]:
    """Return the controller and site of each feed that a condition on entities selects."""
    # The condition may name the column `key`, which feeds lack, so an empty one is added.
    query = t"SELECT controller, site FROM (SELECT *, '' AS key FROM internal.feed) WHERE {where}"
    return set(fetch(state.context.snapshot, query))


def _vpn_servers(state: NetworkState, where: Sql) -> Iterator[Opening]:
    """Yield an opening for each VPN server that is enabled."""
    for network in state.entities_where(["network"], where.and_(has_fields(purpose="vpn_server"))):
        if network["enabled"] is not False:
            yield Opening(
                network.controller,
                network.site,
                network.kind,
                network.key,
                network.name,
                protocol=network["vpn_type"],
                public_ports=state.context.vendor(network.controller).firewall.vpn_port(network),
                inside_ip=network["subnet"],
            )


def _addresses_in_list(text: str | None) -> Spans:
    """Return the addresses in a text that has commas between them. Names in it are passed over."""
    return addresses_in((text or "").split(","))
