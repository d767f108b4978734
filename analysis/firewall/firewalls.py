"""Every firewall that the store knows."""

from analysis.firewall.engine.flow import Firewall
from analysis.firewall.fmc import firewall as fmc
from analysis.firewall.unifi.firewall import unifi_firewalls
from analysis.query.network_state import NetworkState


def firewalls(state: NetworkState) -> list[Firewall]:
    state.preload(["network", "wan", *fmc.KINDS])
    has_fmc = "fmc" in state.context.snapshot.controller_types.values()
    return [*unifi_firewalls(state), *(fmc.fmc_firewalls(state) if has_fmc else ())]
