"""Internet connections: whether each has a link, gets through, and carries the site's traffic.

Those are the columns `up`, `internet` and `active`. None means unknown, and UNOBSERVED keeps the stored value.
A gateway is silent if it is out of contact, or if the site has none. wan_status.py shows the shapes that are read.
"""

from collections.abc import Set
from typing import Any

from collector.base.mapping import Row, as_number, is_true, nested_row, read_key, rows_in
from collector.unifi.api import SiteApi, mac_of
from collector.unifi.cursors import load_cursor, update_cursor
from collector.unifi.device_states import is_connected, is_out_of_contact
from collector.unifi.missing_values import assigned_ip, measurement, positive_measurement
from collector.unifi.past_samples import Report, backfill
from collector.unifi.wan_status import WanStatus, interfaces_of, links_of, read_wan_status
from store.catalogue import UPTIME
from store.ingest.listing import ComparisonRules, Fields, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.links import Wan

# In the cursor: whether the gateway has been out of contact since its links were last read.
_WAS_SILENT = "gateway_was_silent"
_UNKNOWN_STATE: Fields = {"up": None, "internet": None, "active": None}
_FIRST_WAN_REPORT = Report("site", {"rx_bytes": "wan-rx_bytes", "tx_bytes": "wan-tx_bytes"}, key="WAN")


def read_wans(api: SiteApi) -> Listing:
    """Return the site's WANs, with their traffic and quality."""
    status = read_wan_status(api)
    was_silent = load_cursor(api, Wan).get(_WAS_SILENT)
    listing = Listing(sizes={"devices": len(status.devices)}, comparison=_comparison_rules(status, was_silent))
    if status.balancing:
        # This is only a flag, which tells later polls that the site has had load balancing.
        listing.sizes["balancing"] = 1

    keys = sorted(status.links.keys() | (status.balancing or {}).keys())
    for key in keys:
        listing.entities.append(_to_wan(key, status))
        sample = _sample(key, status)
        if not is_out_of_contact(status.gateway) and any(value is not None for value in sample.values()):
            listing.samples[key] = sample

    # A gateway that is back but still busy has not had its links read yet.
    is_still_unread = bool(was_silent) and not is_connected(status.gateway)
    update_cursor(api, Wan, listing, {_WAS_SILENT: int(status.is_gateway_silent or is_still_unread)})
    # "WAN" is the key of the first WAN. It gets the site's traffic from before the first poll.
    if "WAN" in keys:
        backfill(api, Wan, listing, [_FIRST_WAN_REPORT])
    return listing


def _to_wan(key: str, status: WanStatus) -> Wan:
    """Return a WAN. A column that is left out keeps its stored value."""
    columns = {"key": key, "name": status.balancing_of(key).get("name", UNOBSERVED)}
    if key in status.links:
        columns["device"] = read_key(status.gateway, mac_of) or UNOBSERVED
    if status.is_gateway_silent:
        columns |= _state_while_silent(key, status)
    elif is_connected(status.gateway):
        columns |= _state(key, status)
    # A gateway that is in contact but busy is neither silent nor connected, and its WANs keep their stored state.
    return Wan(**columns)


def _state(key: str, status: WanStatus) -> Row:
    """Return the columns that give the state of a WAN whose gateway is connected.

    `up` is whether it has a link, `internet` whether it gets through, and `active` whether it carries traffic. A column
    that is left out keeps its stored value.
    """
    state: Row = {}
    link = status.links.get(key)
    if balancing := status.balancing_of(key):
        state["active"] = balancing.get("state") == "ACTIVE"
    elif link and status.balancing is not None:
        # Load balancing was read (None means that it was not), and says nothing of this WAN.
        state["active"] = _is_uplink(status.gateway, link)

    if link is None:
        # If the gateway has other links, this one is switched off or has been given no port.
        if status.links:
            state |= {"up": None, "internet": None}
    elif is_true(link.get("up")):
        state["up"] = True
        state["internet"] = _reaches_internet(key, status)
        state["ip"] = assigned_ip(link.get("ip")) or UNOBSERVED
        state["speed_mbps"] = positive_measurement(link.get("speed")) or UNOBSERVED
    else:
        # The gateway may still call a line online after its cable is pulled, so its verdict is not asked for.
        state |= {"up": False, "internet": False}
    return state


def _state_while_silent(key: str, status: WanStatus) -> Row:
    """Return the columns of a WAN whose gateway is out of contact. A line that was down is not taken to be back."""
    link = status.links.get(key)
    if link and not is_true(link.get("up")):
        return {"up": False, "internet": False, "active": False}
    balancing = status.balancing_of(key)
    # The site lists no gateway at all, so load balancing is the only source for `active`.
    if balancing and not status.gateway:
        return _UNKNOWN_STATE | {"active": balancing.get("state") == "ACTIVE"}
    return _UNKNOWN_STATE


def _is_uplink(gateway: Row, link: Row) -> bool:
    """Return whether the gateway's own row says that it sends traffic over this link."""
    if "is_uplink" in link:
        return is_true(link["is_uplink"])
    return nested_row(gateway, "uplink").get("name") in interfaces_of(link)


def _reaches_internet(key: str, status: WanStatus) -> Any:
    """Return whether a WAN that has a link gets through, or None if the gateway does not say.

    Three sources are tried in turn: the gateway's verdict, as in "last_wan_status": {"WAN": "online"}; its monitors,
    whose failure outweighs "online"; and "last_wan_interfaces": {"WAN": {"alive": true}}. If none tells and the
    monitors could not be read, the result is UNOBSERVED.
    """
    verdicts = nested_row(status.gateway, "last_wan_status")
    verdict = str(verdicts.get(key)).lower()
    if verdict in ("offline", "down"):
        return False
    monitors = status.monitors_of(key)
    has_uptime = positive_measurement(monitors.get("uptime")) is not None
    has_downtime = positive_measurement(monitors.get("downtime")) is not None
    if has_downtime and not has_uptime:
        # Monitors also fail on a spare that has never been set up, such as a modem without a SIM.
        is_unused = bool(verdicts) and key not in verdicts and not assigned_ip(status.links[key].get("ip"))
        return None if is_unused else False
    if verdict == "online" or has_uptime:
        return True
    alive = nested_row(nested_row(status.gateway, "last_wan_interfaces"), key).get("alive")
    if alive is not None:
        return is_true(alive)
    return UNOBSERVED if status.monitors is None else None


def _sample(key: str, status: WanStatus) -> dict[str, float | None]:
    """Return the metrics of a WAN. Its counters start again when the gateway does."""
    link = status.links.get(key, {}) if is_connected(status.gateway) else {}
    monitors = status.monitors_of(key)
    return {
        "rx_bytes": as_number(link.get("rx_bytes")),
        "tx_bytes": as_number(link.get("tx_bytes")),
        "latency_ms": positive_measurement(monitors.get("latency_average")),
        "availability_percent": measurement(monitors.get("availability")),
        # The gateway's uptime, which shows when the counters have started again.
        UPTIME: as_number(status.gateway.get("uptime")) if link else None,
    }


def _comparison_rules(status: WanStatus, was_silent: int | None) -> ComparisonRules:
    """Return the rules by which one outage is logged as one change, and a WAN is removed only if that is certain.

    `was_silent` is 1 if the gateway has been out of contact since its links were last read, and otherwise 0. It is None
    at the first poll, and for a store that an earlier release of Yesternet wrote.
    """
    is_silent = status.is_gateway_silent
    may_be_old_store = was_silent is None
    corrected_columns = _columns_to_correct(status) if may_be_old_store else set()
    # A change of a covered column is logged only if `up` has not changed too.
    covered_by = {"internet": "up"}
    if is_silent or was_silent:
        covered_by["active"] = "up"

    def if_absent(fields: Fields) -> Fields | None:
        """Return the fields to set on a stored WAN that is not listed, or None to remove it."""
        if is_silent:
            return _UNKNOWN_STATE
        # It is gone only if both the gateway's links and load balancing were read. Otherwise it stays as it was.
        if is_connected(status.gateway) and status.links and status.balancing is not None:
            return None
        return {}

    def unlogged_fields(fields: Fields) -> Set[str]:
        """Return the columns whose change is not logged: corrections, and `internet` when it is unknown."""
        if may_be_old_store and not is_silent and fields.get("up") is None:
            return corrected_columns | {"up"}
        if fields.get("internet") is None:
            return corrected_columns | {"internet"}
        return corrected_columns

    return ComparisonRules(if_absent=if_absent, covered_by=covered_by, unlogged_fields=unlogged_fields)


def _columns_to_correct(status: WanStatus) -> set[str]:
    """Return the columns that an older Yesternet may have stored wrongly. Their correction is not logged."""
    # That release stored a silent gateway's last links, and could take a standby's links for the site's.
    has_other_gateway = any(links_of(row) for row in rows_in(status.devices) if row != status.gateway)
    if status.is_gateway_silent or has_other_gateway:
        return set(Wan.model_fields)
    # Without load balancing, it did not see that a PPPoE line was the one in use.
    return set() if status.balancing else {"active"}
