"""Conditions that look for what someone typed: as an address, a port or a MAC if it is one, and else as text."""

import re
from collections.abc import Sequence

from analysis.answers.context import Context
from analysis.query.address_and_port_terms import (
    Sought,
    fragment_digits,
    fragment_pattern,
    mac_spellings,
    parse_address_with_port,
    parse_sought,
)
from analysis.query.sql_builder import NOTHING, Source, Sql, compose, fetch, in_, or_
from analysis.text.letter_case import fold, folded_sql, is_beyond_ascii_sql

# From this many texts, joining them to a list's members is quicker than comparing the two lists in every row.
_MANY_TEXTS = 50


def has_any(list_expression: str, texts: list[str]) -> Sql:
    """Return a condition that a list has one of the texts. `list_expression` is the SQL for that list."""
    if not texts:
        return NOTHING
    if len(texts) < _MANY_TEXTS:
        return compose(t"list_has_any({list_expression:sql}, {texts})")
    # The same test, in a form that is quicker for many texts.
    return compose(t"EXISTS (FROM unnest({list_expression:sql}) members(member) WHERE {in_('member', texts)})")


def containing_text(expression: str, *texts: str) -> Sql:
    """Return a condition that an expression contains one of the texts, in any letter case.

    `expression` is SQL, such as the name of a column. A text that is a MAC is sought in each of its spellings.
    """
    spellings = []
    for text in texts:
        spellings += [fold(text), *mac_spellings(text)]
    spellings = list(dict.fromkeys(spellings))
    # The second argument only tells which unusual letters the SQL must be able to fold.
    folded = folded_sql(expression, " ".join(spellings))
    if len(spellings) == 1:
        return compose(t"contains({folded:sql}, {spellings[0]})")
    pattern = "|".join(re.escape(spelling) for spelling in spellings)
    return compose(t"regexp_matches({folded:sql}, {pattern})")


def mentions_word(context: Context, columns: Sequence[str], source: Source, word: str, *synonyms: str) -> Sql:
    """Return a condition that one of some columns of free text, such as a message, mentions a word.

    `source` gives the rows that it will be applied to. An address is mentioned by any spelling of it and by a network
    or range around it. A number is not mentioned by a longer one, or by an address.

    `synonyms` count too, but only for a word that is no address or port.
    """
    # The cases, in order: part of an IPv4 address; an address or a port; an address with a port; any other text.
    if pattern := fragment_pattern(word):
        return or_(t"regexp_matches({column:sql}, {pattern})" for column in columns)
    if sought := parse_sought(word):
        return _mentioning_all(context, columns, source, [sought])
    if address_and_port := parse_address_with_port(word):
        return _mentioning_all(context, columns, source, address_and_port)
    return or_(containing_text(column, word, *synonyms) for column in columns)


def in_search_column(text: str) -> Sql:
    """Return a condition that an entity's name or searchable details contain the text."""
    # Part of an IPv4 address must match whole numbers: 192.168.1 finds 192.168.1.5, but not 192.168.10.5.
    if pattern := fragment_pattern(text):
        return compose(t"contains(search, {fragment_digits(text)}) AND regexp_matches(search, {pattern})")
    spellings = [fold(text)]
    if as_mac := mac_spellings(text):
        # MACs are stored with colons, which is the first of their spellings.
        spellings.append(as_mac[0])
    return or_(_search_column_contains(spelling) for spelling in dict.fromkeys(spellings))


def _search_column_contains(folded_text: str) -> Sql:
    """Return a condition that an entity's `search` column contains a text that has been through `fold`.

    The column is stored after `str.casefold`, which is all the folding that most rows and most texts need. A text that
    is not ASCII, or has an i that could match a Turkish one, is also sought in the fully folded non-ASCII rows.
    """
    as_stored = compose(t"contains(search, {folded_text})")
    if folded_text.isascii() and "i" not in folded_text:
        return as_stored
    refolded = t"{is_beyond_ascii_sql('search'):sql} AND contains({folded_sql('search', ''):sql}, {folded_text})"
    return or_([as_stored, refolded])


def _mentioning_all(context: Context, columns: Sequence[str], source: Source, wanted: Sequence[Sought]) -> Sql:
    """Return a condition that a single word of the columns mentions all of `wanted`, as 10.0.0.5:22 mentions two.

    Each of `wanted` is an address or a port. `source` gives the rows that the condition will be applied to, and is
    queried here. DuckDB cannot read addresses, so it lists the words that might be one, and Python picks among them.
    """
    text_sql = f"concat_ws(' ', {', '.join(columns)})"
    # Logs repeat themselves, so each text is taken apart only once.
    distinct_texts = t"SELECT DISTINCT {text_sql:sql} AS text FROM {source}"
    words = fetch(context.snapshot, t"SELECT DISTINCT unnest({_numeric_words('text'):sql}) FROM ({distinct_texts})")
    mentions = [word for (word,) in words if all(sought.is_mentioned_in(word) for sought in wanted)]
    return has_any(_numeric_words(text_sql), mentions)


def _numeric_words(expression: str) -> str:
    """Return SQL for the list of a text's words that could hold an address or a number."""
    return f"regexp_extract_all(lower({expression}), '[0-9a-z:./-]*[0-9:][0-9a-z:./-]*')"
