"""Conditions that look for what someone typed: as an address, a port or a MAC if it is one, and else as text."""

import re
from collections.abc import Sequence

from analysis.answers.question import Context
from analysis.query.search_terms import fragment_pattern, mac_spellings, parse_address_with_port, parse_sought
from analysis.query.sql import Source, Sql, in_, or_
from analysis.text.letter_case import fold, folded_sql, search_sql

# From this many texts, joining them to a list's members is quicker than comparing the two lists in every row.
_MANY_TEXTS = 50


def has_any(list_expression: str, texts: list[str]) -> Sql:
    """Return a condition that a list has one of the texts."""
    if not texts:
        return Sql("false")
    if len(texts) < _MANY_TEXTS:
        return Sql(f"list_has_any({list_expression}, ?)", [texts])
    is_wanted = in_("member", texts)
    return Sql(f"EXISTS (FROM unnest({list_expression}) members(member) WHERE {is_wanted.text})", is_wanted.parameters)


def containing_text(expression: str, *texts: str) -> Sql:
    """Return a condition that an expression contains one of the texts in any letter case, or a MAC in any spelling."""
    spellings = list(dict.fromkeys(spelling for text in texts for spelling in (fold(text), *mac_spellings(text))))
    folded = folded_sql(expression, " ".join(spellings))
    if len(spellings) == 1:
        return Sql(f"contains({folded}, ?)", spellings)
    return Sql(f"regexp_matches({folded}, ?)", ["|".join(map(re.escape, spellings))])


def mentioning(context: Context, columns: Sequence[str], source: Source, word: str, *synonyms: str) -> Sql:
    """Return a condition that one of some columns of free text, such as a message, mentions a word.

    `source` is the FROM and WHERE clause of the rows that it will be applied to. An address is mentioned by any
    spelling of it and by a network or range around it. A number is not mentioned by a longer one, or by an address.
    """
    if pattern := fragment_pattern(word):
        return or_([Sql(f"regexp_matches({column}, ?)", [pattern]) for column in columns])
    sought = parse_sought(word)
    wanted = [sought] if sought else parse_address_with_port(word)
    if not wanted:
        return or_([containing_text(column, word, *synonyms) for column in columns])
    text = f"concat_ws(' ', {', '.join(columns)})"
    # Logs repeat themselves, so each text is taken apart only once.
    texts = f"(SELECT DISTINCT {text} AS text FROM {source.text})"
    found = context.snapshot.rows(f"SELECT DISTINCT unnest({_candidates_in('text')}) FROM {texts}", source.parameters)
    mentions = [candidate for (candidate,) in found if all(part.is_mentioned_in(candidate) for part in wanted)]
    return has_any(_candidates_in(text), mentions)


def in_search_column(text: str) -> Sql:
    """Return a condition that a thing's name or searchable details contain the text."""
    if pattern := fragment_pattern(text):
        return Sql("contains(search, ?) AND regexp_matches(search, ?)", [text.rstrip(".*x"), pattern])
    # MACs are stored with colons, which is the first of their spellings.
    spellings = [fold(text), *mac_spellings(text)[:1]]
    return or_([Sql(*search_sql(spelling)) for spelling in dict.fromkeys(spellings)])


def _candidates_in(text: str) -> str:
    """SQL for each run of a text that could hold an address or a number, for Python to judge."""
    return f"regexp_extract_all(lower({text}), '[0-9a-z:./-]*[0-9:][0-9a-z:./-]*')"
