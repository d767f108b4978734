"""Battery backups, which the controller lists among its devices."""

from collector.base.mapping import Row, as_number, is_true, map_rows, nested_row, read_key, rows_in
from collector.unifi.api import SiteApi, mac_of
from collector.unifi.device_roles import battery_of, role_of
from collector.unifi.device_states import is_connected, is_out_of_contact
from collector.unifi.missing_values import measurement
from store.ingest.listing import ComparisonRules, Fields, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.servers import Ups

# The controller has no word for a low battery.
_LOW_CHARGE_PERCENT = 20


def has_ups(api: SiteApi, devices: Listing | None) -> bool:
    """Return whether the site has a UPS, or has ever had one. Most have none, and need no feed of them."""
    if api.feed(Ups) in api.poll.previous.last_attempt_at:
        return True
    return devices is not None and any(getattr(device, "type", None) == "ups" for device in devices.entities)


def read_ups(api: SiteApi) -> Listing:
    """Return the site's battery backups, with their charge and load."""
    devices = api.classic("stat/device")
    device_macs = {read_key(row, mac_of) for row in devices}

    def if_absent(fields: Fields) -> Fields | None:
        """For a stored UPS that is not listed: clear its status if its device remains, or else remove it (None)."""
        return {"status": None} if fields.get("device") in device_macs else None

    # With `sizes`, the store doubts this listing if the list of all devices has suddenly shrunk.
    listing = Listing(sizes={"devices": len(devices)}, comparison=ComparisonRules(if_absent=if_absent))

    def to_ups(key: str, row: Row) -> Ups:
        battery = battery_of(row)
        if battery and is_connected(row):
            listing.samples[key] = _sample(battery)
        return Ups(
            key=key,
            # Its device has the bare name, and a question must be able to tell the two apart.
            name=f"{row.get('name') or mac_of(row)} power",
            device=mac_of(row),
            model=row.get("model") or UNOBSERVED,
            status=_status(row),
        )

    rows = [row for row in rows_in(devices) if role_of(row) == "ups" and read_key(row, mac_of)]
    return map_rows(rows, lambda row: f"{mac_of(row)}/ups", to_ups, listing)


def _status(device: Row) -> str | None:
    """Return a UPS's status: "online" on mains power, "onbatt" on battery, or "lowbatt" if that is nearly empty.

    Return None, which clears the stored status, while the UPS is out of contact. Return UNOBSERVED, which keeps it, if
    the row does not tell or is not fresh, as while the UPS is busy.
    """
    if is_out_of_contact(device):
        return None
    on_battery = nested_row(device, "vbms_table").get("is_battery_mode")
    if on_battery is None or not is_connected(device):
        # UNOBSERVED is a text already; `str` is only for the type checker.
        return str(UNOBSERVED)
    if not is_true(on_battery):
        return "online"
    charge = measurement(battery_of(device).get("batteryLevel"))
    return "lowbatt" if charge is not None and charge <= _LOW_CHARGE_PERCENT else "onbatt"


def _sample(battery: Row) -> dict[str, float | None]:
    """Return the metrics of a UPS."""
    output_watts = measurement(battery.get("device_total_power_output"))
    max_watts = as_number(battery.get("device_total_power_budget"))
    load_percent = None
    if output_watts is not None and max_watts is not None and max_watts > 0:
        load_percent = 100 * output_watts / max_watts
    return {
        "charge_percent": measurement(battery.get("batteryLevel")),
        "load_percent": load_percent,
        "runtime_seconds": measurement(battery.get("timeToRemain")),
    }
