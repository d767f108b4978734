"""Health, applications and neighbouring access points."""

from typing import Any

from collector.errors import ControllerError, ReadError
from collector.mapping import Row, flag, identify, map_rows, number, objects
from collector.unifi.api import ConsoleApi, SiteApi
from collector.unifi.device_parts import BANDS
from store.addresses import parse_mac
from store.kinds.base import UNOBSERVED
from store.kinds.clients import Application
from store.kinds.events import Event
from store.kinds.systems import Health
from store.kinds.wireless import NeighbourAp
from store.writing.batch import Listing

_CATALOGUE_SECONDS = 24 * 3600


def read_health(api: SiteApi) -> Listing:
    # These two only restate that some device is offline.
    listing = Listing(is_derived=lambda fields: fields["name"] in ("lan", "wlan"))

    def to_health(key: str, row: Row) -> Health:
        users, guests = number(row.get("num_user")), number(row.get("num_guest"))
        sample = {
            "clients": None if users is None else users + (guests or 0),
            "latency_ms": number(row.get("latency")),
            # Zero means that no test has run.
            "download_mbps": number(row.get("xput_down")) or None,
            "upload_mbps": number(row.get("xput_up")) or None,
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


class ApplicationNames:
    """The catalogue takes a dozen requests and hardly changes, so it is kept from poll to poll."""

    def __init__(self) -> None:
        self._names: dict[str, dict[object, Any]] = {"applications": {}, "categories": {}}
        self._tried_at: float | None = None

    def read_applications(self, api: SiteApi) -> Listing:
        reports = objects(api.classic_query("stat/sitedpi", {"type": "by_app"}))
        rows = [row for report in reports for row in objects(report.get("by_app"))]
        if rows:
            self._refresh(api.console)
        # The list is of what has had traffic lately, and a name must outlast that.
        listing = Listing(trusts_empty=True, if_absent=lambda fields: {})

        def to_application(key: str, row: Row) -> Application:
            category, application = int(row["cat"]), int(row["app"])
            listing.samples[key] = {name: number(row.get(name)) for name in ("rx_bytes", "tx_bytes")}
            return Application(
                key=key,
                name=self._names["applications"].get(category * 65536 + application, UNOBSERVED),
                category=self._names["categories"].get(category, UNOBSERVED),
            )

        return map_rows(rows, lambda row: f"{int(row['cat'])}/{int(row['app'])}", to_application, listing)

    def _refresh(self, console: ConsoleApi) -> None:
        now = console.poll.batch.started_at.timestamp()
        is_known = all(self._names.values())
        if self._tried_at is not None and abs(now - self._tried_at) < (_CATALOGUE_SECONDS if is_known else 3600):
            return
        self._tried_at = now
        try:
            for name in self._names:
                self._names[name] = {
                    row.get("id"): row.get("name") for row in objects(console.integration(f"dpi/{name}"))
                }
        except ControllerError:
            raise
        except ReadError:
            # The traffic is worth keeping without names, and names once stored stay.
            return


def read_neighbours(api: SiteApi) -> Listing:
    def bssid_of(row: Row) -> str | None:
        return parse_mac(row["bssid"])

    # Each of our access points reports each neighbour; the latest report stands for them all.
    rows = sorted(objects(api.classic("stat/rogueap")), key=lambda row: (number(row.get("last_seen")) or 0, str(row)))
    latest = {identify(row, bssid_of): row for row in rows}
    impostors = {identify(row, bssid_of) for row in rows if flag(row.get("is_rogue"))}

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

    listing = map_rows(latest.values(), bssid_of, to_neighbour, Listing(trusts_empty=True))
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
