"""What a controller is known by, whatever it is called: its software's own id, and the hardware that it manages.

Neither is enough alone. Consoles that were restored from one backup share an id, and one that is reinstalled gets a
new id and keeps its devices.
"""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from store.ingest.batch import Batch
from store.ingest.equivalence import looks_like_id
from store.ingest.listing import Listing

# By kind: the fields that tell one piece of hardware from every other, best first.
HARDWARE_FIELDS = {"device": ("mac", "serial"), "disk": ("drive",)}


class Marks(NamedTuple):
    instance_id: str | None
    hardware: frozenset[str]

    @property
    def is_blank(self) -> bool:
        return not self.instance_id and not self.hardware

    @property
    def code(self) -> str:
        """A short name for these marks, which the config quotes to accept replaced hardware."""
        text = f"{self.instance_id}/{min(self.hardware, default='')}"
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    def has_id_of(self, other: Marks) -> bool:
        return self.instance_id is not None and self.instance_id == other.instance_id

    def contradicts(self, stored: Marks) -> bool:
        """Return whether these marks prove that an address no longer leads to the controller that is stored."""
        if not (self.hardware and stored.hardware):
            return bool(self.instance_id and stored.instance_id) and not self.has_id_of(stored)
        shared = len(self.hardware & stored.hardware)
        smaller = min(len(self.hardware), len(stored.hardware))
        if self.has_id_of(stored):
            # The only device of a site can be swapped between two polls.
            return shared == 0 and max(len(self.hardware), len(stored.hardware)) > 1
        return shared * 2 < smaller

    def matches(self, other: Marks) -> bool:
        """Return whether these marks prove that two names stand for one controller."""
        if not (self.hardware and other.hardware):
            return self.has_id_of(other)
        shared = len(self.hardware & other.hardware)
        if self.has_id_of(other):
            # One account may see only some of the sites that another sees.
            return shared * 2 >= min(len(self.hardware), len(other.hardware))
        return shared * 2 > max(len(self.hardware), len(other.hardware))

    def duplicates(self, other: Marks) -> bool:
        """Like `matches`, for two controllers that both answer: then two ids are two controllers."""
        has_other_id = self.instance_id and other.instance_id and not self.has_id_of(other)
        return not has_other_id and self.matches(other)


def marks_in(batch: Batch) -> Marks:
    hardware = {
        hardware_id(reading.kind, entity.key, vars(entity))
        for reading in batch.readings
        if reading.kind in HARDWARE_FIELDS and isinstance(reading.result, Listing)
        for entity in reading.result.entities
    }
    return Marks(batch.instance_id, frozenset(filter(None, hardware)))


def hardware_id(kind: str, key: str, fields: Mapping[str, Any]) -> str | None:
    """Return what tells this piece of hardware from every other; None if nothing does."""
    for name in HARDWARE_FIELDS[kind]:
        if fields.get(name):
            return str(fields[name])
    return key if looks_like_id(key) else None
