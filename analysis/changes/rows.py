"""The wording of changes, for callers that hold them as an answer's rows."""

from analysis.answers.question import Row
from analysis.changes.change import Change
from analysis.changes.wording import describe_change
from analysis.query.rule_conditions import RULE_KINDS


def in_a_line(row: Row) -> str:
    """Return a change in a few words."""
    return describe_change(Change(**row, is_rule=row["kind"] in RULE_KINDS))
