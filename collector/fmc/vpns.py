"""Site-to-site VPNs, with their endpoints and IKE settings."""

from typing import NamedTuple

from collector.base.mapping import Row, lowered, map_rows, nested_row
from collector.fmc.api import FmcApi
from collector.fmc.list_merging import read_child_list
from collector.fmc.references import References
from collector.fmc.rows import id_of
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.policies import Vpn

_VPNS_PATH = "policy/ftds2svpns"


class _ChildLists(NamedTuple):
    """A VPN's child lists. One that could not be read is None."""

    endpoints: list[Row] | None
    ike_settings: list[Row] | None


def read_vpns(api: FmcApi, domain: str) -> Listing:
    """Return the listing of a domain's site-to-site VPNs. Each costs two more requests."""
    listing = Listing()
    rows = api.owned_rows(domain, _VPNS_PATH)
    child_lists = {}
    for row in rows:
        child_lists[str(row.get("id"))] = _ChildLists(
            endpoints=read_child_list(api, listing, domain, _VPNS_PATH, row, "endpoints"),
            ike_settings=read_child_list(api, listing, domain, _VPNS_PATH, row, "ikesettings"),
        )
    return map_rows(rows, id_of, lambda key, row: _to_vpn(api.references, key, row, child_lists[key]), listing)


def _to_vpn(references: References, key: str, row: Row, children: _ChildLists) -> Vpn:
    """Return a VPN. What comes from a child list that could not be read stays as it is stored."""
    attributes = references.attributes_of(row, besides={"topologyType", "endpoints", "ikeSettings"})

    # The IKE settings come as a list, of which only the first row is kept.
    attributes["ike"] = UNOBSERVED
    if children.ike_settings is not None:
        attributes["ike"] = references.attributes_of(children.ike_settings[0] if children.ike_settings else {})

    attributes["endpoints"] = UNOBSERVED
    device_ids = UNOBSERVED
    if children.endpoints is not None:
        attributes["endpoints"] = {
            endpoint["id"]: references.attributes_of(endpoint, besides={"device"}) for endpoint in children.endpoints
        }
        device_ids = [nested_row(endpoint, "device").get("id", "") for endpoint in children.endpoints]

    topology = lowered(row.get("topologyType"))
    return Vpn(key=key, name=row["name"], topology=topology, devices=device_ids, attributes=attributes)
