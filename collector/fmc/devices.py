"""The FMC itself and its firewalls, and the way to read a list that each firewall has."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from collector.base.mapping import Row, lowered, map_rows
from collector.fmc import paging
from collector.fmc.api import DEVICES_PATH, FmcApi
from collector.fmc.list_merging import read_child_list
from collector.fmc.rows import id_of, metadata, with_metadata
from collector.fmc.session import PLATFORM_PATH
from store.addresses import parse_ip
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.devices import Device
from store.kinds.systems_and_sites import System

_DEVICE_ATTRIBUTES = ("hostName", "ftdMode", "license_caps", "performanceTier", "snortEngine", "healthPolicy")
_DEVICE_COMPARISON = ComparisonRules(named_attributes=frozenset(_DEVICE_ATTRIBUTES), covered_by={"hostName": "ip"})


class DeviceList(NamedTuple):
    """A list that the API has below each firewall, such as DeviceList("vlan", "vlaninterfaces")."""

    # What its entities get in their `type` column.
    type: str
    # Its path below the firewall's.
    path: str


def read_system(api: FmcApi) -> Listing:
    """Return the listing of the FMC itself, and note its version and id in the poll's batch."""

    def to_system(key: str, row: Row) -> System:
        api.poll.batch.version = str(row["serverVersion"])
        api.poll.batch.instance_id = row["uuid"] if isinstance(row.get("uuid"), str) else None
        attributes = api.references.attributes_of({"hostName": row.get("hostname")})
        return System(key=key, name="FMC", version=row["serverVersion"], attributes=attributes)

    rows = paging.read_page(api.session, f"{PLATFORM_PATH}/info/serverversion", {}).rows
    # An empty list must count as a row that cannot be read, and not as an FMC that has gone.
    version_row = rows[0] if rows else {}
    return map_rows([version_row], lambda row: "fmc", to_system, Listing())


def read_devices(api: FmcApi, domain: str) -> Listing:
    """Return the listing of a domain's firewalls."""

    def to_device(key: str, row: Row) -> Device:
        return Device(
            key=key,
            name=row["name"],
            type="firewall",
            # `hostName` may be an address or a DNS name. A name gives no IP.
            ip=parse_ip(str(row.get("hostName"))),
            model=row.get("model"),
            serial=metadata(row).get("deviceSerialNumber") or UNOBSERVED,
            firmware=row.get("sw_version") or UNOBSERVED,
            online=row.get("isConnected", UNOBSERVED),
            health=lowered(row.get("healthStatus")) or UNOBSERVED,
            status=lowered(row.get("deploymentStatus")),
            attributes=api.references.attributes_of({name: row.get(name) for name in _DEVICE_ATTRIBUTES}),
        )

    return map_rows(api.owned_rows(domain, DEVICES_PATH), id_of, to_device, Listing(comparison=_DEVICE_COMPARISON))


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
