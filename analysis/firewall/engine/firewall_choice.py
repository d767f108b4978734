"""Chooses the firewall that a user's flow is meant to cross.

A flow's ends are its source and its destination. A firewall is near an end if it has a network or a route for it. An
end is named if the user gave an entity's name for it, and not an address.
"""

from typing import NamedTuple

from analysis.answers.context import Context
from analysis.firewall.engine.addresses import IPV6
from analysis.firewall.engine.endpoints import Endpoint
from analysis.firewall.engine.model import Firewall
from analysis.firewall.engine.spans import is_within
from analysis.text.choices import unknown_choice_error
from store.errors import BadArgumentError


class _Fit(NamedTuple):
    """How well a firewall fits the two ends of a flow. Higher is better, and an earlier field outweighs a later."""

    # A site in which an end was named comes before a site that only has such addresses.
    is_in_named_site: bool
    # How many of the ends it has a network or a route for.
    near_ends: int
    # How many of the ends were named by an entity of its site.
    named_ends: int


def choose_firewalls(context: Context, firewalls: list[Firewall], name: str, ends: list[Endpoint]) -> list[Firewall]:
    """Return the firewalls that could be meant, which is one if the choice is clear.

    That is the one with this name, if a name is given. Otherwise it is those that are near both ends, or failing
    that near one.
    """
    if name:
        named = [firewall for firewall in firewalls if firewall.is_called(name)]
        if not named:
            raise unknown_choice_error("firewall", name, (firewall.name for firewall in firewalls))
        firewalls = named
    if not firewalls:
        return []

    candidates = [firewall for firewall in firewalls if all(_shares_addresses(context, firewall, end) for end in ends)]
    if not candidates:
        raise BadArgumentError(
            "The ends and the firewall are in different groups or sites, where addresses mean other things."
        )
    if len(candidates) == 1:
        return candidates
    best = _best_fitting(context, candidates, ends)
    return _for_an_ipv6_object(best, ends) or best


def _best_fitting(context: Context, firewalls: list[Firewall], ends: list[Endpoint]) -> list[Firewall]:
    """Return the firewalls that best fit the source and the destination of a flow; several if they tie.

    An end is "named" in a firewall's site if it was given as an entity of that site, and "near" if the firewall has a
    network or a route for it. Being in the site that names the most ends counts first, then near ends, then named ones.
    """
    max_named_ends = max(_count_named_ends(firewall, ends) for firewall in firewalls)
    fits = {}
    for firewall in firewalls:
        named_ends = _count_named_ends(firewall, ends)
        # An open end is "internet" or "any", which is near no firewall in particular.
        near_ends = sum(1 for end in ends if not end.is_open and firewall.is_near(end.addresses))
        # An FMC's domains inherit objects, so there the site of an object says nothing about which firewall uses it.
        is_in_named_site = named_ends == max_named_ends or context.vendor(firewall.controller).sites_inherit
        fits[firewall] = _Fit(is_in_named_site, near_ends, named_ends)
    best_fit = max(fits.values())
    return [firewall for firewall, fit in fits.items() if fit == best_fit]


def _count_named_ends(firewall: Firewall, ends: list[Endpoint]) -> int:
    """Return how many of the ends were named by an entity in the firewall's own site."""
    site = (firewall.controller, firewall.site)
    return sum(1 for end in ends if any((entity.controller, entity.site) == site for entity in end.entities))


def _for_an_ipv6_object(tied: list[Firewall], ends: list[Endpoint]) -> list[Firewall]:
    """Where an end is an object with only IPv6 addresses, return the firewalls of its controller that have IPv6.

    This breaks a tie between firewalls that fit equally well. The result is empty if it does not apply.
    """
    ipv6_ends = [end for end in ends if is_within(end.addresses, IPV6)]
    controllers = {entity.controller for end in ipv6_ends for entity in end.entities}
    return [firewall for firewall in tied if firewall.controller in controllers and firewall.is_near(IPV6)]


def _shares_addresses(context: Context, firewall: Firewall, end: Endpoint) -> bool:
    """Return whether an end's addresses mean the same machines to this firewall as where the end was named.

    Private addresses repeat: 192.168.1.5 is another machine in another address group of controllers, and in another
    site of a vendor whose sites are separate networks. An end that was given as an address fits every firewall.
    """
    if not end.entities:
        return True
    groups = context.snapshot.address_groups
    entities = [entity for entity in end.entities if groups[entity.controller] == groups[firewall.controller]]
    if not entities:
        return False
    if not context.vendor(firewall.controller).sites_are_networks:
        return True
    # The sites in which the end was named, leaving out those of a vendor whose sites share their addresses.
    sites_of_end = {
        (entity.controller, entity.site) for entity in entities if context.vendor(entity.controller).sites_are_networks
    }
    if not sites_of_end or (firewall.controller, firewall.site) in sites_of_end:
        return True
    # Another site's machine may be reached over a VPN, but not if this site uses the same address.
    return not firewall.is_near(end.addresses)
