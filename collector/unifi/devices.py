"""Devices: what they are, their state and their readings."""

from collector.base.mapping import Row, as_number, is_true, map_rows, nested_row, read_key
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi, mac_of, note_if_capped
from collector.unifi.cursors import load_cursor, update_cursor
from collector.unifi.device_roles import role_in_site, working_gateway
from collector.unifi.device_settings import KNOWN_SETTINGS, add_unknown_device_settings, settings_of
from collector.unifi.device_states import is_connected, is_in_contact, status_of
from collector.unifi.missing_values import assigned_ip, measurement, positive_measurement
from collector.unifi.past_samples import Report, backfill
from store.addresses import parse_mac
from store.catalogue import UPTIME
from store.ingest.listing import ComparisonRules, Listing
from store.ingest.samples import COUNTED_BY
from store.kinds.base import UNOBSERVED
from store.kinds.devices import Device

# A flag in the cursor: the stored devices' types follow today's rules in device_roles.py. Until it is set, a new type
# is only a correction, and is not logged. Raise its number whenever a release gives a known device another role.
_HAS_ROLES = "has_roles_2"

_ACCESS_POINT_REPORT = Report(
    "ap", {"bytes": "bytes", "rx_bytes": "rx_bytes", "tx_bytes": "tx_bytes", "clients": "num_sta"}
)
_GATEWAY_METRICS = {"cpu_percent": "cpu", "memory_percent": "mem"}


def read_devices(api: SiteApi) -> Listing:
    """Return the site's devices, each in the role that it has there."""
    rows = api.classic("stat/device")
    gateway = working_gateway(rows)
    # Whether the stored devices got their `type` by this release's rules. If not, a new type is only a correction, and
    # is not logged.
    has_roles = _HAS_ROLES in load_cursor(api, Device)
    comparison = ComparisonRules(
        # When a release of Yesternet alters this set, what comes or goes with it is not logged as an edit. An earlier
        # release had "port_overrides" in the set and stored it whole, so leaving it out hides that it has shrunk.
        named_attributes=KNOWN_SETTINGS - {"port_overrides"},
        unlogged_fields=lambda fields: set() if has_roles else {"type"},
    )
    listing = Listing(comparison=comparison)
    note_if_capped(listing, rows)
    map_rows(rows, mac_of, lambda mac, row: _to_device(mac, row, gateway, api.scrubber), listing)
    if not has_roles:
        update_cursor(api, Device, listing, {_HAS_ROLES: 1})
    add_unknown_device_settings(api, listing, rows)

    listed_macs = {device.key for device in listing.entities}
    for row in rows:
        mac = read_key(row, mac_of)
        if mac in listed_macs and _has_real_readings(row):
            listing.samples[mac] = _sample(row)

    # Samples from before the first poll are filled in from the controller's own reports.
    reports = [_ACCESS_POINT_REPORT]
    if gateway_mac := read_key(gateway, mac_of):
        reports.append(Report("gw", _GATEWAY_METRICS, key=gateway_mac))
    backfill(api, Device, listing, reports)
    return listing


def _to_device(mac: str, row: Row, gateway: Row, scrubber: Scrubber) -> Device:
    """Return the device that a row describes, given the row of the site's working gateway."""
    status = status_of(row)
    # A device that is away or busy leaves attributes out, which does not mean that they were unset.
    is_settled = is_connected(row)
    if_missing = None if is_settled else UNOBSERVED
    uplink = nested_row(row, "uplink")
    uplink_mac = parse_mac(str(uplink.get("uplink_mac"))) if is_settled else None
    return Device(
        key=mac,
        mac=mac,
        name=row.get("name", if_missing),
        ip=assigned_ip(row.get("ip")) or UNOBSERVED,
        type=role_in_site(row, gateway) or UNOBSERVED,
        model=row.get("model") or UNOBSERVED,
        serial=row.get("serial") or UNOBSERVED,
        firmware=row.get("version") or UNOBSERVED,
        firmware_available=row.get("upgrade_to_firmware", if_missing) if is_true(row.get("upgradable")) else if_missing,
        online=is_in_contact(row),
        status=status,
        overheating=is_true(row.get("overheating")) if is_settled else UNOBSERVED,
        enabled=not is_true(row.get("disabled")),
        uplink=uplink_mac or UNOBSERVED,
        uplink_port=uplink.get("uplink_remote_port") if uplink_mac else UNOBSERVED,
        attributes=settings_of(row, scrubber, is_settled),
    )


def _has_real_readings(row: Row) -> bool:
    """Return whether to sample a device. An offline one repeats its last readings; a busy one may give zeros."""
    if is_connected(row):
        return True
    return is_in_contact(row) and bool(as_number(row.get("uptime")))


def _sample(row: Row) -> dict[str, float | None]:
    """Return the metrics of a device."""
    load = nested_row(row, "system-stats")
    return {
        "rx_bytes": as_number(row.get("rx_bytes")),
        "tx_bytes": as_number(row.get("tx_bytes")),
        "bytes": as_number(row.get("bytes")),
        UPTIME: measurement(row.get("uptime")),
        # Not a metric: any number but zero says that something else keeps the counters. An access point's ("uap") are
        # kept by the controller, and so run on when the access point restarts.
        COUNTED_BY: 1 if row.get("type") == "uap" else None,
        "cpu_percent": measurement(load.get("cpu")),
        "memory_percent": positive_measurement(load.get("mem")),
        "clients": measurement(row.get("num_sta")),
    }
