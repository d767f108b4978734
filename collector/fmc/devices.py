"""The firewalls that the FMC manages."""

from collector.base.mapping import Row, lowered, map_rows
from collector.fmc.api import DEVICES_PATH, FmcApi
from collector.fmc.rows import id_of, metadata
from store.addresses import parse_ip
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.devices import Device

_DEVICE_ATTRIBUTES = ("hostName", "ftdMode", "license_caps", "performanceTier", "snortEngine", "healthPolicy")
_DEVICE_COMPARISON = ComparisonRules(named_attributes=frozenset(_DEVICE_ATTRIBUTES), covered_by={"hostName": "ip"})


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
