"""Ports and radios: the tables inside a device's row."""

from collections.abc import Callable, Iterator, Mapping

from collector.mapping import Row, flag, identify, lowered, number, objects
from collector.unifi.api import SiteApi, mac_of
from store.catalogue import UPTIME
from store.kinds.base import UNOBSERVED, Entity
from store.kinds.links import Port
from store.kinds.wireless import Radio
from store.writing.batch import Listing

BANDS = {"ng": "2.4 GHz", "na": "5 GHz", "6e": "6 GHz", "ad": "60 GHz"}

Sample = Mapping[str, float | None]
Parts = Callable[[str, str, Row], Iterator[tuple[Entity, Sample | None]]]


def read_ports(api: SiteApi) -> Listing:
    return _parts_of_devices(api, _ports)


def read_radios(api: SiteApi) -> Listing:
    return _parts_of_devices(api, _radios)


def _parts_of_devices(api: SiteApi, parts_of: Parts) -> Listing:
    rows = api.classic("stat/device")
    listing = Listing(sizes={"devices": len(rows)})
    macs = [identify(row, mac_of) for row in rows]
    entities = {}
    for mac, row in zip(macs, rows, strict=True):
        # A device that is away or busy repeats its last readings, or gives none.
        if mac and number(row.get("state")) == 1:
            for entity, sample in parts_of(mac, str(row.get("name") or mac), row):
                entities[entity.key] = entity
                listing.samples |= {entity.key: sample} if sample else {}
    listing.entities = list(entities.values())
    # A part goes only with its device, and a row that cannot be read may be that device's.
    listing.if_absent = lambda fields: {} if fields.get("device") in macs or not all(macs) else None
    return listing


def _ports(mac: str, device_name: str, device: Row) -> Iterator[tuple[Entity, Sample | None]]:
    uptime = number(device.get("uptime"))
    for row in objects(device.get("port_table")):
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
                poe_mode=row.get("poe_mode") if flag(row.get("port_poe")) else None,
                up=up,
                speed_mbps=row.get("speed") or UNOBSERVED if up else UNOBSERVED,
                full_duplex=row.get("full_duplex", UNOBSERVED) if up else UNOBSERVED,
                is_uplink=row.get("is_uplink"),
                stp_state=row.get("stp_state", UNOBSERVED) if up else UNOBSERVED,
            ),
            _port_sample(row, uptime) if up else None,
        )


def _port_sample(row: Row, uptime: float | None) -> Sample:
    received, sent = number(row.get("rx_dropped")), number(row.get("tx_dropped"))
    return {name: number(row.get(name)) for name in ("rx_bytes", "tx_bytes", "rx_errors", "tx_errors")} | {
        "dropped": None if received is None or sent is None else received + sent,
        "poe_watts": number(row.get("poe_power")),
        UPTIME: uptime,
    }


def _radios(mac: str, device_name: str, device: Row) -> Iterator[tuple[Entity, Sample | None]]:
    rows = objects(device.get("radio_table_stats"))
    bands = [str(row.get("radio")) for row in rows]
    for band, row in zip(bands, rows, strict=True):
        # A few access points have two radios in one band.
        suffix = f" {row.get('name')}" if bands.count(band) > 1 else ""
        own = [number(row.get(name)) for name in ("cu_self_rx", "cu_self_tx")]
        satisfaction = number(row.get("satisfaction"))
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
                "airtime_percent": number(row.get("cu_total")),
                "own_airtime_percent": None if None in own else sum(filter(None, own)),
                "retries_percent": number(row.get("tx_retries_pct")),
                "clients": number(row.get("num_sta")),
                "satisfaction_percent": None if satisfaction == -1 else satisfaction,
            },
        )
