"""Firewall rules that do nothing, too much, or leave no trace."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from analysis.checks.findings import Finding, found
from analysis.firewall.engine.evaluation import Rule
from analysis.firewall.engine.objects import Objects
from analysis.firewall.engine.rules import EFFECTS, Zones, compile_policy, policies
from analysis.firewall.engine.shadowing import unreachable
from analysis.firewall.engine.spans import intersect, subtract
from analysis.firewall.engine.traffic import ANY_ZONE, IPV4, IPV6, NEW, TCP, whole
from analysis.firewall.unifi.outside_zones import RULE_SETS_FROM_OUTSIDE, outside_zones
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.sql import Sql, has_fields, in_
from analysis.text.phrases import listed
from analysis.text.times import Window, format_time
from store.periods import format_period

_UNUSED_AFTER, _SURELY_IN_USE = timedelta(days=90), timedelta(hours=12)
# Rules that name no service, found as text so that overview need not read them all.
_ANY_SERVICE = Sql(has_fields(destination_ports=[], other_conditions=[]))


def shadowed_rules(state: NetworkState) -> Iterator[Finding]:
    for rule, item, earlier in state.cached(_unreachable):
        if rivals := [other for other in earlier if _treatment(other) != _treatment(rule)]:
            evidence = f"{_place(rule)} ({item['action']}) is never reached: {_names(rivals)} comes first."
            yield found("high" if rule.effect == "block" else "medium", item, evidence, "Move it up, or delete it.")


def redundant_rules(state: NetworkState) -> Iterator[Finding]:
    for rule, item, earlier in state.cached(_unreachable):
        if all(_treatment(other) == _treatment(rule) for other in earlier):
            yield found(
                "low", item, f"{_place(rule)} is never reached: {_names(earlier)} does the same first.", "Delete it."
            )


def disabled_rules(state: NetworkState) -> Iterator[Finding]:
    for item in _own_rules(state):
        if item["enabled"] is False:
            yield found("low", item, "It is disabled.", "Delete it if it is not coming back.")


def broad_rules(state: NetworkState) -> Iterator[Finding]:
    """Between two of UniFi's inside zones, allowing everything is the usual way to join them."""
    candidates = state.select(["firewall_rule"], _ANY_SERVICE.and_(f"NOT {has_fields(generated=True)}"))
    outside = outside_zones(state)
    for rule, item in _compiled(state, [item for item in candidates if EFFECTS.get(item["action"]) == "allow"]):
        if not (traffic := rule.certain) or subtract(whole(TCP), traffic.service) or not intersect(traffic.state, NEW):
            continue
        ends = traffic.source, traffic.destination
        anywhere = max(([not subtract(family, end) for end in ends] for family in (IPV4, IPV6)), key=sum)
        is_inward = (
            outside.intersection(item["source_zones"] or ()) or item.attribute("ruleset") in RULE_SETS_FROM_OUTSIDE
        )
        has_zones = item["model"] == "legacy" or ANY_ZONE not in (traffic.source_zone, traffic.destination_zone)
        fix = "Name the hosts and ports that need it."
        if all(anywhere):
            evidence = f"{_place(rule)} allows every port from any address to any address."
            yield found("high" if is_inward or not has_zones else "low", item, evidence, fix)
        elif any(anywhere):
            evidence = f"{_place(rule)} allows every port {'from' if anywhere[0] else 'to'} any address."
            yield found("high" if is_inward and anywhere[0] else "low" if has_zones else "medium", item, evidence, fix)


def unlogged_rules(state: NetworkState) -> Iterator[Finding]:
    for item in _own_rules(state):
        if item["enabled"] and item["logged"] is False and EFFECTS.get(item["action"]) == "allow":
            yield found("low", item, "It allows traffic without logging it.", "Switch logging on.")


def unused_rules(state: NetworkState) -> Iterator[Finding]:
    threshold, now = state.threshold or _UNUSED_AFTER, state.context.now
    rules = [item for item in _own_rules(state) if item["enabled"]]
    recent = Sql("kind = 'firewall_rule' AND op = 'added'").and_within(
        "observed_at", Window(state.time - threshold, state.at)
    )
    young = {
        row[0]
        for row in state.context.snapshot.rows(
            f"SELECT entity_id FROM internal.change WHERE {recent.text}", recent.parameters
        )
    }
    counts = _sampled_hits(state, rules) | _fetched_hits(state)
    for item in rules:
        if item.entity_id in young or not (count := counts.get((item.controller, item.key))):
            continue
        hits, last_hit, counted_at = count
        age = f"The counts are {format_period(state.time - counted_at)} old."
        fix = "Disable it, and delete it if nobody notices."
        if not hits:
            yield found("low", item, f"No hits since its counters were last cleared. {age}", fix)
        elif last_hit and counted_at - last_hit >= threshold:
            evidence = (
                f"Last hit {format_time(last_hit, now)}, {format_period(counted_at - last_hit)} before the count. {age}"
            )
            yield found("low", item, evidence, fix)


_Hits = dict[tuple[str, str], tuple[float, datetime | None, datetime]]


def _fetched_hits(state: NetworkState) -> _Hits:
    """A rule is unused only if it is on every firewall that has it."""
    by_rule = defaultdict(list)
    for count in state.all("hit_count"):
        by_rule[count.controller, count["rule"]].append(count)

    def times(counts: list[EntityVersion], column: str) -> list[datetime]:
        return [datetime.fromisoformat(count[column]) for count in counts if count[column]]

    return {
        rule: (sum(count["hits"] for count in counts), max(times(counts, "last_hit_at"), default=None), min(fetched))
        for rule, counts in by_rule.items()
        if (fetched := times(counts, "fetched_at")) and all(count["hits"] is not None for count in counts)
    }


def _sampled_hits(state: NetworkState, rules: list[EntityVersion]) -> _Hits:
    snapshot, by_id = state.context.snapshot, {rule.entity_id: rule for rule in rules if rule["model"] == "zone"}
    slots = snapshot.kinds["firewall_rule"].slots
    # A rule in use has a sample at every poll. Leaving those out first spares reading nearly all of the history.
    recent = in_("entity_id", by_id).and_within("sampled_at", Window(state.time - _SURELY_IN_USE, state.at))
    query = f"SELECT DISTINCT entity_id FROM internal.sample WHERE {recent.text} AND {slots['hits']} > 0"
    in_use = {entity_id for (entity_id,) in snapshot.rows(query, recent.parameters)}
    where = in_("entity_id", by_id.keys() - in_use).and_within("sampled_at", Window(None, state.at))
    query = f"SELECT entity_id, max({slots['total_hits']}), max({slots['last_hit_epoch']}) FROM internal.sample"
    hits: _Hits = {}
    for entity_id, total, last_hit in snapshot.rows(f"{query} WHERE {where.text} GROUP BY 1", where.parameters):
        rule = by_id[entity_id]
        polled = min(snapshot.last_good_at[rule.controller, rule.site, rule.kind], state.time)
        hits[rule.controller, rule.key] = total, last_hit and datetime.fromtimestamp(last_hit, UTC), polled
    return hits


def _own_rules(state: NetworkState) -> list[EntityVersion]:
    return [item for item in state.all("firewall_rule") if not item["generated"]]


def _lists(state: NetworkState, items: list[EntityVersion]) -> Iterator[tuple[list[Rule], set[int]]]:
    """Each policy's rules among these, with the positions that it only inherits."""
    by_id, everywhere = {item.entity_id: item for item in items}, NetworkState(state.context, state.at)
    objects: dict[tuple[str, str], Objects] = {}
    for policy in (
        policies(state, Sql("list_has_any(members, ?::JSON::INTEGER[])", [json.dumps(list(by_id))])) if items else ()
    ):
        scope = policy.controller, "" if state.context.vendor(policy.controller).sites_inherit else policy.site
        if scope not in objects:
            objects[scope] = Objects(everywhere, scope[0], None, scope[1])
        inherited = {position for position, is_passive in enumerate(policy.are_passive, 1) if is_passive}
        yield compile_policy(policy, by_id, objects[scope], Zones()), inherited


def _compiled(state: NetworkState, items: list[EntityVersion]) -> Iterator[tuple[Rule, EntityVersion]]:
    for rules, inherited in _lists(state, items):
        yield from ((rule, rule.item) for rule in rules if rule.item and rule.position not in inherited)


def _unreachable(state: NetworkState) -> list[tuple[Rule, EntityVersion, list[Rule]]]:
    passed_over: list[Rule] = []
    covered = [
        (rule, rule.item, earlier)
        for rules, inherited in _lists(state, state.all("firewall_rule"))
        for rule, earlier in unreachable(rules, passed_over.append)
        if rule.item and rule.position not in inherited and not rule.item["generated"]
    ]
    if passed_over:
        state.unjudged.append(
            f"whether these are ever reached, since hundreds of earlier rules each take a part: {_names(passed_over)}. "
            "check_flow can try any one flow."
        )
    return covered


def _treatment(rule: Rule) -> object:
    """Trusting traffic, or allowing it without inspection, is not the same as inspecting it."""
    item = rule.item
    return item and (item["action"], item.attributes.get("ipsPolicy"), item.attributes.get("filePolicy"))


def _place(rule: Rule) -> str:
    return f"Rule {rule.position} of {rule.policy}"


def _names(rules: list[Rule]) -> str:
    return listed((f"{rule.name} ({rule.position}, {rule.effect})" for rule in rules), 3)
