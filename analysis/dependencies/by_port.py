"""Finds what names a TCP or UDP port, in a column or anywhere in its attributes."""

import re
from collections.abc import Iterator

from analysis.dependencies.kind_lists import user_kinds
from analysis.dependencies.mentions import Mention, one_for_each_entity, texts_by_field, users_of_objects_among
from analysis.dependencies.relation import Relation
from analysis.firewall.engine.services import parse_protocol
from analysis.firewall.engine.spans import intersect
from analysis.query.address_and_port_sql import overlapping_spans
from analysis.query.address_and_port_terms import Sought
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql
from store.addresses import port_spans

# The name of an attribute that holds ports: in a JSON document, and at the end of a path.
_PORT_IN_JSON = r'[pP]ort(s|_start)?":'
_PORT_IN_PATH = re.compile(r"(^|[._])ports?$|Ports?$|port_start$")
# In these kinds, a port is a socket on a switch, so they are not searched.
_KINDS_WITH_SWITCH_PORTS = ("device", "client", "lag", "switch_stack", "mc_lag_domain", "port_profile")


def users_of_ports(state: NetworkState, where: Sql, ports: Sought) -> Iterator[Relation]:
    """Yield whatever names one of these ports, and what uses the objects that do.

    `where` is the SQL condition for the controllers and sites to search.
    """
    kinds = [kind for kind in user_kinds(state.context) if kind not in _KINDS_WITH_SWITCH_PORTS]
    # SQL picks the candidates: entities with a stored span that overlaps, or with an attribute that is named like a
    # port. The latter finds a range that is inverted or written with a colon, which has no stored span.
    candidates = where.and_(
        t"len({overlapping_spans(ports.span):sql}) > 0 OR regexp_matches(attributes, {_PORT_IN_JSON})"
    )
    mentions = []
    for entity in state.entities_where(kinds, candidates):
        for mention in _ports_named_by(state, entity, ports.protocol):
            if mention.span.overlaps(ports.span) and _may_match_protocol(entity, ports.protocol):
                mentions.append(mention)
    for mention in one_for_each_entity(mentions):
        yield mention.as_relation()
    for relation in users_of_objects_among(state, mentions):
        if _may_match_protocol(relation.entity, ports.protocol):
            yield relation


def _ports_named_by(state: NetworkState, entity: EntityVersion, protocol: str | None) -> Iterator[Mention]:
    """Yield each place where an entity names ports that may be of this protocol. None is either TCP or UDP."""
    wanted_protocols = [protocol] if protocol else ["tcp", "udp"]
    # In an access or prefilter rule, a number without a protocol is itself a protocol's, such as 47 for GRE.
    bare_numbers_are_ports = entity.get("model") not in ("access", "prefilter")
    for field, text in texts_by_field(state, entity, "ports"):
        if field.startswith("attributes.") and not _PORT_IN_PATH.search(field):
            continue
        # The text is such as "tcp/443", "80-90" or "80:90".
        named_protocol, _, numbers = text.rpartition("/")
        if named_protocol in wanted_protocols or (not named_protocol and bare_numbers_are_ports):
            for span in port_spans(numbers.replace(":", "-")):
                yield Mention(entity, field, text, span)


def _may_match_protocol(entity: EntityVersion, protocol: str | None) -> bool:
    """Return whether an entity's own protocol, if it has one, leaves room for this one. None is either TCP or UDP."""
    # This is None for a protocol that we do not know. An entity that has no protocol gets the set of all.
    entity_protocols = parse_protocol(entity.get("protocol"))
    # Such a rule matches every protocol but its own. It is always kept, without working out which those are.
    is_inverted = "not_protocol" in (entity.get("other_conditions") or ())
    if entity_protocols is None or is_inverted:
        return True
    return bool(intersect(entity_protocols, parse_protocol(protocol or "tcp_udp") or ()))
