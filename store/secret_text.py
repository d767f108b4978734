"""Hides the secrets in free text, such as a password in a note or a link that logs in."""

import re

from store.fingerprints import Fingerprinter, is_fingerprint

_SECRET_NAME = re.compile(
    r"passw|pass_?(phrase|code)|secret|token|psk|pre_?shared|credential|community"
    r"|(private|auth|api|shared|encryption)_?key|(^|_)(keys?|pin|puk|pass|pwd|otp|seed)($|_)|^code$|^authorization$",
    re.IGNORECASE,
)
_SECRET_TEXT = re.compile(r"PRIVATE KEY-----|OpenVPN Static key|(PrivateKey|PresharedKey)\s*=")
_ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]+)([\"']?[ \t]*[=:][ \t]*(?:Bearer |Basic )?)(?=(\"[^\"]*\"|'[^']*'|\S+))")
_LINK_WITH_CREDENTIALS = re.compile(r"(?<!\S)(?=\S*://)(?=\S*[?@]\S)\S+")
_LINK_WITH_PATH = re.compile(r"(?<!\S)(?=\S*://[^\s/]*/\S|\S*://\S*[?@]\S)\S+")
_ANY_LINK = re.compile(r"(?<!\S)(?=\S*(://|:[^\s:]*@))\S+")
_MAX_LENGTH = 2000


def hide_secrets(text: str, fingerprint: Fingerprinter) -> str:
    """Return the text with a fingerprint in place of each secret."""
    if _SECRET_TEXT.search(text):
        return fingerprint.hide(text)
    if ":" not in text and "=" not in text:
        return text
    text = _LINK_WITH_CREDENTIALS.sub(lambda link: fingerprint.hide(link[0]), text)
    text, rest = text[:_MAX_LENGTH], text[_MAX_LENGTH:]
    for name, sign, given in _ASSIGNMENT.findall(text):
        if _SECRET_NAME.search(name.replace("-", "_")) and not is_fingerprint(given):
            text = text.replace(f"{name}{sign}{given}", f"{name}{sign}{fingerprint.hide(given)}")
    if is_fingerprint(rest.strip()):
        return text + rest
    return f"{text} {fingerprint.hide(rest)}" if rest else text


def hide_in_setting(text: str, fingerprint: Fingerprinter) -> str:
    """Return the text of a setting without its secrets and without any link."""
    return hide_secrets(_ANY_LINK.sub(lambda link: fingerprint.hide(link[0]), text), fingerprint)


def hide_in_output(text: str, fingerprint: Fingerprinter) -> str:
    """Return the start of what a script printed, without its secrets. Any link with a path may be a webhook."""
    text = _LINK_WITH_PATH.sub(lambda link: fingerprint.hide(link[0]), text)
    return hide_secrets(text, fingerprint)[:_MAX_LENGTH]
