"""Devices: what they are, their state and their readings."""

from collector.mapping import Row, flag, identify, map_rows, nested, number
from collector.scrubbing import Scrubber
from collector.unifi.api import SiteApi, mac_of, note_if_capped
from collector.unifi.device_settings import SELECTION, settings_of
from collector.unifi.reports import Report, back_fill
from store.addresses import parse_mac
from store.catalogue import UPTIME
from store.kinds.base import UNOBSERVED
from store.kinds.devices import Device
from store.writing.batch import Listing

_TYPES = {"uap": "access_point", "usw": "switch", "ugw": "gateway", "udm": "gateway", "uxg": "gateway"}
# The controller files these under the type whose firmware they share.
_POWER_MODELS = ("UP1", "UP6", "USPPDU", "USPRPS")

_STATUSES = {
    0: "disconnected",
    1: "connected",
    2: "pending_adoption",
    3: "firmware_mismatch",
    4: "upgrading",
    5: "provisioning",
    6: "heartbeat_missed",
    7: "adopting",
    8: "deleting",
    9: "inform_error",
    10: "adoption_failed",
    11: "isolated",
}
_IN_CONTACT = {1, 3, 4, 5, 7, 8}


def read_devices(api: SiteApi) -> Listing:
    rows = api.classic("stat/device")
    listing = Listing(selection=SELECTION)
    note_if_capped(listing, rows)
    map_rows(rows, mac_of, lambda mac, row: _device(mac, row, api.scrubber), listing)
    # An offline device repeats its last readings, which would be sampled as if they were new.
    online = {device.key for device in listing.entities if isinstance(device, Device) and device.online}
    listing.samples = {mac: _sample(row) for row in rows if (mac := identify(row, mac_of)) in online}
    gateways = sorted(device.key for device in listing.entities if getattr(device, "type", None) == "gateway")
    reports = [Report("ap", {"bytes": "bytes", "rx_bytes": "rx_bytes", "tx_bytes": "tx_bytes", "clients": "num_sta"})]
    reports += [Report("gw", {"cpu_percent": "cpu", "memory_percent": "mem"}, key) for key in gateways[:1]]
    back_fill(api, Device, listing, reports)
    return listing


def _device(mac: str, row: Row, scrubber: Scrubber) -> Device:
    state = int(row["state"])
    online = state in _IN_CONTACT
    # A device that is away or busy leaves fields out, which does not mean that they were unset.
    is_settled = state == 1
    unset = None if is_settled else UNOBSERVED
    uplink = nested(row, "uplink")
    uplink_mac = parse_mac(str(uplink.get("uplink_mac"))) if is_settled else None
    return Device(
        key=mac,
        mac=mac,
        name=row.get("name", unset),
        ip=row.get("ip") or UNOBSERVED,
        type=_type(row) or UNOBSERVED,
        model=row.get("model") or UNOBSERVED,
        serial=row.get("serial") or UNOBSERVED,
        firmware=row.get("version") or UNOBSERVED,
        firmware_available=row.get("upgrade_to_firmware", unset) if flag(row.get("upgradable")) else unset,
        online=online,
        status=_STATUSES.get(state, f"state_{state}"),
        enabled=not flag(row.get("disabled")),
        uplink=uplink_mac or UNOBSERVED,
        uplink_port=uplink.get("uplink_remote_port") if uplink_mac else UNOBSERVED,
        attributes=settings_of(row, scrubber, is_settled),
    )


def _type(row: Row) -> str | None:
    vendor_type = str(row.get("type") or "")
    return "power" if str(row.get("model")).startswith(_POWER_MODELS) else _TYPES.get(vendor_type, vendor_type)


def _sample(row: Row) -> dict[str, float | None]:
    load = nested(row, "system-stats")
    return {
        "rx_bytes": number(row.get("rx_bytes")),
        "tx_bytes": number(row.get("tx_bytes")),
        "bytes": number(row.get("bytes")),
        UPTIME: number(row.get("uptime")),
        "cpu_percent": number(load.get("cpu")),
        "memory_percent": number(load.get("mem")),
        "clients": number(row.get("num_sta")),
    }
