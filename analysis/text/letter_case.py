"""Comparing text whatever its letter case, in Python and in SQL alike.

Accents count, but not whether they are composed. Turkish has two letters i, of which each shares a case with the
English one, so all are taken for one letter.
"""

import unicodedata
from functools import cache

_DOTTED_I = "i\N{COMBINING DOT ABOVE}"
_DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"
# Where Unicode has letters that fold to several: Latin and Armenian ligatures, and Greek with an iota below.
_LIGATURE_BLOCKS = (range(0x149, 0x14A), range(0x587, 0x588), range(0x1E9A, 0x2000), range(0xFB00, 0xFB18))


def fold(text: str) -> str:
    """Return the one spelling that all letter cases of the text share."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFD", text).casefold().lower()
    return unicodedata.normalize("NFC", folded.replace(_DOTLESS_I, "i").replace(_DOTTED_I, "i"))


def folded_sql(expression: str, wanted: str) -> str:
    """Return SQL that folds an expression as `fold` does, for comparing it with the folded text `wanted`.

    The expression is repeated, so it may have no parameters. DuckDB changes case one letter for one, and each
    ligature needs a call of its own, so only those that could be part of `wanted` are spelt out.
    """
    folded = f"replace(replace(lower(upper(nfc_normalize({expression}))), 'ß', 'ss'), '{_DOTTED_I}', 'i')"
    for ligature, letters in _ligatures().items():
        if letters in wanted:
            folded = f"replace({folded}, '{ligature}', '{letters}')"
    return f"CASE WHEN {is_beyond_ascii_sql(expression)} THEN nfc_normalize({folded}) ELSE lower({expression}) END"


def is_beyond_ascii_sql(expression: str) -> str:
    """Return a condition that a text has a character outside ASCII, and so has more bytes than characters."""
    return f"strlen({expression}) > length({expression})"


@cache
def _ligatures() -> dict[str, str]:
    """Return each lower-case letter that folds to several letters, with those letters."""
    ligatures = {}
    for block in _LIGATURE_BLOCKS:
        for code in block:
            letter = chr(code)
            if letter.islower() and unicodedata.is_normalized("NFC", letter) and len(fold(letter)) > 1:
                ligatures[letter] = fold(letter)
    return ligatures
