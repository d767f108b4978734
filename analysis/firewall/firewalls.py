"""Every firewall that the store knows."""

from analysis.firewall.engine.flow import Firewall
from analysis.firewall.fmc import firewall as fmc
from analysis.firewall.unifi.firewall import unifi_firewalls
from analysis.query.network_state import Moment


def firewalls(moment: Moment) -> list[Firewall]:
    moment.preload(["network", "wan", *fmc.KINDS])
    has_fmc = "fmc" in moment.context.snapshot.products.values()
    return [*unifi_firewalls(moment), *(fmc.fmc_firewalls(moment) if has_fmc else ())]
