"""The wording of one entity, change or finding, as a line of a message."""

from analysis.answers.question import Context, Row
from analysis.changes.rows import in_a_line


def entity_label(context: Context, row: Row) -> str:
    """Return the place, kind and name of the entity that a row is about, such as "home / Default: wlan Maple"."""
    return f"{context.place_name(row)}: {row['kind']} {row['name']}"


def change_line(context: Context, change: Row) -> str:
    """Return a line that names an entity and says how it changed."""
    return f"{entity_label(context, change)}: {in_a_line(change)}"


def finding_line(context: Context, finding: Row) -> str:
    """Return a line that gives a finding's severity, entity and evidence."""
    return f"[{finding['severity']}] {entity_label(context, finding)}. {finding['evidence']}"
