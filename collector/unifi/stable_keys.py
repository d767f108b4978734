"""Keys for things whose own ids will not do, and which are therefore first known by something that can be edited."""

import json
from collections.abc import Mapping

from collector.unifi.api import SiteApi
from store.ingest.listing import Listing


class StableKeys:
    """Gives a thing the key that it had before, for as long as the controller gives it the same id."""

    def __init__(self, api: SiteApi, kind: str) -> None:
        self._keys: dict[str, str] = json.loads(api.poll.previous.learned.get((api.site, kind), "{}"))

    def assign(self, proposals: Mapping[str, str]) -> dict[str, str]:
        """Return keys by id, given the key that each thing would get if it were new."""
        keys = {id_: self._keys[id_] for id_ in proposals if id_ in self._keys}
        taken = set(keys.values())
        for id_, proposal in proposals.items():
            if id_ not in keys:
                keys[id_] = f"{proposal}/{id_}" if proposal in taken else proposal
                taken.add(keys[id_])
        # A thing that is missing from one answer gets its key back, unless another has taken it.
        self._keys = {id_: key for id_, key in self._keys.items() if key not in taken} | keys
        return keys

    def save_in(self, listing: Listing) -> None:
        listing.learned = json.dumps(self._keys, sort_keys=True)
