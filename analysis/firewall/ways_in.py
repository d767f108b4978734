"""Every way from the internet to the inside, each with the firewall that it passes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from analysis.answers.question import ALL_ROWS
from analysis.firewall.engine.evaluation import Judgement
from analysis.firewall.engine.flow import Firewall, Flow
from analysis.firewall.engine.openings import Opening
from analysis.firewall.engine.spans import Spans
from analysis.firewall.engine.traffic import THE_INTERNET, all_addresses
from analysis.firewall.firewalls import firewalls
from analysis.firewall.unifi.outside_zones import RULE_SETS_FROM_OUTSIDE, outside_zones
from analysis.query.entities import load_entities
from analysis.query.network_state import NetworkState
from analysis.query.sql import Sql, has_fields

_INWARD_RULES = Sql("kind = 'firewall_rule'").and_(has_fields(generated=False, action="allow", enabled=True))


class Way(NamedTuple):
    opening: Opening
    # None if no firewall is known to apply it.
    firewall: Firewall | None


def ways_in(state: NetworkState, where: Sql, openings: list[Opening]) -> list[Way]:
    """Those of the openings that face the internet, then the ways that need no translation."""
    by_controller = defaultdict(list)
    for firewall in firewalls(NetworkState(state.context, state.at)):
        by_controller[firewall.controller].append(firewall)
    ways = []
    for opening in openings:
        own = [Way(seen, one) for one in by_controller[opening.controller] if (seen := one.as_way_in(opening))]
        is_ruled_out = state.context.vendor(opening.controller).deploys_policies and state.was_read_whole(
            opening.controller, "policy_assignment"
        )
        ways += own or ([] if is_ruled_out else [Way(opening, None)])
    places = set(
        state.context.snapshot.rows(
            f"SELECT controller, site FROM (SELECT *, '' AS key FROM internal.feed) WHERE {where.text}",
            where.parameters,
        )
    )
    for firewall in (one for own in by_controller.values() for one in own if (one.controller, one.site) in places):
        ways += [Way(opening, firewall) for opening in dict.fromkeys(firewall.routed_ways())]
    return ways + [Way(opening, None) for opening in _unifi_ways(state, where)]


def judge_ways(asked: list[tuple[Way, Spans]]) -> list[Judgement | None]:
    """Each for a service from the internet. A firewall reads its rules once for all of its own."""
    flows: dict[Firewall, dict[int, Flow]] = defaultdict(dict)
    for number, ((opening, firewall), service) in enumerate(asked):
        if firewall and (inside := all_addresses((opening.inside_ip or "").split(","))):
            sources = all_addresses((opening.allowed_from or "").split(","))
            flows[firewall][number] = Flow(sources or THE_INTERNET, inside, service)
    judged: dict[int, Judgement] = {}
    for firewall, own in flows.items():
        judged |= dict(zip(own, firewall.judge(list(own.values())), strict=True))
    return [judged.get(number) for number in range(len(asked))]


def _unifi_ways(state: NetworkState, where: Sql) -> Iterator[Opening]:
    """VPN servers, and the rules that let the internet in."""
    for network in state.select(["network"], where.and_(has_fields(purpose="vpn_server"))):
        if network["enabled"] is not False:
            port = network.attributes.get("local_port")
            identity = network.controller, network.site, network.kind, network.key, network.name
            yield Opening(*identity, True, network["vpn_type"], None, port and str(port), None, network["subnet"], None)
    inward = where.and_(_INWARD_RULES).and_(
        "list_has_any((fields->'source_zones')::VARCHAR[], ?) OR (attributes->>'ruleset') IN ?",
        sorted(outside_zones(state)),
        list(RULE_SETS_FROM_OUTSIDE),
    )
    for rule in load_entities(state.context, inward, state.at, Sql("entity_id"), ALL_ROWS)[0]:
        settings, conditions = rule["attributes"], rule["other_conditions"]
        if settings.get("state_new") or "NEW" in str(settings.get("connection_states")) or "state" not in conditions:
            sources, destinations, ports = (
                "not " * (f"not_{column}" in conditions) + ",".join(rule[column]) if rule[column] else None
                for column in ("sources", "destinations", "destination_ports")
            )
            identity = rule["controller"], rule["site"], rule["kind"], rule["key"], rule["name"]
            inside = destinations or ",".join(rule["destination_zones"] or ["any"])
            yield Opening(*identity, True, rule["protocol"], None, None, sources, inside, ports)
