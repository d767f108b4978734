"""Finds which of the entities that vanished from a list are the ones that appeared in it, under a new key."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from store.catalogue import Kind, texts_of
from store.ingest.diff import Document
from store.ingest.equivalence import looks_like_id
from store.table_rows import as_json


class _Round(NamedTuple):
    """One way to pair entities: by a signature, which is None for an entity that cannot be paired in this way."""

    signature_of: Callable[[Document], Hashable]
    # Whether a match counts even if there is no other cause to think that the key was renumbered.
    is_proof: bool = False
    # Whether entities that share a signature are interchangeable. Otherwise only a unique signature counts.
    allows_twins: bool = False


def match_new_keys(
    kind: Kind,
    vanished: dict[str, Document],
    appeared: dict[str, Document],
    stable_id_attribute: str | None,
    ids_by_key: dict[str, int],
    may_be_renumbered: Callable[[str, str], bool],
) -> dict[str, str]:
    """Return {new key: old key}. Entities are paired in rounds, from the surest sign to the weakest.

    A stable id, the attribute that outlasts a change of key, is proof by itself. Mere likeness counts only if
    `may_be_renumbered(old key, new key)` holds, since otherwise someone may have deleted one entity and made a like
    one.

    `vanished` and `appeared` are by key. `ids_by_key` has the store's own ids, by which references are compared.
    """
    signatures = _Signatures(kind, stable_id_attribute, ids_by_key)
    rounds = (
        _Round(signatures.stable_id, is_proof=True),
        # Twins have the same signature. Only if they are alike in everything may any be paired with any.
        _Round(signatures.everything, allows_twins=True),
        _Round(signatures.columns),
        _Round(signatures.name_and_references),
        _Round(signatures.name),
    )
    old_keys_by_new: dict[str, str] = {}
    for signature_of, is_proof, allows_twins in rounds:
        old_groups = _group_keys(vanished, signature_of, taken=set(old_keys_by_new.values()))
        new_groups = _group_keys(appeared, signature_of, taken=set(old_keys_by_new))
        for signature, new_keys in new_groups.items():
            old_keys = old_groups.get(signature, [])
            is_unique = len(new_keys) == 1 and len(old_keys) == 1
            if not (is_unique or allows_twins):
                continue
            for new_key, old_key in zip(new_keys, old_keys, strict=False):
                if is_proof or may_be_renumbered(old_key, new_key):
                    old_keys_by_new[new_key] = old_key
    return old_keys_by_new


@dataclass(frozen=True)
class _Signatures:
    """The ways to sum up an entity so that it can be recognised, though its key and the ids in it have changed."""

    kind: Kind
    stable_id_attribute: str | None
    ids_by_key: dict[str, int]

    def stable_id(self, document: Document) -> Hashable:
        """Return the attribute that outlasts a change of key, if the entity has one."""
        if self.stable_id_attribute not in document.attributes:
            return None
        return as_json(document.attributes[self.stable_id_attribute])

    def everything(self, document: Document) -> Hashable:
        """Return the columns, and all that the attributes hold except ids."""
        return self.columns(document), tuple(sorted(_leaves(document.attributes)))

    def columns(self, document: Document) -> Hashable:
        """Return the plain columns, and the entities that the others refer to."""
        plain = {name: document.fields.get(name) for name, column in self.kind.columns.items() if not column.refers_to}
        return as_json(plain), self._references(document)

    def name_and_references(self, document: Document) -> Hashable:
        """Return the name and the entities referred to, if the entity has a name."""
        name = self.name(document)
        if name is None:
            return None
        return name, self._references(document)

    def name(self, document: Document) -> Hashable:
        """Return the first of the naming columns that is set."""
        for column in self.kind.named_by:
            if name := document.fields.get(column):
                return str(name)
        return None

    def _references(self, document: Document) -> str:
        """Return the entities that each column refers to, by the store's own ids, which a renumbering leaves alone."""
        references = []
        for column in self.kind.references:
            # Only keys that look like ids are compared. All that the store does not know count as alike ("").
            keys = [key for key in texts_of(document.fields.get(column.name)) if looks_like_id(key)]
            references.append(sorted(str(self.ids_by_key.get(key, "")) for key in keys))
        return as_json(references)


def _group_keys(
    documents: dict[str, Document], signature_of: Callable[[Document], Hashable], taken: set[str]
) -> dict[Hashable, list[str]]:
    """Return the keys that are not yet paired (`taken`), grouped by the signature of their documents.

    A signature is what entities are matched by, such as the name. A document that has none is left out.
    """
    groups = defaultdict(list)
    for key, document in documents.items():
        if key in taken:
            continue
        signature = signature_of(document)
        if signature is not None:
            groups[signature].append(key)
    return groups


def _leaves(value: object, path: str = "") -> Iterator[str]:
    """Yield "path=value" for each single value inside a JSON value, except ids. A list's order does not show."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _leaves(member, f"{path}.{name}")
    elif isinstance(value, list):
        for member in value:
            yield from _leaves(member, f"{path}.")
    elif not looks_like_id(value):
        yield f"{path}={value}"
