"""Reads a list that the API has below each firewall, such as its interfaces."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from collector.base.mapping import Row
from collector.fmc.api import DEVICES_PATH, FmcApi
from collector.fmc.list_merging import read_child_list
from collector.fmc.rows import metadata, with_metadata
from store.ingest.listing import Listing


class DeviceList(NamedTuple):
    """A list that the API has below each firewall, such as DeviceList("vlan", "vlaninterfaces")."""

    # What its entities get in their `type` column.
    type: str
    # Its path below the firewall's.
    path: str


def read_device_list(api: FmcApi, listing: Listing, domain: str, device: Row, path: str) -> list[Row]:
    """Return the rows of one of a firewall's lists. If that fails, return none, and have its stored entities kept."""
    return read_child_list(api, listing, domain, DEVICES_PATH, device, path, parent_column="device") or []


def rows_of_every_device(
    api: FmcApi, listing: Listing, domain: str, lists_of: Callable[[Row], list[DeviceList]]
) -> Iterator[Row]:
    """Yield the rows of the lists that `lists_of` names for each of a domain's firewalls.

    Each row's metadata gains `device`, which is the firewall's row, and `list_type`, which is the type of its list.
    """
    for device in api.owned_rows(domain, DEVICES_PATH):
        for device_list in lists_of(device):
            for row in read_device_list(api, listing, domain, device, device_list.path):
                if row:
                    yield with_metadata(row, device=device, list_type=device_list.type)
                else:
                    # An empty row is junk. Our metadata would make it look like a damaged row of this firewall.
                    yield row


def key_within_device(row: Row) -> str:
    """Return the key of a row from `rows_of_every_device`. Raise if it or its firewall has no id."""
    return "/".join((metadata(row)["device"]["id"], row["id"]))
