"""Makes a vendor's configuration safe to store and stable to compare. What is not known to be safe is hidden.

A hidden value is replaced by its fingerprint: `hidden:` and a keyed hash, which shows only when the value changes.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from store.addresses import address_span, parse_mac
from store.secrets.fingerprints import Fingerprinter, canonical_text
from store.secrets.text import hide_in_message, hide_in_output, hide_in_setting

# Unknown text is hidden anyway. This pattern catches what would otherwise stay readable:
# numbers, addresses, and a secret's parts.
_SECRET_NAME = re.compile(
    r"passw|pass_?(phrase|code)|secret|token|psk|pre_?shared|credential|community"
    r"|(private|auth|api|shared|encryption)_?key|(^|_)(keys?|pin|puk|pass|pwd|otp|seed)($|_)|^code$",
    re.IGNORECASE,
)
_MAX_DEPTH = 24

# What a field is known to hold, going by its name and by the field that it is in.
type _Sensitivity = Literal["secret", "harmless", "id", "unknown"]


@dataclass(frozen=True)
class Vocabulary:
    """What is known about one vendor's field names."""

    # Fields whose text is kept readable, each as "field" or "parent.field".
    harmless: frozenset[str]
    # Fields whose values are always stored as fingerprints, along with all that is inside them.
    secret: re.Pattern[str]
    # Ids stay readable: text that matches `id_text`, in a field whose name matches `id_name`.
    id_name: re.Pattern[str]
    id_text: re.Pattern[str]
    # Lists whose order means something. Any other list is a set, and is sorted.
    ordered: frozenset[str]
    # Lists of objects, with the field that tells their members apart. They are stored by that field:
    # with {"port_overrides": "port_idx"}, the list [{"port_idx": 7, ...}] becomes {"7": {"port_idx": 7, ...}}.
    keyed_by: Mapping[str, str]
    # Fields that are readable only while their value has this form, because the name can also mean a secret.
    # For example, a "code" of three digits is a country's, and one of ten is a voucher's.
    # Inside a secret, only those that are written as "parent.field" count.
    forms: Mapping[str, re.Pattern[str]] = field(default_factory=dict)


class Scrubber:
    """Turns the rows of one vendor into attributes. A value that is hidden becomes a keyed fingerprint."""

    def __init__(self, vocabulary: Vocabulary, fingerprint: Fingerprinter) -> None:
        self._vocabulary = vocabulary
        self._fingerprint = fingerprint
        # By the names of the parent and of the field.
        self._sensitivities: dict[tuple[str, str], _Sensitivity] = {}
        self._names_with_forms = {path.split(".")[-1] for path in vocabulary.forms}

    def secret(self, value: object) -> str | None:
        """Return a secret's fingerprint, or None if it is not set."""
        return None if value in (None, "") else self._fingerprint(value)

    def text(self, value: Any) -> Any:
        """Scrub a text that was put together from several. The transport has scrubbed each by itself."""
        return hide_in_message(value, self._fingerprint) if isinstance(value, str) else value

    def output(self, text: str) -> str:
        """Scrub and shorten what a script printed, where any link with a path may be a webhook."""
        return hide_in_output(text, self._fingerprint)

    def value_of(self, path: str, value: Any) -> Any:
        """Scrub a value that a log quotes beside its field's dotted path, as it would be scrubbed in a row.

        For the path "radius.secret", this scrubs the row {"radius": {"secret": value}} and takes the value out again.
        """
        names = path.split(".")
        row = value
        for name in reversed(names):
            row = {name: row}
        scrubbed: Any = self.attributes(row)
        for name in names:
            scrubbed = (scrubbed or {}).get(name)
        return scrubbed

    def attributes(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Return a row as it may be stored: sorted, without unset fields, and with all that is not safe hidden."""
        return self._scrub_object(row, parent="", parent_sensitivity="unknown", depth=0)

    def _scrub_object(
        self, row: Mapping[str, Any], parent: str, parent_sensitivity: _Sensitivity, depth: int
    ) -> dict[str, Any]:
        """Return an object, scrubbed. `parent` is the name of the field that holds it.

        All that is inside a secret field is secret too, unless it has a readable form (see `Vocabulary.forms`).
        """
        scrubbed = {}
        for name in sorted(row):
            if name in self._names_with_forms and self._has_readable_form(parent, name, row[name], parent_sensitivity):
                scrubbed[name] = row[name]
                continue
            sensitivity = "secret" if parent_sensitivity == "secret" else self._sensitivity(parent, name)
            value = self._scrub_value(row[name], name, sensitivity, depth + 1)
            if value is not None:
                scrubbed[name] = value
        return scrubbed

    def _has_readable_form(self, parent: str, name: str, value: Any, parent_sensitivity: _Sensitivity) -> bool:
        """Return whether a value has the form that `Vocabulary.forms` gives for its field."""
        form = self._vocabulary.forms.get(f"{parent}.{name}")
        if form is None and parent_sensitivity != "secret":
            form = self._vocabulary.forms.get(name)
        return form is not None and type(value) in (str, int) and form.fullmatch(str(value)) is not None

    def _scrub_value(self, value: Any, name: str, sensitivity: _Sensitivity, depth: int) -> Any:
        """Return a field's value, scrubbed, or None if it is unset.

        Unset is absent, null, "" or empty, depending on the controller's version.
        """
        if isinstance(value, str):
            return self._scrub_text(value, sensitivity) if value else None
        if value is None or isinstance(value, bool):
            return value
        if depth > _MAX_DEPTH:
            raise ValueError("nested too deeply")
        if isinstance(value, dict):
            return self._scrub_object(value, name, sensitivity, depth) or None
        if isinstance(value, list):
            return self._scrub_list(value, name, sensitivity, depth) or None
        return self._fingerprint(value) if sensitivity == "secret" else value

    def _scrub_list(
        self, members: list[Any], name: str, sensitivity: _Sensitivity, depth: int
    ) -> list[Any] | dict[str, Any]:
        """Return a list, scrubbed: as an object if its members have keys, and else sorted unless its order matters.

        `name` is the list's field. `keyed_by` has, for some lists, the field that gives each member its key.
        """
        if key_field := self._vocabulary.keyed_by.get(name):
            by_key = _members_by_key(members, key_field)
            if by_key is not None:
                return {key: self._scrub_object(by_key[key], name, sensitivity, depth) for key in sorted(by_key)}
        if name not in self._vocabulary.ordered and len(members) > 1:
            # By the values as sent, so that the order does not depend on which of them get hidden.
            members = sorted(members, key=self._sort_key)
        scrubbed = (self._scrub_value(member, name, sensitivity, depth + 1) for member in members)
        return [member for member in scrubbed if member is not None]

    def _scrub_text(self, text: str, sensitivity: _Sensitivity) -> str:
        """Return a text if it is known to be safe, as addresses are, or else its fingerprint.

        `sensitivity` is what its field is known to hold. In a "harmless" one, only links and the parts that look secret
        are hidden.
        """
        if sensitivity == "secret":
            return self._fingerprint(text)
        # Only with its five colons: twelve bare digits would pass for a MAC, and could as well be a PIN.
        if text.count(":") == 5 and (mac := parse_mac(text)):
            return mac
        if sensitivity == "harmless":
            return hide_in_setting(text, self._fingerprint)
        if sensitivity == "id" and self._vocabulary.id_text.fullmatch(text):
            return text
        # An IP address, a subnet or a range is readable in any field that is not secret.
        if address_span(text):
            return text.lower()
        return self._fingerprint(text)

    def _sensitivity(self, parent: str, name: str) -> _Sensitivity:
        """Return what a field is known to hold. Each answer is remembered, because every row asks again."""
        if (parent, name) not in self._sensitivities:
            self._sensitivities[parent, name] = _classify(self._vocabulary, parent, name)
        return self._sensitivities[parent, name]

    def _sort_key(self, value: Any) -> str:
        """Return a text by which to sort a list's members. It is not JSON, whose escapes double with each level."""
        if isinstance(value, dict):
            parts = []
            for name, member in value.items():
                if member not in (None, "", [], {}):
                    parts.append(f"{name}:{self._sort_key(member)}")
            return "{" + ",".join(sorted(parts)) + "}"
        if isinstance(value, list):
            return "[" + ",".join(sorted(self._sort_key(member) for member in value)) + "]"
        # The transport has already hidden some secrets. `as_sent` puts them back, for sorting only.
        text = self._fingerprint.as_sent(canonical_text(value))
        # MACs and IPv6 addresses come in either case.
        return text.lower() if ":" in text else text


def is_secret_name(name: str) -> bool:
    """Return whether a field's name suggests a secret, whatever the vendor."""
    return _SECRET_NAME.search(name) is not None


def _classify(vocabulary: Vocabulary, parent: str, name: str) -> _Sensitivity:
    """Return what a field holds. What the vendor's vocabulary says comes before what the name suggests.

    `parent` is the name of the field that holds it. A field is an "id" if its name is like those of the vendor's ids.
    """
    if vocabulary.secret.fullmatch(name):
        return "secret"
    if name in vocabulary.harmless or f"{parent}.{name}" in vocabulary.harmless:
        return "harmless"
    if is_secret_name(name):
        return "secret"
    if vocabulary.id_name.fullmatch(name):
        return "id"
    return "unknown"


def _members_by_key(members: list[Any], key_field: str) -> dict[str, Any] | None:
    """Return a list's objects by the value of one field; None unless each has a value of its own there."""
    if not all(isinstance(member, dict) and key_field in member for member in members):
        return None
    by_key = {canonical_text(member[key_field]): member for member in members}
    return by_key if len(by_key) == len(members) else None
