"""Which of UniFi's firewall rules are for traffic from the internet."""

from collections.abc import Iterator

from analysis.answers.answer import Row
from analysis.answers.context import ALL_ROWS
from analysis.firewall.engine.openings import Opening
from analysis.firewall.unifi.site import built_in_name
from analysis.query.entity_rows import load_entities
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, has_fields

# The legacy firewall's rule sets for what arrives on a WAN.
_INWARD_RULE_SETS = ["WAN_IN", "WAN_LOCAL", "WANv6_IN", "WANv6_LOCAL"]
_IS_CUSTOM_ALLOW_RULE = Sql("kind = 'firewall_rule'").and_(has_fields(generated=False, action="allow", enabled=True))


def faces_internet(state: NetworkState, rule: EntityVersion) -> bool:
    """Return whether a rule's source is the external zone, or its rule set is one for a WAN."""
    if state.compute_once(_external_zone_keys).intersection(rule["source_zones"] or ()):
        return True
    return rule.attribute("ruleset") in _INWARD_RULE_SETS


def find_inward_rules(state: NetworkState, where: Sql) -> Iterator[Opening]:
    """Yield an opening for each rule, made by a user, that lets the internet start connections."""
    zone_keys = sorted(state.compute_once(_external_zone_keys))
    # A zone policy is inward if it starts from an external zone, and a legacy rule if it is in an inward rule set.
    where = where.and_(_IS_CUSTOM_ALLOW_RULE).and_(
        t"list_has_any((fields->'source_zones')::VARCHAR[], {zone_keys}) "
        t"OR (attributes->>'ruleset') IN {_INWARD_RULE_SETS}"
    )
    rules, _ = load_entities(state.context, where, state.at, Sql("entity_id"), ALL_ROWS)
    for rule in rules:
        if _allows_new_connections(rule):
            yield Opening(
                rule["controller"],
                rule["site"],
                rule["kind"],
                rule["key"],
                rule["name"],
                protocol=rule["protocol"],
                allowed_from=_describe_members(rule, "sources"),
                inside_ip=_describe_members(rule, "destinations") or ",".join(rule["destination_zones"] or ["any"]),
                inside_ports=_describe_members(rule, "destination_ports"),
            )


def _external_zone_keys(state: NetworkState) -> set[str]:
    """Return the keys of the zones that are called external.

    Those of other vendors are among them and do no harm, because no UniFi rule refers to one.
    """
    return {zone.key for zone in state.entities_of("zone") if built_in_name(zone) == "external"}


def _allows_new_connections(rule: Row) -> bool:
    """Return whether a rule matches a connection's first packet, and not only replies."""
    # `other_conditions` names what else the rule tests. One that does not test the connection's state matches them all.
    if "state" not in rule["other_conditions"]:
        return True
    attributes = rule["attributes"]
    # A legacy rule has a flag for each state, and a zone policy has a list.
    return bool(attributes.get("state_new")) or "NEW" in str(attributes.get("connection_states"))


def _describe_members(rule: Row, column: str) -> str | None:
    """Return a list of addresses or ports as one text, which starts with "not" if the rule inverts it.

    `column` is the rule's column that holds the list, such as "sources". If the list is empty, the result is None.
    """
    if not rule[column]:
        return None
    members = ",".join(rule[column])
    if f"not_{column}" in rule["other_conditions"]:
        return f"not {members}"
    return members
