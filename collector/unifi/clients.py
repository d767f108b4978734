"""Clients: those connected now, merged with the records that the controller keeps of all of them."""

from dataclasses import replace
from typing import NamedTuple
from zlib import crc32

from collector.base.errors import UnsupportedError
from collector.base.mac_vendors import is_randomized, vendor_of
from collector.base.mapping import Row, as_number, is_true, map_rows, read_key
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi, is_capped, mac_of, note_if_capped
from collector.unifi.client_networks import network_of, read_subnets
from collector.unifi.client_settings import SELECTION, add_unknown_client_settings, settings_of
from collector.unifi.cursors import recall, remember
from collector.unifi.readings import address, reading
from collector.unifi.reports import Report, back_fill
from store.addresses import parse_mac
from store.catalogue import UPTIME
from store.ingest.listing import UNIDENTIFIED, ComparisonRules, Fields, Listing, Problems
from store.ingest.samples import COUNTED_BY
from store.kinds.base import UNOBSERVED
from store.kinds.clients import Client

_FEW_CLIENTS = 4


class _Part(NamedTuple):
    """One of the two lists that clients are merged from."""

    by_mac: dict[str, Row]
    is_whole: bool
    # Texts in its rows that have no MAC, and whether there are more such rows than at the last poll.
    junk_texts: frozenset[str] = frozenset()
    has_new_junk: bool = False

    def may_hide(self, row: Row) -> bool:
        """Return whether this list could have the client, unread, whose row in the other list is given."""
        if not self.is_whole or self.has_new_junk:
            return True
        return bool(self.junk_texts) and str(row.get("user_id") or row.get("_id")) in self.junk_texts


def read_clients(api: SiteApi) -> Listing:
    """Return the site's clients. The active list says who is online, and the known list who is remembered."""
    listing = Listing(comparison=ComparisonRules(named_attributes=SELECTION))
    feed = api.site, Client.kind_name()
    sizes_before = api.poll.previous.sizes.get(feed, {})
    active = _read_part(api, "stat/sta", "active", listing)
    try:
        known = _read_part(api, "rest/user", "known", listing)
    except UnsupportedError as error:
        known = _Part({}, is_whole="known" not in sizes_before)
        if not known.is_whole:
            listing.problems.add(f"names and reservations were not updated; as for the list of known clients, {error}")
    previous_poll = api.poll.previous.last_good_at.get(feed, api.poll.batch.started_at)
    subnets = read_subnets(api)

    def to_client(mac: str, row: Row) -> Client:
        record, connection = known.by_mac.get(mac), active.by_mac.get(mac)
        online = UNOBSERVED if not connection and active.may_hide(row) else bool(connection)
        if not record and known.may_hide(row):
            # An active client's row repeats only part of its record, so what it lacks may still be set.
            configuration = {"name": row.get("name") or UNOBSERVED}
        else:
            configuration = _configuration(record, connection, api.scrubber)
        return Client(
            key=mac,
            mac=mac,
            online=online,
            **_identity(mac, row, connection or {}),
            **configuration,
            **(_place(connection, network_of(connection, row, subnets)) if connection else _last_place(row)),
        )

    def if_absent(fields: Fields) -> Fields | None:
        if fields.get("remembered") and known.is_whole and "known" in listing.sizes:
            return None
        return {"online": False, "last_seen": previous_poll.isoformat()} if fields.get("online") else {}

    map_rows((active.by_mac | known.by_mac).values(), mac_of, to_client, listing)
    add_unknown_client_settings(api, listing, known.by_mac)
    listing.comparison = replace(listing.comparison, if_absent=if_absent)
    if active.is_whole and listing.problems.is_cut:
        # Whoever is not in a whole active list has left, whatever the rest of the known list holds.
        listing.problems.is_in_unread_part = lambda fields: not fields.get("online")
    # Half of the clients may leave between two polls. Records are not forgotten at that rate.
    if len(known.by_mac) >= sizes_before.get("known", 0) - 1:
        listing.comparison = replace(listing.comparison, max_ordinary_loss=max(_FEW_CLIENTS, len(active.by_mac)))
    macs = {client.key for client in listing.entities}
    listing.samples = {mac: _sample(connection) for mac, connection in active.by_mac.items() if mac in macs}
    back_fill(api, Client, listing, [Report("user", {"rx_bytes": "rx_bytes", "tx_bytes": "tx_bytes"})])
    return listing


def _read_part(api: SiteApi, path: str, name: str, listing: Listing) -> _Part:
    rows = api.classic(path)
    note_if_capped(listing, rows)
    found: dict[str, Row] = {}
    junk = Problems()
    for row in rows:
        if (mac := read_key(row, mac_of)) == UNIDENTIFIED:
            junk.add_junk_row(row)
        # A client that has just moved can be listed twice for a while.
        elif mac not in found or _recency(row) > _recency(found[mac]):
            found[mac] = row
    listing.sizes[name] = len(found)
    listing.problems.junk_rows += junk.junk_rows
    count = len(junk.junk_rows)
    is_understood = count <= max(len(found), _FEW_CLIENTS)
    if not is_understood:
        listing.problems.add_unread_row(UNIDENTIFIED, f"most rows of {name} clients have no usable MAC")
    count_before = recall(api, Client).get(f"{name}_junk", count)
    remember(api, Client, listing, {f"{name}_junk": count})
    if count > count_before and is_understood:
        listing.problems.add(f"a row of {name} clients has no usable MAC; it is passed over from the next poll on")
    texts = frozenset[str]().union(*junk.junk_rows)
    return _Part(found, is_understood and not is_capped(rows), texts, has_new_junk=count > count_before)


def _recency(row: Row) -> tuple[float, bool, str, str]:
    place = str(row.get("ap_mac") or row.get("sw_mac"))
    return as_number(row.get("last_seen")) or 0, is_true(row.get("is_wired")), place, str(row.get("_id"))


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
    return {
        "remembered": record is not None,
        "name": row.get("name"),
        # The address lingers after its reservation is switched off.
        "fixed_ip": row.get("fixed_ip") if is_true(row.get("use_fixedip")) else None,
        "blocked": row.get("blocked") or False,
        "note": scrubber.text(row.get("note")),
        "attributes": settings_of(row, scrubber),
    }


def _place(connection: Row, network: str) -> Row:
    wired = is_true(connection.get("is_wired"))
    # A wireless client's row also names the switch port that its access point is on.
    device = connection.get("sw_mac" if wired else "ap_mac")
    device_mac = parse_mac(device) if isinstance(device, str) else None
    return {
        "ip": address(connection.get("ip") or connection.get("last_ip")) or UNOBSERVED,
        "wired": wired,
        "guest": is_true(connection.get("is_guest")),
        "network": network,
        "ssid": None if wired else connection.get("essid") or UNOBSERVED,
        "connected_to": device_mac,
        "port": connection.get("sw_port") if wired else None,
    }


def _last_place(record: Row) -> Row:
    return {"ip": address(record.get("last_ip")) or UNOBSERVED, "last_seen": record.get("last_seen") or UNOBSERVED}


def _sample(connection: Row) -> dict[str, float | None]:
    is_wired = is_true(connection.get("is_wired"))
    prefix = "wired-" if is_wired and "wired-rx_bytes" in connection else ""
    signal = as_number(connection.get("signal"))
    # A wired client is given the totals of its switch port, which were running before it came.
    port = f"{connection.get('sw_mac')}/{connection.get('sw_port')}"
    return {
        "rx_bytes": as_number(connection.get(f"{prefix}rx_bytes")),
        "tx_bytes": as_number(connection.get(f"{prefix}tx_bytes")),
        COUNTED_BY: 1 + crc32(port.encode(errors="replace")) if prefix else 0,
        UPTIME: reading(connection.get("uptime")),
        "signal_dbm": signal if signal and signal < 0 and not is_wired else None,
        "satisfaction_percent": reading(connection.get("satisfaction")),
    }
