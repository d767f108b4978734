"""Makes keyed fingerprints, and compares texts that hold them.

A fingerprint shows that a hidden value changed, and nothing of what it is. Comparing needs the same key, because two
releases may hide different parts of one text.

A text is "scrubbed" once its secrets are hidden, as in "pw: hidden:0123456789abcdef", and "as sent" before that.
A "lost key" is one that the store had before its key file was replaced: its fingerprints cannot be checked.
"""

import hmac
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator

from store.secrets.format_2 import former_spellings

_PREFIX = "hidden:"
# The first four digits of a fingerprint tell which key made it.
_KEY_MARK_END = len(_PREFIX) + 4
# A fingerprint: "hidden:0123456789abcdef".
FINGERPRINT = re.compile(_PREFIX + "[0-9a-f]{16}")
_MAX_REMEMBERED = 100_000
# How many places are tried as the end of one hidden value. It keeps the work linear in the length of a text.
_MAX_ENDS = 200
# The text up to the next white space: "abc" in "abc def".
_VISIBLE_WORD = re.compile(r"\S*")
# A whole number written with decimals: "60.0".
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")


def canonical_text(value: object) -> str:
    """Return one text for a scalar, whether the controller sent 60, 60.0 or "60"; true or "true"."""
    if isinstance(value, bool):
        return "true" if value else "false"
    text = str(value)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def is_fingerprint(value: object) -> bool:
    """Return whether a value is one fingerprint and nothing else."""
    return isinstance(value, str) and FINGERPRINT.fullmatch(value) is not None


class Fingerprinter:
    """Makes fingerprints with one key, and compares values in which different parts are hidden."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        # How each fingerprint made with this key begins. It tells them from those of a key that has been lost.
        self._key_mark = _PREFIX + hmac.digest(key, b"key mark", "sha256")[:2].hex()
        # The secrets that `hide` has lately replaced, by fingerprint. When `_recent` is full it becomes `_earlier`,
        # which bounds their size. They never leave this process's memory.
        self._recent: dict[str, str] = {}
        self._earlier: dict[str, str] = {}

    def __call__(self, value: object) -> str:
        """Return the fingerprint of a value, which is the same whether or not parts of it are already hidden."""
        if isinstance(value, str) and _PREFIX in value:
            return self.hide(value)
        return self._digest(value)

    def hide(self, secret: str) -> str:
        """Return the fingerprint to put in place of a part of a text, and remember what it stands for."""
        # It may hold fingerprints from an earlier pass. Put their secrets back, so that the result is the same.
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
        return FINGERPRINT.sub(lambda found: self._remembered_secret(found[0]), text)

    def pair_up(self, old: Iterable[str], new: Collection[str]) -> dict[str, str]:
        """Return {new text: old text} for the texts that differ only in what is hidden. Each is used once."""
        old_texts = set(old)
        pairs = {}
        # First the old texts that were stored with nothing hidden.
        for text in new:
            sent = self.as_sent(text)
            if sent != text and sent in old_texts:
                pairs[text] = sent
        unpaired = [text for text in old_texts if _PREFIX in text]
        if not unpaired:
            return pairs
        # An old text that is nothing but a fingerprint may fit any new text, so it is tried last.
        unpaired.sort(key=lambda text: (is_fingerprint(text), text))
        for text in sorted(set(new) - pairs.keys()):
            partner = next((old_text for old_text in unpaired if self.same(old_text, text)), None)
            if partner:
                pairs[text] = partner
                unpaired.remove(partner)
        return pairs

    def same_set(self, old: list[object], new: list[object]) -> bool:
        """Return whether two sorted lists of texts differ only in what is hidden, which may have reordered them.

        Lists with exactly the same texts give False: at least one text must differ.
        """
        if not all(isinstance(item, str) for item in old + new):
            return False
        old_texts = {str(text) for text in old}
        new_texts = {str(text) for text in new}
        removed = old_texts - new_texts
        added = new_texts - old_texts
        if not removed or len(removed) != len(added):
            return False
        return len(self.pair_up(removed, added)) == len(added)

    def same(self, old: object, new: object) -> bool:
        """Return whether a stored scalar and one from this poll stand for one value, whatever is hidden in each."""
        old_text = canonical_text(old)
        new_text = canonical_text(new)
        if old == new or old_text == new_text:
            return True
        if _PREFIX not in old_text and _PREFIX not in new_text:
            return False
        if is_fingerprint(old) and self._is_of_a_lost_key(old_text):
            # It was made with another key, so nothing can be compared, and no change is claimed.
            return True
        # Either of the two may be the one that hides more.
        if self._is_scrubbed_form(old_text, new_text) or self._is_scrubbed_form(
            new_text, old_text, is_of_this_poll=False
        ):
            return True
        if _PREFIX not in old_text:
            return False
        # The stored text may have been scrubbed in the way of an older format.
        spellings = former_spellings(self.as_sent(new_text), self._digest)
        return any(self._is_scrubbed_form(old_text, spelling, is_of_this_poll=False) for spelling in spellings)

    def _remembered_secret(self, fingerprint: str) -> str:
        """Return the secret that `hide` lately replaced with a fingerprint, or else the fingerprint itself."""
        return self._recent.get(fingerprint) or self._earlier.get(fingerprint, fingerprint)

    def _digest(self, value: object) -> str:
        """Return the fingerprint of a value exactly as it is given."""
        return self._key_mark + hmac.digest(self._key, canonical_text(value).encode(), "sha256")[:6].hex()

    def _is_of_a_lost_key(self, fingerprint: str) -> bool:
        """Return whether a fingerprint was made with another key than this one."""
        return fingerprint[:_KEY_MARK_END] != self._key_mark

    def _is_scrubbed_form(self, scrubbed: str, other: str, *, is_of_this_poll: bool = True) -> bool:
        """Return whether hiding some parts of `other` gives `scrubbed`.

        For example, "key=hidden:1a2b…" is a scrubbed form of "key=abc" if that is the fingerprint of "abc". With
        `is_of_this_poll`, `other` is a text that this poll has scrubbed, and its secrets are put back before comparing.
        """
        text = self.as_sent(other) if is_of_this_poll else other
        hidden_spans = self._hidden_spans(other) if is_of_this_poll else []
        fingerprints = FINGERPRINT.findall(scrubbed)
        opening, *visible_parts = FINGERPRINT.split(scrubbed)
        if not text.startswith(opening):
            return False
        # Step through `scrubbed`, one fingerprint and the visible part after it at a time, and keep each position
        # in `text` that this could have reached. There can be several only after a fingerprint of a lost key.
        positions = {len(opening)}
        for number, (fingerprint, visible) in enumerate(zip(fingerprints, visible_parts, strict=True), start=1):
            next_positions = set()
            for start in positions:
                candidates = _possible_ends(text, start, visible, is_last=number == len(fingerprints))
                for end in self._fitting_ends(fingerprint, text, start, candidates, hidden_spans):
                    next_positions.add(end + len(visible))
            positions = next_positions
        return len(text) in positions

    def _fitting_ends(
        self, fingerprint: str, text: str, start: int, candidates: Iterable[int], hidden_spans: list[tuple[int, int]]
    ) -> Iterator[int]:
        """Yield each `end` among the `candidates` at which the fingerprint may stand for `text[start:end]`.

        The candidates are rising positions. A fingerprint made with our key is checked, and fits at most one. One made
        with a lost key cannot be checked, so it fits each up to a limit: the end of the word at `start`, or of the part
        there that this poll hid. `hidden_spans` are the (start, end) of those parts.
        """
        if self._is_of_a_lost_key(fingerprint):
            max_end = _end_of_unknown_value(text, start, hidden_spans)
            for end in candidates:
                if end > max_end:
                    return
                yield end
        else:
            for end in candidates:
                if self._stands_for(fingerprint, text[start:end]):
                    yield end
                    return

    def _stands_for(self, fingerprint: str, text: str) -> bool:
        """Return whether a text is this very fingerprint, or the secret that it was made from."""
        return fingerprint in (text, self._digest(text))

    def _hidden_spans(self, scrubbed: str) -> list[tuple[int, int]]:
        """Return the (start, end) of each hidden part of a text of this poll, as positions in the text as sent."""
        spans = []
        # How much longer the text as sent is than the scrubbed one, up to here.
        shift = 0
        for found in FINGERPRINT.finditer(scrubbed):
            start = found.start() + shift
            shift += len(self.as_sent(found[0])) - len(found[0])
            spans.append((start, found.end() + shift))
        return spans


def _possible_ends(text: str, start: int, following: str, *, is_last: bool) -> Iterator[int]:
    """Yield each place where a hidden value that begins at `start` can end, given the text that follows it.

    `following` is the visible text up to the next fingerprint or, if this one `is_last`, up to the end.
    """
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
    """Return the furthest position at which a secret that begins at `start` is taken to end.

    This is for a fingerprint made with a lost key, which cannot be checked. `hidden_spans` are the sorted (start, end)
    of the parts of `text` that this poll hid. If `start` is in one, its end is returned, and otherwise the end of the
    word.
    """
    # The last span that starts at `start` or before it.
    index = bisect_right(hidden_spans, (start, len(text))) - 1
    if index >= 0:
        _, span_end = hidden_spans[index]
        if start < span_end:
            return span_end
    word = _VISIBLE_WORD.match(text, start)
    return word.end() if word else start
