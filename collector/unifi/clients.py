"""Clients: those connected now, merged with the records that the controller keeps of all of them."""

from typing import Any

from collector.errors import UnsupportedError
from collector.mac_vendors import is_randomized, vendor_of
from collector.mapping import Row, flag, identify, leave_unread, map_rows, number
from collector.scrubbing import Scrubber
from collector.unifi.api import SiteApi, mac_of, note_if_capped
from collector.unifi.reports import Report, back_fill
from store.addresses import parse_mac
from store.catalogue import UPTIME
from store.kinds.base import UNOBSERVED
from store.kinds.clients import Client
from store.writing.batch import UNIDENTIFIED, Fields, Listing

_SETTINGS = frozenset(
    {
        *("fixed_ap_enabled", "fixed_ap_mac", "local_dns_record", "local_dns_record_enabled"),
        *("network_members_group_ids", "usergroup_id"),
        *("virtual_network_override_enabled", "virtual_network_override_id"),
    }
)


def read_clients(api: SiteApi) -> Listing:
    listing = Listing(selection=_SETTINGS)
    feed = api.site, Client.kind_name()
    active = _by_mac(api.classic("stat/sta"), "active", listing)
    # Anyone who is not in the active list has left, unless part of that list could not be read.
    absent = UNOBSERVED if listing.unread else False
    unread_before = len(listing.unread)
    try:
        records = _by_mac(api.classic("rest/user"), "known", listing)
    except UnsupportedError as error:
        records = None
        if "known" in api.poll.recollection.sizes.get(feed, ()):
            listing.problems.append(
                f"names and reservations were not updated; as for the list of known clients, {error}"
            )
    # An active client's row repeats only part of its record, so it stands in only where there is none.
    may_have_record = len(listing.unread) > unread_before or (records is None and bool(listing.problems))
    previous_poll = api.poll.recollection.last_good_at.get(feed, api.poll.batch.started_at)

    def to_client(mac: str, _: Row) -> Client:
        record, connection = (records or {}).get(mac), active.get(mac)
        return Client(
            key=mac,
            mac=mac,
            online=True if connection else absent,
            **_identity(mac, record or active[mac], connection or {}),
            **({} if may_have_record and not record else _configuration(record, connection, api.scrubber)),
            **(_place(connection) if connection else _last_place(record or {})),
        )

    def if_absent(fields: Fields) -> Fields | None:
        was_forgotten = records is not None and fields.get("remembered")
        has_just_left = {"online": False, "last_seen": previous_poll.isoformat()} if fields.get("online") else {}
        return None if was_forgotten else has_just_left

    map_rows((active | (records or {})).values(), mac_of, to_client, listing)
    listing.if_absent = if_absent
    listing.samples = {client.key: _sample(active[client.key]) for client in listing.entities if client.key in active}
    back_fill(api, Client, listing, [Report("user", {"rx_bytes": "rx_bytes", "tx_bytes": "tx_bytes"})])
    return listing


def _by_mac(rows: list[Any], part: str, listing: Listing) -> dict[str, Row]:
    note_if_capped(listing, rows)
    listing.sizes[part] = len(rows)
    found: dict[str, Row] = {}
    for row in rows:
        if (mac := identify(row, mac_of)) == UNIDENTIFIED:
            leave_unread(listing, mac, f"a row of {part} clients has no usable MAC")
        # A client that has just moved can be listed twice for a while.
        elif mac not in found or _recency(row) > _recency(found[mac]):
            found[mac] = row
    return found


def _recency(row: Row) -> tuple[float, bool, str, str]:
    place = str(row.get("ap_mac") or row.get("sw_mac"))
    return number(row.get("last_seen")) or 0, flag(row.get("is_wired")), place, str(row.get("_id"))


def _identity(mac: str, record: Row, connection: Row) -> Row:
    """From the record first, so that nothing seems to change when the client leaves."""
    return {
        "hostname": record.get("hostname") or connection.get("hostname") or UNOBSERVED,
        "vendor": vendor_of(mac) or record.get("oui") or connection.get("oui") or UNOBSERVED,
        "randomized": is_randomized(mac),
        "first_seen": record.get("first_seen") or UNOBSERVED,
    }


def _configuration(record: Row | None, connection: Row | None, scrubber: Scrubber) -> Row:
    row = record or connection or {}
    # For these, false and absent are the same.
    settings = {name: row[name] for name in row.keys() & _SETTINGS if row[name] not in (False, "", "false")}
    return {
        "remembered": record is not None,
        "name": row.get("name"),
        # The address lingers after its reservation is switched off.
        "fixed_ip": row.get("fixed_ip") if flag(row.get("use_fixedip")) else None,
        "blocked": row.get("blocked") or False,
        "note": scrubber.text(row.get("note")),
        "attributes": scrubber.attributes(settings),
    }


def _place(connection: Row) -> Row:
    wired = flag(connection.get("is_wired"))
    # A wireless client's row also names the switch port that its access point is on.
    device = connection.get("sw_mac" if wired else "ap_mac")
    device_mac = parse_mac(device) if isinstance(device, str) else None
    return {
        "ip": connection.get("ip") or connection.get("last_ip") or UNOBSERVED,
        "wired": wired,
        "guest": flag(connection.get("is_guest")),
        "network": connection.get("network_id") or connection.get("last_connection_network_id") or UNOBSERVED,
        "ssid": None if wired else connection.get("essid") or UNOBSERVED,
        "connected_to": device_mac,
        "port": connection.get("sw_port") if wired else None,
    }


def _last_place(record: Row) -> Row:
    return {"ip": record.get("last_ip") or UNOBSERVED, "last_seen": record.get("last_seen") or UNOBSERVED}


def _sample(connection: Row) -> dict[str, float | None]:
    prefix = "wired-" if "wired-rx_bytes" in connection and flag(connection.get("is_wired")) else ""
    satisfaction = number(connection.get("satisfaction"))
    return {
        "rx_bytes": number(connection.get(f"{prefix}rx_bytes")),
        "tx_bytes": number(connection.get(f"{prefix}tx_bytes")),
        UPTIME: number(connection.get("uptime")),
        "signal_dbm": number(connection.get("signal")),
        "satisfaction_percent": None if satisfaction == -1 else satisfaction,
    }
