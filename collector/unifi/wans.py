"""Internet connections."""

import re
from collections.abc import Callable, Set
from dataclasses import replace
from typing import Any, NamedTuple

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, as_number, is_true, nested_row, read_key, rows_in
from collector.unifi.api import SiteApi, mac_of
from collector.unifi.cursors import load_cursor, update_cursor
from collector.unifi.device_roles import is_connected, is_out_of_contact, working_gateway
from collector.unifi.past_samples import Report, backfill
from collector.unifi.placeholders import assigned_ip, measurement, positive_measurement
from store.catalogue import UPTIME
from store.ingest.listing import Fields, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.links import Wan

_WAN_LINK = re.compile("wan[1-9]")
_INTERFACE_FIELDS = ("ifname", "name", "uplink_ifname")
# In the cursor: whether the gateway has been out of contact since its links were last read.
_WAS_SILENT = "gateway_was_silent"
_UNKNOWN: Fields = {"up": None, "internet": None, "active": None}


class _Sources(NamedTuple):
    """What a poll has read about a site's WANs. The mappings are by key, and None where they could not be read."""

    gateway: Row
    links: dict[str, Row]
    roles: dict[str, Row] | None
    monitors: Row | None


def read_wans(api: SiteApi) -> Listing:
    """Return the site's WANs: links from the gateway, the one in use from load balancing, and quality from health."""
    devices = api.classic("stat/device")
    gateway = working_gateway(devices)
    sources = _Sources(gateway, _links(gateway), _roles(api), _monitors(api))
    # A row that cannot be read may be the gateway's.
    has_no_gateway = not gateway and all(isinstance(row, dict) and row.get("type") for row in devices)
    is_silent = has_no_gateway or is_out_of_contact(gateway)

    listing = Listing(sizes={"devices": len(devices)} | ({"balancing": 1} if sources.roles else {}))
    for key in sorted({*sources.links, *(sources.roles or ())}):
        wan: Row = {"key": key, "name": (sources.roles or {}).get(key, {}).get("name", UNOBSERVED)}
        if key in sources.links:
            wan["device"] = read_key(gateway, mac_of) or UNOBSERVED
        state = _while_silent(key, sources) if is_silent else _state(key, sources)
        listing.entities.append(Wan(**wan, **state))
        sample = _sample(key, sources)
        if not is_out_of_contact(gateway) and any(value is not None for value in sample.values()):
            listing.samples[key] = sample

    def if_absent(fields: Fields) -> Fields | None:
        if is_silent:
            return _UNKNOWN
        is_whole = is_connected(gateway) and sources.links and sources.roles is not None
        return None if is_whole else {}

    listing.comparison = replace(listing.comparison, if_absent=if_absent)
    _log_each_event_once(api, listing, devices, sources, is_silent=is_silent)
    if any(wan.key == "WAN" for wan in listing.entities):
        backfill(api, Wan, listing, [Report("site", {"rx_bytes": "wan-rx_bytes", "tx_bytes": "wan-tx_bytes"}, "WAN")])
    return listing


def wan_on(api: SiteApi, interface: object) -> str | None:
    """Return the key of the WAN that uses this interface of the gateway, if that can be told."""
    devices = _optional(lambda: rows_in(api.classic("stat/device"))) or []
    return next((key for key, link in _links(working_gateway(devices)).items() if interface in _interfaces(link)), None)


def _state(key: str, sources: _Sources) -> Row:
    """Return the columns of a WAN whose gateway is in contact. What is left out keeps its stored value."""
    state: Row = {}
    role = (sources.roles or {}).get(key)
    if not is_connected(sources.gateway):
        return state
    if role:
        state["active"] = role.get("state") == "ACTIVE"
    link = sources.links.get(key)
    if link is None:
        # Switched off, or given no port.
        return state | {"up": None, "internet": None} if sources.links else state
    if not role and sources.roles is not None:
        state["active"] = _leads(sources.gateway, link)
    if not is_true(link.get("up")):
        # The gateway's last verdict on a line outlasts its cable.
        return state | {"up": False, "internet": False}
    return state | {
        "up": True,
        "internet": _reaches_internet(key, sources),
        "ip": assigned_ip(link.get("ip")) or UNOBSERVED,
        "speed_mbps": positive_measurement(link.get("speed")) or UNOBSERVED,
    }


def _while_silent(key: str, sources: _Sources) -> Row:
    """Return the columns of a WAN whose gateway is out of contact. A line that was down is not taken to be back."""
    link = sources.links.get(key)
    if link and not is_true(link.get("up")):
        return {"up": False, "internet": False, "active": False}
    role = (sources.roles or {}).get(key)
    if role and not sources.gateway:
        return _UNKNOWN | {"active": role.get("state") == "ACTIVE"}
    return _UNKNOWN


def _reaches_internet(key: str, sources: _Sources) -> Any:
    """Return whether a WAN that has a link gets through, or None if the gateway does not say."""
    verdicts = nested_row(sources.gateway, "last_wan_status")
    verdict = str(verdicts.get(key)).lower()
    monitors = nested_row(sources.monitors or {}, key)
    if verdict in ("offline", "down"):
        return False
    if positive_measurement(monitors.get("downtime")) and not positive_measurement(monitors.get("uptime")):
        # Monitors also fail on a spare that has never been set up, such as a modem without a SIM.
        is_unused = verdicts and key not in verdicts and not assigned_ip(sources.links[key].get("ip"))
        return None if is_unused else False
    if verdict == "online" or positive_measurement(monitors.get("uptime")):
        return True
    alive = nested_row(nested_row(sources.gateway, "last_wan_interfaces"), key).get("alive")
    if alive is not None:
        return is_true(alive)
    return UNOBSERVED if sources.monitors is None else None


def _sample(key: str, sources: _Sources) -> dict[str, float | None]:
    link = sources.links.get(key, {}) if is_connected(sources.gateway) else {}
    monitors = nested_row(sources.monitors or {}, key)
    return {
        "rx_bytes": as_number(link.get("rx_bytes")),
        "tx_bytes": as_number(link.get("tx_bytes")),
        "latency_ms": positive_measurement(monitors.get("latency_average")),
        "availability_percent": measurement(monitors.get("availability")),
        UPTIME: as_number(sources.gateway.get("uptime")) if link else None,
    }


def _log_each_event_once(
    api: SiteApi, listing: Listing, devices: list[Any], sources: _Sources, *, is_silent: bool
) -> None:
    """Leave out of the change log the columns that only restate `up`, and corrections of an earlier release's."""
    was_silent = load_cursor(api, Wan).get(_WAS_SILENT)
    is_busy = not is_connected(sources.gateway)
    update_cursor(api, Wan, listing, {_WAS_SILENT: int(is_silent or (bool(was_silent) and is_busy))})
    listing.comparison = replace(listing.comparison, covered_by={"internet": "up"})
    if is_silent or was_silent:
        listing.comparison = replace(listing.comparison, covered_by={"internet": "up", "active": "up"})
    corrected: Set[str] = frozenset()
    if was_silent is None:
        # Such a store has a silent gateway's last links, perhaps a standby's, and no PPPoE line as the one in use.
        if is_silent or any(_links(row) for row in rows_in(devices) if row != sources.gateway):
            corrected = Wan.model_fields.keys()
        elif not sources.roles:
            corrected = {"active"}

    def unlogged(fields: Fields) -> Set[str]:
        if fields.get("up") is None and not is_silent and was_silent is None:
            return {*corrected, "up"}
        return corrected if fields.get("internet") is not None else {*corrected, "internet"}

    listing.comparison = replace(listing.comparison, unlogged_fields=unlogged)


def _links(gateway: Row) -> dict[str, Row]:
    return {
        "WAN" + name.removeprefix("wan").removeprefix("1"): link
        for name in filter(_WAN_LINK.fullmatch, gateway)
        if (link := nested_row(gateway, name)) and is_true(link.get("enable", True))
    }


def _roles(api: SiteApi) -> dict[str, Row] | None:
    def fetch() -> list[Row]:
        status = api.v2_object("wan/load-balancing/status")
        rows = rows_in(status.get("wan_interfaces")) if isinstance(status, dict) else []
        if not all(str(row.get("wan_networkgroup")).startswith("WAN") for row in rows):
            raise ReadError("a connection has no usable name")
        return rows

    rows = _optional(fetch)
    had_balancing = "balancing" in api.poll.previous.sizes.get((api.site, Wan.kind_name()), {})
    # The gateway's own row names one uplink even when two share the load, so the two sources are never mixed.
    if rows is None or (had_balancing and not rows):
        return None
    return {str(row["wan_networkgroup"]): row for row in rows}


def _monitors(api: SiteApi) -> Row | None:
    health = _optional(lambda: rows_in(api.classic("stat/health")))
    if health is None:
        return None
    return next((nested_row(row, "uptime_stats") for row in health if row.get("subsystem") == "wan"), {})


def _leads(gateway: Row, link: Row) -> bool:
    if "is_uplink" in link:
        return is_true(link["is_uplink"])
    return nested_row(gateway, "uplink").get("name") in _interfaces(link)


def _interfaces(link: Row) -> list[str]:
    """Return the names of a link's port and of any tunnel over it, such as eth4 and ppp0."""
    return [link[field] for field in _INTERFACE_FIELDS if isinstance(link.get(field), str)]


def _optional(fetch: Callable[[], list[Row]]) -> list[Row] | None:
    """Return no rows where the controller has no such thing, and None where it could not be read this time."""
    try:
        return fetch()
    except ControllerError:
        raise
    except ReadError as error:
        return [] if error.status == "unsupported" else None
