"""How often rules have matched in all, as their firewalls count it.

UniFi's counters are sampled at each poll. An FMC has only a total that it fetches from each firewall now and then,
which is stored as an entity of the kind hit_count.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from analysis.query.entity_identities import EntityIdentity
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import compose, fetch
from analysis.text.times import Window


class HitTotal(NamedTuple):
    """How often a rule has matched since its counters were cleared."""

    total: int
    last_hit_at: datetime | None
    counted_at: datetime


# By the rule's controller and key.
type HitTotals = dict[tuple[str, str], HitTotal]


def add_up_hit_counts(hit_counts: Iterable[EntityVersion]) -> HitTotals:
    """Return each rule's hits, added up over its firewalls. A rule is left out if one of its counts is unknown.

    A hit count is one firewall's, and has the columns rule (the rule's key), hits, last_hit_at and fetched_at.
    """
    counts_by_rule = defaultdict(list)
    for count in hit_counts:
        counts_by_rule[count.controller, count["rule"]].append(count)
    totals = {}
    for rule, counts in counts_by_rule.items():
        fetch_times = _times(counts, "fetched_at")
        # A partial sum could make a rule look unused, although the firewall whose count is missing uses it.
        if fetch_times and all(count["hits"] is not None for count in counts):
            totals[rule] = HitTotal(
                total=sum(count["hits"] for count in counts),
                last_hit_at=max(_times(counts, "last_hit_at"), default=None),
                # A sum is only as fresh as its oldest part.
                counted_at=min(fetch_times),
            )
    return totals


def fetched_total(state: NetworkState, rule: EntityIdentity) -> HitTotal | None:
    """Return one rule's hits from its hit counts, or None if it has none."""
    of_rule = compose(t"controller = {rule.controller} AND (fields->>'rule') = {rule.key}")
    return add_up_hit_counts(state.entities_where(["hit_count"], of_rule)).get((rule.controller, rule.key))


def sampled_total(state: NetworkState, rule: EntityIdentity) -> HitTotal | None:
    """Return one rule's hits from its latest sample, or None if it has none."""
    snapshot = state.context.snapshot
    # For each metric's name, the column of the sample table that holds it.
    columns = snapshot.kinds[rule.kind].slots
    where = compose(t"entity_id = {rule.entity_id}").and_within("sampled_at", Window(None, state.at))
    query = t"""
        SELECT arg_max({columns["total_hits"]:sql}, sampled_at), max({columns["last_hit_epoch"]:sql})
        FROM internal.sample WHERE {where}"""
    [(total, last_hit_epoch)] = fetch(snapshot, query)
    if total is None:
        return None
    last_hit_at = datetime.fromtimestamp(last_hit_epoch, UTC) if last_hit_epoch else None
    # A poll stores no sample of an idle rule, so the total held until the latest poll.
    polled_at = snapshot.last_good_at[rule.controller, rule.site, rule.kind]
    return HitTotal(round(total), last_hit_at, min(polled_at, state.time_or_now))


def _times(counts: list[EntityVersion], column: str) -> list[datetime]:
    """Return the known values of a column of times."""
    return [datetime.fromisoformat(count[column]) for count in counts if count[column]]
