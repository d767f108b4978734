"""What a question gives back: a headline, rows and notes, which each front end renders in its own way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

# One row of an answer, by column: {"controller": "home", "name": "Office Switch", ...}.
Row = dict[str, Any]

# The name of the column that says which thing a row is about, where one ref means several things.
THING = "thing"


@dataclass
class Answer:
    """One page of the reply to a question."""

    headline: str
    rows: list[Row] = field(default_factory=list)
    # Whole sentences that follow the rows: caveats, and the age of the data.
    notes: list[str] = field(default_factory=list)
    # Turns a full row into the shorter one that a person reads; scripts get the full one. None shows rows as they are.
    brief: Callable[[Row], Row] | None = None
    # How many rows all pages have. None means that there are more rows, but not how many.
    total: int | None = 0
    # How many rows came before this page.
    offset: int = 0
    # What to say when rows are left out. {next} stands for the offset of the next page.
    how_to_get_more: str = "Next page: offset={next}."
    # Each row is one entity in full, to be shown a field to a line.
    is_record: bool = False
    # The headline starts with a verdict, such as ALLOW or BLOCK, which must be the reply's first word.
    is_verdict: bool = False
    # The ref was ambiguous and the rows are what it could mean, which a script must not take for the answer.
    is_unresolved: bool = False
    # Lists are shown as JSON even to people, because whoever writes SQL needs to tell a list from a text.
    shows_exact_values: bool = False
    # A chart, if one was asked for.
    png: bytes | None = None
    # Columns that hold several conditions of a rule, which a front end must not cut to save room.
    whole_columns: tuple[str, ...] = ()

    def paging_note(self, rows_shown: int) -> list[str]:
        """Return a list of one note, on which rows are shown and how to get the rest. It is empty if all are shown."""
        end = self.offset + rows_shown
        how_to_get_more = self.how_to_get_more.format(next=end)
        # There are more rows, but it is not known how many.
        if self.total is None:
            return [f"Cut after {end} rows. {how_to_get_more}"]
        extent = f"Rows {self.offset + 1}-{end} of {self.total}."
        if end < self.total:
            return [f"{extent} {how_to_get_more}"]
        # The last of several pages.
        if self.offset and rows_shown:
            return [extent]
        return []
