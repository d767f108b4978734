"""The order of the rules in each policy."""

from typing import NamedTuple

from analysis.query.network_state import NetworkState
from analysis.query.point_in_time import valid_at
from analysis.query.sql_builder import Sql, fetch


class Policy(NamedTuple):
    """An ordered list of rules, such as a rule set, the policies of a pair of zones, or an access policy."""

    controller: str
    site: str
    key: str
    name: str
    # The entity ids of its rules, in the order of evaluation.
    members: list[int]
    # For each member, whether its place follows from something else, as that of an inherited rule does.
    are_passive: list[bool]


def load_policies(state: NetworkState, where: Sql, kind: str = "firewall_rule") -> list[Policy]:
    """Return the policies that meet a condition and that order rules of one kind."""
    where = valid_at(where.and_(t"kind = {kind}"), state.at, "rule_order")
    query = t"""
        SELECT controller, site, policy_key, policy, members, are_passive
        FROM internal.rule_order WHERE {where}
        ORDER BY controller, site, policy"""
    return [Policy(*row) for row in fetch(state.context.snapshot, query)]
