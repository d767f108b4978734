"""Health, and neighbouring access points."""

from collector.base.mapping import Row, as_number, is_true, map_rows, read_key, rows_in
from collector.unifi.api import SiteApi
from collector.unifi.device_parts import BANDS
from collector.unifi.placeholders import positive_measurement
from store.addresses import parse_mac
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.events import Event
from store.kinds.systems import Health
from store.kinds.wireless import NeighbourAp


def read_health(api: SiteApi) -> Listing:
    # These two only restate that some device is offline.
    listing = Listing(comparison=ComparisonRules(is_routine=lambda fields: fields["name"] in ("lan", "wlan")))

    def to_health(key: str, row: Row) -> Health:
        users, guests = as_number(row.get("num_user")), as_number(row.get("num_guest"))
        sample = {
            "clients": None if users is None else users + (guests or 0),
            "latency_ms": positive_measurement(row.get("latency")),
            "download_mbps": positive_measurement(row.get("xput_down")),
            "upload_mbps": positive_measurement(row.get("xput_up")),
        }
        health = Health(
            key=key,
            name=key,
            status=row["status"],
            devices=row.get("num_adopted"),
            devices_offline=row.get("num_disconnected"),
            isp=row.get("isp_name") or UNOBSERVED,
        )
        listing.samples |= {key: sample} if any(value is not None for value in sample.values()) else {}
        return health

    return map_rows(api.classic("stat/health"), lambda row: row["subsystem"], to_health, listing)


def read_neighbours(api: SiteApi) -> Listing:
    def bssid_of(row: Row) -> str | None:
        return parse_mac(row["bssid"])

    # Each of our access points reports each neighbour; the latest report stands for them all.
    rows = sorted(
        rows_in(api.classic("stat/rogueap")), key=lambda row: (as_number(row.get("last_seen")) or 0, str(row))
    )
    latest = {read_key(row, bssid_of): row for row in rows}
    impostors = {read_key(row, bssid_of) for row in rows if is_true(row.get("is_rogue"))}

    def to_neighbour(bssid: str, row: Row) -> NeighbourAp:
        return NeighbourAp(
            key=bssid,
            mac=bssid,
            name=row.get("essid"),
            band=BANDS.get(str(row.get("radio") or row.get("band"))),
            channel=row.get("channel"),
            security=row.get("security"),
            rogue=bssid in impostors,
        )

    listing = map_rows(
        latest.values(), bssid_of, to_neighbour, Listing(comparison=ComparisonRules(believes_any_loss=True))
    )
    # Arrivals are not logged, but an impostor's must not pass unseen.
    listing.events = [
        Event(
            key=f"rogue/{neighbour.key}/{api.poll.batch.started_at.date()}",
            occurred_at=api.poll.batch.started_at,
            type="rogue_ap",
            severity="warning",
            message="An access point that is not ours is announcing one of our WLANs.",
            subject_key=neighbour.key,
        )
        for neighbour in listing.entities
        if neighbour.key in impostors
    ]
    return listing
