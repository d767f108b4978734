"""The wording of changes, for callers that hold them as an answer's rows."""

from datetime import datetime

from analysis.answers.question import Context, Row
from analysis.changes.change import Change
from analysis.changes.wording import describe_change, format_between, hidden_value_notes, shorten_pair, shown_edit
from analysis.query.rule_conditions import RULE_KINDS

shortened = shorten_pair


def made_at(row: Row) -> datetime:
    """Return when a change was made, at the latest."""
    return Change(**row).made_at


def when(context: Context, row: Row) -> str:
    """Return the time of a change, or the two times that it lies between."""
    return format_between(row["earliest_at"], row["latest_at"], context.now)


def brief_edit(row: Row) -> Row:
    """Return what a table shows of a change."""
    return shown_edit(Change(**row))._asdict()


def in_a_line(row: Row) -> str:
    """Return a change in a few words."""
    return describe_change(Change(**row, is_rule=row["kind"] in RULE_KINDS))


def hidden_value_note(rows: list[Row]) -> list[str]:
    """Return a note that explains fingerprints, if one of these changes shows any."""
    return hidden_value_notes([Change(**row) for row in rows])
