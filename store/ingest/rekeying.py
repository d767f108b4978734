"""Finds which things that vanished are the ones that appeared, under a new key."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from store.catalogue import Kind, texts_of
from store.ingest.diff import Document
from store.ingest.equivalence import looks_like_id
from store.tables import as_json


def rematch(
    kind: Kind,
    vanished: dict[str, Document],
    appeared: dict[str, Document],
    lasting_id: str | None,
    ids_by_key: dict[str, int],
    was_renumbered: Callable[[str, str], bool],
) -> dict[str, str]:
    """Old keys by new key, from the surest sign to the weakest.

    A lasting id always decides. Likeness counts only for a pair of keys that `was_renumbered` accepts: at
    other times, deleting a thing and making a like one is just that.
    """

    def references(document: Document) -> str:
        keys = (texts_of(document.fields.get(column.name)) for column in kind.references)
        return as_json([sorted(str(ids_by_key.get(key, "")) for key in group if looks_like_id(key)) for group in keys])

    def columns(document: Document) -> Hashable:
        plain = {name: document.fields.get(name) for name, column in kind.columns.items() if not column.refers_to}
        return as_json(plain), references(document)

    def everything(document: Document) -> Hashable:
        return columns(document), tuple(sorted(_leaves(document.attributes)))

    def name(document: Document) -> Hashable:
        return tuple(filter(None, map(document.fields.get, kind.named_by)))[:1] or None

    def name_and_references(document: Document) -> Hashable:
        return name(document) and (name(document), references(document))

    def lasting(document: Document) -> Hashable:
        return as_json(document.attributes[lasting_id]) if lasting_id in document.attributes else None

    pairs: dict[str, str] = {}
    for sign in (lasting, everything, columns, name_and_references, name):
        old_keys = _grouped(vanished, set(pairs.values()), sign)
        for signature, new_keys in _grouped(appeared, set(pairs), sign).items():
            # Things that are alike in everything are interchangeable; otherwise the sign must be unique.
            if len(new_keys) == len(old_keys[signature]) == 1 or sign is everything:
                candidates = zip(new_keys, old_keys[signature], strict=False)
                pairs |= {new: old for new, old in candidates if sign is lasting or was_renumbered(old, new)}
    return pairs


def _grouped(
    documents: dict[str, Document], taken: set[str], sign: Callable[[Document], Hashable]
) -> dict[Hashable, list[str]]:
    groups = defaultdict(list)
    for key, document in documents.items():
        if key not in taken and (signature := sign(document)) is not None:
            groups[signature].append(key)
    return groups


def _leaves(value: object, path: str = "") -> Iterator[str]:
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else (("", item) for item in value):
            yield from _leaves(item, f"{path}.{name}")
    elif not looks_like_id(value):
        yield f"{path}={value}"
