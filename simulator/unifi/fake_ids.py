"""Ids, MACs and secrets that are the same for the same words, so that runs repeat."""

import hashlib
import uuid

SECRET_PREFIX = "FAKE-SECRET-"
_MAC_LENGTH = len("00:00:00:00:00:00")


def _digest(*words: object) -> bytes:
    """Return a hash of the words."""
    return hashlib.sha256(repr(words).encode()).digest()


def object_id(*words: object) -> str:
    """Return an `_id` of 24 hex digits, as MongoDB makes them."""
    return _digest(*words)[:12].hex()


def external_id(*words: object) -> str:
    """Return a UUID, as the Integration API uses them."""
    return str(uuid.UUID(bytes=_digest("external", *words)[:16], version=4))


def renumbered(old_id: str) -> str:
    """Return the UUID that replaces an id on Network 11, whose new database gives every row a new id."""
    return external_id("renumbered", old_id)


def mac_address(prefix: str, *words: object) -> str:
    """Return a MAC that starts with the octets of `prefix`."""
    return f"{prefix}:{_digest(*words).hex(':')}"[:_MAC_LENGTH]


def secret(field: str, *words: object) -> str:
    """Return a fake secret for the named field, with a prefix that tests can search for."""
    return f"{SECRET_PREFIX}{field}-{_digest(field, *words)[:4].hex()}"
