"""The server's Unraid licence."""

from datetime import UTC, datetime
from typing import Any

from collector.base.mapping import Row, as_number, lowered, map_rows
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.servers import Licence


def read_licence(api: UnraidApi) -> Listing:
    """Return the listing of the licence, which is one entity."""
    listing = Listing()
    return map_rows([api.fetch(queries.LICENCE, listing)], lambda row: "licence", _to_licence, listing)


def _to_licence(key: str, row: Row) -> Licence:
    """Return the licence in the row that the API calls `registration`."""
    return Licence(
        key=key,
        name="Unraid licence",
        type=lowered(row.get("type")) or UNOBSERVED,
        state=lowered(row.get("state")) or UNOBSERVED,
        expires_at=_time_in(row, "expiration"),
        updates_until=_time_in(row, "updateExpiration"),
    )


def _time_in(row: Row, field: str) -> Any:
    """Return the time in a field of milliseconds since 1970: None if it is unset or zero, UNOBSERVED if it failed."""
    if field not in row:
        return UNOBSERVED
    milliseconds = as_number(row[field])
    return datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None
