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
    return f"CASE WHEN {_is_beyond_ascii(expression)} THEN nfc_normalize({folded}) ELSE lower({expression}) END"


def search_sql(wanted: str) -> tuple[str, list[str]]:
    """Return a condition, with its parameters, that a thing's `search` column contains the folded text.

    The column is stored after `str.casefold`, which is all the folding that most rows and most texts need.
    """
    if wanted.isascii() and "i" not in wanted:
        return "contains(search, ?)", [wanted]
    refolded = f"{_is_beyond_ascii('search')} AND contains({folded_sql('search', '')}, ?)"
    return f"(contains(search, ?) OR {refolded})", [wanted, wanted]


def _is_beyond_ascii(expression: str) -> str:
    return f"strlen({expression}) > length({expression})"


@cache
def _ligatures() -> dict[str, str]:
    letters = (chr(code) for block in _LIGATURE_BLOCKS for code in block)
    lower_case = (letter for letter in letters if letter.islower() and unicodedata.is_normalized("NFC", letter))
    return {letter: fold(letter) for letter in lower_case if len(fold(letter)) > 1}
