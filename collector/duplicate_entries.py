"""Finds entries of the config that reach the same controller, so that only the first is polled."""

import threading
from collections.abc import Mapping

from store.ingest.controller_identity import ControllerIds


class Roster:
    """Where the pollers tell each other which controller each has reached. It is safe to share between threads.

    An entry is one controller's section of the config. `types_by_name` has them all in order, as in {"home": "unifi"}.
    """

    def __init__(self, types_by_name: Mapping[str, str]) -> None:
        self._types_by_name = types_by_name
        # The entries that have announced themselves.
        self._ids_by_name: dict[str, ControllerIds | None] = {}
        self._announcement = threading.Condition()

    def has_others_of_same_type(self, name: str) -> bool:
        """Return whether the config has another entry of the same type as this one."""
        return len(self._entries_of_same_type(name)) > 1

    def announce(self, name: str, ids: ControllerIds | None) -> None:
        """Record the ids of the controller that the config's entry `name` has reached.

        `ids` is None if they are not known, or if the store knows the entry already. None does not erase ids that were
        announced earlier. It still releases those who wait in `earlier_entry`.
        """
        with self._announcement:
            self._ids_by_name[name] = ids or self._ids_by_name.get(name)
            self._announcement.notify_all()

    def earlier_entry(self, name: str, ids: ControllerIds) -> str | None:
        """Return the name of the first earlier entry of the config that reaches the same controller, if any does.

        `name` is this entry's, and `ids` identify the controller that it reached. This waits until every earlier entry
        of the same vendor has called `announce`.
        """
        names = self._entries_of_same_type(name)
        earlier_names = names[: names.index(name)]
        with self._announcement:
            self._announcement.wait_for(lambda: all(other in self._ids_by_name for other in earlier_names))
            for earlier_name in earlier_names:
                earlier_ids = self._ids_by_name[earlier_name]
                if earlier_ids and ids.duplicates(earlier_ids):
                    return earlier_name
        return None

    def _entries_of_same_type(self, name: str) -> list[str]:
        """Return the names of the entries that have this one's type, itself included, in the config's order."""
        own_type = self._types_by_name[name]
        return [other for other, other_type in self._types_by_name.items() if other_type == own_type]
