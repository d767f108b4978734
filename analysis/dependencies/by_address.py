"""Finds what names an address, a subnet or a range, in a column or anywhere in its attributes."""

import re
from collections.abc import Iterator

from analysis.dependencies.kind_lists import rule_kinds, user_kinds
from analysis.dependencies.mentions import Mention, one_for_each_entity, texts_by_field, users_of_objects_among
from analysis.dependencies.relation import Relation, RelationType, relations_of
from analysis.dependencies.where_used import find_uses
from analysis.query.address_and_port_sql import overlapping_spans
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, compose
from store.addresses import Span, address_span

# By IP version, a pattern that matches every JSON document that has an address in it.
_ADDRESS_IN_JSON = {4: r'[":, ][0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}\.', 6: r"::|([0-9a-fA-F]{1,4}:){7}"}
_ANY_ADDRESS = (address_span("0.0.0.0/0"), address_span("::/0"))
_PORT_SUFFIX = re.compile(r":[0-9]+$")
_NETWORK_KINDS = ("network", "docker_network")
_SUBNET_COLUMNS = ("subnet", "ipv6_subnet", "subnets")
# Where a machine has its own address, as opposed to naming another's.
_OWN_ADDRESS_COLUMNS = ("ip", "addresses", "gateway_ip")


def users_of_addresses(
    state: NetworkState, where: Sql, span: Span, of_network: EntityVersion | None = None
) -> Iterator[Relation]:
    """Yield the networks at these addresses, whatever names any of them, and what uses those networks and objects.

    `span` is the range of addresses asked about, and `where` selects the entities to search. A mention of "any
    address", such as 0.0.0.0/0, is left out. Give `of_network` if the span is that network's subnet: then the network
    itself is left out, and so is every mention that reaches beyond the span.
    """
    candidates = where.and_(_may_name(overlapping_spans(span), _ADDRESS_IN_JSON[span.family]))
    mentions = list(_mentions_of(state, candidates, span))
    if of_network:
        mentions = [mention for mention in mentions if mention.entity.entity_id != of_network.entity_id]
        mentions = [mention for mention in mentions if _is_within(mention.span, span)]
    # Wider networks come last, so that a rule that is found in two ways is shown by the closer one.
    mentions.sort(key=lambda mention: mention.entity.kind in _NETWORK_KINDS and not _is_within(mention.span, span))
    for mention in one_for_each_entity(mentions):
        if mention.entity.kind in _NETWORK_KINDS and mention.field in _SUBNET_COLUMNS:
            yield from _network_and_its_users(state, mention, span)
        else:
            yield mention.as_relation()
    yield from users_of_objects_among(state, mentions)


def users_of_exact_address(state: NetworkState, where: Sql, address: str) -> Iterator[Relation]:
    """Yield the entities that name exactly this address, and then what uses the objects among them.

    A machine does not count for merely having the address. `where` selects the entities to search.
    """
    span = address_span(address)
    if not span:
        return
    # An IPv6 address can be spelt in many ways, so for one the pattern matches any IPv6 address.
    pattern = re.escape(address) if span.family == 4 else _ADDRESS_IN_JSON[6]
    # A stored subnet or range that merely contains the address is of no interest here.
    no_wider_spans_sql = f"list_filter({overlapping_spans(span)}, lambda s: s.high - s.low <= {span.size:d})"
    mentions = []
    for mention in _mentions_of(state, where.and_(_may_name(no_wider_spans_sql, pattern)), span):
        if mention.span == span and mention.field not in _OWN_ADDRESS_COLUMNS:
            mentions.append(mention)
    for mention in one_for_each_entity(mentions):
        yield mention.as_relation()
    yield from users_of_objects_among(state, mentions)


def _may_name(matching_spans_sql: str, attribute_pattern: str) -> Sql:
    """Return a condition for the versions that have any of these stored spans, or this pattern in their attributes.

    `matching_spans_sql` is an SQL expression for a list. The stored spans are the ranges of addresses in a version's
    columns, as numbers. Attributes have none, so their JSON is searched as text.
    """
    return compose(t"len({matching_spans_sql:sql}) > 0 OR regexp_matches(attributes, {attribute_pattern})")


def _mentions_of(state: NetworkState, candidates: Sql, span: Span) -> Iterator[Mention]:
    """Yield each place where an entity names an address of the span. `candidates` selects the entities to search.

    0.0.0.0/0 and its like overlap everything, so they count only if they are the span itself.
    """
    for entity in state.entities_where(user_kinds(state.context), candidates):
        for field, text in texts_by_field(state, entity, "address"):
            # The text may have a port after the address, as in 10.0.0.5:8080.
            named = address_span(text) or address_span(_PORT_SUFFIX.sub("", text))
            if not named or (named in _ANY_ADDRESS and named != span):
                continue
            if named.overlaps(span):
                yield Mention(entity, field, text, named)


def _network_and_its_users(state: NetworkState, subnet_mention: Mention, span: Span) -> Iterator[Relation]:
    """Yield a network whose subnet overlaps the span, and then what uses that network.

    In the type of the relation, "it" is the span that was asked about: the network is it, is within it, or contains it.
    """
    network = subnet_mention.entity
    relation_type: RelationType
    if subnet_mention.span == span:
        relation_type = "is it"
    elif _is_within(subnet_mention.span, span):
        relation_type = "is within it"
    else:
        relation_type = "contains it"
    yield Relation(network, relation_type, detail=subnet_mention.text)

    # Of a wider network only the rules that name it count: its other users need not touch these addresses.
    kinds = rule_kinds(state.context) if relation_type == "contains it" else user_kinds(state.context)
    uses = find_uses(state, network.controller, [network.key], kinds, compose(t"site = {network.site}"))
    yield from relations_of(uses, {network.key: network.name})


def _is_within(inner: Span, outer: Span) -> bool:
    """Return whether every address of one span is in the other."""
    return outer.low <= inner.low and inner.high <= outer.high
