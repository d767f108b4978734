"""Matching a word that someone typed to one of the allowed choices."""

import difflib
from collections.abc import Collection, Iterable

from analysis.text.letter_case import fold
from analysis.text.phrases import listed
from store.errors import BadArgumentError

_MAX_CHOICES_LISTED = 80


def choose(what: str, given: str, choices: Collection[str]) -> str:
    """Return the choice that was meant, whatever its case, hyphens or plural, or raise an error that lists them.

    `what` is the error's word for a choice, such as "kind".
    """
    if given in choices:
        return given
    word = _normalized(given)
    for spelling in (word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y"):
        meant = {choice for choice in choices if _normalized(choice) == spelling}
        if len(meant) > 1:
            raise BadArgumentError(f"The {what} {given[:80]!r} could be {' or '.join(sorted(meant))}. Give it exactly.")
        if meant:
            return meant.pop()
    raise unknown_choice_error(what, given, choices)


def unknown_choice_error(what: str, given: str, choices: Iterable[str]) -> BadArgumentError:
    """Return the error for a word that is none of the choices. It lists them, and suggests the closest."""
    names = sorted(set(choices))
    sentences = [f"No {what} {given[:80]!r}."]
    if closest := difflib.get_close_matches(given[:80], names, n=1):
        sentences.append(f"Did you mean {closest[0]}?")
    sentences.append(f"Choose from: {listed(names, _MAX_CHOICES_LISTED) or 'none yet'}.")
    return BadArgumentError(" ".join(sentences))


def split_commas(text: str) -> list[str]:
    """Return the parts of a list that was typed with commas, without blank ones."""
    return [part.strip() for part in text.split(",") if part.strip()]


def split_names(text: str, folded_names: Collection[str]) -> list[str]:
    """Return the parts of a list that was typed with commas. A known name that has commas itself stays in one piece.

    `folded_names` are the known names, each put through `fold`. If "smith, inc" is one, then "Smith, Inc, Cabin"
    gives ["Smith, Inc", "Cabin"].
    """
    if fold(text) in folded_names:
        return [text]
    pieces = text.split(",")
    max_pieces = max((name.count(",") for name in folded_names), default=0) + 1
    names = []
    while pieces:
        # The longest known name wins. Failing that, the next piece is a name by itself.
        piece_count = min(max_pieces, len(pieces))
        while piece_count > 1 and fold(",".join(pieces[:piece_count]).strip()) not in folded_names:
            piece_count -= 1
        names.append(",".join(pieces[:piece_count]).strip())
        del pieces[:piece_count]
    return [name for name in names if name]


def _normalized(text: str) -> str:
    """Return the text in one letter case, with underscores for hyphens and spaces."""
    return fold(text).replace("-", "_").replace(" ", "_")
