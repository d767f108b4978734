"""Ports and radios: the tables inside a device's row."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, as_number, is_true, lowered, read_key, rows_in
from collector.unifi.api import SiteApi, is_capped, mac_of
from collector.unifi.cursors import load_cursor
from collector.unifi.device_roles import is_connected, is_out_of_contact
from collector.unifi.placeholders import measurement, positive_measurement
from store.catalogue import UPTIME
from store.ingest.listing import UNIDENTIFIED, Fields, Listing
from store.kinds.base import UNOBSERVED, Entity
from store.kinds.links import Port
from store.kinds.wireless import Radio

BANDS = {"ng": "2.4 GHz", "na": "5 GHz", "6e": "6 GHz", "ad": "60 GHz"}

Sample = Mapping[str, float | None]
Parts = Callable[[str, str, Row], Iterator[tuple[Entity, Sample | None]]]


def read_ports(api: SiteApi) -> Listing:
    """Return the ports of the site's devices."""
    return _parts_of_devices(api, Port, partial(_ports, api), "up")


def read_radios(api: SiteApi) -> Listing:
    """Return the radios of the site's devices."""
    return _parts_of_devices(api, Radio, _radios, "status")


def _parts_of_devices(api: SiteApi, kind: type[Entity], parts_of: Parts, live_column: str) -> Listing:
    """Return the parts of connected devices. `live_column` says that a part works, and ends with its device."""
    rows = api.classic("stat/device")
    listing = Listing(sizes={"devices": len(rows)})
    devices = {read_key(row, mac_of): row for row in rows_in(rows)}
    entities = {}
    for mac, row in devices.items():
        if mac and is_connected(row):
            for entity, sample in parts_of(mac, str(row.get("name") or mac), row):
                entities[entity.key] = entity
                listing.samples |= {entity.key: sample} if sample else {}
    listing.entities = list(entities.values())
    # A row that cannot be read, or the end of a list that was cut off, may be any device's.
    may_hide_devices = len(rows_in(rows)) < len(rows) or UNIDENTIFIED in devices or is_capped(rows)

    def if_absent(fields: Fields) -> Fields | None:
        device = devices.get(fields.get("device", UNIDENTIFIED))
        if device is None:
            return {} if may_hide_devices else None
        return {live_column: None} if is_out_of_contact(device) and fields.get(live_column) else {}

    listing.comparison = replace(listing.comparison, if_absent=if_absent)
    # The cursor has the devices that have been out of contact since their parts were last read.
    were_away = load_cursor(api, kind)
    away = [
        mac for mac, row in devices.items() if is_out_of_contact(row) or (mac in were_away and not is_connected(row))
    ]
    listing.cursor = json.dumps(dict.fromkeys(away, 1))

    def unlogged(fields: Fields) -> set[str]:
        """A part that goes and comes back with its device only restates the device's own changes."""
        value = fields.get(live_column)
        is_back = fields.get("device") in were_away and value in (True, "run")
        return {live_column} if value is None or is_back else set()

    listing.comparison = replace(listing.comparison, unlogged_fields=unlogged)
    return listing


def _ports(api: SiteApi, mac: str, device_name: str, device: Row) -> Iterator[tuple[Entity, Sample | None]]:
    uptime = as_number(device.get("uptime"))
    rows = rows_in(device.get("port_table"))
    for row in rows:
        index = as_number(row.get("port_idx"))
        # Old gateways name their ports instead of numbering them.
        port = row.get("ifname") or row.get("name") if index is None else int(index)
        up = is_true(row.get("up"))
        yield (
            Port(
                key=f"{mac}/{port}",
                name=f"{device_name} port {port}",
                device=mac,
                number=row.get("port_idx"),
                label=row.get("name"),
                **_settings_in_force(api, row),
                poe_mode=_configured_as(row, rows).get("poe_mode") if is_true(row.get("port_poe")) else None,
                up=up,
                speed_mbps=row["speed"] if up and positive_measurement(row.get("speed")) else UNOBSERVED,
                full_duplex=row.get("full_duplex", UNOBSERVED) if up else UNOBSERVED,
                is_uplink=row.get("is_uplink"),
                stp_state=row.get("stp_state", UNOBSERVED) if up else UNOBSERVED,
            ),
            _port_sample(row, uptime) if up else None,
        )


def _settings_in_force(api: SiteApi, port: Row) -> Row:
    """Return whether a port is switched on, and its network. A port's own row need not repeat what its profile says."""
    profile = _profile(api, port["portconf_id"]) if port.get("portconf_id") else {}
    # Newer versions have both fields, and either can say that the port is off.
    switches = [is_true(port[name]) for name in ("enable", "enabled") if port.get(name) is not None]
    if "disabled" in (port.get("forward"), (profile or {}).get("forward")):
        switches.append(False)
    if profile is None:
        return {} if all(switches) else {"enabled": False}
    return {
        "enabled": all(switches) if switches else None,
        "network": profile.get("native_networkconf_id", port.get("native_networkconf_id")),
    }


def _profile(api: SiteApi, profile_id: object) -> Row | None:
    """Return a port profile; an empty one if the site does not list it, and None if the list could not be read."""
    try:
        profiles = rows_in(api.classic("rest/portconf"))
    except ControllerError:
        raise
    except ReadError as error:
        return {} if error.status == "unsupported" else None
    return next((profile for profile in profiles if profile.get("_id") == profile_id), {})


def _configured_as(port: Row, ports: list[Row]) -> Row:
    """Return the row that has a port's settings. A bundle's members follow its first port, whatever their rows say."""
    leader = as_number(port.get("aggregated_by"))
    return next((other for other in ports if as_number(other.get("port_idx")) == leader), port) if leader else port


def _port_sample(row: Row, uptime: float | None) -> Sample:
    received, sent = as_number(row.get("rx_dropped")), as_number(row.get("tx_dropped"))
    return {name: as_number(row.get(name)) for name in ("rx_bytes", "tx_bytes", "rx_errors", "tx_errors")} | {
        "dropped": None if received is None or sent is None else received + sent,
        "poe_watts": measurement(row.get("poe_power")),
        UPTIME: uptime,
    }


def _switched_off(device: Row, reporting: list[Row]) -> list[Row]:
    """Return a row for each radio that an admin has switched off, and that no longer reports."""
    names = [row.get("name") for row in reporting]
    return [
        {"name": radio.get("name"), "radio": radio.get("radio"), "state": "disabled"}
        for radio in rows_in(device.get("radio_table"))
        if radio.get("tx_power_mode") == "disabled" and radio.get("name") not in names
    ]


def _radios(mac: str, device_name: str, device: Row) -> Iterator[tuple[Entity, Sample | None]]:
    rows = rows_in(device.get("radio_table_stats"))
    rows += _switched_off(device, rows)
    bands = [str(row.get("radio")) for row in rows]
    for band, row in zip(bands, rows, strict=True):
        # A few access points have two radios in one band.
        suffix = f" {row.get('name')}" if bands.count(band) > 1 else ""
        own = [measurement(row.get(name)) for name in ("cu_self_rx", "cu_self_tx")]
        yield (
            Radio(
                key=f"{mac}/{band}{suffix}",
                name=f"{device_name} {BANDS.get(band, band)}{suffix}",
                device=mac,
                band=BANDS.get(band, band),
                channel=row.get("channel") or UNOBSERVED,
                width_mhz=row.get("bw") or UNOBSERVED,
                tx_power_dbm=row.get("tx_power", UNOBSERVED),
                status=lowered(row.get("state", UNOBSERVED)),
            ),
            {
                "airtime_percent": measurement(row.get("cu_total")),
                "own_airtime_percent": None if None in own else sum(filter(None, own)),
                "retries_percent": measurement(row.get("tx_retries_pct")),
                "clients": measurement(row.get("num_sta")),
                "satisfaction_percent": measurement(row.get("satisfaction")),
            },
        )
