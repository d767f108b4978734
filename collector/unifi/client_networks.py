"""Works out a client's network. For one on Wi-Fi the controller may name its SSID's, though it was put on another."""

import contextlib
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from typing import Any

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, is_true, rows_in
from collector.unifi.api import SiteApi
from collector.unifi.device_roles import working_gateway
from store.kinds.base import UNOBSERVED

Subnets = dict[str, IPv4Network]


def read_subnets(api: SiteApi) -> Subnets | None:
    """Return the subnets that the gateway serves, by network id, or None if they could not be read this time."""
    try:
        gateway = working_gateway(api.classic("stat/device"))
    except ControllerError:
        raise
    except ReadError:
        return None
    subnets = {}
    for network in rows_in(gateway.get("network_table")):
        with contextlib.suppress(KeyError, ValueError):
            subnets[str(network["_id"])] = IPv4Interface(str(network["ip_subnet"])).network
    return subnets


def network_of(connection: Row, record: Row, subnets: Subnets | None) -> Any:
    """Return the id of the network that a connected client is on."""
    named = connection.get("network_id") or connection.get("last_connection_network_id") or UNOBSERVED
    if is_true(connection.get("is_wired")):
        return named
    if subnets is None:
        return UNOBSERVED
    if holder := _holder_of(connection.get("ip"), subnets):
        return holder
    if is_true(record.get("virtual_network_override_enabled")):
        return record.get("virtual_network_override_id") or named
    return named


def _holder_of(ip: Any, subnets: Subnets) -> str | None:
    """Return the id of the one network that has this address."""
    if not subnets:
        return None
    try:
        address = IPv4Address(str(ip))
    except ValueError:
        return None
    holders = [key for key, subnet in subnets.items() if address in subnet]
    return holders[0] if len(holders) == 1 else None
