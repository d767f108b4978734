"""Judges whether a word is a secret's value, such as "Tr0ub4dor", or ordinary language."""

import re

from store.secrets import words

# Stands for each character of a fingerprint that is already in the text.
MASK = "\ue000"

# How many characters before or after a label are looked at.
REACH = 120

# Words with digits or signs that are no secrets: "10.0.0.1", "v2.1", "2024", "sam@example.com", "vlan20", "5ghz".
_EVERYDAY_WORD = re.compile(
    r"[\d.:/-]*[.:/-][\d.:/-]*|v\d[\d.]*|(?:19|20)\d\d|(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]+|\{\w+\}|\w+://.*"
    r"|(?:[\w.-]+@)?[\w-]+(?:\.[\w-]+)*\.[a-z]{2,8}|(?:wpa|vlan|ssh|ipv|ikev|base|sha|aes|eth|port|disk|802\.)[\w/.-]{1,6}"
    r"|\d+(?:st|nd|rd|th|[kmgt]i?b|[gm]hz|-?bit|-?days?|-?digits?)",
    re.IGNORECASE,
)
# Codes that would pass for a date: "123-45-678", "12345-67890", or a padlock's "12-34-56-78".
_CODE_WITH_HYPHENS = re.compile(r"\d{3,6}-\d{2,6}(?:-\d{3,6})+|\d{5}-\d{5}|\d\d?(?:-\d\d?){3,}")
# What language lacks: a digit or a symbol, "!" inside a word, or words run together as in "correctHorseBattery".
_SIGN_OF_A_PASSWORD = re.compile(r"[0-9$%^&*#@+=]|!.|[a-z]{2}[A-Z][a-z]+[A-Z]")
# What the names of hosts and users often hold, as in "nas-01" or "backup_2".
_SIGN_OF_A_NAME = re.compile("[-_(:]")
_QUOTES = ('"', "'", "“", "„", "«", "`")


def looks_made_up(word: str, min_length: int = 4) -> bool:
    """Return whether a word looks like a password or a PIN, and not like language, an address or a date."""
    # MASK stands in for a fingerprint, so this word was a secret and is hidden already.
    if word.startswith(MASK):
        return True
    word = word.strip("\"'`()[]<>.,;:?*")
    if len(word) < min_length or _EVERYDAY_WORD.fullmatch(word):
        # Such a word is no secret, unless it is a code that only resembles a date.
        return bool(_CODE_WITH_HYPHENS.fullmatch(word))
    return bool(_SIGN_OF_A_PASSWORD.search(word))


def is_made_up_at(text: str, position: int, min_length: int) -> bool:
    """Return whether the next word on this line looks like a password or a PIN."""
    return looks_made_up(word_at(text, position), min_length)


def is_value_at(text: str, position: int, *, is_sure: bool) -> bool:
    """Return whether the next word is a secret's value.

    A word that looks made up, such as "Tr0ub4dor", always is. `is_sure` says that the label before it certainly means a
    secret. Then any word counts, except those that only carry on the sentence, such as "enabled".
    """
    word = word_at(text, position)
    if looks_made_up(word):
        return True
    plain = word.lower().strip(".,;!()[]")
    is_language = plain in words.STATES or plain in words.SUBJECTS or plain in words.VERBS
    return is_sure and not is_language and any(character.isalnum() for character in plain)


def stands_out(word: str) -> bool:
    """Return whether a word further on in a sentence is quoted, or too odd to be the name of a host or a user."""
    if word.startswith(_QUOTES):
        return True
    return looks_made_up(word, min_length=7) and not _SIGN_OF_A_NAME.search(word)


def word_at(text: str, position: int) -> str:
    """Return the next word from a position on, or "" if its line has no more."""
    following = words_after(text, position)
    return following[0] if following else ""


def words_after(text: str, position: int) -> list[str]:
    """Return the words from a position to the end of its line, as far as REACH."""
    line, _, _ = text[position : position + REACH].partition("\n")
    return line.split()


def text_before(text: str, position: int) -> str:
    """Return the text before a position, as far back as REACH."""
    return text[max(position - REACH, 0) : position]


def end_of_line(text: str, position: int) -> int:
    """Return where the line at a position ends."""
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    """Return the position after a pattern's match there, or the same position if it does not match."""
    found = pattern.match(text, position)
    return found.end() if found else position
