"""Values that one poll of a kind leaves for the next. They are kept as JSON in the feed's cursor."""

import json
from collections.abc import Mapping
from typing import Any

from collector.unifi.api import SiteApi
from store.ingest.listing import Listing
from store.kinds.base import Entity


def load_cursor(api: SiteApi, kind: type[Entity]) -> dict[str, Any]:
    """Return the values that the last stored poll of this kind left."""
    values: dict[str, Any] = json.loads(api.poll.previous.cursors.get(api.feed(kind), "{}"))
    return values


def update_cursor(api: SiteApi, kind: type[Entity], listing: Listing, values: Mapping[str, Any]) -> None:
    """Leave these values for the next poll, beside the others. They are saved only if the listing is."""
    cursor = json.loads(listing.cursor) if listing.cursor else load_cursor(api, kind)
    cursor.update(values)
    listing.cursor = json.dumps(cursor)
