"""The radios of access points, and of gateways that have Wi-Fi."""

from collections.abc import Iterator

from collector.base.mapping import Row, lowered, rows_in
from collector.unifi.api import SiteApi
from collector.unifi.missing_values import measurement
from collector.unifi.port_and_radio_tables import ListedDevice, Part, read_device_parts
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.wireless import Radio

# By UniFi's code for each.
BANDS = {"ng": "2.4 GHz", "na": "5 GHz", "6e": "6 GHz", "ad": "60 GHz"}


def read_radios(api: SiteApi) -> Listing:
    """Return the radios of the site's devices."""
    return read_device_parts(api, Radio, _radios_of, state_column="status")


def _radios_of(device: ListedDevice) -> Iterator[Part]:
    """Yield each radio of a device, with its metrics."""
    rows = rows_in(device.row.get("radio_table_stats"))
    rows += _switched_off_radios(device.row, rows)
    band_codes = [str(row.get("radio")) for row in rows]
    for band_code, row in zip(band_codes, rows, strict=True):
        band = BANDS.get(band_code, band_code)
        # A few access points have two radios in one band.
        suffix = f" {row.get('name')}" if band_codes.count(band_code) > 1 else ""
        radio = Radio(
            key=f"{device.mac}/{band_code}{suffix}",
            name=f"{device.name} {band}{suffix}",
            device=device.mac,
            band=band,
            channel=row.get("channel") or UNOBSERVED,
            width_mhz=row.get("bw") or UNOBSERVED,
            tx_power_dbm=row.get("tx_power", UNOBSERVED),
            status=lowered(row.get("state", UNOBSERVED)),
        )
        yield Part(radio, _sample(row))


def _switched_off_radios(device: Row, reporting_radios: list[Row]) -> list[Row]:
    """Return a row for each radio that an admin has switched off, and that no longer reports."""
    reporting_names = [row.get("name") for row in reporting_radios]
    rows = []
    for radio in rows_in(device.get("radio_table")):
        if radio.get("tx_power_mode") == "disabled" and radio.get("name") not in reporting_names:
            rows.append({"name": radio.get("name"), "radio": radio.get("radio"), "state": "disabled"})
    return rows


def _sample(radio: Row) -> dict[str, float | None]:
    """Return the metrics of a radio. In UniFi's names, "cu" is channel utilisation."""
    receiving = measurement(radio.get("cu_self_rx"))
    sending = measurement(radio.get("cu_self_tx"))
    return {
        "airtime_percent": measurement(radio.get("cu_total")),
        "own_airtime_percent": None if receiving is None or sending is None else receiving + sending,
        "retries_percent": measurement(radio.get("tx_retries_pct")),
        "clients": measurement(radio.get("num_sta")),
        "satisfaction_percent": measurement(radio.get("satisfaction")),
    }
