"""How stores of format 1 and 2 had their texts scrubbed. It is kept to recognise those texts, and must not change.

That scrubber hid the end of a long text unread, and could hide a fingerprint inside another. Neither can be told from
the result alone.
"""

import re
from collections.abc import Callable, Iterator

# A part of a name that marks its value as secret: "passw" in "db_password", "api_key", "pin".
_SECRET_NAME = re.compile(
    r"passw|pass_?(phrase|code)|secret|token|psk|pre_?shared|credential|community"
    r"|(private|auth|api|shared|encryption)_?key|(^|_)(keys?|pin|puk|pass|pwd|otp|seed)($|_)|^code$|^authorization$",
    re.IGNORECASE,
)
# A name, its sign and the value that follows: "password=x", "Authorization: Bearer x".
_ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]+)([\"']?[ \t]*[=:][ \t]*(?:Bearer |Basic )?)(?=(\"[^\"]*\"|'[^']*'|\S+))")
# A link with a login or a parameter: "https://sam:x@nas", "https://nas/?key=x".
_LINK_WITH_CREDENTIALS = re.compile(r"(?<!\S)(?=\S*://)(?=\S*[?@]\S)\S+")
# Any link, or a login without a scheme: "https://nas", "sam:x@nas".
_ANY_LINK = re.compile(r"(?<!\S)(?=\S*(://|:[^\s:]*@))\S+")
# A fingerprint: "hidden:0123456789abcdef".
_FINGERPRINT = re.compile("hidden:[0-9a-f]{16}")
_MAX_LENGTH = 2000


def former_spellings(text: str, fingerprint: Callable[[str], str]) -> Iterator[str]:
    """Yield the text as it was stored in a column, in a name (which was scrubbed twice) and in an attribute.

    Nothing is yielded for a text with no ":" or "=", since it can hold neither a link nor a labelled secret.
    """
    if ":" in text or "=" in text:
        in_column = _scrubbed(text, fingerprint, _LINK_WITH_CREDENTIALS)
        yield in_column
        yield _scrubbed(in_column, fingerprint, _LINK_WITH_CREDENTIALS)
        yield _scrubbed(text, fingerprint, _ANY_LINK)


def _scrubbed(text: str, fingerprint: Callable[[str], str], links: re.Pattern[str]) -> str:
    """Return a text with fingerprints in place of links, of secret values and of all beyond _MAX_LENGTH.

    `links` is the pattern of the links to hide, and `fingerprint` returns what stands in for a hidden text. A secret
    value is one that is given to a name such as "password", after "=" or ":".
    """
    text = links.sub(lambda link: fingerprint(link[0]), text)
    rest = text[_MAX_LENGTH:]
    text = text[:_MAX_LENGTH]
    for name, sign, given in _ASSIGNMENT.findall(text):
        if _SECRET_NAME.search(name.replace("-", "_")) and not _FINGERPRINT.fullmatch(given):
            text = text.replace(f"{name}{sign}{given}", f"{name}{sign}{fingerprint(given)}")
    return f"{text} {fingerprint(rest)}" if rest else text
