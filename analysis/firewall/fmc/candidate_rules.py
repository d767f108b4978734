"""Rules out, in SQL, the rules whose addresses lie apart from a flow's. Python then judges the few that are left."""

import re
from collections.abc import Mapping
from importlib import resources

from analysis.firewall.engine.addresses import IPV4, IPV6, IPV6_START
from analysis.firewall.engine.spans import Spans, highest, intersect, lowest
from analysis.query.network_state import NetworkState
from analysis.query.point_in_time import versions_at
from analysis.query.sql_builder import Source, Sql, compose, fetch, in_, or_

_QUERY = resources.files(__package__).joinpath("candidate_rules.sql").read_text(encoding="utf-8")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
# An address, a subnet or a range, as opposed to the key of an object.
_MEMBER_IS_LITERAL = Sql(r"regexp_full_match(member, '[0-9.]+([/-][0-9.]+)?|[0-9a-f]*:[0-9a-f:.]*([/-][0-9a-f:.]+)?')")
# More spans than this are tested as one, from the lowest address to the highest. That can only keep more rules in.
_MAX_SPANS = 20


def find_rules_near(state: NetworkState, controller: str, source: Spans, destination: Spans) -> set[int]:
    """Return the entity ids of a controller's firewall rules that may match traffic between these addresses.

    The result can be trusted only for rules that neither invert their addresses nor apply in both directions. That
    is true of every access rule, but not of prefilter rules.
    """
    of_controller = compose(t"controller = {controller}")
    query = _fill_in(
        {
            "objects": versions_at(of_controller.and_("kind = 'address_object'"), state.at),
            "rules": versions_at(of_controller.and_("kind = 'firewall_rule'"), state.at),
            "is_overridden": _is_overridden(state, controller),
            "member_is_literal": _MEMBER_IS_LITERAL,
            "object_touches_source": _touches(source),
            "object_touches_destination": _touches(destination),
            "literal_touches_source": _touches(source, column="sources"),
            "literal_touches_destination": _touches(destination, column="destinations"),
        }
    )
    return {entity_id for (entity_id,) in fetch(state.context.snapshot, t"{query}")}


def _fill_in(pieces: Mapping[str, Sql | Source]) -> Sql:
    """Return the query in candidate_rules.sql, with each name in braces replaced by the piece of that name."""
    query = Sql("")
    position = 0
    for placeholder in _PLACEHOLDER.finditer(_QUERY):
        text_before = _QUERY[position : placeholder.start()]
        query = compose(t"{query}{text_before:sql}{pieces[placeholder[1]]}")
        position = placeholder.end()
    return compose(t"{query}{_QUERY[position:]:sql}")


def _is_overridden(state: NetworkState, controller: str) -> Sql:
    """Return a condition that an object may have other addresses on some firewall."""
    conditions = [in_("key", {override["object"] for override in state.entities_of("override")})]
    if not state.is_fully_collected(controller, "override"):
        conditions.append(Sql("""contains(attributes, '"overridable":true')"""))
    return or_(conditions)


def _touches(addresses: Spans, column: str | None = None) -> Sql:
    """Return a condition that one of a row's stored `spans`, or of those from one column, overlaps the addresses.

    A row's `spans` list the ranges of addresses in its columns, each as {field, family, low, high}. They count IPv6
    from 0, so `IPV6_START` is taken off the engine's numbers.
    """
    overlaps = []
    for version, whole_range, start in ((4, IPV4, 0), (6, IPV6, IPV6_START)):
        spans = intersect(addresses, whole_range)
        if len(spans) > _MAX_SPANS:
            spans = ((lowest(spans), highest(spans)),)
        for low, high in spans:
            # The numbers are quoted because an IPv6 address is too large for a bare one.
            overlaps.append(
                Sql(f"s.family = {version} AND s.low <= '{high - start:d}' AND s.high >= '{low - start:d}'")
            )
    is_wanted = or_(overlaps)
    if column:
        is_wanted = Sql(f"s.field = '{column}'").and_(is_wanted)
    return compose(t"len(list_filter(spans, lambda s: {is_wanted})) > 0")
