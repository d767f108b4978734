"""What the engine asks of a vendor. Code outside the vendor's folder gets it by `context.vendor(name).firewall`.

To model a vendor's firewalls, subclass `FirewallModel`, and have its `find_firewalls` return objects that follow the
`Firewall` protocol.
"""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from analysis.firewall.engine.evaluation import Judgement
from analysis.firewall.engine.flow import Flow
from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.spans import NOTHING, Spans
from analysis.firewall.engine.unmodelled import find_unmodelled_firewalls
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql


class Firewall(Protocol):
    """One place where traffic is filtered: a gateway, an appliance, or a pair or cluster that acts as one."""

    controller: str
    site: str
    name: str

    def is_called(self, name: str) -> bool:
        """Return whether a user who gives this name means this firewall."""
        ...

    def is_near(self, addresses: Spans) -> bool:
        """Return whether it has a network or a route, other than the default one, for any of the addresses."""
        ...

    def as_way_in(self, opening: Opening) -> Opening | None:
        """Return the opening with its addresses as this firewall has them.

        Return None unless this firewall applies it to traffic from the internet.
        """
        ...

    def routed_ways(self) -> Iterable[Opening]:
        """Return an opening for each rule that lets the internet reach public addresses behind this firewall."""
        ...

    def judge(self, flows: list[Flow]) -> list[Judgement]:
        """Return a judgement for each flow. Flows that are given together share one reading of the rules."""
        ...


@dataclass(frozen=True)
class RuleDetails:
    """What a firewall rule matches beyond its columns, as read from its vendor's attributes."""

    # The connection states that its condition `state` names. Empty if they are not understood.
    states: Spans = NOTHING
    # The ICMP services that its condition `icmp_type` names. Empty if they are not understood.
    icmp_types: Spans = NOTHING
    # Keys of objects of which one must hold the source too, besides what its column `sources` demands.
    source_objects: Sequence[str] = ()
    # The same for the destination.
    destination_objects: Sequence[str] = ()
    # Whether it also matches with its source and destination swapped.
    is_bidirectional: bool = False
    # The vendor's own names, among the rule's `other_conditions`, that the fields above account for.
    understood_conditions: Collection[str] = ()
    # Anything else that a match depends on, each in words that can follow "It depends on".
    doubts: Sequence[str] = ()


class FirewallModel:
    """How one vendor's firewalls are found, and how its rules and objects are read.

    This base class knows no vendor and claims nothing: every flow through its firewalls is UNDECIDED.
    """

    # Whether the vendor's rules are understood well enough to say what they do. A subclass sets it.
    is_modelled = False
    # The small kinds that its firewalls read whole. Those of all vendors are loaded in one query.
    preloaded_kinds: tuple[str, ...] = ()

    def find_firewalls(self, state: NetworkState, controllers: Collection[str]) -> Sequence[Firewall]:
        """Return the firewalls of these controllers, which are all of this vendor."""
        return find_unmodelled_firewalls(state, controllers)

    def read_details(self, rule: EntityVersion) -> RuleDetails:
        """Return what a firewall rule matches beyond its columns."""
        return RuleDetails()

    def describe_condition(self, name: str) -> str:
        """Return what a condition that cannot be evaluated depends on, such as "the URL"."""
        return f"its condition {name}"

    def treatment_of(self, rule: EntityVersion) -> Hashable:
        """Return a value that is equal for two firewall rules if they do the same to the traffic that they match."""
        return str(rule["action"])

    def faces_internet(self, state: NetworkState, rule: EntityVersion) -> bool:
        """Return whether a firewall rule is known to be written for traffic that comes from the internet."""
        return False

    def find_inward_rules(self, state: NetworkState, where: Sql) -> Iterable[Opening]:
        """Return an opening for each rule that says itself that it lets the internet in, in the sites of `where`.

        Where only a firewall's routes can tell which rules do, `Firewall.routed_ways` returns them instead.
        """
        return ()

    def find_upnp_settings(self, state: NetworkState, where: Sql) -> Iterable[EntityVersion]:
        """Return the settings that switch UPnP on, in the sites of `where`."""
        return ()

    def vpn_port(self, network: EntityVersion) -> str | None:
        """Return the port on which a VPN server listens, if it is known."""
        return None

    def has_delegated_prefix(self, network: EntityVersion) -> bool:
        """Return whether a network gets an IPv6 prefix from the provider, which is then not in its configuration."""
        return False

    def can_be_overridden(self, address_or_port_object: EntityVersion) -> bool:
        """Return whether an object may have other members on some firewall than those that are stored with it."""
        return False


NOT_MODELLED = FirewallModel()
