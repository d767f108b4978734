"""Reduces references to ids, so that renaming a thing changes that thing alone, and makes the rest safe to store."""

import re
from collections.abc import Set
from typing import Any

from collector.base.mapping import Row, nested_row, rows_in
from collector.base.scrubbing import Scrubber
from collector.fmc.vocabulary import UUID, VOCABULARY
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.policies import Mention
from store.secrets.fingerprints import Fingerprinter

# What a reference may repeat of its target.
_ECHOES = frozenset(
    {"id", "type", "name", "links", "overridable", "subType", "port", "protocol", "keepLocalEvents", "regKey", "natID"}
)
_FRAME = frozenset({"id", "type", "links", "metadata", "refType"})
_COLLECTED = re.compile(
    "Host|Network|Range|FQDN|NetworkGroup|DynamicObject|ProtocolPortObject|ICMPV[46]Object|PortObjectGroup|Url(Group)?"
    "|SecurityZone|InterfaceGroup|(Access|Prefilter|FTDNat)Policy|Device(HAPair|Cluster|Group)?|Domain"
)


class References:
    def __init__(self, fingerprint: Fingerprinter) -> None:
        self.scrubber = Scrubber(VOCABULARY, fingerprint)
        self._mentions: dict[str, tuple[str, str]] = {}

    def key(self, reference: Any) -> str | None:
        """Cisco's own catalogues (applications, countries) have numbers for ids, and names that nobody edits."""
        if not reference:
            return None
        key, kind, name = str(reference["id"]), str(reference.get("type", "")), reference.get("name")
        if _COLLECTED.fullmatch(kind) or not name:
            return key
        if not UUID.fullmatch(key):
            return str(name)
        if kind:
            self._mentions[key] = kind, str(name)
        return key

    def keys(self, references: Any) -> list[str]:
        return [key for reference in references or () if (key := self.key(reference))]

    def text(self, value: Any) -> Any:
        """An unset description can be a single space."""
        return self.scrubber.text(value.strip()) if isinstance(value, str) else value

    def attributes(self, row: Row, besides: Set[str] = frozenset()) -> Row:
        rest = {name: self._plain(row[name]) for name in row.keys() - besides - _FRAME - {"name"}}
        return self.scrubber.attributes(rest)

    def _plain(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._plain, value))
        if not isinstance(value, dict):
            return value.strip() if isinstance(value, str) else value
        if "id" in value and value.keys() <= _ECHOES:
            return self.key(value)
        return {name: self._plain(item) for name, item in value.items() if name not in _FRAME}

    def read_mentions(self) -> Listing:
        mentions = [Mention(key=key, name=name, type=kind) for key, (kind, name) in self._mentions.items()]
        return Listing(list(mentions), comparison=ComparisonRules(believes_any_loss=True, if_absent=lambda fields: {}))


def id_of(row: Row) -> Any:
    return row["id"]


def literals(row: Row) -> list[Row]:
    """Fails on one that is not an object: leaving it out could turn a condition into "any"."""
    found = row.get("literals") or []
    if len(rows_in(found)) < len(found):
        raise ValueError("a literal is not an object")
    return list(found)


def metadata(row: Row) -> Row:
    return nested_row(row, "metadata")
