"""Comparing text whatever its letter case, in Python and in SQL alike.

To fold a text is to put it in the one spelling in which it is compared: "Straße" and "STRASSE" both fold to "strasse".
Accents count, but not whether Unicode writes one as part of its letter or after it. Turkish has two letters i, of
which each shares a case with the English one, so all are taken for one letter.
"""

import unicodedata
from functools import cache

_DOTTED_I = "i\N{COMBINING DOT ABOVE}"
_DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"
# Where Unicode has letters that fold to several: Latin and Armenian ligatures, and Greek with an iota below.
_LIGATURE_BLOCKS = (range(0x149, 0x14A), range(0x587, 0x588), range(0x1E9A, 0x2000), range(0xFB00, 0xFB18))
# Capitals that came with Unicode 16 and 17, which Python can put in lower case and DuckDB 2.0 cannot.
_NEW_CAPITAL_BLOCKS = (range(0x1C89, 0x1C8A), range(0xA7CB, 0xA7DD), range(0x10D50, 0x10D66), range(0x16EA0, 0x16EB9))


def fold(text: str) -> str:
    """Return the one spelling that all letter cases of the text share."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFD", text).casefold().lower()
    return unicodedata.normalize("NFC", folded.replace(_DOTLESS_I, "i").replace(_DOTTED_I, "i"))


def folded_sql(expression: str, wanted: str) -> str:
    """Return SQL that folds an expression as `fold` does, for comparing it with the folded text `wanted`.

    The expression is repeated, so it may have no parameters. Each letter that DuckDB cannot fold needs a call of its
    own, so only those that could be part of `wanted` are spelt out.
    """
    # Going through upper case unites letters that share a capital, such as the dotless i and the English one.
    folded = f"replace(replace(lower(upper(nfc_normalize({expression}))), 'ß', 'ss'), '{_DOTTED_I}', 'i')"
    for letter, folded_letter in _letters_duckdb_cannot_fold().items():
        if folded_letter in wanted:
            folded = f"replace({folded}, '{letter}', '{folded_letter}')"
    return f"CASE WHEN {is_beyond_ascii_sql(expression)} THEN nfc_normalize({folded}) ELSE lower({expression}) END"


def is_beyond_ascii_sql(expression: str) -> str:
    """Return a condition that a text has a character outside ASCII, and so has more bytes than characters."""
    return f"strlen({expression}) > length({expression})"


@cache
def _letters_duckdb_cannot_fold() -> dict[str, str]:
    """Return each letter that DuckDB does not fold as `fold` does, with what it folds to."""
    # DuckDB changes case one letter for one, while a ligature folds to several.
    ligatures = [
        letter
        for letter in _characters_in(_LIGATURE_BLOCKS)
        if letter.islower() and unicodedata.is_normalized("NFC", letter) and len(fold(letter)) > 1
    ]
    new_capitals = [letter for letter in _characters_in(_NEW_CAPITAL_BLOCKS) if letter.isupper()]
    return {letter: fold(letter) for letter in ligatures + new_capitals}


def _characters_in(blocks: tuple[range, ...]) -> list[str]:
    return [chr(code) for block in blocks for code in block]
