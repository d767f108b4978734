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
from store.kinds import KINDS

# For each kind of hardware: the columns that tell one piece from every other, best first.
HARDWARE_COLUMNS = {kind.kind_name(): kind.hardware_ids for kind in KINDS if kind.hardware_ids}


class ControllerIds(NamedTuple):
    """The ids by which one controller can be told from another."""

    # The id that its software gives itself.
    instance_id: str | None
    # The MACs and serial numbers of its devices and drives.
    hardware: frozenset[str]

    @property
    def is_blank(self) -> bool:
        """Whether nothing is known, as after a poll that failed."""
        return not self.instance_id and not self.hardware

    @property
    def replacement_code(self) -> str:
        """A short name for these ids, which the config quotes to accept replaced hardware."""
        text = f"{self.instance_id}/{min(self.hardware, default='')}"
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    def contradicts(self, stored: ControllerIds) -> bool:
        """Return whether these ids prove that an address no longer leads to the controller that is stored.

        If the instance ids are the same, the proof is that no hardware is shared. If they differ or one is unknown, it
        is that less than half of the smaller set of hardware is shared. If either side lists no hardware, the instance
        ids decide.
        """
        if not (self.hardware and stored.hardware):
            return self._has_other_instance_id(stored)
        shared = len(self.hardware & stored.hardware)
        if self._has_same_instance_id(stored):
            # The only device of a site can be swapped between two polls.
            return shared == 0 and max(len(self.hardware), len(stored.hardware)) > 1
        return shared * 2 < min(len(self.hardware), len(stored.hardware))

    def matches(self, other: ControllerIds) -> bool:
        """Return whether these ids prove that two names stand for one controller.

        If the instance ids are the same, half of the smaller set of hardware must be shared. If they differ or one is
        unknown, more than half of the larger set must be. If either side lists no hardware, the instance ids decide.
        """
        if not (self.hardware and other.hardware):
            return self._has_same_instance_id(other)
        shared = len(self.hardware & other.hardware)
        if self._has_same_instance_id(other):
            # One account may see only some of the sites that another sees.
            return shared * 2 >= min(len(self.hardware), len(other.hardware))
        return shared * 2 > max(len(self.hardware), len(other.hardware))

    def duplicates(self, other: ControllerIds) -> bool:
        """Return whether two live entries of the config are one controller: they match, and no instance id differs."""
        return not self._has_other_instance_id(other) and self.matches(other)

    def _has_same_instance_id(self, other: ControllerIds) -> bool:
        return self.instance_id is not None and self.instance_id == other.instance_id

    def _has_other_instance_id(self, other: ControllerIds) -> bool:
        """Return whether both instance ids are known, and differ."""
        return bool(self.instance_id and other.instance_id) and self.instance_id != other.instance_id


def controller_ids_in(batch: Batch) -> ControllerIds:
    """Return the ids of the controller that a poll has reached."""
    hardware = set()
    for read in batch.reads:
        if read.kind not in HARDWARE_COLUMNS or not isinstance(read.result, Listing):
            continue
        for entity in read.result.entities:
            if found_id := hardware_id(read.kind, entity.key, vars(entity)):
                hardware.add(found_id)
    return ControllerIds(batch.instance_id, frozenset(hardware))


def hardware_id(kind: str, key: str, fields: Mapping[str, Any]) -> str | None:
    """Return what tells this piece of hardware from every other; None if nothing does."""
    for column in HARDWARE_COLUMNS[kind]:
        if fields.get(column):
            return str(fields[column])
    return key if looks_like_id(key) else None
