"""What questions must know of each type of controller. Nothing else in `analysis` tests a vendor's name."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from analysis.dependencies import fmc as fmc_dependencies
from analysis.dependencies import unifi as unifi_dependencies
from analysis.dependencies.relation import Relation
from analysis.firewall.engine.model import NOT_MODELLED, FirewallModel
from analysis.firewall.fmc import narrowing_attributes as fmc_conditions
from analysis.firewall.fmc.model import FmcModel
from analysis.firewall.unifi import narrowing_attributes as unifi_conditions
from analysis.firewall.unifi.model import UnifiModel
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.rule_conditions import RuleVersion, non_empty_attributes

# Given the network and one entity, such as a VLAN, it yields the things that depend on that entity.
DependentFinder = Callable[[NetworkState, EntityVersion], Iterable[Relation]]


@dataclass(frozen=True, eq=False)
class Vendor:
    """How one type of controller differs from the others. The defaults claim as little as possible."""

    # The controller's `type` in the config.
    name: str
    # What people call it.
    title: str
    # Whether each site is a network of its own, in which a key or an address means something else than in the next.
    sites_are_networks: bool = True
    # Whether its sites form a tree, named like paths, in which each uses the rules and objects of those above it.
    sites_inherit: bool = False
    # Whether it manages one machine, of which everything else that it lists is a part.
    is_one_server: bool = False
    # Whether its devices are firewalls that get their rules from assigned policies, by deployment.
    deploys_policies: bool = False
    # A phrase for answers: the configuration that may use its objects, zones and interfaces, but is not collected.
    uncollected_users: str = ""
    # Regular expressions for the types of its log entries that tell of an upgrade, and of a reboot.
    upgrade_events: str = ""
    reboot_events: str = ""
    # How its firewalls treat traffic. Without a model, no flow through them gets a verdict.
    firewall: FirewallModel = NOT_MODELLED
    # Returns, by path, those attributes of a rule that may narrow what it matches: {"schedule.mode": "EVERY_DAY"}.
    narrowing_attributes: Callable[[RuleVersion], dict[str, Any]] = non_empty_attributes
    # By the kind of an entity, a function that finds those of its dependents that only this vendor's attributes show.
    dependent_finders: Mapping[str, DependentFinder] = field(default_factory=dict)


VENDORS = [
    Vendor(
        "unifi",
        "UniFi",
        upgrade_events=r"(device|network|console)_updated(_v?\d+)?|evt_[a-z]+_upgraded",
        reboot_events=r"device_restarted(_v?\d+)?|evt_[a-z]+_restarted(unknown)?",
        firewall=UnifiModel(),
        narrowing_attributes=unifi_conditions.narrowing_attributes,
        dependent_finders=unifi_dependencies.FINDERS,
    ),
    Vendor("unraid", "Unraid", sites_are_networks=False, is_one_server=True),
    Vendor(
        "fmc",
        "FMC",
        sites_are_networks=False,
        sites_inherit=True,
        deploys_policies=True,
        uncollected_users="platform settings, remote access VPN, ACLs, dynamic routing",
        firewall=FmcModel(),
        narrowing_attributes=fmc_conditions.narrowing_attributes,
        dependent_finders=fmc_dependencies.FINDERS,
    ),
]


def find_vendor(name: str) -> Vendor:
    """Return the vendor of a controller type. One that a later release wrote into the store gets the defaults."""
    for vendor in VENDORS:
        if vendor.name == name:
            return vendor
    return Vendor(name, title=name)
