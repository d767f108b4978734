"""The server's virtual machines."""

from collector.base.mapping import Row, lowered, map_rows
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from collector.unraid.mounts import fetch_rows_kept_on_array
from collector.unraid.rows import local_id, observed
from store.ingest.listing import Listing
from store.kinds.workloads import Vm


def read_vms(api: UnraidApi) -> Listing:
    """Return the listing of virtual machines."""

    def to_vm(key: str, row: Row) -> Vm:
        return Vm(key=key, name=observed(row, "name"), state=lowered(row["state"]))

    listing = Listing()
    rows = fetch_rows_kept_on_array(api, queries.VMS, listing)
    return map_rows(rows, lambda row: local_id(row["id"]), to_vm, listing)
