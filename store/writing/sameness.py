"""When two stored values mean the same, though they are spelt, hidden or numbered differently."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from store.fingerprints import Fingerprinter, is_fingerprint

_ID = re.compile(r"[0-9A-Fa-f-]{20,}")


def looks_like_id(value: object) -> bool:
    return isinstance(value, str) and _ID.fullmatch(value) is not None


class Sameness:
    """After an upgrade, a set of ids may come in a new order. Once things have been found under new keys, an id
    that cannot be traced is no evidence of an edit; nor is one of another form, at any time.
    """

    def __init__(
        self,
        fingerprint: Fingerprinter,
        ids_by_key: Callable[[], dict[str, int]],
        *,
        was_upgraded: bool,
        has_rekeyed: bool,
    ) -> None:
        self._fingerprint, self._ids_by_key, self._has_rekeyed = fingerprint, ids_by_key, has_rekeyed
        self.may_be_renumbering = was_upgraded or has_rekeyed

    def same(self, old: Any, new: Any) -> bool:
        if isinstance(old, dict) and isinstance(new, dict):
            return all(self.same(old.get(name), new.get(name)) for name in old.keys() | new.keys())
        if isinstance(old, list) and isinstance(new, list):
            return len(old) == len(new) and self._same_items(old, new)
        if any(side is None or isinstance(side, dict | list) for side in (old, new)):
            return all(side in (None, [], {}) for side in (old, new))
        return self._fingerprint.same(old, new) or self._same_thing(old, new)

    def _same_items(self, old: list[Any], new: list[Any]) -> bool:
        if all(map(self.same, old, new)) or self._fingerprint.same_set(old, new):
            return True
        if not self.may_be_renumbering or not self._mentions_ids(old):
            return False
        # Sets are stored sorted, so new ids put them in a new order.
        unmatched = list(new)
        for item in sorted(old, key=lambda item: looks_like_id(item) and item not in self._ids_by_key()):
            partners = [other for other in unmatched if self.same(item, other)]
            if not partners:
                return False
            unmatched.remove(min(partners, key=lambda other: looks_like_id(other) and other not in self._ids_by_key()))
        return True

    def _mentions_ids(self, value: Any) -> bool:
        if isinstance(value, dict | list):
            return any(map(self._mentions_ids, value.values() if isinstance(value, dict) else value))
        return looks_like_id(value) or value in self._hidden_ids

    def _same_thing(self, old: Any, new: Any) -> bool:
        if looks_like_id(old) and looks_like_id(new):
            ids = self._ids_by_key()
            return ids[old] == ids[new] if old in ids and new in ids else self._has_rekeyed or len(old) != len(new)
        if self._has_rekeyed and is_fingerprint(old) and old in self._hidden_ids:
            return self._hidden_ids.get(new, self._hidden_ids[old]) == self._hidden_ids[old]
        return False

    @cached_property
    def _hidden_ids(self) -> dict[str, int]:
        """An id in a field that the scrubber does not know is stored as a fingerprint."""
        return {self._fingerprint(key): number for key, number in self._ids_by_key().items() if looks_like_id(key)}
