"""Battery backups, which the controller lists among its devices."""

from dataclasses import replace

from collector.base.mapping import Row, as_number, is_true, map_rows, nested_row, read_key, rows_in
from collector.unifi.api import SiteApi, mac_of
from collector.unifi.device_roles import is_connected, is_out_of_contact, role_of
from collector.unifi.placeholders import measurement
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.servers import Ups

# The controller has no word for a low battery.
_LOW_PERCENT = 20


def has_ups(api: SiteApi, devices: Listing | None) -> bool:
    """Return whether the site has a UPS, or has ever had one. Most have none, and need no feed of them."""
    if (api.site, Ups.kind_name()) in api.poll.previous.last_attempt_at:
        return True
    return devices is not None and any(getattr(device, "type", None) == "ups" for device in devices.entities)


def read_ups(api: SiteApi) -> Listing:
    """Return the site's battery backups, with their charge and load."""
    devices = api.classic("stat/device")
    listing = Listing(sizes={"devices": len(devices)})
    macs = {read_key(row, mac_of) for row in devices}
    # A UPS goes only with its device.
    listing.comparison = replace(
        listing.comparison, if_absent=lambda fields: {"status": None} if fields.get("device") in macs else None
    )

    def to_ups(key: str, row: Row) -> Ups:
        if is_connected(row) and _battery(row):
            listing.samples[key] = _sample(_battery(row))
        return Ups(
            key=key,
            # Its device has the bare name, and a question must be able to tell the two apart.
            name=f"{row.get('name') or mac_of(row)} power",
            device=mac_of(row),
            model=row.get("model") or UNOBSERVED,
            status=_status(row),
        )

    rows = [row for row in rows_in(devices) if role_of(row, {}) == "ups" and read_key(row, mac_of)]
    return map_rows(rows, lambda row: f"{mac_of(row)}/ups", to_ups, listing)


def _battery(row: Row) -> Row:
    return nested_row(nested_row(row, "vbms_table"), "battpool")


def _status(row: Row) -> str | None:
    if is_out_of_contact(row):
        return None
    on_battery = nested_row(row, "vbms_table").get("is_battery_mode")
    if on_battery is None or not is_connected(row):
        return str(UNOBSERVED)
    if not is_true(on_battery):
        return "online"
    charge = measurement(_battery(row).get("batteryLevel"))
    return "lowbatt" if charge is not None and charge <= _LOW_PERCENT else "onbatt"


def _sample(battery: Row) -> dict[str, float | None]:
    output, budget = (
        measurement(battery.get("device_total_power_output")),
        as_number(battery.get("device_total_power_budget")),
    )
    return {
        "charge_percent": measurement(battery.get("batteryLevel")),
        "load_percent": 100 * output / budget if output is not None and budget and budget > 0 else None,
        "runtime_seconds": measurement(battery.get("timeToRemain")),
    }
