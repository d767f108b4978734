"""Internet connections."""

import re
from collections.abc import Callable

from collector.errors import ControllerError, ReadError
from collector.mapping import Row, flag, identify, nested, number, objects
from collector.unifi.api import SiteApi, mac_of
from collector.unifi.reports import Report, back_fill
from store.catalogue import UPTIME
from store.kinds.base import UNOBSERVED
from store.kinds.links import Wan
from store.writing.batch import Listing

_WAN_LINK = re.compile("wan[1-9]")


def read_wans(api: SiteApi) -> Listing:
    """Links come from the gateway, the one in use from load balancing, and their quality from health."""
    devices = api.classic("stat/device")
    links = {
        "WAN" + name[3:].removeprefix("1"): (device, link)
        for device in sorted(objects(devices), key=lambda device: str(device.get("mac")), reverse=True)
        if number(device.get("state")) == 1
        for name in filter(_WAN_LINK.fullmatch, device)
        if (link := nested(device, name)) and flag(link.get("enable", True))
    }
    balancing = _optional(lambda: _roles(api.v2_object("wan/load-balancing/status")))
    had_balancing = "balancing" in api.poll.recollection.sizes.get((api.site, Wan.kind_name()), {})
    # The gateway's own row names one uplink even when two share the load, so the two sources are never mixed.
    balancing = None if had_balancing and not balancing else balancing
    roles = {str(role.get("wan_networkgroup")): role for role in balancing or []}
    health = _optional(lambda: objects(api.classic("stat/health"))) or []
    quality = next((nested(row, "uptime_stats") for row in health if row.get("subsystem") == "wan"), {})

    listing = Listing(sizes={"devices": len(devices)} | ({"balancing": 1} if roles else {}))
    for key in sorted(links.keys() | roles.keys()):
        device, link = links.get(key, ({}, {}))
        role, up = roles.get(key), flag(link.get("up"))
        listing.entities.append(
            Wan(
                key=key,
                name=role.get("name") if role else UNOBSERVED,
                device=identify(device, mac_of) or UNOBSERVED,
                up=up if link else UNOBSERVED,
                active=role.get("state") == "ACTIVE"
                if role
                else UNOBSERVED
                if balancing is None
                else _leads(device, link),
                ip=link.get("ip") if up and link.get("ip") not in (None, "", "0.0.0.0") else UNOBSERVED,
                speed_mbps=link.get("speed") or UNOBSERVED if up else UNOBSERVED,
            )
        )
        listing.samples[key] = {
            "rx_bytes": number(link.get("rx_bytes")),
            "tx_bytes": number(link.get("tx_bytes")),
            "latency_ms": number(nested(quality, key).get("latency_average")),
            "availability_percent": number(nested(quality, key).get("availability")),
            UPTIME: number(device.get("uptime")),
        }
    listing.if_absent = lambda fields: None if links and balancing is not None else {}
    if any(wan.key == "WAN" for wan in listing.entities):
        back_fill(api, Wan, listing, [Report("site", {"rx_bytes": "wan-rx_bytes", "tx_bytes": "wan-tx_bytes"}, "WAN")])
    return listing


def _roles(status: object) -> list[Row]:
    roles = objects(status.get("wan_interfaces")) if isinstance(status, dict) else []
    if not all(str(role.get("wan_networkgroup")).startswith("WAN") for role in roles):
        raise ReadError("a connection has no usable name")
    return roles


def _leads(gateway: Row, link: Row) -> bool:
    uplink = nested(gateway, "uplink").get("name")
    return flag(link["is_uplink"]) if "is_uplink" in link else uplink is not None and uplink == link.get("ifname")


def _optional(fetch: Callable[[], list[Row]]) -> list[Row] | None:
    """Empty where the controller has no such thing; None where it could not be read this time."""
    try:
        return fetch()
    except ControllerError:
        raise
    except ReadError as error:
        return [] if error.status == "unsupported" else None
