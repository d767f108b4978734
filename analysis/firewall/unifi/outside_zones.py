"""Which of UniFi's zones and rules face the internet."""

from analysis.query.network_state import EntityVersion, NetworkState

RULE_SETS_FROM_OUTSIDE = ("WAN_IN", "WAN_LOCAL", "WANv6_IN", "WANv6_LOCAL")


def built_in_name(zone: EntityVersion) -> str:
    """Such as external or gateway. Not every version gives the key."""
    return str(zone.attributes.get("zone_key", zone.name.lower()))


def outside_zones(state: NetworkState) -> set[str]:
    """Only UniFi's: what an FMC's zone is called proves nothing."""
    products = state.context.snapshot.controller_types
    return {
        zone.key
        for zone in state.all("zone")
        if products[zone.controller] == "unifi" and built_in_name(zone) == "external"
    }
