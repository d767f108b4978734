"""Finds values that a label marks as secret, as in "WiFi password for guests: ...".

Every pattern looks only a bounded way from its label, so the work is linear in the length of the text.
"""

import re
from collections.abc import Iterator

from store.secrets import words
from store.secrets.separator_patterns import BEFORE_VALUE
from store.secrets.separators import end_of_separator
from store.secrets.values import end_of_line, skip, text_before
from store.secrets.words import any_of

# Any label, also in the plural: "password", "pw", "keypad", "keys". The group that matches says what sort it is.
_LABEL = re.compile(
    rf"(?:(?P<password>{any_of(words.PASSWORDS)})|(?P<short>{any_of(words.SHORT_PASSWORDS)})"
    rf"|(?P<hint>{any_of(words.HINTS)})\b|(?P<ambiguous>{any_of(words.AMBIGUOUS)}))(?:(?<=[a-z])s)?",
    re.IGNORECASE,
)
# A label in the plural, which a list may follow: "passwords", "Zugangsdaten", "mots de passe".
_PLURAL_LABEL = re.compile("(?i).*(s|daten|wörter|woorden|gegevens|ziali|пароли)|mots.*")
# The start of a link or a path, up to a label inside it: "://example.com/" or "/mnt/appdata/".
_PATH_OR_LINK = re.compile(r"(?:://\S*|(?<!\S)/\S+/[^\s/]*)$")
# A container's image with its tag, which is no label with a value: "ghcr.io/example/password:1.2.3".
_IMAGE = re.compile(
    r"[a-z0-9.:-]{1,80}(?:/[a-z0-9._-]{1,80}){1,4}:(?:v?\d{1,4}(?:\.\d+)+[\w.-]*|\d\d?|[a-z]{3,7}-\d\S*)"
)
# A value that only says something about the secret, and ends its line: "enabled", "none."
_ONLY_A_STATE = re.compile(rf"(?:{any_of(words.STATES)})\.?[^\S\n]{{0,9}}$", re.IGNORECASE | re.MULTILINE)
# The start of an item in a list: "- " or "1. ".
_BULLET = re.compile(r"(?:[-*•]|\d\d?[.)]) ")
# A line break and an empty line, which end a paragraph: "\n\n".
_BLANK_LINE = re.compile(r"\n[^\S\n]*+(?:\n|\Z)")
# These count as labels even at the end of a longer word, such as "authtoken" and "wifipw".
_ENDS_OF_COMPOUNDS = ("token", "secret", "pw", "pwd", "psk")


def labelled_values(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each value that a label marks as secret, such as "hunter2" in "password: hunter2"."""
    # A container's image, such as "ghcr.io/example/password:1.2.3", only looks like a label and a value.
    if _IMAGE.fullmatch(text):
        return
    position = 0
    while label := _LABEL.search(text, position):
        if not _is_a_label(text, label):
            position = label.start() + 1
            continue
        position = label.end()
        separator_end = end_of_separator(text, label)
        if separator_end is None:
            continue
        start = skip(BEFORE_VALUE, text, separator_end)
        # A mere state, as in "password: enabled", is no secret.
        if not _ONLY_A_STATE.match(text, start):
            position = _end_of_value(text, label, start)
            yield start, position


def _end_of_value(text: str, label: re.Match[str], start: int) -> int:
    """Return where the value that begins at `start` ends.

    That is the end of its line or, for a list or a table below the label (such as "passwords:"), of its paragraph.
    """
    is_on_a_later_line = text.find("\n", label.end(), start) >= 0
    is_list = _PLURAL_LABEL.fullmatch(label[0]) or _BULLET.match(text, start) or text.startswith("|", start)
    if is_on_a_later_line and is_list:
        blank_line = _BLANK_LINE.search(text, start)
        return blank_line.start() if blank_line else len(text)
    return end_of_line(text, start)


def _is_a_label(text: str, label: re.Match[str]) -> bool:
    """Return whether the match is a word of its own or a part of an identifier, unlike the end of "Bypass"."""
    word = label[0]
    previous_character = text[label.start() - 1 : label.start()]
    next_character = text[label.end() : label.end() + 1]
    # The HTML tag <code>.
    if word == "code" and next_character == ">":
        return False
    if not _is_word_break(word[-1], next_character):
        return False
    # A word for a password, and a few others, count even at the end of a longer word, as in "authtoken".
    may_end_a_compound = label["password"] or word.lower() in _ENDS_OF_COMPOUNDS
    if not may_end_a_compound and not _is_word_break(previous_character, word[0]):
        return False
    # A host or a folder may be called anything, as in "/appdata/secrets:/config".
    return next_character == "=" or not _PATH_OR_LINK.search(text_before(text, label.start()))


def _is_word_break(left: str, right: str) -> bool:
    """Return whether a word ends between two characters, as it also does in the middle of "apiKey"."""
    if _has_case(left) and _has_case(right):
        return left.islower() and right.isupper()
    return True


def _has_case(character: str) -> bool:
    """Return whether a character is a letter of a script with capitals."""
    return character.islower() or character.isupper()
