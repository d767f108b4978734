"""Decides whether two stored values mean the same, though they are spelt, hidden or numbered differently."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from store.secrets.fingerprints import Fingerprinter, is_fingerprint

_ID = re.compile(r"[0-9A-Fa-f-]{20,}")
_ID_NAME = re.compile(r"(^|_)ids?($|_)|Ids?$")
_UNSET: tuple[object, ...] = (None, [], {})


def looks_like_id(value: object) -> bool:
    """Return whether a value is a long run of hex digits, as a UUID or a database's id is."""
    return isinstance(value, str) and _ID.fullmatch(value) is not None


def is_named_like_an_id(field: str) -> bool:
    """Return whether a field's name says that it holds ids, as "network_id" and "zoneIds" do."""
    return _ID_NAME.search(field) is not None


class Equivalence:
    """Compares values. Two ids are the same if they are known to be one entity's, before and after a renumbering.

    A renumbering is when a controller gives its entities new ids, as an upgrade may. An id is "untraceable" if no
    stored entity has had it as its key. Then it is a guess: two ids count as the same if they refer to something, and
    there is a sign of a renumbering.
    """

    def __init__(
        self,
        fingerprint: Fingerprinter,
        ids_by_key: Callable[[], dict[str, int]],
        *,
        was_upgraded: bool,
        has_rekeyed: bool,
    ) -> None:
        """`ids_by_key` returns the store's own id for each key that a controller has given an entity.

        The two flags are the signs of a renumbering: `was_upgraded` says that the controller's software has changed,
        and `has_rekeyed` that this batch has shown that the controller gave entities new keys.
        """
        self._fingerprint = fingerprint
        self._ids_by_key = ids_by_key
        self._has_rekeyed = has_rekeyed
        self.may_be_renumbering = was_upgraded or has_rekeyed

    def same(self, old: Any, new: Any, *, is_reference: bool) -> bool:
        """Return whether a stored value and a new one mean the same. `is_reference` says that their field holds ids."""
        if isinstance(old, dict) and isinstance(new, dict):
            names = old.keys() | new.keys()
            return all(
                self.same(old.get(name), new.get(name), is_reference=is_named_like_an_id(name)) for name in names
            )
        if isinstance(old, list) and isinstance(new, list):
            return self._same_lists(old, new, is_reference)
        if isinstance(old, dict | list | None) or isinstance(new, dict | list | None):
            # None, [] and {} all mean that nothing is set, so they equal each other and nothing else.
            return old in _UNSET and new in _UNSET
        # Two single values: the same but for what a fingerprint hides, or one entity's old and new id.
        return self._fingerprint.same(old, new) or self._same_entity(old, new, is_reference)

    def _same_lists(self, old: list[Any], new: list[Any], is_reference: bool) -> bool:
        """Return whether two lists have the same members. Order counts, unless hiding or renumbering may alter it."""
        if len(old) != len(new):
            return False
        pairs = zip(old, new, strict=True)
        if all(self.same(old_member, new_member, is_reference=is_reference) for old_member, new_member in pairs):
            return True
        # Sets are stored sorted, so hiding a member behind a fingerprint can move it.
        if self._fingerprint.same_set(old, new):
            return True
        # Giving a member a new id can move it too.
        return self.may_be_renumbering and self._holds_ids(old) and self._same_in_any_order(old, new, is_reference)

    def _same_in_any_order(self, old: list[Any], new: list[Any], is_reference: bool) -> bool:
        """Return whether each old member has a partner of its own among the new ones."""
        unmatched = list(new)
        # An id that cannot be traced may match any other, so such ids come last on both sides.
        for old_member in sorted(old, key=self._is_untraceable_id):
            partners = [member for member in unmatched if self.same(old_member, member, is_reference=is_reference)]
            if not partners:
                return False
            unmatched.remove(min(partners, key=self._is_untraceable_id))
        return True

    def _is_untraceable_id(self, value: Any) -> bool:
        """Return whether a value is an id that no stored entity has had as its key."""
        return looks_like_id(value) and value not in self._ids_by_key()

    def _holds_ids(self, value: Any) -> bool:
        """Return whether there is an id anywhere in a JSON value, in the open or as a fingerprint."""
        if isinstance(value, dict):
            return any(self._holds_ids(member) for member in value.values())
        if isinstance(value, list):
            return any(self._holds_ids(member) for member in value)
        return looks_like_id(value) or value in self._ids_by_fingerprint

    def _same_entity(self, old: Any, new: Any, is_reference: bool) -> bool:
        """Return whether two values are the old and the new id of one entity."""
        if looks_like_id(old) and looks_like_id(new):
            ids = self._ids_by_key()
            if old in ids and new in ids:
                return ids[old] == ids[new]
            # At least one is untraceable, so guess. Ids of a new length, such as UUIDs, are a sign of a renumbering.
            refers_to_something = is_reference or old in ids or new in ids
            has_new_form = self.may_be_renumbering and len(old) != len(new)
            return refers_to_something and (self._has_rekeyed or has_new_form)
        # The old value is an entity's id that was stored hidden. It is the same unless the new one is another entity's.
        if self._has_rekeyed and is_fingerprint(old) and old in self._ids_by_fingerprint:
            ids = self._ids_by_fingerprint
            return new not in ids or ids[new] == ids[old]
        return False

    @cached_property
    def _ids_by_fingerprint(self) -> dict[str, int]:
        """The store's ids by the fingerprint of each key. That is how an id is stored in a field that is not known."""
        ids = self._ids_by_key()
        return {self._fingerprint(key): entity_id for key, entity_id in ids.items() if looks_like_id(key)}
