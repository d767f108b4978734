"""The FMC itself: its version and its id."""

from collector.base.mapping import Row, map_rows
from collector.fmc import paging
from collector.fmc.api import FmcApi
from collector.fmc.session import PLATFORM_PATH
from store.ingest.listing import Listing
from store.kinds.systems_and_sites import System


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
