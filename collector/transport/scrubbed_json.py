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
    """Make the transports that are created in this block hide secrets with this fingerprinter, which is a store's.

    Any other transport hides them too, but with a random key, so its fingerprints match none that are stored.
    """
    token = _store_fingerprint.set(fingerprint)
    try:
        yield
    finally:
        _store_fingerprint.reset(token)


class ScrubbingDecoder:
    """A JSON decoder for the answers of one controller.

    `known_harmless` caches the texts in which no secret was found before. They are not searched again.
    """

    def __init__(self) -> None:
        self._fingerprint = _store_fingerprint.get() or Fingerprinter(secrets.token_bytes(32))

    def decode(self, document: str | bytes) -> Any:
        """Return the value of a JSON document, with every text and every field's name scrubbed."""
        # In a list, because the document may itself be a text or a list, which no hook is called for.
        [value] = self._scrub_list([json.loads(document, object_hook=self._scrub_object)])
        return value

    def text(self, text: str) -> str:
        """Return one text, scrubbed."""
        return hide_secrets(text, self._fingerprint)

    def _scrub_object(self, row: dict[str, Any]) -> dict[str, Any]:
        """Scrub an object. The decoder has already passed the objects inside it through here."""
        for name, value in row.items():
            if type(value) is str:
                if value not in known_harmless:
                    row[name] = self.text(value)
            elif type(value) is list:
                self._scrub_list(value)
        # The names of fields are scrubbed too, unless all of them are known already.
        if known_harmless.issuperset(row):
            return row
        return {self.text(name): value for name, value in row.items()}

    def _scrub_list(self, members: list[Any]) -> list[Any]:
        """Scrub the texts in a list and in the lists inside it, in place, and return the list."""
        # An object in the list has been scrubbed already, as it was decoded.
        for index, member in enumerate(members):
            if type(member) is str:
                if member not in known_harmless:
                    members[index] = self.text(member)
            elif type(member) is list:
                self._scrub_list(member)
        return members
