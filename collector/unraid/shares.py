"""The server's shares."""

from collector.base.errors import UnavailableError
from collector.base.mapping import Row, map_rows
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from collector.unraid.mounts import fetch_rows_kept_on_array, why_files_may_be_hidden
from collector.unraid.rows import observed, observed_attributes
from collector.unraid.slots import FILESYSTEM_UNIT, to_bytes
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.storage import Share

_ATTRIBUTES = ("allocator", "splitLevel", "floor", "cow")
_COMPARISON = ComparisonRules(named_attributes=frozenset(_ATTRIBUTES))


def read_shares(api: UnraidApi) -> Listing:
    """Return the listing of shares, with a sample of each one's free space."""
    listing = Listing(comparison=_COMPARISON)
    # The API works out a share's space and encryption from the disks that are mounted.
    is_all_mounted = why_files_may_be_hidden(api) is None

    def to_share(name: str, row: Row) -> Share:
        if is_all_mounted:
            free_bytes = to_bytes(row.get("free"), FILESYSTEM_UNIT)
            # Zero gives no sample, just as a missing figure does.
            if free_bytes:
                listing.samples[name] = {"free_bytes": free_bytes}
        return Share(
            key=name,
            name=name,
            comment=observed(row, "comment"),
            included_disks=observed(row, "include"),
            excluded_disks=observed(row, "exclude"),
            encryption=observed(row, "luksStatus") if is_all_mounted else UNOBSERVED,
            attributes=observed_attributes(row, _ATTRIBUTES, api.scrubber),
        )

    rows = fetch_rows_kept_on_array(api, queries.SHARES, listing)
    # The array's state can stay "started" after it has stopped, so an empty list is never taken to remove the shares.
    if not rows:
        raise UnavailableError("the server lists no shares, as when its array is stopped")
    return map_rows(rows, lambda row: row["name"], to_share, listing)
