"""Decodes an answer so that no text in it holds a secret.

This is the one place where a controller's text is scrubbed. It comes before any mapping, so whatever is copied, cut
short or quoted afterwards is made of text that is already safe.
"""

import contextlib
import json
import secrets
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from store.secrets.fingerprints import Fingerprinter
from store.secrets.text import hide_secrets, known_harmless

_store_fingerprint: ContextVar[Fingerprinter | None] = ContextVar("store_fingerprint", default=None)


@contextlib.contextmanager
def scrubbing_with(fingerprint: Fingerprinter) -> Iterator[None]:
    """Make the transports that are created in this block hide secrets with a store's key.

    Any other transport hides them too, with a key that is thrown away.
    """
    token = _store_fingerprint.set(fingerprint)
    try:
        yield
    finally:
        _store_fingerprint.reset(token)


class ScrubbingDecoder:
    """A JSON decoder for the answers of one controller."""

    def __init__(self) -> None:
        self._fingerprint = _store_fingerprint.get() or Fingerprinter(secrets.token_bytes(32))

    def decode(self, document: str | bytes) -> Any:
        """Return the value of a JSON document, with every text and every field's name scrubbed."""
        [value] = self._list([json.loads(document, object_hook=self._object)])
        return value

    def text(self, text: str) -> str:
        """Return one text, scrubbed."""
        return hide_secrets(text, self._fingerprint)

    def _object(self, row: dict[str, Any]) -> dict[str, Any]:
        """Scrub an object. The decoder has already passed the objects inside it through here."""
        for name, value in row.items():
            if type(value) is str:
                if value not in known_harmless:
                    row[name] = self.text(value)
            elif type(value) is list:
                self._list(value)
        if known_harmless.issuperset(row):
            return row
        return {self.text(name): value for name, value in row.items()}

    def _list(self, items: list[Any]) -> list[Any]:
        for index, item in enumerate(items):
            if type(item) is str:
                if item not in known_harmless:
                    items[index] = self.text(item)
            elif type(item) is list:
                self._list(item)
        return items
