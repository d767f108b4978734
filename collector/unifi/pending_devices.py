"""Devices that are waiting to be adopted into any site. Only the Integration API lists them."""

from collector.base.mapping import Row, lowered, map_rows
from collector.unifi.api import ConsoleApi, integration_mac_of
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.devices import PendingDevice


def read_pending_devices(console: ConsoleApi) -> Listing:
    """Return the devices that the controller has found and not adopted."""
    return map_rows(console.integration("pending-devices"), integration_mac_of, _to_pending_device, Listing())


def _to_pending_device(mac: str, row: Row) -> PendingDevice:
    return PendingDevice(
        key=mac,
        mac=mac,
        ip=row.get("ipAddress") or UNOBSERVED,
        model=row.get("model"),
        firmware=row.get("firmwareVersion"),
        status=lowered(row.get("state")),
    )
