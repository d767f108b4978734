"""Turns a row's references into keys, and its other fields into attributes that are safe to store.

A reference is how one row points at another, such as `{"id": "...", "type": "Host", "name": "web-1"}`. Only its id is
stored, so that renaming web-1 changes that host alone, and not every rule that uses it.

A mention is an entity that holds just the id, type and name of a target whose type is not collected, such as an
intrusion policy. It lets answers show a name for that id.
"""

import re
from collections.abc import Set
from typing import Any, NamedTuple

from collector.base.mapping import Row
from collector.base.scrubbing import Scrubber
from collector.fmc.vocabulary import UUID, VOCABULARY
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import Entity
from store.kinds.policies import Mention
from store.secrets.fingerprints import Fingerprinter

# What a reference may repeat of its target. An object with an id and only these fields is a reference.
_REFERENCE_FIELDS = frozenset(
    {"id", "type", "name", "links", "overridable", "subType", "port", "protocol", "keepLocalEvents", "regKey", "natID"}
)
# Fields that the API puts on objects at any depth, and that nobody sets. They are not stored.
_ENVELOPE_FIELDS = frozenset({"id", "type", "links", "metadata", "refType"})
# The attributes whose `type` is a setting. In any other object of the lists that we read, `type` only names the
# object's class, as in a literal or a pointer to a child list. When you add one, add it to the vocabulary too, and to
# `named_attributes` of each kind that has it, or existing stores will record a change.
_ATTRIBUTES_WITH_A_TYPE_SETTING = frozenset({"pathMonitoring"})
# The types that are stored as entities of their own. The target of any other reference is stored as a mention.
_COLLECTED_TYPES = re.compile(
    "Host|Network|Range|FQDN|NetworkGroup|DynamicObject|ProtocolPortObject|ICMPV[46]Object|PortObjectGroup|Url(Group)?"
    "|SecurityZone|InterfaceGroup|(Access|Prefilter|FTDNat)Policy|Device(HAPair|Cluster|Group)?|Domain"
)
# A poll meets only the mentions of the kinds that were due, so one that it does not meet is kept.
_MENTION_COMPARISON = ComparisonRules(believes_any_loss=True, if_absent=lambda fields: {})


class _Target(NamedTuple):
    """What a reference tells about the row that it points at."""

    type: str
    name: str


class References:
    """Converts the rows of one poll, and remembers the targets they mention that are not collected."""

    def __init__(self, fingerprint: Fingerprinter) -> None:
        self.scrubber = Scrubber(VOCABULARY, fingerprint)
        # By the target's id.
        self._mentioned: dict[str, _Target] = {}

    def key_of(self, reference: Any) -> str | None:
        """Return what is stored in place of a reference: usually its target's id, or None if it is unset.

        If the target's type is not collected, as with an intrusion policy, its name is remembered as a mention.
        """
        if not reference:
            return None
        target_id = str(reference["id"])
        target_type = str(reference.get("type", ""))
        name = reference.get("name")
        if _COLLECTED_TYPES.fullmatch(target_type) or not name:
            return target_id
        if not UUID.fullmatch(target_id):
            # Cisco's own catalogues (applications, countries) have numbers for ids, and names that nobody edits.
            return str(name)
        if target_type:
            self._mentioned[target_id] = _Target(target_type, str(name))
        return target_id

    def keys_of(self, references: Any) -> list[str]:
        """Return the keys of a list of references, which may be unset."""
        keys = [self.key_of(reference) for reference in references or ()]
        return [key for key in keys if key]

    def safe_text(self, value: Any) -> Any:
        """Return a text with its secrets hidden and its outer spaces cut: an unset one can be a single space."""
        if isinstance(value, str):
            return self.scrubber.text(value.strip())
        return value

    def attributes_of(self, row: Row, besides: Set[str] = frozenset()) -> Row:
        """Return a row's fields as attributes. `besides` names those to leave out, usually as they have columns."""
        names = row.keys() - besides - _ENVELOPE_FIELDS - {"name"}
        attributes = {name: self._simplified(row[name]) for name in names}
        # `_simplified` drops every `type`, which mostly just names an object's class. In these it is a setting, so put
        # it back.
        for name in names & _ATTRIBUTES_WITH_A_TYPE_SETTING:
            if isinstance(attributes[name], dict):
                attributes[name]["type"] = self._simplified(row[name].get("type"))
        return self.scrubber.attributes(attributes)

    def read_mentions(self) -> Listing:
        """Return the listing of the targets that this poll's rows have mentioned."""
        mentions: list[Entity] = [
            Mention(key=key, name=target.name, type=target.type) for key, target in self._mentioned.items()
        ]
        return Listing(mentions, comparison=_MENTION_COMPARISON)

    def _simplified(self, value: Any) -> Any:
        """Return a value with keys in place of references, and without envelope fields or spaces around texts."""
        if isinstance(value, str):
            return value.strip()
        if isinstance(value, list):
            return [self._simplified(member) for member in value]
        if not isinstance(value, dict):
            return value
        if "id" in value and value.keys() <= _REFERENCE_FIELDS:
            return self.key_of(value)
        return {name: self._simplified(member) for name, member in value.items() if name not in _ENVELOPE_FIELDS}
