"""What three of the controller's lists say about a site's internet connections.

Links come from the gateway's row, the line in use from load balancing, and quality from the site's health.
A WAN's key is "WAN" for the first, and then "WAN2", "WAN3" and so on.
"""

import re
from typing import Any, NamedTuple

from collector.base.errors import ReadError
from collector.base.mapping import Row, is_true, nested_row, rows_in
from collector.unifi.api import SiteApi, fetch_optional
from collector.unifi.device_roles import working_gateway
from collector.unifi.device_states import is_out_of_contact
from store.kinds.links import Wan

_LINK_ATTRIBUTE = re.compile("wan[1-9]")
_INTERFACE_ATTRIBUTES = ("ifname", "name", "uplink_ifname")


class WanStatus(NamedTuple):
    """What one poll has read about a site's WANs. The mappings are by key, and None if they could not be read."""

    # The rows of stat/device.
    devices: list[Any]
    # The row of the working gateway. It is empty if the site has none.
    gateway: Row
    # The gateway's "wan1", "wan2" and so on, each like {"up": true, "ip": ..., "ifname": "eth4", "rx_bytes": 900}.
    links: dict[str, Row]
    # Each is like {"name": "Fibre", "state": "ACTIVE", "wan_networkgroup": "WAN"}.
    balancing: dict[str, Row] | None
    # The results of the gateway's own probes, each like {"availability": 100.0, "latency_average": 9, "uptime": 600}.
    monitors: Row | None

    @property
    def is_gateway_silent(self) -> bool:
        """Whether the gateway is out of contact, or the site has none."""
        if self.gateway:
            return is_out_of_contact(self.gateway)
        # A row that cannot be read may be the gateway's, so the site surely has none only if every row has a type.
        return all(isinstance(row, dict) and row.get("type") for row in self.devices)

    def balancing_of(self, key: str) -> Row:
        """Return what load balancing says of a WAN. It is empty if it says nothing."""
        return (self.balancing or {}).get(key, {})

    def monitors_of(self, key: str) -> Row:
        """Return what the gateway's monitors say of a WAN. It is empty if they say nothing."""
        return nested_row(self.monitors or {}, key)


def read_wan_status(api: SiteApi) -> WanStatus:
    """Return what the controller says about the site's WANs. Only the list of devices must be readable."""
    devices = api.classic("stat/device")
    gateway = working_gateway(devices)
    return WanStatus(devices, gateway, links_of(gateway), _read_balancing(api), _read_monitors(api))


def links_of(gateway: Row) -> dict[str, Row]:
    """Return the WAN links of a gateway that are switched on, by key.

    The gateway's row has them as "wan1", "wan2" and so on. Their keys are "WAN", "WAN2" and so on.
    """
    links = {}
    for name in gateway:
        if not _LINK_ATTRIBUTE.fullmatch(name):
            continue
        link = nested_row(gateway, name)
        if link and is_true(link.get("enable", True)):
            key = "WAN" if name == "wan1" else name.upper()
            links[key] = link
    return links


def interfaces_of(link: Row) -> list[str]:
    """Return the names of a link's port and of any tunnel over it, such as eth4 and ppp0."""
    return [link[name] for name in _INTERFACE_ATTRIBUTES if isinstance(link.get(name), str)]


def wan_on_interface(api: SiteApi, interface: object) -> str | None:
    """Return the key of the WAN that uses this interface of the gateway, if that can be told."""
    devices = fetch_optional(lambda: api.classic("stat/device")) or []
    for key, link in links_of(working_gateway(devices)).items():
        if interface in interfaces_of(link):
            return key
    return None


def _read_balancing(api: SiteApi) -> dict[str, Row] | None:
    """Return each WAN's row in the status of load balancing, by the WAN's key, or None if that could not be read."""

    def fetch() -> list[Row]:
        status = api.v2_object("wan/load-balancing/status")
        rows = rows_in(status.get("wan_interfaces")) if isinstance(status, dict) else []
        if not all(str(row.get("wan_networkgroup")).startswith("WAN") for row in rows):
            raise ReadError("a connection has no usable name")
        return rows

    rows = fetch_optional(fetch)
    # An earlier poll left this name among the listing's sizes, as a flag, if the site had load balancing.
    had_balancing = "balancing" in api.previous_sizes(Wan)
    # An empty answer from a site that had load balancing counts as unread. Otherwise `active` would fall back on the
    # gateway's own row, which names one uplink even when two share the load.
    if rows is None or (had_balancing and not rows):
        return None
    return {str(row["wan_networkgroup"]): row for row in rows}


def _read_monitors(api: SiteApi) -> Row | None:
    """Return the results of the gateway's monitors for each WAN, or None if they could not be read."""
    health = fetch_optional(lambda: api.classic("stat/health"))
    if health is None:
        return None
    return next((nested_row(row, "uptime_stats") for row in health if row.get("subsystem") == "wan"), {})
