"""Scrubs the values that stores of format 1 and 2 hold, each according to how it was written.

To scrub a text is to put a fingerprint in place of each secret in it.
"""

import ast
import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from store.secrets.fingerprints import FINGERPRINT, Fingerprinter
from store.secrets.text import hide_secrets
from store.table_rows import as_json

_MAX_CACHED_TEXTS = 50_000
# Older formats took these for the value in "**Password:**" or "password: |", and left the value itself readable.
_MARKS = (">", "=", "-", "*", "**", "_", "__", "`", "```", "|", "|-", ">-", "[", "{", "</b>", "</strong>", "<br>")
# The "name=" with which the summary of an addition or a removal begins.
_SUMMARY_START = re.compile(r"[^\s=]+=")
# The name of any field in a summary, such as "inside_ip".
_ANY_FIELD = r"[A-Za-z_][\w.-]*"
# What a notification leaves out of a finding's evidence when it remembers the finding: "12", "3.5 GB".
_FIGURES = re.compile(r"[0-9.]+( (s|min|h|d|.?B)\b)?")


class StoredTexts:
    """Scrubs stored values. Each method returns its first argument without secrets, and unaltered if it has none."""

    def __init__(self, fingerprint: Fingerprinter, declarations: list[str]) -> None:
        """Take the kinds from `declarations`, the JSON documents in which the store itself describes them."""
        kinds = [json.loads(declaration) for declaration in declarations]
        self._kinds = {kind["name"]: kind for kind in kinds}
        self._fingerprint = fingerprint
        # Older formats sometimes hid markup, such as "**", in place of the secret beside it. This maps it back.
        self._hidden_marks = {fingerprint(mark): mark for mark in _MARKS}
        self.text: Callable[[str], str] = lru_cache(_MAX_CACHED_TEXTS)(self._text)

    def document(self, document: str) -> str:
        """Scrub each text in a JSON document by itself."""
        return _scrub_document(document, self.text, as_json)

    def memory(self, memory: str) -> str:
        """Scrub a feed's `FeedState`, which is stored as JSON. A text in it, such as the cursor, can be JSON too."""

        def text_or_cursor(text: str) -> str:
            return _scrub_document(text, self.text, json.dumps) if _is_json(text) else self.text(text)

        return _scrub_document(memory, text_or_cursor, as_json)

    def search(self, search: str, key: str, fields: str) -> str:
        """Scrub a version's search text. It has lost its case, so the fields that it was made of say what to hide.

        `search` has one of the entity's texts on each line, in lower case. `fields` is its columns, as JSON.
        """
        originals = sorted({key, *_texts_in(json.loads(fields))}, key=len, reverse=True)
        for original in originals:
            scrubbed = self.text(original)
            if scrubbed != original:
                # Match the text only where it fills whole lines. `re.sub` reads backslashes in a replacement as
                # escapes, so they are doubled.
                whole_lines = rf"(?<![^\n]){re.escape(original.casefold())}(?![^\n])"
                search = re.sub(whole_lines, scrubbed.casefold().replace("\\", "\\\\"), search)
        return search

    def change_value(self, value: str, kind: str, field: str | None) -> str:
        """Scrub one side of a change: a text, a list as JSON, or the summary of what was added or removed."""
        return self._field_value(value, kind, field) if field else self.summary(value, kind)

    def summary(self, summary: str, kind: str) -> str:
        """Scrub each value in "name=..., ip=..." by itself, so that a secret does not take the later ones with it."""
        if not _SUMMARY_START.match(summary):
            return self.text(summary)
        # A value may hold ", " too, so split only before a field that this kind's summaries have. Those are the
        # columns that the kind declares as `brief`, and a rule's policy and position.
        brief = self._kinds.get(kind, {}).get("brief")
        names = "|".join([*brief, "policy", "position"]) if brief else _ANY_FIELD
        parts = []
        for part in re.split(rf", (?=(?:{names})=)", summary):
            name, _, value = part.partition("=")
            parts.append(f"{name}={self._field_value(value, kind, name)}")
        return ", ".join(parts)

    def notification_state(self, state: str, names: list[str]) -> str:
        """Scrub `state`, the JSON text that records what one destination of notifications has already been told.

        `names` are entities' names, not yet scrubbed. A finding may quote one, so those that hold a secret are replaced
        in it. Only two keys of the JSON are scrubbed:

        - "findings": by question, such as "audit", a list of the findings that are remembered. Each is one text.
        - "nameless": new clients that will be announced once they have a host name. Each is a list such as
          [controller, site, key, time, "ip=192.168.1.57, online=true"], of which only the last item is scrubbed.
        """
        told = json.loads(state)
        # Longest first: replacing a short name inside a longer one would keep the longer one from being found.
        names_with_secrets = [name for name in sorted(names, key=len, reverse=True) if self.text(name) != name]
        scrubbed = dict(told)
        scrubbed["findings"] = {
            question: [self._finding(finding, names_with_secrets) for finding in findings]
            for question, findings in told.get("findings", {}).items()
        }
        scrubbed["nameless"] = [
            [*arrival, self.summary(details, "client")] for *arrival, details in told.get("nameless", [])
        ]
        # If no secret was found, return the text as it came. Adding the two keys, empty, does not count as a change.
        original_with_defaults = {"findings": {}, "nameless": []} | told
        return state if scrubbed == original_with_defaults else as_json(scrubbed)

    def _text(self, text: str) -> str:
        """Scrub one text. Markup (`_MARKS`) that was hidden by mistake is put back first, to find the value."""
        with_marks = FINGERPRINT.sub(lambda found: self._hidden_marks.get(found[0], found[0]), text)
        scrubbed = hide_secrets(with_marks, self._fingerprint)
        return text if scrubbed == with_marks else scrubbed

    def _finding(self, finding: str, names_with_secrets: list[str]) -> str:
        """Scrub a remembered finding to the text that the next notification run will make, so it is not sent again.

        A finding is the `repr` of [controller, site, kind, key, evidence], with the figures taken out of the evidence.
        """
        *place, key, evidence = ast.literal_eval(finding)
        for name in names_with_secrets:
            # The evidence has lost its figures, so a name in it has too, both before and after the scrubbing.
            evidence = evidence.replace(_FIGURES.sub("", name), _FIGURES.sub("", self.text(name)))
        # Once a name in it is hidden, scrubbing the whole sentence would also hide the words after that name.
        if "hidden:" not in evidence:
            evidence = self.text(evidence)
        if key:
            key = self.text(key)
        return repr([*place, key, evidence])

    def _field_value(self, value: str, kind: str, field: str) -> str:
        """Scrub the value of one field, which is JSON if it looks so and its column is not declared as text."""
        column = self._kinds.get(kind, {}).get("columns", {}).get(field)
        is_text = column is not None and column["sql_type"] == "VARCHAR"
        return self.document(value) if not is_text and _is_json(value) else self.text(value)


def _is_json(text: str) -> bool:
    """Return whether a text is a JSON list or object."""
    try:
        return text.startswith(("[", "{")) and json.loads(text) is not None
    except ValueError, RecursionError:
        return False


def _scrub_document(document: str, scrub: Callable[[str], str], encode: Callable[[Any], str]) -> str:
    """Return a JSON document with each text scrubbed. If none is altered, the document keeps its exact spelling."""
    value = json.loads(document)
    if all(scrub(text) == text for text in _texts_in(value)):
        return document
    return encode(_scrub_value(value, scrub))


def _texts_in(value: Any) -> Iterator[str]:
    """Yield every text in a JSON value, with the names of its fields."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    elif isinstance(value, dict):
        yield from value
        yield from _texts_in(list(value.values()))


def _scrub_value(value: Any, scrub: Callable[[str], str]) -> Any:
    """Return a copy of a JSON value with every text scrubbed, also the names of its fields."""
    if isinstance(value, list):
        return [_scrub_value(item, scrub) for item in value]
    if isinstance(value, dict):
        return {scrub(name): _scrub_value(item, scrub) for name, item in value.items()}
    return scrub(value) if isinstance(value, str) else value
