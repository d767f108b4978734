"""Makes a vendor's configuration safe to store and stable to compare. What is not known to be safe is hidden."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from store.addresses import address_span, parse_mac
from store.secrets.fingerprints import Fingerprinter, canonical
from store.secrets.text import hide_in_message, hide_in_output, hide_in_setting

# Unknown text is hidden anyway. This net is for what would pass: numbers, addresses, and a secret's parts.
_SECRET_NAME = re.compile(
    r"passw|pass_?(phrase|code)|secret|token|psk|pre_?shared|credential|community"
    r"|(private|auth|api|shared|encryption)_?key|(^|_)(keys?|pin|puk|pass|pwd|otp|seed)($|_)|^code$",
    re.IGNORECASE,
)
_DEEPEST = 24


@dataclass(frozen=True)
class Vocabulary:
    """What is known about one vendor's field names."""

    harmless: frozenset[str]
    secret: re.Pattern[str]
    # Text is kept in a field that matches the first if it has the form of the second.
    id_name: re.Pattern[str]
    id_text: re.Pattern[str]
    # Lists whose order means something. Any other list is a set, and is sorted.
    ordered: frozenset[str]
    # Lists of objects, with the field that tells their members apart. They are stored by that field.
    keyed_by: Mapping[str, str]
    # Fields that are readable only while their value has this form, because the name can also mean a secret.
    # Inside a secret, only those that are written as "parent.field" count.
    forms: Mapping[str, re.Pattern[str]] = field(default_factory=dict)


class Scrubber:
    """Turns the rows of one vendor into attributes."""

    def __init__(self, vocabulary: Vocabulary, fingerprint: Fingerprinter) -> None:
        self._vocabulary, self._fingerprint = vocabulary, fingerprint
        self._standings: dict[tuple[str, str], str] = {}
        self._names_with_forms = {path.rpartition(".")[2] for path in vocabulary.forms}

    def secret(self, value: object) -> str | None:
        return None if value in (None, "") else self._fingerprint(value)

    def text(self, value: Any) -> Any:
        """Scrub a text that was put together from several. The transport has scrubbed each by itself."""
        return hide_in_message(value, self._fingerprint) if isinstance(value, str) else value

    def output(self, text: str) -> str:
        """Scrub and shorten what a script printed, where any link with a path may be a webhook."""
        return hide_in_output(text, self._fingerprint)

    def value_of(self, path: str, value: Any) -> Any:
        """For a value that a log quotes beside the name of its field."""
        scrubbed = {path.rpartition(".")[2]: value}
        for parent in reversed(path.split(".")[:-1]):
            scrubbed = {parent: scrubbed}
        kept: Any = self.attributes(scrubbed)
        for name in path.split("."):
            kept = (kept or {}).get(name)
        return kept

    def attributes(self, row: Mapping[str, Any]) -> dict[str, Any]:
        return self._object(row, "", "unknown", 0)

    def _object(self, row: Mapping[str, Any], parent: str, standing: str, depth: int) -> dict[str, Any]:
        kept = {}
        for name in sorted(row):
            if name in self._names_with_forms and self._has_its_form(parent, name, row[name], standing):
                kept[name] = row[name]
                continue
            own = standing if standing == "secret" else self._standing(parent, name)
            value = self._value(row[name], name, own, depth + 1)
            # Unset is absent, null, "" or empty, depending on the version.
            if value is not None:
                kept[name] = value
        return kept

    def _has_its_form(self, parent: str, name: str, value: Any, parent_standing: str) -> bool:
        form = self._vocabulary.forms.get(f"{parent}.{name}")
        if form is None and parent_standing != "secret":
            form = self._vocabulary.forms.get(name)
        return form is not None and type(value) in (str, int) and form.fullmatch(str(value)) is not None

    def _value(self, value: Any, name: str, standing: str, depth: int) -> Any:
        if isinstance(value, str):
            return self._string(value, standing) if value else None
        if value is None or isinstance(value, bool):
            return value
        if depth > _DEEPEST:
            raise ValueError("nested too deeply")
        if isinstance(value, dict):
            return self._object(value, name, standing, depth) or None
        if isinstance(value, list):
            return self._list(value, name, standing, depth) or None
        return self._fingerprint(value) if standing == "secret" else value

    def _list(self, items: list[Any], name: str, standing: str, depth: int) -> list[Any] | dict[str, Any]:
        if (label := self._vocabulary.keyed_by.get(name)) and all(isinstance(i, dict) and label in i for i in items):
            members = {canonical(item[label]): item for item in items}
            if len(members) == len(items):
                return {key: self._object(members[key], name, standing, depth) for key in sorted(members)}
        if name not in self._vocabulary.ordered and len(items) > 1:
            # By the values as sent, so that the order does not depend on which of them get hidden.
            items = sorted(items, key=self._sort_key)
        scrubbed = (self._value(item, name, standing, depth + 1) for item in items)
        return [item for item in scrubbed if item is not None]

    def _standing(self, parent: str, name: str) -> str:
        if (parent, name) not in self._standings:
            words = self._vocabulary
            if words.secret.fullmatch(name):
                standing = "secret"
            elif name in words.harmless or f"{parent}.{name}" in words.harmless:
                standing = "harmless"
            elif is_secret_name(name):
                standing = "secret"
            else:
                standing = "id" if words.id_name.fullmatch(name) else "unknown"
            self._standings[parent, name] = standing
        return self._standings[parent, name]

    def _string(self, text: str, standing: str) -> str:
        if standing == "secret":
            return self._fingerprint(text)
        # Twelve bare digits would pass for a MAC, and could as well be a PIN.
        if text.count(":") == 5 and (mac := parse_mac(text)):
            return mac
        if standing == "harmless":
            return hide_in_setting(text, self._fingerprint)
        if standing == "id" and self._vocabulary.id_text.fullmatch(text):
            return text
        return text.lower() if address_span(text) else self._fingerprint(text)

    def _sort_key(self, value: Any) -> str:
        """Joined and not encoded as JSON, whose escapes would double with each level."""
        if isinstance(value, dict):
            pairs = (f"{name}:{self._sort_key(item)}" for name, item in value.items() if item not in (None, "", [], {}))
            return f"{{{','.join(sorted(pairs))}}}"
        if isinstance(value, list):
            return f"[{','.join(sorted(map(self._sort_key, value)))}]"
        text = self._fingerprint.as_sent(canonical(value))
        return text.lower() if ":" in text else text


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None
