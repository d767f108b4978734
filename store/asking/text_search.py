"""Conditions that look for what someone typed: as an address, a port or a MAC if it is one, and else as text."""

from store.asking.question import Context
from store.asking.selection import Sql, among
from store.folding import fold, folded_sql, search_sql
from store.sought import fragment_pattern, mac_spellings, parse_address_with_port, parse_sought

# Any run of text that could hold an address or a number, for Python to judge.
_CANDIDATE = "[0-9a-z:./-]*[0-9:][0-9a-z:./-]*"
# From this many texts, joining them to a list's members is quicker than comparing the two lists in every row.
_MANY_TEXTS = 50


def any_of(conditions: list[Sql]) -> Sql:
    """Return a condition that holds if one of these does."""
    text = " OR ".join(f"({condition.text})" for condition in conditions) or "false"
    return Sql(text, [parameter for condition in conditions for parameter in condition.parameters])


def has_any(list_expression: str, texts: list[str]) -> Sql:
    """Return a condition that a list has one of the texts."""
    if not texts:
        return Sql("false")
    if len(texts) < _MANY_TEXTS:
        return Sql(f"list_has_any({list_expression}, ?)", [texts])
    is_wanted = among("member", texts)
    return Sql(f"EXISTS (FROM unnest({list_expression}) members(member) WHERE {is_wanted.text})", is_wanted.parameters)


def containing_text(expression: str, text: str) -> Sql:
    """Return a condition that an expression contains the text in any letter case, or a MAC in any spelling."""
    wanted = fold(text)
    folded = folded_sql(expression, wanted)
    spellings = dict.fromkeys([wanted, *mac_spellings(text)])
    return any_of([Sql(f"contains({folded}, ?)", [spelling]) for spelling in spellings])


def mentioning(context: Context, expression: str, source: Sql, word: str) -> Sql:
    """Return a condition that free text, such as a message, mentions a word.

    `source` is the FROM and WHERE clause of the rows that it will be applied to. An address is mentioned by any
    spelling of it and by a network or range around it. A number is not mentioned by a longer one, or by an address.
    """
    if pattern := fragment_pattern(word):
        return Sql(f"regexp_matches({expression}, ?)", [pattern])
    sought = parse_sought(word)
    wanted = [sought] if sought else parse_address_with_port(word)
    if not wanted:
        return containing_text(expression, word)
    candidates = f"regexp_extract_all(lower({expression}), '{_CANDIDATE}')"
    found = context.snapshot.rows(f"SELECT DISTINCT unnest({candidates}) FROM {source.text}", source.parameters)
    return has_any(candidates, [text for (text,) in found if all(part.is_mentioned_in(text) for part in wanted)])


def in_search_column(text: str) -> Sql:
    """Return a condition that a thing's name or searchable details contain the text."""
    if pattern := fragment_pattern(text):
        return Sql("contains(search, ?) AND regexp_matches(search, ?)", [text.rstrip(".*x"), pattern])
    # MACs are stored with colons, which is the first of their spellings.
    spellings = [fold(text), *mac_spellings(text)[:1]]
    return any_of([Sql(*search_sql(spelling)) for spelling in dict.fromkeys(spellings)])
