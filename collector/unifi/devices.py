"""Devices: what they are, their state and their readings."""

from dataclasses import replace

from collector.base.mapping import Row, as_number, is_true, map_rows, nested_row, read_key
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi, mac_of, note_if_capped
from collector.unifi.cursors import load_cursor, update_cursor
from collector.unifi.device_roles import is_connected, is_in_contact, role_of, working_gateway
from collector.unifi.device_settings import KNOWN_SETTINGS, add_unknown_device_settings, settings_of
from collector.unifi.past_samples import Report, backfill
from collector.unifi.placeholders import assigned_ip, measurement, positive_measurement
from store.addresses import parse_mac
from store.catalogue import UPTIME
from store.ingest.listing import ComparisonRules, Listing
from store.ingest.samples import COUNTED_BY
from store.kinds.base import UNOBSERVED
from store.kinds.devices import Device

# In the cursor. A store without it may have a device under the type that the controller files it under.
# Its name changes whenever a release gives a known device another role.
_HAS_ROLES = "has_roles_2"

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


def read_devices(api: SiteApi) -> Listing:
    """Return the site's devices, each in the role that it has there."""
    rows = api.classic("stat/device")
    # A store that kept the ports' overrides whole had them in its selection, so what they lose now is no edit.
    listing = Listing(comparison=ComparisonRules(named_attributes=KNOWN_SETTINGS - {"port_overrides"}))
    note_if_capped(listing, rows)
    gateway = working_gateway(rows)
    map_rows(rows, mac_of, lambda mac, row: _device(mac, row, gateway, api.scrubber), listing)
    if _HAS_ROLES not in load_cursor(api, Device):
        listing.comparison = replace(listing.comparison, unlogged_fields=lambda fields: {"type"})
        update_cursor(api, Device, listing, {_HAS_ROLES: 1})
    add_unknown_device_settings(api, listing, rows)
    macs = {device.key for device in listing.entities}
    listing.samples = {mac: _sample(row) for row in rows if (mac := read_key(row, mac_of)) in macs and _reports(row)}
    reports = [Report("ap", {"bytes": "bytes", "rx_bytes": "rx_bytes", "tx_bytes": "tx_bytes", "clients": "num_sta"})]
    if gateway_mac := read_key(gateway, mac_of):
        reports.append(Report("gw", {"cpu_percent": "cpu", "memory_percent": "mem"}, gateway_mac))
    backfill(api, Device, listing, reports)
    return listing


def _device(mac: str, row: Row, gateway: Row, scrubber: Scrubber) -> Device:
    state = int(row["state"])
    # A device that is away or busy leaves fields out, which does not mean that they were unset.
    is_settled = is_connected(row)
    unset = None if is_settled else UNOBSERVED
    uplink = nested_row(row, "uplink")
    uplink_mac = parse_mac(str(uplink.get("uplink_mac"))) if is_settled else None
    return Device(
        key=mac,
        mac=mac,
        name=row.get("name", unset),
        ip=assigned_ip(row.get("ip")) or UNOBSERVED,
        type=role_of(row, gateway) or UNOBSERVED,
        model=row.get("model") or UNOBSERVED,
        serial=row.get("serial") or UNOBSERVED,
        firmware=row.get("version") or UNOBSERVED,
        firmware_available=row.get("upgrade_to_firmware", unset) if is_true(row.get("upgradable")) else unset,
        online=is_in_contact(row),
        status=_STATUSES.get(state, f"state_{state}"),
        overheating=is_true(row.get("overheating")) if is_settled else UNOBSERVED,
        enabled=not is_true(row.get("disabled")),
        uplink=uplink_mac or UNOBSERVED,
        uplink_port=uplink.get("uplink_remote_port") if uplink_mac else UNOBSERVED,
        attributes=settings_of(row, scrubber, is_settled),
    )


def _reports(row: Row) -> bool:
    """Return whether its readings are real. An offline device repeats its last ones, and a busy one may give zeros."""
    return is_connected(row) or (is_in_contact(row) and bool(as_number(row.get("uptime"))))


def _sample(row: Row) -> dict[str, float | None]:
    load = nested_row(row, "system-stats")
    return {
        "rx_bytes": as_number(row.get("rx_bytes")),
        "tx_bytes": as_number(row.get("tx_bytes")),
        "bytes": as_number(row.get("bytes")),
        UPTIME: measurement(row.get("uptime")),
        # An access point's totals are the controller's own sums, which go on when it restarts.
        COUNTED_BY: 1 if row.get("type") == "uap" else None,
        "cpu_percent": measurement(load.get("cpu")),
        "memory_percent": positive_measurement(load.get("mem")),
        "clients": measurement(row.get("num_sta")),
    }
