"""The check for firewall rules that no traffic hits."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from analysis.checks.declaration import check
from analysis.checks.findings import Finding, finding_about
from analysis.checks.rules import custom_rules
from analysis.metrics.hit_totals import HitTotal, HitTotals, add_up_hit_counts
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, fetch, in_
from analysis.text.times import Window, format_time
from store.durations import format_duration

_UNUSED_AFTER = timedelta(days=90)
# A rule that was hit this recently is in use, whatever the threshold.
_SURELY_IN_USE = timedelta(hours=12)
_FIX = "Disable it, and delete it if nobody notices."


@check(
    "Rules that have had no hit for 90 days.",
    caveat="Only UniFi zone policies and FMC access rules have hit counts; a restart or clearing resets them.",
)
def unused_rules(state: NetworkState) -> Iterator[Finding]:
    """Find enabled rules that have never been hit, or not for a long time. Rules newer than that are left out."""
    threshold = state.threshold or _UNUSED_AFTER
    rules = [rule for rule in custom_rules(state) if rule["enabled"]]
    new_rule_ids = _rules_added_within(state, threshold)
    # UniFi's counts are samples, and an FMC's are entities of the kind hit_count.
    hits_by_rule = _hits_from_samples(state, rules) | add_up_hit_counts(state.entities_of("hit_count"))
    for rule in rules:
        hits = hits_by_rule.get((rule.controller, rule.key))
        # There is no entry for a rule without counts, nor for a UniFi rule that was hit in the last few hours.
        if hits is None or rule.entity_id in new_rule_ids:
            continue
        age_sentence = f"The counts are {format_duration(state.time_or_now - hits.counted_at)} old."
        if not hits.total:
            yield finding_about(rule, "low", f"No hits since its counters were last cleared. {age_sentence}", _FIX)
        elif hits.last_hit_at and hits.counted_at - hits.last_hit_at >= threshold:
            last_hit = format_time(hits.last_hit_at, state.context.now)
            idle = format_duration(hits.counted_at - hits.last_hit_at)
            yield finding_about(rule, "low", f"Last hit {last_hit}, {idle} before the count. {age_sentence}", _FIX)


def _rules_added_within(state: NetworkState, period: timedelta) -> set[int]:
    """Return the entity ids of the firewall rules that were added in the period before the time asked about."""
    window = Window(state.time_or_now - period, state.at)
    where = Sql("kind = 'firewall_rule' AND op = 'added'").and_within("observed_at", window)
    rows = fetch(state.context.snapshot, t"SELECT entity_id FROM internal.change WHERE {where}")
    return {entity_id for (entity_id,) in rows}


def _hits_from_samples(state: NetworkState, rules: list[EntityVersion]) -> HitTotals:
    """Return, by controller and rule key, the hits of those UniFi zone policies that have had no recent hit.

    Their counters are stored as samples of metrics. A rule that has no sample is left out too.
    """
    snapshot = state.context.snapshot
    # All kinds share the numbered columns of the sample table. This maps metrics to them, as in {"hits": "counter_1"}.
    sample_columns = snapshot.kinds["firewall_rule"].slots
    rules_by_id = {rule.entity_id: rule for rule in rules if rule["model"] == "zone"}

    # A rule in use has a sample at every poll. Leaving those out first spares reading nearly all of the history.
    recent = in_("entity_id", rules_by_id).and_within(
        "sampled_at", Window(state.time_or_now - _SURELY_IN_USE, state.at)
    )
    query = t"SELECT DISTINCT entity_id FROM internal.sample WHERE {recent} AND {sample_columns['hits']:sql} > 0"
    ids_in_use = {entity_id for (entity_id,) in fetch(snapshot, query)}

    where = in_("entity_id", rules_by_id.keys() - ids_in_use).and_within("sampled_at", Window(None, state.at))
    query = t"""
        SELECT entity_id, max({sample_columns["total_hits"]:sql}), max({sample_columns["last_hit_epoch"]:sql})
        FROM internal.sample WHERE {where} GROUP BY entity_id"""
    hits_by_rule = {}
    for entity_id, total, last_hit_epoch in fetch(snapshot, query):
        rule = rules_by_id[entity_id]
        last_hit_at = datetime.fromtimestamp(last_hit_epoch, UTC) if last_hit_epoch else None
        # A poll stores no sample of an idle rule, so the total held until the latest poll.
        polled_at = snapshot.last_good_at[rule.controller, rule.site, rule.kind]
        counted_at = min(polled_at, state.time_or_now)
        hits_by_rule[rule.controller, rule.key] = HitTotal(total, last_hit_at, counted_at)
    return hits_by_rule
