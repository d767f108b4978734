"""When two stored values mean the same, though they are spelt, hidden or numbered differently."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from store.secrets.fingerprints import Fingerprinter, is_fingerprint

_ID = re.compile(r"[0-9A-Fa-f-]{20,}")
_ID_NAME = re.compile(r"(^|_)ids?($|_)|Ids?$")


def looks_like_id(value: object) -> bool:
    return isinstance(value, str) and _ID.fullmatch(value) is not None


def is_named_like_an_id(field: str) -> bool:
    return _ID_NAME.search(field) is not None


class Sameness:
    """Compares values. Two ids are the same if they are known to be one thing's, before and after a renumbering.

    Of ids that cannot be traced, only a reference is guessed to have been renumbered, and only in an upgrade.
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

    def same(self, old: Any, new: Any, is_reference: bool) -> bool:
        """Return whether a stored value and a new one mean the same. A reference is in a field that holds ids."""
        if isinstance(old, dict) and isinstance(new, dict):
            names = old.keys() | new.keys()
            return all(self.same(old.get(name), new.get(name), is_named_like_an_id(name)) for name in names)
        if isinstance(old, list) and isinstance(new, list):
            return len(old) == len(new) and self._same_items(old, new, is_reference)
        if any(side is None or isinstance(side, dict | list) for side in (old, new)):
            return all(side in (None, [], {}) for side in (old, new))
        return self._fingerprint.same(old, new) or self._same_thing(old, new, is_reference)

    def _same_items(self, old: list[Any], new: list[Any], is_reference: bool) -> bool:
        same = partial(self.same, is_reference=is_reference)
        if all(map(same, old, new, strict=False)) or self._fingerprint.same_set(old, new):
            return True
        if not self.may_be_renumbering or not self._mentions_ids(old):
            return False
        # Sets are stored sorted, so new ids put them in a new order.
        unmatched = list(new)
        for item in sorted(old, key=lambda item: looks_like_id(item) and item not in self._ids_by_key()):
            partners = [other for other in unmatched if same(item, other)]
            if not partners:
                return False
            unmatched.remove(min(partners, key=lambda other: looks_like_id(other) and other not in self._ids_by_key()))
        return True

    def _mentions_ids(self, value: Any) -> bool:
        if isinstance(value, dict | list):
            return any(map(self._mentions_ids, value.values() if isinstance(value, dict) else value))
        return looks_like_id(value) or value in self._hidden_ids

    def _same_thing(self, old: Any, new: Any, is_reference: bool) -> bool:
        if looks_like_id(old) and looks_like_id(new):
            ids = self._ids_by_key()
            if old in ids and new in ids:
                return ids[old] == ids[new]
            refers_to_something = is_reference or old in ids or new in ids
            has_new_form = self.may_be_renumbering and len(old) != len(new)
            return refers_to_something and (self._has_rekeyed or has_new_form)
        if self._has_rekeyed and is_fingerprint(old) and old in self._hidden_ids:
            return self._hidden_ids.get(new, self._hidden_ids[old]) == self._hidden_ids[old]
        return False

    @cached_property
    def _hidden_ids(self) -> dict[str, int]:
        """An id in a field that the scrubber does not know is stored as a fingerprint."""
        return {self._fingerprint(key): number for key, number in self._ids_by_key().items() if looks_like_id(key)}
