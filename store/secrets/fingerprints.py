"""Keyed fingerprints: they show that a hidden value changed, and nothing of what it is."""

import hmac
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile

from store.secrets.format_2 import former_spellings

_PREFIX = "hidden:"
_KEY_MARK_END = len(_PREFIX) + 4
FINGERPRINT = re.compile(_PREFIX + "[0-9a-f]{16}")
_MAX_REMEMBERED = 100_000
# How many places are tried as the end of one hidden value. It keeps the work linear in the length of a text.
_MAX_ENDS = 200
_VISIBLE_WORD = re.compile(r"\S*")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")


def canonical(value: object) -> str:
    """One text for a scalar, whether the controller sent 60, 60.0 or "60"; true or "true"."""
    if isinstance(value, bool):
        return "true" if value else "false"
    text = str(value)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def is_fingerprint(value: object) -> bool:
    return isinstance(value, str) and FINGERPRINT.fullmatch(value) is not None


class Fingerprinter:
    """Makes fingerprints with one key, and compares values in which different parts are hidden."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._key_mark = _PREFIX + hmac.digest(key, b"key mark", "sha256")[:2].hex()
        # What `hide` has lately replaced, by fingerprint, in two generations. It never leaves this process's memory.
        self._recent: dict[str, str] = {}
        self._earlier: dict[str, str] = {}

    def __call__(self, value: object) -> str:
        """Return the fingerprint of a value, which is the same whether or not parts of it are already hidden."""
        if isinstance(value, str) and _PREFIX in value:
            return self.hide(value)
        return self._digest(value)

    def hide(self, secret: str) -> str:
        """Return the fingerprint to put in place of a part of a text, and remember what it stands for."""
        secret = self.as_sent(secret)
        fingerprint = self._digest(secret)
        if len(self._recent) >= _MAX_REMEMBERED:
            self._earlier = self._recent
            self._recent = {}
        self._recent[fingerprint] = secret
        return fingerprint

    def as_sent(self, text: str) -> str:
        """Return a text of this poll as the controller sent it. It is for comparing, and must never be stored."""
        if _PREFIX not in text:
            return text
        return FINGERPRINT.sub(lambda found: self._recent.get(found[0]) or self._earlier.get(found[0], found[0]), text)

    def pair_up(self, old: Iterable[str], new: Collection[str]) -> dict[str, str]:
        """Return, by new text, the old text that differs from it only in what is hidden. Each is used once."""
        old = set(old)
        pairs = {text: sent for text in new if (sent := self.as_sent(text)) != text and sent in old}
        # One that is all fingerprint may fit any text, so it chooses last.
        unpaired = sorted((text for text in old if _PREFIX in text), key=lambda text: (is_fingerprint(text), text))
        for text in sorted(set(new) - pairs.keys()) if unpaired else ():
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
        """Return whether a stored scalar and one from this poll stand for one value, whatever is hidden in each."""
        old_text = canonical(old)
        new_text = canonical(new)
        if old == new or old_text == new_text:
            return True
        if _PREFIX not in old_text and _PREFIX not in new_text:
            return False
        if is_fingerprint(old) and self._is_of_a_lost_key(old_text):
            # Nothing can be compared, so nothing is claimed.
            return True
        if self._spells(old_text, new_text) or self._spells(new_text, old_text, is_of_this_poll=False):
            return True
        spellings = former_spellings(self.as_sent(new_text), self._digest) if _PREFIX in old_text else ()
        return any(self._spells(old_text, spelling, is_of_this_poll=False) for spelling in spellings)

    def _digest(self, value: object) -> str:
        return self._key_mark + hmac.digest(self._key, canonical(value).encode(), "sha256")[:6].hex()

    def _is_of_a_lost_key(self, fingerprint: str) -> bool:
        return fingerprint[:_KEY_MARK_END] != self._key_mark

    def _spells(self, scrubbed: str, other: str, *, is_of_this_poll: bool = True) -> bool:
        """Return whether hiding some parts of `other` gives `scrubbed`.

        With `is_of_this_poll`, `other` is taken as it was sent.
        """
        text = self.as_sent(other) if is_of_this_poll else other
        hidden_spans = self._hidden_spans(other) if is_of_this_poll else []
        first, *visible_parts = FINGERPRINT.split(scrubbed)
        positions = {len(first)} if text.startswith(first) else set()
        for number, (fingerprint, visible) in enumerate(zip(FINGERPRINT.findall(scrubbed), visible_parts, strict=True)):
            is_last = number == len(visible_parts) - 1
            ends: set[int] = set()
            for start in positions:
                candidates = _possible_ends(text, start, visible, is_last=is_last)
                if self._is_of_a_lost_key(fingerprint):
                    limit = _end_of_unknown_value(text, start, hidden_spans)
                    ends.update(takewhile(limit.__ge__, candidates))
                elif end := next((end for end in candidates if self._stands_for(fingerprint, text[start:end])), None):
                    ends.add(end)
            positions = {end + len(visible) for end in ends}
        return len(text) in positions

    def _stands_for(self, fingerprint: str, text: str) -> bool:
        return fingerprint in (text, self._digest(text))

    def _hidden_spans(self, scrubbed: str) -> list[tuple[int, int]]:
        """Return where the hidden parts of a text of this poll lie in the text as it was sent."""
        spans = []
        shift = 0
        for found in FINGERPRINT.finditer(scrubbed):
            start = found.start() + shift
            shift += len(self.as_sent(found[0])) - len(found[0])
            spans.append((start, found.end() + shift))
        return spans


def _possible_ends(text: str, start: int, following: str, *, is_last: bool) -> Iterator[int]:
    """Yield each place where a hidden value that begins at `start` can end, given the text that follows it."""
    if is_last:
        if text.endswith(following) and len(text) - len(following) > start:
            yield len(text) - len(following)
        return
    end = start
    for _ in range(_MAX_ENDS):
        end = text.find(following, end + 1)
        if end < 0:
            return
        yield end


def _end_of_unknown_value(text: str, start: int, hidden_spans: list[tuple[int, int]]) -> int:
    """Return how far a fingerprint of a lost key may reach: over what this poll hides there, or else over one word."""
    index = bisect_right(hidden_spans, (start, len(text))) - 1
    if index >= 0 and start < hidden_spans[index][1]:
        return hidden_spans[index][1]
    word = _VISIBLE_WORD.match(text, start)
    return word.end() if word else start
