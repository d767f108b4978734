"""Clients: those connected now, merged with the records that the controller keeps of all of them.

A connection is a client's row in the active list (stat/sta), and a record is its row in the known list (rest/user).
`doubts` has the former Wi-Fi clients that are listed as wired but may have left: see false_wired_clients.py.
A sighting is our own note of when a client was last connected, for where its record's last_seen lags behind.
A column that is UNOBSERVED, or is left out, keeps its stored value.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from zlib import crc32

from collector.base.mac_vendors import is_randomized, vendor_of
from collector.base.mapping import Row, as_number, is_true, map_rows
from collector.base.scrubbing import Scrubber
from collector.unifi.api import SiteApi, mac_of
from collector.unifi.client_lists import FEW_CLIENTS, ClientList, read_active_clients, read_known_clients
from collector.unifi.client_networks import Subnets, network_of, read_subnets
from collector.unifi.client_settings import KNOWN_SETTINGS, add_unknown_client_settings, settings_of
from collector.unifi.cursors import load_cursor, update_cursor
from collector.unifi.false_wired_clients import Doubt, WiredBugCheck
from collector.unifi.missing_values import assigned_ip, measurement
from collector.unifi.past_samples import Report, backfill
from store.addresses import parse_mac
from store.catalogue import UPTIME
from store.ingest.listing import ComparisonRules, Fields, Listing
from store.ingest.samples import COUNTED_BY
from store.kinds.base import UNOBSERVED
from store.kinds.clients import Client

_TRAFFIC_REPORT = Report("user", {"rx_bytes": "rx_bytes", "tx_bytes": "tx_bytes"})
# In the cursor: when each client whose record is out of date was last listed as connected, in Unix seconds.
_SIGHTINGS = "sightings"
# A record's last_seen may be this far behind the active list's before it counts as out of date.
_MAX_RECORD_LAG_SECONDS = 600


def read_clients(api: SiteApi) -> Listing:
    """Return the site's clients. The active list says who is online, and the known list who is remembered."""
    listing = Listing()
    cursor = load_cursor(api, Client)
    active = read_active_clients(api, listing, cursor)
    known = read_known_clients(api, listing, cursor)
    # For a client that is in both lists, the record wins.
    rows_by_mac = active.by_mac | known.by_mac

    # A controller may go on listing a Wi-Fi client that has left, as a wired one. Such clients are its `doubts`.
    wired_bug = WiredBugCheck(api, cursor, active.by_mac)
    sightings = _update_sightings(api, cursor.get(_SIGHTINGS, {}), active, known, wired_bug.doubts)
    # Only whole lists show that a client is gone, and so can be forgotten.
    listed_macs = rows_by_mac.keys() if active.is_whole and known.is_whole else None
    cursor |= wired_bug.cursor_values(listed_macs)
    cursor[_SIGHTINGS] = sightings
    update_cursor(api, Client, listing, cursor)

    mapper = _ClientMapper(active, known, wired_bug.doubts, sightings, read_subnets(api), api.scrubber)
    map_rows(rows_by_mac.values(), mac_of, mapper.to_client, listing)
    listing.comparison = _comparison_rules(api, listing, active, known)
    add_unknown_client_settings(api, listing, known.by_mac)
    if active.is_whole and listing.problems.is_cut:
        # Whoever is not in a whole active list has left, whatever the rest of the known list holds. So the
        # missing rows can hide only clients that are stored as offline already.
        listing.problems.is_in_unread_part = lambda fields: fields.get("online") is False

    sampled_macs = {client.key for client in listing.entities} - wired_bug.doubts.keys()
    listing.samples = {mac: _sample(connection) for mac, connection in active.by_mac.items() if mac in sampled_macs}
    backfill(api, Client, listing, [_TRAFFIC_REPORT])
    return listing


def _comparison_rules(api: SiteApi, listing: Listing, active: ClientList, known: ClientList) -> ComparisonRules:
    """Return the rules by which a client that is no longer listed goes offline, or is removed."""
    # A controller that has never served the known list counts as having a whole one, but has no size for it.
    has_all_records = known.is_whole and "known" in listing.sizes
    previous_poll = api.previous_poll_time(Client)

    def if_absent(fields: Fields) -> Fields | None:
        """Return the fields to set on a stored client that is in neither list, or None to remove it."""
        # It had a record, and the controller has forgotten it.
        if fields.get("remembered") and has_all_records:
            return None
        if fields.get("online"):
            return {"online": False, "last_seen": previous_poll.isoformat()}
        return {} if fields.get("online") is False else {"online": False}

    # The store doubts a list that shrinks suddenly, unless it lost no more than `max_ordinary_loss` rows. Half of the
    # active clients, which is as many as remain, may well leave between two polls. But if more than one record has gone
    # too, the answer is suspect, and no such allowance is made.
    has_kept_records = len(known.by_mac) >= api.previous_sizes(Client).get("known", 0) - 1
    max_ordinary_loss = max(FEW_CLIENTS, len(active.by_mac)) if has_kept_records else 0
    return ComparisonRules(named_attributes=KNOWN_SETTINGS, if_absent=if_absent, max_ordinary_loss=max_ordinary_loss)


def _update_sightings(
    api: SiteApi, previous: Mapping[str, float], active: ClientList, known: ClientList, doubts: Mapping[str, Doubt]
) -> dict[str, float]:
    """Return when each client whose record is out of date was last connected.

    Some controllers leave a record's last_seen weeks behind while the client is connected.
    `previous` and the result are Unix seconds by MAC. A sighting is dropped once the record has caught up with it.

    `active` lists the connected clients, and `known` the records. `doubts` has, by MAC, the clients that are listed as
    connected but may have left.
    """
    now = api.poll.batch.started_at.timestamp()
    # If records may be missing from the list, all the earlier sightings are kept.
    sightings = {} if known.is_whole else dict(previous)
    for mac, record in known.by_mac.items():
        recorded_at = as_number(record.get("last_seen")) or 0
        connection = active.by_mac.get(mac)
        if connection and mac not in doubts:
            heard_at = as_number(connection.get("last_seen")) or 0
            if heard_at - recorded_at > _MAX_RECORD_LAG_SECONDS:
                sightings[mac] = now
        elif previous.get(mac, 0) > recorded_at:
            sightings[mac] = previous[mac]
    return sightings


@dataclass(frozen=True)
class _ClientMapper:
    """Makes clients from what one poll has read about them."""

    active: ClientList
    known: ClientList
    doubts: Mapping[str, Doubt]
    sightings: Mapping[str, float]
    subnets: Subnets | None
    scrubber: Scrubber

    def to_client(self, mac: str, row: Row) -> Client:
        """Return a client. `row` is its record if it has one, and otherwise its row in the active list."""
        return Client(
            key=mac,
            mac=mac,
            **_identity(mac, row, self.active.by_mac.get(mac, {})),
            **self._configuration(mac, row),
            **self._presence(mac, row),
        )

    def _configuration(self, mac: str, row: Row) -> Row:
        """Return the columns that an admin sets.

        `row` is the client's record from the known list or, if it has none there, its row in the active list.
        """
        has_record = mac in self.known.by_mac
        if not has_record and self.known.may_hide(row):
            # Its record may be among the rows that were not read. An active client's row repeats only part of the
            # record, so what it lacks may still be set.
            return {"name": row.get("name") or UNOBSERVED}
        return {
            "remembered": has_record,
            "name": row.get("name"),
            # The address lingers after its reservation is switched off.
            "fixed_ip": row.get("fixed_ip") if is_true(row.get("use_fixedip")) else None,
            "blocked": row.get("blocked") or False,
            "note": self.scrubber.text(row.get("note")),
            "attributes": settings_of(row, self.scrubber),
        }

    def _presence(self, mac: str, row: Row) -> Row:
        """Return the columns that say whether the client is connected, and where.

        `row` is its record if it has one, and otherwise its row in the active list. A column that is left out keeps its
        stored value.
        """
        # A doubted client is a former Wi-Fi one that the controller now lists as wired, though it may have left.
        if doubt := self.doubts.get(mac):
            return {"online": doubt.online, "last_seen": doubt.last_seen}
        if connection := self.active.by_mac.get(mac):
            return _connection_columns(connection, network_of(connection, row, self.subnets))
        return {
            # Absence from the active list proves nothing if the client could be in a part that was not read.
            "online": UNOBSERVED if self.active.may_hide(row) else False,
            "ip": assigned_ip(row.get("last_ip")) or UNOBSERVED,
            # A sighting is when a poll last saw it connected, kept while the record's own time lags behind.
            "last_seen": self.sightings.get(mac) or row.get("last_seen") or UNOBSERVED,
        }


def _identity(mac: str, record: Row, connection: Row) -> Row:
    """Return the columns that say what a client is. Its record comes first, so that they stay when it leaves."""
    return {
        "hostname": record.get("hostname") or connection.get("hostname") or UNOBSERVED,
        "vendor": vendor_of(mac) or record.get("oui") or connection.get("oui") or UNOBSERVED,
        "randomized": is_randomized(mac),
        "first_seen": record.get("first_seen") or UNOBSERVED,
    }


def _connection_columns(connection: Row, network: str) -> Row:
    """Return the columns that say where a connected client is."""
    is_wired = is_true(connection.get("is_wired"))
    columns = {
        "online": True,
        "ip": assigned_ip(connection.get("ip") or connection.get("last_ip")) or UNOBSERVED,
        "wired": is_wired,
        "guest": is_true(connection.get("is_guest")),
        "network": network,
    }
    if is_wired:
        columns["ssid"] = None
        columns["connected_to"] = _device_mac(connection, "sw_mac")
        columns["port"] = connection.get("sw_port")
    else:
        columns["ssid"] = connection.get("essid") or UNOBSERVED
        # A client that is still associating may not name its access point yet.
        columns["connected_to"] = _device_mac(connection, "ap_mac") or UNOBSERVED
        # The switch port in a wireless client's row is the one that its access point is on.
        columns["port"] = None
    return columns


def _device_mac(connection: Row, attribute: str) -> str | None:
    """Return the MAC that an attribute holds, if any."""
    value = connection.get(attribute)
    return parse_mac(value) if isinstance(value, str) else None


def _sample(connection: Row) -> dict[str, float | None]:
    """Return the metrics of a connected client."""
    is_wired = is_true(connection.get("is_wired"))
    if is_wired and "wired-rx_bytes" in connection:
        # A wired client is given the totals of its switch port, which were running before it came.
        prefix = "wired-"
        port = f"{connection.get('sw_mac')}/{connection.get('sw_port')}"
        # COUNTED_BY says whose totals these are: 0 for the client's own, or else a number that stands for the port. The
        # store then does not compare the totals of two ports.
        counted_by = 1 + crc32(port.encode(errors="replace"))
    else:
        prefix = ""
        counted_by = 0
    signal = as_number(connection.get("signal"))
    has_signal = not is_wired and signal is not None and signal < 0
    return {
        "rx_bytes": as_number(connection.get(f"{prefix}rx_bytes")),
        "tx_bytes": as_number(connection.get(f"{prefix}tx_bytes")),
        COUNTED_BY: counted_by,
        UPTIME: measurement(connection.get("uptime")),
        "signal_dbm": signal if has_signal else None,
        "satisfaction_percent": measurement(connection.get("satisfaction")),
    }
