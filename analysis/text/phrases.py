"""Reading the words that people type, and putting lists and counts into words."""

import difflib
from collections.abc import Collection, Iterable

from analysis.text.letter_case import fold
from store.errors import BadArgumentError


def choose(what: str, given: str, choices: Collection[str]) -> str:
    """The choice that was meant, whatever its case, hyphens or plural; else an error that lists them."""
    if given in choices:
        return given
    plain = _plain(given)
    for spelling in (plain, plain.removesuffix("s"), plain.removesuffix("es"), plain.removesuffix("ies") + "y"):
        meant = {choice for choice in choices if _plain(choice) == spelling}
        if len(meant) > 1:
            raise BadArgumentError(f"The {what} {given[:80]!r} could be {' or '.join(sorted(meant))}. Give it exactly.")
        if meant:
            return meant.pop()
    raise unknown(what, given, choices)


def unknown(what: str, given: str, choices: Iterable[str]) -> BadArgumentError:
    names = sorted(set(choices))
    guess = "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(given[:80], names, n=1))
    return BadArgumentError(f"No {what} {given[:80]!r}.{guess} Choose from: {listed(names, 80) or 'none yet'}.")


def commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def listed(names: Iterable[str], most: int) -> str:
    names = list(names)
    more = max(len(names) - most, 0)
    return ", ".join(names[:most]) + (f" and {more} more" if more else "")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def _plain(text: str) -> str:
    return fold(text).replace("-", "_").replace(" ", "_")
