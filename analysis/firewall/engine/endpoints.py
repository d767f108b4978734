"""The addresses that a source or destination means."""

import re
from typing import NamedTuple

from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.spans import Spans
from analysis.firewall.engine.traffic import ANYWHERE, INTERNET, addresses_of, all_addresses, describe_addresses
from analysis.query.lookup import all_called
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.selection import Selection
from analysis.query.sql import Sql, in_
from analysis.text.phrases import listed
from store.addresses import parse_ip
from store.errors import BadArgumentError

_KINDS = ["client", "container", "device", "network", "address_object"]
_OUTSIDE = ("internet", "the internet", "outside", "wan")
_ANYWHERE = ("any", "anywhere")
_VLAN = re.compile(r"vlan ?([0-9]{1,4})", re.IGNORECASE)


class Endpoint(NamedTuple):
    addresses: Spans
    shown: str
    # What it was named by.
    items: list[EntityVersion]
    # True for the internet and for any, which take their IP version from the other end.
    is_open: bool = False


def endpoint(state: NetworkState, selection: Selection, argument: str, text: str) -> Endpoint:
    if addresses := addresses_of(text):
        return Endpoint(addresses, parse_ip(text) or text, [])
    if text.lower() in _OUTSIDE:
        return Endpoint(INTERNET, "the internet", [], is_open=True)
    if text.lower() in _ANYWHERE:
        return Endpoint(ANYWHERE, "any address", [], is_open=True)
    if re.fullmatch(r"[0-9./-]+(:[0-9]+)?", text):
        raise BadArgumentError(
            f"{argument}={text[:80]!r} is no address. Give an IP, a network, a name, internet or any; "
            "a port goes in port."
        )
    if vlan := _VLAN.fullmatch(text):
        items = state.select(["network"], selection.where.and_("(fields->>'vlan') = ?", vlan[1]))
    else:
        named = Selection(selection.where.and_in("kind", _KINDS), selection.feed_where, selection.feeds)
        ids = [thing.entity_id for thing in all_called(state.context, named, text, state.at)]
        items = state.select(_KINDS, in_("entity_id", ids))
    meanings: dict[Spans, list[EntityVersion]] = {}
    for item in items:
        if addresses := _addresses(state, item):
            meanings.setdefault(addresses, []).append(item)
    if not meanings:
        raise BadArgumentError(
            f"{argument}={text[:80]!r} had no one address that is known at that time. Give an address."
        )
    if len(meanings) > 1:
        choices = (
            f"{same[0].kind} {same[0].name} on {same[0].controller} ({describe_addresses(spans)})"
            for spans, same in meanings.items()
        )
        raise BadArgumentError(f"{argument}={text[:80]!r} could mean: {listed(choices, 10)}. Give the address.")
    [(addresses, items)] = meanings.items()
    last = "last at " if all(item.get("online") is False for item in items) else ""
    return Endpoint(addresses, f"{items[0].name} ({last}{describe_addresses(addresses)})", items)


def _addresses(state: NetworkState, item: EntityVersion) -> Spans:
    if item.kind == "network":
        return all_addresses([item["subnet"], item["ipv6_subnet"]])
    if item.kind == "address_object":
        bounds = Objects(state, item.controller, None).addresses([item.key])
        return () if bounds.doubts else bounds.certain
    if item.kind == "container":
        own = state.view(
            "address_holder",
            "ip",
            Sql("controller = ? AND kind = 'container' AND key = ?", [item.controller, item.key]),
        )
        servers = state.select(["device"], Sql("controller = ?", [item.controller]))
        return all_addresses([ip for (ip,) in own] or [server["ip"] for server in servers])
    return all_addresses([item["ip"] or item.get("fixed_ip")])
