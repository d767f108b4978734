"""The firewalls' static routes, including those of their virtual routers."""

from urllib.parse import quote

from collector.base.mapping import Row, map_rows, nested_row, rows_in
from collector.fmc.api import FmcApi
from collector.fmc.device_lists import DeviceList, key_within_device, read_device_list, rows_of_every_device
from collector.fmc.rows import metadata
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.networks import Route

_FIELDS_IN_COLUMNS = frozenset({"selectedNetworks", "gateway", "interfaceName", "metricValue"})
# A route's name is made here from the names of its firewall and networks, so a new name is no edit of the route.
_COMPARISON = ComparisonRules(unlogged_fields=lambda fields: {"name"})


def read_routes(api: FmcApi, domain: str) -> Listing:
    """Return the listing of the static routes of a domain's firewalls."""
    references = api.references

    def to_route(key: str, row: Row) -> Route:
        # `rows_of_every_device` has added to the metadata the firewall's row, and "ipv4" or "ipv6" as `list_type`.
        device = metadata(row)["device"]
        # It is either {"object": a reference to a host} or {"literal": {"value": "10.0.0.1"}}.
        gateway = nested_row(row, "gateway")
        network_names = sorted(str(network.get("name")) for network in rows_in(row.get("selectedNetworks")))
        return Route(
            key=key,
            name=f"{device['name']} to {', '.join(network_names)}",
            device=device["id"],
            type=metadata(row)["list_type"],
            networks=references.keys_of(row["selectedNetworks"]),
            next_hop=references.key_of(gateway.get("object")) or nested_row(gateway, "literal").get("value"),
            interface=row.get("interfaceName"),
            distance=row.get("metricValue"),
            attributes=references.attributes_of(row, besides=_FIELDS_IN_COLUMNS),
        )

    listing = Listing(comparison=_COMPARISON)
    rows = rows_of_every_device(api, listing, domain, lambda device: _route_lists(api, listing, domain, device))
    return map_rows(rows, key_within_device, to_route, listing)


def _route_lists(api: FmcApi, listing: Listing, domain: str, device: Row) -> list[DeviceList]:
    """Return a firewall's lists of routes: one for IPv4 and one for IPv6 in each of its routers."""
    # The router named Global has its routes directly under "routing".
    router_paths = ["routing"]
    for router in read_device_list(api, listing, domain, device, "routing/virtualrouters"):
        if router.get("name") != "Global":
            router_paths.append(f"routing/virtualrouters/{quote(str(router.get('id')), safe='')}")
    return [DeviceList(family, f"{path}/{family}staticroutes") for path in router_paths for family in ("ipv4", "ipv6")]
