"""Hides the secrets in free text, such as a password in a note or a link that logs in."""

import re
from collections.abc import Iterator

from store.secrets import known_formats, words
from store.secrets.fingerprints import FINGERPRINT, Fingerprinter
from store.secrets.labels import labelled_values
from store.secrets.urls import is_secret_link
from store.secrets.values import MASK

_LABELS = words.PASSWORDS | words.SHORT_PASSWORDS | words.AMBIGUOUS | words.HINTS
# The labels that hold no other label. A search for "key" finds "api key" too.
_STEMS = frozenset(label for label in _LABELS if not any(other in label and other != label for other in _LABELS))

# A text whose lower case has no match for this holds no secret. DuckDB can run it too, also on texts inside JSON.
# It matches "pass" or "://", for example, and any full-width letter.
CLUE = f"{words.any_of(_STEMS)}|{known_formats.CLUE}|[\uff41-\uff5a]"

_CLUE = re.compile(CLUE)
# A number or an IPv4 address: "3.14", "10.0.0.1".
_NUMBER = re.compile(r"[0-9.]*")
# A link without a login or parameters: "https://fmc.example.com/api/object/42".
_BARE_LINK = re.compile(r"https?://[\w.:-]+(?:/[\w.-]*)*", re.ASCII)
# A hexadecimal id, a MAC or a time: "00:1a:2b:3c:4d:5e", "2026-01-08T12:00:00Z".
_ID_OR_TIME = re.compile(r"[0-9a-fA-F:./+TZ-]*")
# A word with a scheme: "smb://nas/share".
_LINK = re.compile(r"(?<!\S)(?=\S*://)\S+")
# The same, or a login without a scheme: "sam:x@nas".
_ANY_LINK = re.compile(r"(?<!\S)(?=\S*(://|:[^\s:]*@))\S+")
# A stretch of text between masks, without the white space at its ends: "a b" in " a b ".
_VISIBLE = re.compile(rf"[^\s{MASK}](?:[^{MASK}]*[^\s{MASK}])?")
# A line break other than "\n" or "\r\n", such as a lone "\r".
_ODD_LINE_BREAK = re.compile("\r(?!\n)|[\x85\u2028\u2029]")
# Full-width letters and signs, and spaces of other widths, read as their ASCII twins.
_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | dict.fromkeys((0xA0, 0x202F, 0x3000), 0x20)
_MAX_OUTPUT_LENGTH = 2000
_MAX_PASSES = 4
_MAX_REMEMBERED_TEXTS = 200_000
_MAX_REMEMBERED_LENGTH = 300

# Texts in which no secret was found. Nearly every text comes again at each poll, and is then not searched again.
known_harmless: set[str] = set()


def hide_secrets(text: str, fingerprint: Fingerprinter) -> str:
    """Return the text with a fingerprint in place of each secret. Doing it again changes nothing."""
    if text in known_harmless or _NUMBER.fullmatch(text):
        return text
    scrubbed = _hide_until_stable(text, fingerprint)
    if scrubbed == text and len(text) <= _MAX_REMEMBERED_LENGTH:
        if len(known_harmless) >= _MAX_REMEMBERED_TEXTS:
            known_harmless.clear()
        known_harmless.add(text)
    return scrubbed


def hide_in_message(text: str, fingerprint: Fingerprinter) -> str:
    """Return a text that was put together from scrubbed ones, without any secret that only shows in the whole.

    A fingerprint ends the secret that it stands for, so the words that were put after it stay readable.
    """
    # Every fingerprint begins with "hidden:", so this text has none.
    if ":" not in text:
        return hide_secrets(text, fingerprint)
    pieces = []
    position = 0
    for found in FINGERPRINT.finditer(text):
        pieces += [hide_secrets(text[position : found.start()], fingerprint), found[0]]
        position = found.end()
    return "".join(pieces) + hide_secrets(text[position:], fingerprint)


def hide_in_setting(text: str, fingerprint: Fingerprinter) -> str:
    """Return the text of a setting without its secrets and without any link."""
    if ":" in text:
        text = _ANY_LINK.sub(lambda link: fingerprint.hide(link[0]), text)
    return hide_in_message(text, fingerprint)


def hide_in_output(text: str, fingerprint: Fingerprinter) -> str:
    """Return the start of what a script printed, without its secrets.

    Every link with a path is hidden too, because it may be a webhook, whose path is its secret.
    """

    def hide_if_it_has_a_path(link: re.Match[str]) -> str:
        _, _, host_and_path = link[0].partition("://")
        _, _, path = host_and_path.partition("/")
        return fingerprint.hide(link[0]) if path else link[0]

    text = _LINK.sub(hide_if_it_has_a_path, hide_in_message(text, fingerprint))
    # Cut last, so that no value loses its label, and never inside a fingerprint.
    end = _MAX_OUTPUT_LENGTH
    for found in FINGERPRINT.finditer(text):
        if found.start() < _MAX_OUTPUT_LENGTH < found.end():
            end = found.end()
    return text[:end]


def _hide_until_stable(text: str, fingerprint: Fingerprinter) -> str:
    """Return the text after hiding secrets until none is left. Hiding one can alter how the words beside it read."""
    for _ in range(_MAX_PASSES):
        if _is_plainly_harmless(text):
            return text
        masked = _masked(text)
        spans = [*labelled_values(masked), *known_formats.shaped_secrets(masked)]
        scrubbed = _hide_spans(text, spans, fingerprint)
        if scrubbed == text:
            return text
        text = scrubbed
    # It keeps changing, so all of it is hidden.
    return _hide_spans(text, [(0, len(text))], fingerprint)


def _is_plainly_harmless(text: str) -> bool:
    """Return whether a quick look shows that a text holds no secret."""
    # An FMC sends a link with every row.
    if _BARE_LINK.fullmatch(text):
        return not is_secret_link(text)
    return bool(_ID_OR_TIME.fullmatch(text)) or not _CLUE.search(text.lower())


def _masked(text: str) -> str:
    """Return a copy to search in: MASK over each fingerprint, and ASCII for odd spaces, signs and line breaks.

    It has the same length, so that a position in the copy is the same position in the text.
    """
    # MASK is a private-use character. One that the text itself holds must not pass for a fingerprint.
    text = text.replace(MASK, "?").translate(_TO_ASCII)
    text = _ODD_LINE_BREAK.sub("\n", text)
    return FINGERPRINT.sub(lambda found: MASK * len(found[0]), text)


def _hide_spans(text: str, spans: list[tuple[int, int]], fingerprint: Fingerprinter) -> str:
    """Return the text with a fingerprint in place of each (start, end) span.

    Fingerprints that are already in a span stay, and each stretch between them gets its own. White space at the ends of
    a stretch stays too, so the text can still be stripped.
    """
    masked = _masked(text) if spans else text
    pieces = []
    position = 0
    for start, end in _merged(spans):
        for visible in _VISIBLE.finditer(masked, start, end):
            pieces += [text[position : visible.start()], fingerprint.hide(text[visible.start() : visible.end()])]
            position = visible.end()
    return "".join(pieces) + text[position:]


def _merged(spans: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Yield the spans in order, with those that touch or overlap joined into one.

    An empty (0, 0) comes first unless a span starts at 0. It covers no text, so it does no harm.
    """
    start = end = 0
    for next_start, next_end in sorted(spans):
        if next_start > end:
            yield start, end
            start = next_start
        end = max(end, next_end)
    yield start, end
