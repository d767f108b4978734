"""The networks that Docker has for its containers."""

from typing import Any

from collector.base.mapping import Row, map_rows, nested_row, rows_in
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from collector.unraid.mounts import fetch_rows_kept_on_array
from collector.unraid.rows import observed
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.workloads import DockerNetwork


def read_docker_networks(api: UnraidApi) -> Listing:
    """Return the listing of Docker's networks, each known by its name."""
    listing = Listing()
    rows = fetch_rows_kept_on_array(api, queries.DOCKER_NETWORKS, listing)
    return map_rows(rows, lambda row: row["name"], _to_network, listing)


def _to_network(name: str, row: Row) -> DockerNetwork:
    """Return one of Docker's networks."""
    return DockerNetwork(
        key=name,
        name=name,
        driver=row["driver"],
        subnets=_address_pool_values(row, "Subnet"),
        gateways=_address_pool_values(row, "Gateway"),
        internal=observed(row, "internal"),
        ipv6=observed(row, "enableIPv6"),
    )


def _address_pool_values(row: Row, field: str) -> Any:
    """Return one field of each of a network's address pools, or UNOBSERVED if they could not be read.

    The row has them like {"ipam": {"Config": [{"Subnet": "172.17.0.0/16", "Gateway": "172.17.0.1"}]}}.
    """
    if "ipam" not in row:
        return UNOBSERVED
    return [pool.get(field) or "" for pool in rows_in(nested_row(row, "ipam").get("Config"))]
