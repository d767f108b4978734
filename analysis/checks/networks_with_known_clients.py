"""The networks whose clients are collected. Only in these can a check know who holds an address."""

from typing import NamedTuple

from analysis.firewall.engine.addresses import addresses_in
from analysis.firewall.engine.spans import Spans, intersect
from analysis.query.address_spaces import may_join
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState


class WatchedNetwork(NamedTuple):
    """A network whose clients are collected, with the addresses of its subnet."""

    network: EntityVersion
    subnet: Spans


def watched_networks(state: NetworkState) -> list[WatchedNetwork]:
    """Return the inside networks whose clients are collected, of every controller and not only those asked about."""
    feeds = state.context.snapshot.feeds
    sites = {feed.site_key for feed in feeds if feed.kind == "client" and feed.first_good_at}
    watched = []
    # A new state for the same time, because `state` is limited to the controllers and sites that were asked about.
    for network in NetworkState(state.context, state.at).entities_of("network"):
        if (network.controller, network.site) in sites and network["purpose"] in ("lan", "guest"):
            watched.append(WatchedNetwork(network, addresses_in([network["subnet"]])))
    return watched


def networks_containing(
    state: NetworkState, watched: list[WatchedNetwork], controller: str, address: Spans
) -> list[EntityVersion]:
    """Return the watched networks in which `address` could lie. `controller` is the one that names the address.

    Only the networks of controllers that share an address space with that one count.
    """
    return [
        network
        for network, subnet in watched
        if may_join(state.context.snapshot, controller, network.controller) and intersect(address, subnet)
    ]
