"""What names an address, a subnet, a range or a TCP or UDP port, in a column or anywhere in its attributes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from analysis.dependencies.outages import MACHINES
from analysis.dependencies.relation import Relation, Sort, user_of, users_among
from analysis.dependencies.where_used import user_kinds, uses
from analysis.firewall.engine.spans import intersect
from analysis.firewall.engine.traffic import protocols_of
from analysis.query.network_state import EntityVersion, NetworkState
from analysis.query.rule_conditions import RULE_KINDS, RuleVersion, more_conditions
from analysis.query.search_terms import Sought
from analysis.query.span_sql import overlapping
from analysis.query.sql import Sql
from store.addresses import Span, address_span, port_spans
from store.catalogue import OBJECT_KINDS, Role, texts_of

_ADDRESS_IN_JSON = {4: r'[":, ][0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}\.', 6: r"::|([0-9a-fA-F]{1,4}:){7}"}
_ANY_ADDRESS = (address_span("0.0.0.0/0"), address_span("::/0"))
_PORT_SUFFIX = re.compile(r":[0-9]+$")
_NETWORKS = ("network", "docker_network")
# Where a machine has its own address, as opposed to naming another's.
_OWN_ADDRESS = ("ip", "addresses", "gateway_ip")
_PORT_IN_JSON = r'[pP]ort(s|_start)?":'
_PORT_PATH = re.compile(r"(^|[._])ports?$|Ports?$|port_start$")
# In these, a port is a socket on a switch.
_WITH_SWITCH_PORTS = ("device", "client", "lag", "switch_stack", "mc_lag_domain", "port_profile")


class _Mention(NamedTuple):
    field: str
    text: str
    span: Span


def users_of_addresses(
    state: NetworkState, where: Sql, span: Span, own_network: EntityVersion | None = None
) -> Iterator[Relation]:
    """Yield the networks at these addresses, whatever names any of them, and what uses those networks and objects.

    What stands for every address is left out, and so, where the span is that of `own_network`, are that network
    and anything wider.
    """
    in_attributes = Sql("regexp_matches(attributes, ?)", [_ADDRESS_IN_JSON[span.family]])
    holders = []
    for item, mention in _mentions_of(state, where, span, in_attributes):
        if not own_network or (item.entity_id != own_network.entity_id and _is_within(mention.span, span)):
            holders.append((item, mention))
    holders.sort(key=lambda holder: holder[0].kind in _NETWORKS and not _is_within(holder[1].span, span))
    for item, mention in _first_of_each(holders):
        if item.kind in _NETWORKS and mention.field in ("subnet", "ipv6_subnet", "subnets"):
            yield from _network_and_its_users(state, item, mention, span)
        else:
            yield _user(item, mention)
    yield from _users_of_objects(state, [item for item, _ in holders])


def users_of_a_machines_address(state: NetworkState, where: Sql, address: str) -> Iterator[Relation]:
    """Yield what names exactly this address and is not the machine itself, and the users of such objects."""
    if not (span := address_span(address)):
        return
    pattern = re.escape(address) if span.family == 4 else _ADDRESS_IN_JSON[6]
    holders = [
        (item, mention)
        for item, mention in _mentions_of(state, where, span, Sql("regexp_matches(attributes, ?)", [pattern]), span)
        if mention.span == span and mention.field not in _OWN_ADDRESS
    ]
    yield from (_user(item, mention) for item, mention in _first_of_each(holders))
    yield from _users_of_objects(state, [item for item, _ in holders])


def users_of_ports(state: NetworkState, where: Sql, ports: Sought) -> Iterator[Relation]:
    """Yield whatever names one of these ports, and the users of such objects."""
    kinds = [kind for kind in user_kinds(state) if kind not in _WITH_SWITCH_PORTS]
    # A range that is inverted, or written with a colon, has no stored span; its rule has it in an attribute too.
    where = where.and_(f"len({overlapping(ports.span)}) > 0 OR regexp_matches(attributes, ?)", _PORT_IN_JSON)
    holders = [
        (item, mention)
        for item in state.select(kinds, where)
        for mention in _ports_in(state, item, ports.protocol)
        if mention.span.overlaps(ports.span) and _may_match_protocol(item, ports.protocol)
    ]
    yield from (_user(item, mention) for item, mention in _first_of_each(holders))
    for relation in _users_of_objects(state, [item for item, _ in holders]):
        if _may_match_protocol(relation.item, ports.protocol):
            yield relation


def _mentions_of(
    state: NetworkState, where: Sql, span: Span, in_attributes: Sql, widest: Span | None = None
) -> Iterator[tuple[EntityVersion, _Mention]]:
    stored = overlapping(span)
    if widest:
        stored = f"list_filter({stored}, lambda s: s.high - s.low <= {widest.size:d})"
    where = where.and_(f"len({stored}) > 0 OR {in_attributes.text}", *in_attributes.parameters)
    for item in state.select(user_kinds(state), where):
        for field, text in _values(state, item, "address"):
            named = address_span(text) or address_span(_PORT_SUFFIX.sub("", text))
            is_any = named in _ANY_ADDRESS and named != span
            if named and not is_any and named.overlaps(span):
                yield item, _Mention(field, text, named)


def _ports_in(state: NetworkState, item: EntityVersion, protocol: str | None) -> Iterator[_Mention]:
    for field, text in _values(state, item, "ports"):
        if field.startswith("attributes.") and not _PORT_PATH.search(field):
            continue
        own_protocol, _, numbers = text.rpartition("/")
        # In an FMC's rule, a number without a protocol is itself a protocol's.
        is_protocol_number = not own_protocol and item.get("model") in ("access", "prefilter")
        is_of_another_protocol = protocol and own_protocol and own_protocol != protocol
        if own_protocol in ("", "tcp", "udp") and not (is_protocol_number or is_of_another_protocol):
            yield from (_Mention(field, text, span) for span in port_spans(numbers.replace(":", "-")))


def _may_match_protocol(item: EntityVersion, protocol: str | None) -> bool:
    own = protocols_of(item["protocol"])
    if own is None or "not_protocol" in (item.get("other_conditions") or ()):
        return True
    return bool(intersect(own, protocols_of(protocol or "tcp_udp") or ()))


def _values(state: NetworkState, item: EntityVersion, role: Role) -> Iterator[tuple[str, str]]:
    """Yield the texts of a thing's columns of one role and then of its attributes, each with its field."""
    columns = state.context.snapshot.kinds[item.kind].columns.values()
    values = [(one.name, text) for one in columns if one.role == role for text in texts_of(item[one.name])]
    attributes = item.attributes
    if item.kind in RULE_KINDS:
        attributes = more_conditions(RuleVersion(item.controller, item.kind, item.fields, attributes, None))
    for field, text in (*values, *_flattened(attributes, "attributes")):
        yield from ((field, part.strip()) for part in text.removeprefix("!").split(","))


def _flattened(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """Yield each text and whole number by its path. A start and a stop become one range."""
    if isinstance(value, dict):
        for name, item in value.items():
            stop = value.get(name.removesuffix("start") + "stop") if name.endswith("start") else None
            yield from _flattened(f"{item}-{stop}" if stop else item, f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from _flattened(item, path)
    elif isinstance(value, str | int):
        yield path, str(value)


def _first_of_each(holders: list[tuple[EntityVersion, _Mention]]) -> list[tuple[EntityVersion, _Mention]]:
    """Keep one mention for each thing: a client's reservation, which outlasts its address, or else the first."""
    first: dict[EntityVersion, _Mention] = {}
    for item, mention in holders:
        if item not in first or mention.field == "fixed_ip":
            first[item] = mention
    return list(first.items())


def _user(item: EntityVersion, mention: _Mention) -> Relation:
    is_an_object = item.kind in OBJECT_KINDS
    return user_of(item, mention.field, None, mention.text if is_an_object else f"{mention.field} {mention.text}")


def _is_within(inner: Span, outer: Span) -> bool:
    return outer.low <= inner.low and inner.high <= outer.high


def _network_and_its_users(
    state: NetworkState, network: EntityVersion, mention: _Mention, span: Span
) -> Iterator[Relation]:
    """Of a wider network only the rules that name it count: its other users need not touch these addresses."""
    sort: Sort
    if mention.span == span:
        sort = "is it"
    elif _is_within(mention.span, span):
        sort = "is within it"
    else:
        sort = "contains it"
    yield Relation(network, sort, None, mention.text)
    kinds = list(RULE_KINDS) if sort == "contains it" else user_kinds(state)
    site = Sql("site = ?", [network.site])
    yield from users_among(uses(state, network.controller, [network.key], kinds, site), {network.key: network.name})


def _users_of_objects(state: NetworkState, holders: list[EntityVersion]) -> Iterator[Relation]:
    names: dict[str, dict[str, str]] = defaultdict(dict)
    for holder in holders:
        if holder.kind in (*OBJECT_KINDS, "override"):
            names[holder.controller][holder.get("object") or holder.key] = holder.name
    kinds = [kind for kind in user_kinds(state) if kind not in MACHINES]
    for controller, own in names.items():
        yield from users_among(uses(state, controller, list(own), kinds), own)
