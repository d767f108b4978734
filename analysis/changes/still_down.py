"""Devices and WANs that went down among some changes, and did not come back."""

from collections import Counter
from typing import NamedTuple

from analysis.answers.question import Context
from analysis.query.sql import Source
from analysis.text.phrases import counted, listed
from store.event_marks import OUTAGE_STEPS

IS_OUTAGE_STEP = " OR ".join(f"kind = '{kind}' AND field = '{field}'" for kind, field in OUTAGE_STEPS)


class StillDown(NamedTuple):
    entity_id: int
    controller: str
    site: str
    kind: str


def still_down(context: Context, source: Source) -> list[StillDown]:
    """Return the things whose last step among the changes of a FROM and WHERE clause was to go down."""
    steps = source.and_(IS_OUTAGE_STEP)
    query = (
        f"SELECT DISTINCT entity_id, controller, site, kind FROM {steps.text} GROUP BY 1, 2, 3, 4, field "
        "HAVING arg_max_null(new_value, observed_at) = 'false' ORDER BY 2, 3, 1"
    )
    return list(map(StillDown._make, context.snapshot.rows(query, steps.parameters)))


def still_down_sentences(context: Context, things: list[StillDown]) -> list[str]:
    """Say how many devices and WANs stayed down in each site, worst site first."""
    sentences = []
    for kind, noun, verb in (("device", "device", "went offline"), ("wan", "WAN", "went down")):
        places = Counter(context.place_name(thing._asdict()) for thing in things if thing.kind == kind)
        if places:
            where = listed((f"{count} in {place}" for place, count in places.most_common()), 4)
            sentences.append(f"{counted(places.total(), noun)} {verb} and did not come back in this time: {where}.")
    return sentences
