"""The firewall of a vendor that has no model. It can be chosen for a flow, and then declines to give a verdict."""

from collections.abc import Collection

from analysis.firewall.engine.addresses import addresses_in
from analysis.firewall.engine.evaluation import Judgement
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.spans import Spans, intersect, union
from analysis.query.network_state import NetworkState
from analysis.text.letter_case import fold

# A site for which one of these is collected may route or filter traffic.
_SIGNS_OF_A_FIREWALL = ("network", "firewall_rule", "nat_rule", "port_forward")


def find_unmodelled_firewalls(state: NetworkState, controllers: Collection[str]) -> list[UnmodelledFirewall]:
    """Return a firewall for each site of these controllers that may have one.

    That is a site, not yet retired, whose networks, rules or port forwards are collected.
    """
    # A report or notification may be confined to some controllers, so that it tells nothing of the others.
    if confined_to := state.context.confined_to:
        controllers = set(controllers).intersection(confined_to)
    sites = set()
    for feed in state.context.snapshot.feeds:
        is_retired = feed.retired_at is not None and feed.retired_at <= state.time_or_now
        if feed.controller in controllers and feed.kind in _SIGNS_OF_A_FIREWALL and not is_retired:
            sites.add(feed.site_key)
    return [UnmodelledFirewall(state, controller, site) for controller, site in sorted(sites)]


class UnmodelledFirewall:
    """Stands for whatever filters a site's traffic, so that another vendor's firewall does not answer in its place.

    It follows the protocol `Firewall`.
    """

    def __init__(self, state: NetworkState, controller: str, site: str) -> None:
        self._state = state
        self.controller = controller
        self.site = site
        self._site_name = state.context.snapshot.site_names.get((controller, site), site)
        self.name = f"{controller}/{self._site_name}" if self._site_name else controller

    def is_called(self, name: str) -> bool:
        """Return whether the name is that of its controller, its site, or both."""
        return fold(name) in (fold(self.name), fold(self.controller), fold(self._site_name))

    def is_near(self, addresses: Spans) -> bool:
        """Return whether a network of its site holds any of the addresses."""
        networks = self._state.entities_in_site("network", self.controller, self.site)
        subnets = union(addresses_in([network["subnet"], network["ipv6_subnet"]]) for network in networks)
        return bool(intersect(addresses, subnets))

    def as_way_in(self, opening: Opening) -> None:
        """Return None, because it is not known which openings it applies."""

    def routed_ways(self) -> list[Opening]:
        """Return no openings, because its rules are not understood."""
        return []

    def judge(self, flows: list[Flow]) -> list[Judgement]:
        """Return an UNDECIDED judgement for each flow."""
        vendor = self._state.context.vendor(self.controller)
        obstacle = f"the firewall of {self.controller} ({vendor.title}) is not modelled, so its rules cannot be judged"
        return [Judgement(obstacles=[obstacle]) for _ in flows]
