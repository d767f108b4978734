"""Keyed fingerprints: they show that a hidden value changed, and nothing of what it is."""

import hmac
import re

_PREFIX = "hidden:"
_KEY_MARK_END = len(_PREFIX) + 4
_FINGERPRINT = re.compile(_PREFIX + "[0-9a-f]{16}")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")


def canonical(value: object) -> str:
    """One text for a scalar, whether the controller sent 60, 60.0 or "60"; true or "true"."""
    if isinstance(value, bool):
        return "true" if value else "false"
    text = str(value)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def is_fingerprint(value: object) -> bool:
    return isinstance(value, str) and _FINGERPRINT.fullmatch(value) is not None


class Fingerprinter:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._key_mark = _PREFIX + hmac.digest(key, b"key mark", "sha256")[:2].hex()

    def __call__(self, value: object) -> str:
        message = canonical(value).encode()
        return self._key_mark + hmac.digest(self._key, message, "sha256")[:6].hex()

    def same(self, old: object, new: object) -> bool:
        """Whether two scalars stand for one value, when either or both may be hidden."""
        if is_fingerprint(old) and str(old)[:_KEY_MARK_END] != self._key_mark:
            # Made with a key that has been lost. Nothing can be compared, so nothing is claimed.
            return True
        if is_fingerprint(old) == is_fingerprint(new):
            return old == new or canonical(old) == canonical(new)
        return old == self(new) if is_fingerprint(old) else new == self(old)
