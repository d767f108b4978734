"""Keeps an entity's key the same when the name that the key was made from is edited.

Some entities have no id that will do as a key, such as generated policies and sections of the settings.
"""

import json
from collections.abc import Mapping

from collector.unifi.api import SiteApi
from store.ingest.listing import Listing
from store.kinds.base import Entity


class StableKeys:
    """Gives an entity the key that it had before, for as long as the controller gives it the same id."""

    def __init__(self, api: SiteApi, kind: type[Entity]) -> None:
        self._keys_by_id: dict[str, str] = json.loads(api.poll.previous.learned.get(api.feed(kind), "{}"))

    def assign(self, proposed_keys: Mapping[str, str]) -> dict[str, str]:
        """Return keys by id, given the key that each id would get if it were new.

        An id that was seen before keeps its key. A new one gets the proposed key, or "key/id" if that is taken.
        """
        keys = {row_id: self._keys_by_id[row_id] for row_id in proposed_keys if row_id in self._keys_by_id}
        taken_keys = set(keys.values())
        for row_id, proposed_key in proposed_keys.items():
            if row_id not in keys:
                keys[row_id] = f"{proposed_key}/{row_id}" if proposed_key in taken_keys else proposed_key
                taken_keys.add(keys[row_id])
        # An entity that is missing from one answer gets its key back, unless another has taken it.
        keys_of_missing = {row_id: key for row_id, key in self._keys_by_id.items() if key not in taken_keys}
        self._keys_by_id = keys_of_missing | keys
        return keys

    def save_in(self, listing: Listing) -> None:
        """Leave the keys for the next poll. They are saved only if the listing is."""
        listing.learned = json.dumps(self._keys_by_id, sort_keys=True)
