"""Numbers that one poll of a kind leaves for the next, in the feed's cursor."""

import json

from collector.unifi.api import SiteApi
from store.ingest.listing import Listing
from store.kinds.base import Entity


def recall(api: SiteApi, kind: type[Entity]) -> dict[str, int]:
    """Return what the last stored poll of this kind left."""
    values: dict[str, int] = json.loads(api.poll.previous.cursors.get((api.site, kind.kind_name()), "{}"))
    return values


def remember(api: SiteApi, kind: type[Entity], listing: Listing, values: dict[str, int]) -> None:
    """Leave these values for the next poll, beside the others. They are saved only if the listing is."""
    earlier = json.loads(listing.cursor) if listing.cursor else recall(api, kind)
    listing.cursor = json.dumps(earlier | values)
