"""Every firewall that the store knows."""

from store.asking.moment import Moment
from store.flows import fmc
from store.flows.flow import Firewall
from store.flows.unifi import unifi_firewalls


def firewalls(moment: Moment) -> list[Firewall]:
    moment.preload(["network", "wan", *fmc.KINDS])
    has_fmc = "fmc" in moment.context.snapshot.products.values()
    return [*unifi_firewalls(moment), *(fmc.fmc_firewalls(moment) if has_fmc else ())]
