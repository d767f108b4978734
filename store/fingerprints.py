"""Keyed fingerprints: they show that a hidden value changed, and nothing of what it is."""

import hmac
import re
from collections.abc import Iterable

_PREFIX = "hidden:"
_KEY_MARK_END = len(_PREFIX) + 4
_FINGERPRINT = re.compile(_PREFIX + "[0-9a-f]{16}")
_MAX_REMEMBERED = 100_000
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
        # What `hide` has lately replaced, by fingerprint, in two generations. It never leaves this process's memory.
        self._recent: dict[str, str] = {}
        self._earlier: dict[str, str] = {}

    def __call__(self, value: object) -> str:
        """Return the fingerprint of a value, which is the same whether or not parts of it are already hidden."""
        message = canonical(self.as_sent(value) if isinstance(value, str) else value).encode()
        return self._key_mark + hmac.digest(self._key, message, "sha256")[:6].hex()

    def hide(self, secret: str) -> str:
        """Return the fingerprint to put in place of a part of a text, and remember what it stands for."""
        fingerprint = self(secret)
        if len(self._recent) >= _MAX_REMEMBERED:
            self._earlier = self._recent
            self._recent = {}
        self._recent[fingerprint] = self.as_sent(secret)
        return fingerprint

    def as_sent(self, text: str) -> str:
        """Return a text of this poll as the controller sent it. It is for comparing, and must never be stored."""
        if _PREFIX not in text:
            return text
        return _FINGERPRINT.sub(lambda found: self._recent.get(found[0]) or self._earlier.get(found[0], found[0]), text)

    def pair_up(self, old: Iterable[str], new: Iterable[str]) -> dict[str, str]:
        """Return, by new text, the old text that differs from it only in what is hidden. Each is used once."""
        unpaired = sorted(text for text in old if _PREFIX in text)
        pairs = {}
        for text in sorted(new) if unpaired else ():
            if partner := next((other for other in unpaired if self.same(other, text)), None):
                pairs[text] = partner
                unpaired.remove(partner)
        return pairs

    def same_set(self, old: list[object], new: list[object]) -> bool:
        """Return whether two sorted lists of texts differ only in what is hidden, which may have reordered them."""
        if not all(isinstance(item, str) for item in old + new):
            return False
        gone = set(map(str, old)) - set(new)
        come = set(map(str, new)) - set(old)
        return 0 < len(gone) == len(come) == len(self.pair_up(gone, come))

    def same(self, old: object, new: object) -> bool:
        """Whether two scalars stand for one value, when either or both may be hidden."""
        if is_fingerprint(old) and str(old)[:_KEY_MARK_END] != self._key_mark:
            # Made with a key that has been lost. Nothing can be compared, so nothing is claimed.
            return True
        if is_fingerprint(old) == is_fingerprint(new):
            return old == new or canonical(old) == canonical(new)
        return old == self(new) if is_fingerprint(old) else new == self(old)
