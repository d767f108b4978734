"""Which firewall a flow is meant to cross."""

from analysis.answers.question import Context
from analysis.firewall.engine.endpoints import Endpoint
from analysis.firewall.engine.model import Firewall
from analysis.firewall.engine.spans import subtract
from analysis.firewall.engine.traffic import IPV6
from analysis.text.phrases import unknown
from store.errors import BadArgumentError


def firewalls_meant(known: list[Firewall], name: str, ends: list[Endpoint], context: Context) -> list[Firewall]:
    """The one named; else those that are near both ends, or failing that near one."""
    if name:
        if not (named := [one for one in known if one.is_called(name)]):
            raise unknown("firewall", name, (one.name for one in known))
        known = named
    if known and not (known := [one for one in known if all(_is_same_network(context, one, end) for end in ends)]):
        raise BadArgumentError(
            "The ends and the firewall are in different groups or sites, where addresses mean other things."
        )
    if len(known) < 2:
        return known

    def named_in(one: Firewall) -> int:
        return sum(
            any((item.controller, item.site) == (one.controller, one.site) for item in end.items) for end in ends
        )

    most_named = max(map(named_in, known))

    def nearness(one: Firewall) -> tuple[int, int]:
        near = sum(not end.is_open and one.is_near(end.addresses) for end in ends)
        # A site that an end was named in comes before a site that only has such addresses.
        return (named_in(one) == most_named or context.vendor(one.controller).sites_inherit), 3 * near + named_in(one)

    scores = list(map(nearness, known))
    best = [one for one, score in zip(known, scores, strict=True) if score == max(scores)]
    return _for_an_ipv6_object(best, ends) or best


def _for_an_ipv6_object(tied: list[Firewall], ends: list[Endpoint]) -> list[Firewall]:
    """Where an end is an object with only IPv6 addresses, return the firewalls of its controller that have IPv6."""
    owners = {item.controller for end in ends if not subtract(end.addresses, IPV6) for item in end.items}
    return [one for one in tied if one.controller in owners and one.is_near(IPV6)]


def _is_same_network(context: Context, firewall: Firewall, end: Endpoint) -> bool:
    """Whether an end that was given by name has that address as this firewall sees it."""
    groups = context.snapshot.address_groups
    items = [item for item in end.items if groups[item.controller] == groups[firewall.controller]]
    if end.items and not items:
        return False
    sites = {(item.controller, item.site) for item in items if context.vendor(item.controller).sites_are_networks}
    is_elsewhere = (
        sites
        and context.vendor(firewall.controller).sites_are_networks
        and (firewall.controller, firewall.site) not in sites
    )
    # Another site's machine may be reached over a VPN, but not if this site uses the same address.
    return not (is_elsewhere and firewall.is_near(end.addresses))
