"""Finds Wi-Fi clients that have left, but that the controller goes on listing as wired.

This fault of UniFi's is known as the "wired bug". A client that has really moved to a cable, or to another vendor's
access point, also turns from wireless to wired. So such a client is doubted only until there is evidence of it.
"""

from collections.abc import Mapping, Set
from functools import cached_property
from typing import Any, NamedTuple

from collector.base.mapping import Row, as_number, is_true, nested_row, read_key
from collector.unifi.api import SiteApi, fetch_optional, mac_of
from collector.unifi.device_roles import role_of
from collector.unifi.device_states import is_connected
from store.addresses import parse_mac
from store.kinds.clients import Client

# In the cursor: the clients that were last known to be on Wi-Fi, and those of them that are listed as wired.
_WIFI_MACS = "wifi_macs"
_DOUBTS = "doubted_as_wired"
# A client that has not been heard for this long, while others have, is gone.
_MAX_SILENCE_SECONDS = 15 * 60


class Doubt(NamedTuple):
    """What is known of a former Wi-Fi client that is listed as wired, with no evidence that it is there."""

    # False if the row shows that it has gone, and None if that is not known.
    online: bool | None
    # Its last_seen when it was first doubted, in Unix seconds. The controller may go on advancing that.
    last_seen: float
    # The running total of what it has sent, if the controller counts that apart from its switch port.
    rx_bytes: float | None


class _SwitchPort(NamedTuple):
    """A port of a switch or gateway. A part that the row does not give is None."""

    device_mac: str | None
    number: float | None


class WiredBugCheck:
    """One poll's check of the active clients of a site. Its result is `doubts`, by MAC.

    `connections` has the rows of the active list by MAC, and `cursor` what `cursor_values` gave at the last poll.
    """

    def __init__(self, api: SiteApi, cursor: Mapping[str, Any], connections: Mapping[str, Row]) -> None:
        self._api = api
        self._connections = connections
        self._wifi_macs: set[str] = set(cursor.get(_WIFI_MACS, ()))
        self._previous_doubts = {mac: Doubt(**values) for mac, values in cursor.get(_DOUBTS, {}).items()}
        self.doubts: dict[str, Doubt] = {}
        # A client is suspect only if it is listed as wired now, and an earlier poll saw it on Wi-Fi.
        for mac, connection in connections.items():
            if not is_true(connection.get("is_wired")):
                self._wifi_macs.add(mac)
            elif mac in self._wifi_macs:
                self._check(mac, connection)

    def cursor_values(self, listed_macs: Set[str] | None) -> Row:
        """Return what the next poll needs to know. Clients outside `listed_macs`, if it is given, are forgotten."""
        wifi_macs = self._wifi_macs if listed_macs is None else self._wifi_macs & listed_macs
        return {_WIFI_MACS: sorted(wifi_macs), _DOUBTS: {mac: doubt._asdict() for mac, doubt in self.doubts.items()}}

    def _check(self, mac: str, connection: Row) -> None:
        """Put a former Wi-Fi client that is listed as wired in `doubts`, or accept it as wired from now on.

        `connection` is its row in the active list. It is accepted if it has sent more since the last poll (`rx_bytes`,
        as the network counts), or was heard lately on a port without an access point.
        """
        previous_doubt = self._previous_doubts.get(mac)
        rx_bytes = as_number(connection.get("rx_bytes"))
        last_seen = as_number(connection.get("last_seen"))
        is_silent = last_seen is not None and self._controller_time - last_seen > _MAX_SILENCE_SECONDS
        if _has_sent_more(previous_doubt, rx_bytes) or (not is_silent and self._is_apart_from_wifi(connection)):
            self._wifi_macs.remove(mac)
            return
        # The controller may go on advancing last_seen after the client has left, so the first value is kept.
        if previous_doubt:
            last_seen = previous_doubt.last_seen
        self.doubts[mac] = Doubt(
            # None means that it is not known.
            online=False if is_silent else None,
            last_seen=last_seen or self._api.previous_poll_time(Client).timestamp(),
            rx_bytes=rx_bytes,
        )

    def _is_apart_from_wifi(self, connection: Row) -> bool:
        """Return whether the client is on a switch port that leads to none of the site's access points.

        A switch can have learned the MAC there only from the client itself. The port's byte totals prove nothing,
        because the port of an access point carries the traffic of all its clients.
        """
        port = _switch_port(connection.get("sw_mac"), connection.get("sw_port"))
        if None in port or self._ports_to_devices is None:
            return False
        # These are the ports to any UniFi device, since a switch may have an access point behind it.
        return port not in self._ports_to_devices

    @cached_property
    def _controller_time(self) -> float:
        """The latest time at which any client was heard, because the controller's clock may be behind ours."""
        latest = max(as_number(connection.get("last_seen")) or 0 for connection in self._connections.values())
        return min(latest, self._api.poll.batch.started_at.timestamp())

    @cached_property
    def _ports_to_devices(self) -> set[_SwitchPort] | None:
        """The ports that UniFi devices are plugged into, or None if that is not known of some access point."""
        devices = fetch_optional(lambda: self._api.classic("stat/device"))
        if not devices:
            return None
        device_macs = {read_key(device, mac_of) for device in devices}
        ports = set()
        for device in devices:
            uplink = nested_row(device, "uplink") or nested_row(device, "last_uplink")
            port = _switch_port(uplink.get("uplink_mac"), uplink.get("uplink_remote_port"))
            is_meshed = uplink.get("type") == "wireless"
            if port.device_mac in device_macs and port.number is not None:
                ports.add(port)
            elif role_of(device) == "access_point" and is_connected(device) and not is_meshed:
                return None
        return ports


def _switch_port(device_mac: Any, number: Any) -> _SwitchPort:
    """Return the port that two fields of a row name."""
    return _SwitchPort(parse_mac(str(device_mac)), as_number(number))


def _has_sent_more(previous_doubt: Doubt | None, rx_bytes: float | None) -> bool:
    """Return whether the client's own total has grown between two polls that both listed it as wired."""
    if previous_doubt is None or previous_doubt.rx_bytes is None or rx_bytes is None:
        return False
    return rx_bytes > previous_doubt.rx_bytes
