"""What differs between two versions of a thing, leaving out what differs only in spelling."""

from collections.abc import Iterator, Mapping, Set
from typing import Any, NamedTuple

from store.catalogue import Kind, Tracking
from store.ingest.equivalence import Sameness, is_named_like_an_id
from store.kinds.base import UNOBSERVED

# Among a document's fields: the attributes that have never been observed.
_UNSEEN = "_unseen"


class Document(NamedTuple):
    """A version's content. A field is absent until it has been observed, if only as None."""

    fields: dict[str, Any]
    attributes: dict[str, Any]

    def updated(self, fields: dict[str, Any], attributes: dict[str, Any] | None) -> Document:
        """This document with an observation laid over it; what was not observed stays."""
        if attributes is None:
            return Document(self.fields | fields, self.attributes)
        seen = {name: value for name, value in attributes.items() if value != UNOBSERVED}
        kept = {name: self.attributes[name] for name in attributes.keys() - seen if name in self.attributes}
        unseen = attributes.keys() - seen
        updated = {name: value for name, value in (self.fields | fields).items() if name != _UNSEEN}
        if never_seen := sorted(unseen.intersection(self.unseen) if self.fields or self.attributes else unseen):
            updated[_UNSEEN] = never_seen
        return Document(updated, seen | kept)

    @property
    def unseen(self) -> list[str]:
        return list(self.fields.get(_UNSEEN, ()))


class Difference(NamedTuple):
    field: str
    old: Any
    new: Any
    tracking: Tracking


def differences(
    kind: Kind, old: Document, new: Document, unlogged: Set[str], sources: Mapping[str, str], sameness: Sameness
) -> Iterator[Difference]:
    pairs = {name: (old.fields.get(name), new.fields.get(name)) for name in kind.columns}
    differing = [
        name
        for name, (before, after) in pairs.items()
        if before != after and not sameness.same(before, after, is_reference=bool(kind.columns[name].refers_to))
    ]
    # Seeing a field for the first time says nothing about when it got its value.
    edited = old.fields.keys() & differing
    for name in differing:
        is_news = name in edited and (sources.get(name) == name or sources.get(name) not in edited)
        yield Difference(name, *pairs[name], kind.columns[name].tracking if is_news else "quiet")
    for path, before, after in _by_path(old.attributes, new.attributes, sameness):
        dotted = ".".join(path)
        is_news = path[0] not in {*unlogged, *old.unseen} and sources.get(dotted) not in edited
        yield Difference(f"attributes.{dotted}", before, after, "config" if is_news else "quiet")


def _by_path(old: Any, new: Any, sameness: Sameness, field: str = "") -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if old == new:
        return
    if all(isinstance(side, dict) or side is None for side in (old, new)):
        old, new = old or {}, new or {}
        for name in sorted(old.keys() | new.keys()):
            for path, before, after in _by_path(old.get(name), new.get(name), sameness, name):
                yield (name, *path), before, after
    elif not sameness.same(old, new, is_named_like_an_id(field)):
        yield (), old, new
