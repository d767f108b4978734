"""Ids, MACs and secrets that are the same for the same words, so that runs repeat."""

import hashlib
import uuid

SECRET_PREFIX = "FAKE-SECRET-"


def _digest(*words: object) -> bytes:
    return hashlib.sha256(repr(words).encode()).digest()


def object_id(*words: object) -> str:
    return _digest(*words)[:12].hex()


def external_id(*words: object) -> str:
    return str(uuid.UUID(bytes=_digest("external", *words)[:16], version=4))


def renumbered(old_id: str) -> str:
    """What an id becomes on Network 11."""
    return external_id("renumbered", old_id)


def mac_address(prefix: str, *words: object) -> str:
    return f"{prefix}:{_digest(*words).hex(':')}"[:17]


def secret(field: str, *words: object) -> str:
    return f"{SECRET_PREFIX}{field}-{_digest(field, *words)[:4].hex()}"
