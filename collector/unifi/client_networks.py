"""Works out which network a client is on.

For a Wi-Fi client, the controller may name the network of its SSID, though an override or a private key has moved it.
"""

import contextlib
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from typing import Any

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, is_true, rows_in
from collector.unifi.api import SiteApi
from collector.unifi.device_roles import working_gateway
from store.kinds.base import UNOBSERVED

# By the id of the network.
type Subnets = dict[str, IPv4Network]


def read_subnets(api: SiteApi) -> Subnets | None:
    """Return the subnets that the gateway serves, by network id, or None if they could not be read this time."""
    try:
        gateway = working_gateway(api.classic("stat/device"))
    except ControllerError:
        # This sort of ReadError, such as a refused login, ends the whole poll.
        raise
    except ReadError:
        return None
    subnets = {}
    for network in rows_in(gateway.get("network_table")):
        with contextlib.suppress(KeyError, ValueError):
            subnets[str(network["_id"])] = IPv4Interface(str(network["ip_subnet"])).network
    return subnets


def network_of(connection: Row, record: Row, subnets: Subnets | None) -> Any:
    """Return the id of the network that a connected client is on.

    `connection` is its row in the active list, and `record` its row in the list of known clients. On Wi-Fi, its IP
    address decides first, then an override, and only then what the controller says. UNOBSERVED keeps the stored id.
    """
    reported_network = connection.get("network_id") or connection.get("last_connection_network_id") or UNOBSERVED
    if is_true(connection.get("is_wired")):
        return reported_network
    # On Wi-Fi the controller may name the SSID's network though the client is on another. So if the subnets could not
    # be read this time, what it says must not replace what is stored.
    if subnets is None:
        return UNOBSERVED
    if network := _network_with_address(connection.get("ip"), subnets):
        return network
    if is_true(record.get("virtual_network_override_enabled")):
        return record.get("virtual_network_override_id") or reported_network
    return reported_network


def _network_with_address(ip: Any, subnets: Subnets) -> str | None:
    """Return the id of the network that has this address, if exactly one does."""
    if not subnets:
        return None
    try:
        address = IPv4Address(str(ip))
    except ValueError:
        return None
    network_ids = [network_id for network_id, subnet in subnets.items() if address in subnet]
    return network_ids[0] if len(network_ids) == 1 else None
