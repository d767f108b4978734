"""Finds what differs between two versions of an entity, leaving out what differs only in spelling."""

from collections.abc import Iterator, Mapping, Set
from typing import Any, NamedTuple

from store.catalogue import Kind, Tracking
from store.ingest.equivalence import Equivalence, is_named_like_an_id
from store.kinds.base import UNOBSERVED

# Among a document's fields: the names of the attributes that have never been observed.
_UNSEEN = "_unseen"


class Document(NamedTuple):
    """A version's content. A field is absent until it has been observed, if only as None.

    `fields` holds the kind's columns, such as {"name": "IoT", "vlan": 20}, and `attributes` the vendor's other fields.
    To be "observed" is to be read by a poll; what a poll could not read keeps its stored value.
    """

    fields: dict[str, Any]
    attributes: dict[str, Any]

    def updated(self, fields: dict[str, Any], attributes: dict[str, Any] | None) -> Document:
        """Return this document with an observation laid over it. What was not observed stays as it is.

        `attributes` is None if none were observed. A single one that was not observed has the value `UNOBSERVED`.
        """
        new_fields = self.fields | fields
        if attributes is None:
            return Document(new_fields, self.attributes)
        observed = {name: value for name, value in attributes.items() if value != UNOBSERVED}
        unobserved = attributes.keys() - observed.keys()
        kept = {name: self.attributes[name] for name in unobserved if name in self.attributes}

        # Keep a list, among the fields, of the attributes that no poll has yet read, so that their first values are not
        # logged as edits.
        is_first_observation = not self.fields and not self.attributes
        never_observed = unobserved if is_first_observation else unobserved.intersection(self.unseen_attributes)
        new_fields.pop(_UNSEEN, None)
        if never_observed:
            new_fields[_UNSEEN] = sorted(never_observed)
        return Document(new_fields, observed | kept)

    @property
    def unseen_attributes(self) -> list[str]:
        """The names of the attributes that have never been observed."""
        return list(self.fields.get(_UNSEEN, ()))


class Difference(NamedTuple):
    """One field in which two versions differ."""

    # A column, or a path such as "attributes.radio.channel".
    field: str
    old: Any
    new: Any
    tracking: Tracking


def find_differences(
    kind: Kind,
    old: Document,
    new: Document,
    equivalence: Equivalence,
    quiet_attributes: Set[str],
    covered_by: Mapping[str, str],
) -> list[Difference]:
    """Return every field in which two versions differ. Those that are not to be logged have the tracking "quiet".

    `quiet_attributes` are never logged. `covered_by` is such as {"ip_subnet": "subnet"}: an edit of the first is not
    logged if the second, a column, was edited too.
    """
    differing_columns = _differing_columns(kind, old, new, equivalence)
    # Seeing a field for the first time says nothing about when it got its value.
    edited_columns = {name for name in differing_columns if name in old.fields}

    differences = []
    for name in differing_columns:
        covering_column = covered_by.get(name)
        # A column that is given as its own cover is still logged.
        is_covered = covering_column != name and covering_column in edited_columns
        is_logged = name in edited_columns and not is_covered
        tracking = kind.columns[name].tracking if is_logged else "quiet"
        differences.append(Difference(name, old.fields.get(name), new.fields.get(name), tracking))

    for path, old_value, new_value in _differing_paths(old.attributes, new.attributes, equivalence):
        attribute = path[0]
        dotted_path = ".".join(path)
        is_quiet = (
            attribute in quiet_attributes
            or attribute in old.unseen_attributes
            or covered_by.get(dotted_path) in edited_columns
        )
        tracking = "quiet" if is_quiet else "config"
        differences.append(Difference(f"attributes.{dotted_path}", old_value, new_value, tracking))
    return differences


def _differing_columns(kind: Kind, old: Document, new: Document, equivalence: Equivalence) -> list[str]:
    """Return the names of the columns whose values do not mean the same."""
    names = []
    for name, column in kind.columns.items():
        old_value = old.fields.get(name)
        new_value = new.fields.get(name)
        if old_value != new_value and not equivalence.same(old_value, new_value, is_reference=bool(column.refers_to)):
            names.append(name)
    return names


def _differing_paths(
    old: Any, new: Any, equivalence: Equivalence, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Yield the path, the old value and the new value of each difference inside two JSON values.

    Objects are compared field by field, and a missing object counts as empty. Lists are compared whole.
    """
    if old == new:
        return
    if isinstance(old, dict | None) and isinstance(new, dict | None):
        old_fields = old or {}
        new_fields = new or {}
        for name in sorted(old_fields.keys() | new_fields.keys()):
            yield from _differing_paths(old_fields.get(name), new_fields.get(name), equivalence, (*path, name))
    elif not equivalence.same(old, new, is_reference=is_named_like_an_id(path[-1])):
        yield path, old, new
