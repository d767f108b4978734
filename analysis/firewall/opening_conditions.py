"""What narrows a way in from the internet, beyond the addresses and ports of its opening."""

from analysis.answers.answer import Row
from analysis.answers.context import ALL_ROWS
from analysis.firewall.engine.openings import Opening
from analysis.query.entity_rows import load_entities
from analysis.query.network_state import NetworkState
from analysis.query.rule_conditions import MORE_CONDITIONS
from analysis.query.sql_builder import Sql, in_
from store.catalogue import texts_of


def describe_other_conditions(state: NetworkState, openings: list[Opening]) -> dict[Opening, str]:
    """Return a text for each opening whose rule has further conditions, so that it is not read as open to anyone.

    An example is "ip_version: ipv4; source_ports: 123".
    """
    # An opening of the kind "network" is a VPN server, which has no rule.
    openings = [opening for opening in openings if opening.kind != "network"]
    if not openings:
        return {}
    keys = {opening.key for opening in openings}
    kinds = {opening.kind for opening in openings}
    rules, _ = load_entities(
        state.context, in_("key", keys).and_in("kind", kinds), state.at, Sql("entity_id"), ALL_ROWS
    )
    rules_by_identity = {(rule["controller"], rule["kind"], rule["key"]): rule for rule in rules}

    descriptions = {}
    for opening in openings:
        rule = rules_by_identity.get((opening.controller, opening.kind, opening.key))
        if not rule:
            continue
        columns = [column for column in _columns_not_shown(rule, opening) if rule[column]]
        conditions = [f"{column}: {', '.join(texts_of(rule[column]))}" for column in columns]
        if rule[MORE_CONDITIONS]:
            conditions.append(rule[MORE_CONDITIONS])
        if conditions:
            descriptions[opening] = "; ".join(conditions)
    return descriptions


def _columns_not_shown(rule: Row, opening: Opening) -> list[str]:
    """Return the names of those columns of a rule that can narrow it and that its opening does not show."""
    if opening.kind == "firewall_rule":
        columns = ["source_zones", "source_ports", "destination_zones"]
        if rule["ip_version"] != "both":
            columns.insert(0, "ip_version")
        return columns
    if opening.kind == "port_forward":
        # A forward may be limited to one WAN. If the opening has a public address, that already tells which.
        return [] if opening.public_ip else ["wan"]
    # What is left is a NAT rule, whose opening does not show the ports of the caller on the internet. A static rule is
    # written from the inside out, so that caller is its destination.
    if opening.inside_key and rule["source_key"] == opening.inside_key:
        return ["destination_ports"]
    # In any other NAT rule, the caller is the source.
    return ["source_ports"]
