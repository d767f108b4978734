"""Decides whether a value follows a label, and where it starts: after a sign, a verb, some words or a line break.

A label "is sure" if it can hardly mean anything but a secret. Any word may then be its value; otherwise only a word
that looks made up, as "Tr0ub4dor" does. A "subject" is a word that turns a label into a topic, as "reset" does in
"password reset". A "qualifier" says what the secret is for, as in "password for guests: ...".

Every position is an index into `text`. An argument `end` is where the label ends.
"""

# Other scripts' letters and punctuation are meant here.
# ruff: noqa: RUF001

import re

from store.secrets import separator_patterns as patterns
from store.secrets import words
from store.secrets.values import (
    REACH,
    is_made_up_at,
    is_value_at,
    looks_made_up,
    skip,
    stands_out,
    text_before,
    word_at,
    words_after,
)

_MAX_WORDS_BEFORE_VALUE = 12
# The values of these labels can be as short as four digits.
_PIN_LABELS = ("pin", "puk", "пин", "code", "combo", "combination")
# "Password reset: ..." names a subject, but "password wifi: ..." says what the password is for.
_SUBJECTS_WITHOUT_A_PASSWORD = words.SUBJECTS - {"wifi", "wlan", "server", "db", "database", "backup", "gateway"}
_DASHES = ("-", "--", "–", "—")
_OPENING_BRACKETS = ("(", "（", "[")
# These lead to a value only after a verb of setting: "changed the password to ...", but not "password to the shed".
_WEAK_VERBS = ("to", "auf", "now")


def end_of_separator(text: str, label: re.Match[str]) -> int | None:
    """Return where a label and whatever ties it to its value end, or None if no value follows.

    The group of `label` that matched says what sort of label it is. A `password` or `short` one usually means a secret,
    an `ambiguous` one such as "key" often does not, and a `hint` such as "keypad" only suggests one.
    """
    before = text_before(text, label.start())
    # As in "wrong password" or "exit code", where no secret is given.
    has_other_sense = _ends_in_other_sense(before)
    if label["ambiguous"] and has_other_sense:
        return None
    # Unraid's reports of an array's health end in "[PASS]".
    if label[0] == "PASS" and before.endswith("["):
        return None
    if label["hint"]:
        return _after_hint(text, label)

    end = skip(patterns.TAIL, text, label.end()) if label[0].isascii() else label.end()
    tail_words = _words_of_identifier(text[label.end() : end])
    # The tail is the rest of an identifier. In PASSWORD_FILE, it shows that the value is not the password itself.
    is_subject = bool(tail_words) and tail_words[-1] in words.SUBJECTS
    sign = patterns.ASSIGNMENT.match(text, end) or patterns.MARKUP.match(text, end)
    if sign:
        is_doubtful = is_subject or (has_other_sense and "=" not in sign[0])
        if is_doubtful and not is_made_up_at(text, sign.end(), min_length=6):
            return None
        return sign.end()
    if tail_words:
        if label["ambiguous"] or is_subject:
            return None
        return _after_qualifier(text, end, is_sure=False)
    # An option of a command, as in "--password xyz".
    if patterns.OPTION_BEFORE.search(before) and patterns.OPTION_VALUE.match(text, end):
        return end
    if label["ambiguous"]:
        return _after_ambiguous_label(text, label, end)
    return _after_password_label(text, end, is_sure=not has_other_sense)


def _ends_in_other_sense(before: str) -> bool:
    """Return whether the word before a label shows that no secret is given, as in "wrong password" or "exit code"."""
    last_word = patterns.LAST_WORD.search(before[-20:])
    return last_word is not None and last_word[1].lower() in words.OTHER_SENSES


def _words_of_identifier(identifier: str) -> list[str]:
    """Return the words of "_FILE_PATH" or "FilePath", in lower case."""
    return patterns.LETTERS.findall(patterns.CAMEL_CASE_BREAK.sub(" ", identifier).lower())


def _after_hint(text: str, label: re.Match[str]) -> int | None:
    """Return where a PIN or a key begins, if one comes within two words of a hint such as "keypad"."""
    pattern = patterns.PIN_AFTER_HINT if patterns.LOCK.search(label[0]) else patterns.KEY_AFTER_HINT
    found = pattern.match(text, label.end())
    if found and looks_made_up(found["value"]):
        return found.start("value")
    return None


def _after_ambiguous_label(text: str, label: re.Match[str], end: int) -> int | None:
    """Return where the value starts after a label such as "key" that has no sign right after it.

    Such a label needs a preposition, as in "key for the shed: ...", or a value that looks made up.

    `end` is where the label ends. The result is None if no value follows.
    """
    qualifier = patterns.QUALIFIER.match(text, end)
    next_word = qualifier["word"].lower() if qualifier else ""
    # How long a made-up value must be: longer after a word that makes the label a topic, as in "key rotation", and
    # shorter for a PIN.
    if next_word in words.SUBJECTS:
        min_length = 8
    elif label[0].lower() in _PIN_LABELS:
        min_length = 4
    else:
        min_length = 6
    is_sure = next_word in words.PREPOSITIONS or next_word.startswith(_OPENING_BRACKETS)
    start = _after_qualifier(text, end, is_sure=is_sure, min_length=min_length, is_ambiguous=True)
    if start is not None:
        return start

    # No qualifier led to a value. So try the word after a looser sign, a Chinese or Japanese verb, or just a space.
    sign = patterns.LOOSE_SIGN.match(text, end) or patterns.EASTERN_VERB.match(text, end)
    if sign:
        start = sign.end()
    elif patterns.WORD.match(text, end):
        start = end
    else:
        return None
    return start if is_made_up_at(text, start, min_length) else None


def _after_password_label(text: str, end: int, *, is_sure: bool) -> int | None:
    """Return where the value starts after a label such as "password" that has no sign right after it.

    `end` is where the label ends. `is_sure` says that the label can hardly mean anything but a secret, so that a plain
    word can be its value. A sign is such as ":" or "=". The result is None if no value follows.
    """
    # A log's entry that only names a key: API key "backup" was created.
    if patterns.NAME_OF_A_KEY.match(text, end):
        return None
    if table_head := patterns.TABLE_HEAD.match(text, end):
        # The label heads a column of a Markdown table. This is the line break before the table's first row.
        return table_head.end() - 1
    if patterns.END_OF_LINE.match(text, end):
        return _on_next_line(text, end, is_sure=is_sure)
    start = _after_qualifier(text, end, is_sure=is_sure)
    if start is not None:
        return start
    sign = patterns.LOOSE_SIGN.match(text, end) or patterns.OPENING_QUOTE.match(text, end)
    if sign:
        return sign.end() if is_value_at(text, sign.end(), is_sure=is_sure) else None
    start = _after_eastern_label(text, end)
    if start is not None:
        return start
    return _at_next_word(text, end, is_sure=is_sure)


def _on_next_line(text: str, end: int, *, is_sure: bool) -> int | None:
    """Return where the next line starts, if it holds the value of a label that ends its own line.

    `end` is where the label ends. `is_sure` says that it can hardly mean anything but a secret. Without that, the next
    line counts only if it has a word that looks made up, as "Tr0ub4dor" does.
    """
    start = skip(patterns.BEFORE_VALUE, text, skip(patterns.END_OF_LINE, text, end))
    _, _, label_line = text_before(text, end).rpartition("\n")
    # As in "## WiFi password": at most two words, apart from Markdown's marks.
    is_heading = len(label_line.strip("#*_ ").split()) <= 2
    next_line = words_after(text, start)
    if is_sure and (is_heading or len(next_line) == 1):
        return start
    if any(looks_made_up(word) for word in next_line):
        return start
    return None


def _after_eastern_label(text: str, end: int) -> int | None:
    """Return where the value starts after a label in Chinese or Japanese, which put no space before it.

    More of their own script after a label is the rest of a sentence.
    """
    if text[end - 1].isascii():
        return None
    start = skip(patterns.EASTERN_VERB, text, end)
    pattern = patterns.EASTERN_VALUE if start == end else patterns.EASTERN_VALUE_AFTER_VERB
    return start if pattern.match(text, start) else None


def _at_next_word(text: str, end: int, *, is_sure: bool) -> int | None:
    """Return where the word after a label starts, if it is the value though only a space comes between.

    `end` is where the label ends. `is_sure` says that the label can hardly mean anything but a secret, so that a plain
    word can be its value.
    """
    following = patterns.WORD.match(text, end)
    if not following:
        return None
    word = following["word"]
    start = following.start("word")
    # After an account, as in "user sam password sunshine", a plain word counts too.
    if looks_made_up(word) or patterns.ACCOUNT_BEFORE.search(text, max(end - REACH, 0), end):
        return start if is_value_at(text, start, is_sure=True) else None
    # "wifi password sunshine" ends in a value, and "Password Depot" in a name.
    is_last = word.endswith((",", ";")) or patterns.END_OF_CLAUSE.match(text, following.end())
    if is_last and word.islower() and is_value_at(text, end, is_sure=is_sure):
        return start
    return None


def _after_qualifier(
    text: str, position: int, *, is_sure: bool, min_length: int = 6, is_ambiguous: bool = False
) -> int | None:
    """Return where the value starts after words such as "for the guests" or "(admin)", or None if none follows.

    The words are read one by one, until a sign, a verb or a word that stands out.

    `position` is where the label ends. `is_sure` says that the label can hardly mean anything but a secret, so that a
    plain word can be its value. A word that looks made up, as "Tr0ub4dor" does, needs no such label, but must have
    `min_length` characters (after a verb, 6 always do). `is_ambiguous` is for a label such as "key". A sign is such as
    ":" or "=".
    """
    # Whether a verb of setting comes before the label. Only then does a weak verb such as "to" state a secret: "changed
    # the password to sunshine", but not "the password to the shed".
    is_being_set = bool(patterns.SETTING.search(text, max(position - 40, 0), position))
    previous_word = ""
    for _ in range(_MAX_WORDS_BEFORE_VALUE):
        qualifier = patterns.QUALIFIER.match(text, position)
        if not qualifier:
            return None
        word = qualifier["word"].lower()
        start, position = qualifier.span("word")
        is_first = not previous_word
        # A first word that looks like a value is no qualifier. The caller judges it.
        if is_first and _may_be_the_value(text, qualifier):
            return None
        # As in "password reset: ...", which names a topic.
        if is_first and word in _SUBJECTS_WITHOUT_A_PASSWORD:
            is_sure = False

        if sign := patterns.ASSIGNMENT.match(text, position):
            is_value = is_sure or word in words.VERBS or is_made_up_at(text, sign.end(), min_length)
            return sign.end() if is_value else None
        if word in words.VERBS or word in _DASHES:
            # "The password is sunshine" states a secret, so a plain word counts. "The key is missing" need not.
            is_statement = is_sure and not is_ambiguous and (word not in _WEAK_VERBS or is_being_set)
            if is_made_up_at(text, position, min(min_length, 6)) or is_value_at(text, position, is_sure=is_statement):
                return position
        elif is_sure and not is_first and previous_word not in words.BEFORE_A_NAME and stands_out(word_at(text, start)):
            # A quoted or very odd word, unless it follows one such as "user" or "from" and so is a name.
            return start
        previous_word = word
    return None


def _may_be_the_value(text: str, qualifier: re.Match[str]) -> bool:
    """Return whether the word after a label is no qualifier, but a value that may itself hold a colon."""
    word = qualifier["word"]
    if word.startswith((*_OPENING_BRACKETS, "#")):
        return False
    return word[0] in '"“„«「『`|—–-' or looks_made_up(word_at(text, qualifier.start("word")))
