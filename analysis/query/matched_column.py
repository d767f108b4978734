"""Which column an entity was found by, so that `find` can show why it is in the answer."""

from typing import NamedTuple

from analysis.answers.answer import Row
from analysis.query.address_and_port_terms import Sought, fragment_digits, fragment_pattern, mac_spellings
from analysis.text.letter_case import fold
from store.catalogue import Column, Kind, texts_of


class _Match(NamedTuple):
    """A column that has some of the addresses or ports sought. These sort by their fields in order, the best first."""

    is_free_text: bool
    # It overlaps what is sought without containing all of it.
    has_only_a_part: bool
    # Of its range of addresses or ports.
    size: int
    # In the order in which the kind declares its columns.
    position: int
    column_name: str


def matched_column(kind: Kind, row: Row, text: str, sought: Sought | None) -> str:
    """Return the name of the column by which an entity was found. `sought` is the text as an address or port."""
    values = [(column, value) for column in kind.searchable for value in texts_of(row[column.name])]
    if sought:
        return _column_with_span(kind, values, sought)
    # Part of an IPv4 address is sought by its digits, and any other text also in each spelling of a MAC.
    spellings = [fragment_digits(text)] if fragment_pattern(text) else [fold(text), *mac_spellings(text)]
    for column, value in values:
        if any(spelling in fold(value) for spelling in spellings):
            return column.name
    if fold(text) in fold(row["name"]) and row["name"] != row["key"]:
        return "name"
    # No column has the text, and the name lacks it or only repeats the key.
    return "key"


def _column_with_span(kind: Kind, values: list[tuple[Column, str]], sought: Sought) -> str:
    """Return the name of the column that fits an address or port best.

    `values` has a pair for each text in the entity's searchable columns, so a list gives several pairs.

    `sought.span` is the range of addresses or ports that was asked for.
    """
    wanted = sought.span
    matches = []
    for position, (column, value) in enumerate(values):
        holds_ports = column.role == "ports"
        if holds_ports != sought.is_port:
            continue
        for span in sought.spans_in(value):
            if span.overlaps(wanted):
                has_only_a_part = span.low > wanted.low or span.high < wanted.high
                # Matches sort by these fields, the best first: not free text, then holding all that is sought, then the
                # narrowest, then the first declared.
                matches.append(_Match(column.role == "text", has_only_a_part, span.size, position, column.name))
    if matches:
        return min(matches).column_name

    # No column has it, so it is written in the name, or this is a group that has it through another object.
    names = [value for column, value in values if column.name == "name"]
    has_port_in_name = sought.is_port and any(str(wanted.low) in name for name in names)
    can_be_a_group = kind.is_object and kind.in_rules_as in ("addresses", "ports")
    return "members" if can_be_a_group and not has_port_in_name else "name"
