"""Security zones and interface groups."""

from collector.base.mapping import Row, lowered, map_rows
from collector.fmc.api import FmcApi
from collector.fmc.objects import merge_object_lists
from collector.fmc.rows import id_of
from store.ingest.listing import Fields, Listing
from store.kinds.firewall import Zone

_ZONE_TYPES = {"SecurityZone": "zone", "InterfaceGroup": "interface_group"}


def read_zones(api: FmcApi, domain: str) -> Listing:
    """Return the listing of a domain's security zones and interface groups."""

    def to_zone(key: str, row: Row) -> Zone:
        left_out = {"interfaceMode"}
        # An interface names its own zone, but not its groups, so only a group needs its list of interfaces.
        if row["type"] != "InterfaceGroup":
            left_out.add("interfaces")
        return Zone(
            key=key,
            name=row["name"],
            type=_ZONE_TYPES[row["type"]],
            mode=lowered(row.get("interfaceMode")),
            attributes=api.references.attributes_of(row, besides=left_out),
        )

    listing = Listing()
    rows = merge_object_lists(api, listing, domain, ("securityzones", "interfacegroups"), _list_of)
    return map_rows(rows, id_of, to_zone, listing)


def _list_of(fields: Fields) -> str:
    """Return the list that a stored zone came from."""
    return "securityzones" if fields["type"] == "zone" else "interfacegroups"
