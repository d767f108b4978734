"""What questions must know of each type of controller. Nothing else in `analysis` tests a vendor's name."""

from dataclasses import dataclass


@dataclass(frozen=True)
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
    # Configuration that may use its objects, zones and interfaces, and that is not collected.
    uncollected_users: str = ""
    # Regular expressions for the types of its log entries that tell of an upgrade, and of a reboot.
    upgrade_events: str = ""
    reboot_events: str = ""


VENDORS = [
    Vendor(
        "unifi",
        "UniFi",
        upgrade_events=r"(device|network|console)_updated(_v?\d+)?|evt_[a-z]+_upgraded",
        reboot_events=r"device_restarted(_v?\d+)?|evt_[a-z]+_restarted(unknown)?",
    ),
    Vendor("unraid", "Unraid", sites_are_networks=False, is_one_server=True),
    Vendor(
        "fmc",
        "FMC",
        sites_are_networks=False,
        sites_inherit=True,
        deploys_policies=True,
        uncollected_users="platform settings, remote access VPN, ACLs, dynamic routing",
    ),
]


def find_vendor(name: str) -> Vendor:
    """Return the vendor of a controller type. One that a later release wrote into the store gets the defaults."""
    return next((vendor for vendor in VENDORS if vendor.name == name), Vendor(name, name))
