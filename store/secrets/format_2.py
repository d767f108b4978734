"""How stores of format 1 and 2 had their texts scrubbed. It is kept to recognise those texts, and must not change.

That scrubber hid the end of a long text unread, and could hide a fingerprint inside another. Neither can be told from
the result alone.
"""

import re
from collections.abc import Callable, Iterator

_SECRET_NAME = re.compile(
    r"passw|pass_?(phrase|code)|secret|token|psk|pre_?shared|credential|community"
    r"|(private|auth|api|shared|encryption)_?key|(^|_)(keys?|pin|puk|pass|pwd|otp|seed)($|_)|^code$|^authorization$",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]+)([\"']?[ \t]*[=:][ \t]*(?:Bearer |Basic )?)(?=(\"[^\"]*\"|'[^']*'|\S+))")
_LINK_WITH_CREDENTIALS = re.compile(r"(?<!\S)(?=\S*://)(?=\S*[?@]\S)\S+")
_ANY_LINK = re.compile(r"(?<!\S)(?=\S*(://|:[^\s:]*@))\S+")
_FINGERPRINT = re.compile("hidden:[0-9a-f]{16}")
_MAX_LENGTH = 2000


def former_spellings(text: str, fingerprint: Callable[[str], str]) -> Iterator[str]:
    """Yield the text as it was stored in a column, in a name (which was scrubbed twice) and in an attribute."""
    if ":" in text or "=" in text:
        in_column = _scrubbed(text, fingerprint, _LINK_WITH_CREDENTIALS)
        yield in_column
        yield _scrubbed(in_column, fingerprint, _LINK_WITH_CREDENTIALS)
        yield _scrubbed(text, fingerprint, _ANY_LINK)


def _scrubbed(text: str, fingerprint: Callable[[str], str], links: re.Pattern[str]) -> str:
    text = links.sub(lambda link: fingerprint(link[0]), text)
    rest = text[_MAX_LENGTH:]
    text = text[:_MAX_LENGTH]
    for name, sign, given in _ASSIGNMENT.findall(text):
        if _SECRET_NAME.search(name.replace("-", "_")) and not _FINGERPRINT.fullmatch(given):
            text = text.replace(f"{name}{sign}{given}", f"{name}{sign}{fingerprint(given)}")
    return f"{text} {fingerprint(rest)}" if rest else text
