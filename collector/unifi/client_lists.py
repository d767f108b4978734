"""Reads the two lists that clients are merged from: the active clients, and the records of all known ones."""

from typing import Any, NamedTuple

from collector.base.errors import UnsupportedError
from collector.base.mapping import Row, as_number, is_true, read_key
from collector.unifi.api import SiteApi, is_capped, mac_of, note_if_capped
from store.ingest.listing import UNIDENTIFIED, Listing, Problems
from store.kinds.clients import Client

# A number of clients so small that nothing can be concluded from it.
FEW_CLIENTS = 4


class ClientList(NamedTuple):
    """The active clients, or the known ones, as one poll read them."""

    by_mac: dict[str, Row]
    # False if the list may have been cut off, is mostly unreadable, or is no longer served.
    is_whole: bool
    # A junk row is one with no usable MAC. These are all the texts in such rows,
    # and whether there are more such rows than at the last poll.
    junk_texts: frozenset[str] = frozenset()
    has_new_junk: bool = False

    def may_hide(self, row: Row) -> bool:
        """Return whether a client could be in a part of this list that was not read. `row` is from the other list.

        If so, the client's absence from this list proves nothing. A junk row is taken to be the client's if it holds
        the id of the client's record, which is `user_id` in the active list and `_id` in the known one.
        """
        if not self.is_whole or self.has_new_junk:
            return True
        return bool(self.junk_texts) and str(row.get("user_id") or row.get("_id")) in self.junk_texts


def read_active_clients(api: SiteApi, listing: Listing, cursor: dict[str, Any]) -> ClientList:
    """Return the clients that are connected now. The listing is given the list's size and problems."""
    return _index_by_mac(api.classic("stat/sta"), "active", listing, cursor)


def read_known_clients(api: SiteApi, listing: Listing, cursor: dict[str, Any]) -> ClientList:
    """Return the records that the controller keeps of clients. The listing is given the list's size and problems."""
    try:
        rows = api.classic("rest/user")
    except UnsupportedError as error:
        # A controller that has never had this list is missing nothing. One that has had it has its size stored.
        was_served = "known" in api.previous_sizes(Client)
        if was_served:
            listing.problems.add(f"names and reservations were not updated; as for the list of known clients, {error}")
        return ClientList({}, is_whole=not was_served)
    return _index_by_mac(rows, "known", listing, cursor)


def _index_by_mac(rows: list[Any], list_name: str, listing: Listing, cursor: dict[str, Any]) -> ClientList:
    """Return a list's rows by MAC, and add its size and problems to the listing.

    `list_name` is "active" or "known". The number of junk rows, which have no usable MAC, is noted in `cursor` for the
    next poll.
    """
    note_if_capped(listing, rows)
    by_mac: dict[str, Row] = {}
    junk = Problems()
    for row in rows:
        mac = read_key(row, mac_of)
        if mac == UNIDENTIFIED:
            junk.add_junk_row(row)
        # A client that has just moved can be listed twice for a while.
        elif mac not in by_mac or _recency(row) > _recency(by_mac[mac]):
            by_mac[mac] = row
    listing.sizes[list_name] = len(by_mac)
    listing.problems.junk_rows += junk.junk_rows

    junk_count = len(junk.junk_rows)
    # Junk that was there at the last poll is taken to be no client. New junk may be a client's row, damaged.
    has_new_junk = junk_count > cursor.get(f"{list_name}_junk", junk_count)
    cursor[f"{list_name}_junk"] = junk_count
    is_understood = junk_count <= max(len(by_mac), FEW_CLIENTS)
    # An unread row with the key UNIDENTIFIED marks the list as cut, so that no client is taken to be gone.
    if not is_understood:
        listing.problems.add_unread_row(UNIDENTIFIED, f"most rows of {list_name} clients have no usable MAC")
    elif has_new_junk:
        listing.problems.add(f"a row of {list_name} clients has no usable MAC; it is passed over from the next poll on")
    return ClientList(
        by_mac,
        is_whole=is_understood and not is_capped(rows),
        junk_texts=frozenset({*texts for texts in junk.junk_rows}),
        has_new_junk=has_new_junk,
    )


def _recency(row: Row) -> tuple[float, bool, str, str]:
    """Return a sort key that puts a client's latest row last. Its later parts only break ties."""
    device_mac = str(row.get("ap_mac") or row.get("sw_mac"))
    return as_number(row.get("last_seen")) or 0, is_true(row.get("is_wired")), device_mac, str(row.get("_id"))
