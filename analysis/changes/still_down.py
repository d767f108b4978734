"""Finds the devices and WANs that went down among some changes, and did not come back."""

from typing import NamedTuple

from analysis.answers.context import Context
from analysis.changes.filters import of_outage_steps
from analysis.query.sql_builder import Source, fetch


class StillDown(NamedTuple):
    """An entity whose outage had not ended by the last of the changes."""

    entity_id: int
    controller: str
    site: str
    kind: str


def find_still_down(context: Context, source: Source) -> list[StillDown]:
    """Return the entities for which a field such as `online`, `up` or `internet` last changed to false.

    `source` is the changes to look among: a table of them, with a condition.
    """
    steps = source.and_(of_outage_steps(context))
    rows = fetch(
        context.snapshot,
        t"SELECT DISTINCT entity_id, controller, site, kind FROM {steps} "
        t"GROUP BY entity_id, controller, site, kind, field "
        t"HAVING arg_max_null(new_value, observed_at) = 'false' ORDER BY controller, site, entity_id",
    )
    return [StillDown(*row) for row in rows]
