"""Ports and radios: the tables inside a device's row."""

import json
from collections.abc import Callable, Iterator, Mapping

from collector.mapping import Row, flag, identify, lowered, number, objects
from collector.unifi.api import SiteApi, is_capped, mac_of
from collector.unifi.cursors import recall
from collector.unifi.readings import positive_reading, reading
from collector.unifi.roles import is_connected, is_out_of_contact
from store.catalogue import UPTIME
from store.kinds.base import UNOBSERVED, Entity
from store.kinds.links import Port
from store.kinds.wireless import Radio
from store.writing.batch import UNIDENTIFIED, Fields, Listing

BANDS = {"ng": "2.4 GHz", "na": "5 GHz", "6e": "6 GHz", "ad": "60 GHz"}

Sample = Mapping[str, float | None]
Parts = Callable[[str, str, Row], Iterator[tuple[Entity, Sample | None]]]


def read_ports(api: SiteApi) -> Listing:
    """Return the ports of the site's devices."""
    return _parts_of_devices(api, Port, _ports, "up")


def read_radios(api: SiteApi) -> Listing:
    """Return the radios of the site's devices."""
    return _parts_of_devices(api, Radio, _radios, "status")


def _parts_of_devices(api: SiteApi, kind: type[Entity], parts_of: Parts, live_column: str) -> Listing:
    """Return the parts of connected devices. `live_column` says that a part works, and ends with its device."""
    rows = api.classic("stat/device")
    listing = Listing(sizes={"devices": len(rows)})
    devices = {identify(row, mac_of): row for row in objects(rows)}
    entities = {}
    for mac, row in devices.items():
        if mac and is_connected(row):
            for entity, sample in parts_of(mac, str(row.get("name") or mac), row):
                entities[entity.key] = entity
                listing.samples |= {entity.key: sample} if sample else {}
    listing.entities = list(entities.values())
    # A row that cannot be read, or the end of a list that was cut off, may be any device's.
    may_hide_devices = len(objects(rows)) < len(rows) or UNIDENTIFIED in devices or is_capped(rows)

    def if_absent(fields: Fields) -> Fields | None:
        device = devices.get(fields.get("device", UNIDENTIFIED))
        if device is None:
            return {} if may_hide_devices else None
        return {live_column: None} if is_out_of_contact(device) and fields.get(live_column) else {}

    listing.if_absent = if_absent
    # The cursor has the devices that have been out of contact since their parts were last read.
    were_away = recall(api, kind)
    away = [
        mac for mac, row in devices.items() if is_out_of_contact(row) or (mac in were_away and not is_connected(row))
    ]
    listing.cursor = json.dumps(dict.fromkeys(away, 1))

    def unlogged(fields: Fields) -> set[str]:
        """A part that goes and comes back with its device only restates the device's own changes."""
        value = fields.get(live_column)
        is_back = fields.get("device") in were_away and value in (True, "run")
        return {live_column} if value is None or is_back else set()

    listing.unlogged = unlogged
    return listing


def _ports(mac: str, device_name: str, device: Row) -> Iterator[tuple[Entity, Sample | None]]:
    uptime = number(device.get("uptime"))
    rows = objects(device.get("port_table"))
    for row in rows:
        index = number(row.get("port_idx"))
        # Old gateways name their ports instead of numbering them.
        port = row.get("ifname") or row.get("name") if index is None else int(index)
        up = flag(row.get("up"))
        yield (
            Port(
                key=f"{mac}/{port}",
                name=f"{device_name} port {port}",
                device=mac,
                number=row.get("port_idx"),
                label=row.get("name"),
                enabled=row.get("enable"),
                network=row.get("native_networkconf_id"),
                poe_mode=_configured_as(row, rows).get("poe_mode") if flag(row.get("port_poe")) else None,
                up=up,
                speed_mbps=row["speed"] if up and positive_reading(row.get("speed")) else UNOBSERVED,
                full_duplex=row.get("full_duplex", UNOBSERVED) if up else UNOBSERVED,
                is_uplink=row.get("is_uplink"),
                stp_state=row.get("stp_state", UNOBSERVED) if up else UNOBSERVED,
            ),
            _port_sample(row, uptime) if up else None,
        )


def _configured_as(port: Row, ports: list[Row]) -> Row:
    """Return the row that has a port's settings. A bundle's members follow its first port, whatever their rows say."""
    leader = number(port.get("aggregated_by"))
    return next((other for other in ports if number(other.get("port_idx")) == leader), port) if leader else port


def _port_sample(row: Row, uptime: float | None) -> Sample:
    received, sent = number(row.get("rx_dropped")), number(row.get("tx_dropped"))
    return {name: number(row.get(name)) for name in ("rx_bytes", "tx_bytes", "rx_errors", "tx_errors")} | {
        "dropped": None if received is None or sent is None else received + sent,
        "poe_watts": reading(row.get("poe_power")),
        UPTIME: uptime,
    }


def _radios(mac: str, device_name: str, device: Row) -> Iterator[tuple[Entity, Sample | None]]:
    rows = objects(device.get("radio_table_stats"))
    bands = [str(row.get("radio")) for row in rows]
    for band, row in zip(bands, rows, strict=True):
        # A few access points have two radios in one band.
        suffix = f" {row.get('name')}" if bands.count(band) > 1 else ""
        own = [reading(row.get(name)) for name in ("cu_self_rx", "cu_self_tx")]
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
                "airtime_percent": reading(row.get("cu_total")),
                "own_airtime_percent": None if None in own else sum(filter(None, own)),
                "retries_percent": reading(row.get("tx_retries_pct")),
                "clients": reading(row.get("num_sta")),
                "satisfaction_percent": reading(row.get("satisfaction")),
            },
        )
