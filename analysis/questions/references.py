from collections import Counter, defaultdict
from ipaddress import IPv4Address, IPv6Address
from typing import Annotated, NamedTuple

from analysis.answers.question import Answer, At, Context, Controller, Limit, Offset, OneKind, Row, Site
from analysis.dependencies.by_value import users_of_addresses, users_of_ports
from analysis.dependencies.dependents import dependents, why_users_may_be_unknown
from analysis.dependencies.outages import MACHINES, outage
from analysis.dependencies.relation import Relation, Sort
from analysis.query.entities import as_of, parse_at, versions_at
from analysis.query.freshness import notes_for_time, require_collected
from analysis.query.lookup import all_called, ids_of, resolve
from analysis.query.network_state import EntityVersion, NetworkState, conditions_of
from analysis.query.search_terms import parse_sought_address, parse_sought_port
from analysis.query.selection import Selection, select
from analysis.questions.declaration import question
from analysis.text.phrases import counted, listed
from store.addresses import Span
from store.catalogue import OBJECT_KINDS
from store.errors import NothingKnownError

# In the order in which they are listed, each with how the headline says it.
_VERBS: dict[Sort, str] = {
    "is it": "is",
    "contains it": "lies in",
    "is within it": "contains",
    "goes down": "takes down",
    "may go down": "may take down",
    "uses": "is used by",
    "last used": "was last used by",
}
_OF_NETWORKS = ("is it", "contains it", "is within it")
_OFTEN_WITH_MORE_USERS = ("disk", "physical_disk", "radio")
# These can refer only to devices and their ports.
_USERS_OF_DEVICES = ("lag", "switch_stack", "mc_lag_domain", "device_tag", "ap_group")
_NOT_COLLECTED_OF_AN_FMC = (
    "Not searched, because not collected: platform settings, remote access VPN, ACLs, dynamic routing."
)


class _Search(NamedTuple):
    subject: str
    # The things that the ref names; none for an address or a port.
    items: list[EntityVersion]
    relations: list[Relation]
    # Why there may be users although none is found.
    doubt: str | None = None
    notes: tuple[str, ...] = ()


@question(examples=["references db-primary", "references 'Core Switch'", "references 10.10.10.7"])
def references(
    context: Context,
    ref: Annotated[str, "Any thing's name; or an address, subnet, range or port (tcp/443)."],
    at: At = "",
    controller: Controller = "",
    site: Site = "",
    kind: OneKind = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """What uses this, through nested groups (can I delete it?), and what goes down with it: devices, clients,
    containers, VMs and published services.
    """
    state = NetworkState(context, parse_at(context, at))
    selection = select(context, controller, site, kind)
    require_collected(context, selection, state.at)
    everywhere = select(context, controller, site)
    search = _by_value(state, selection, everywhere, ref) or _by_name(state, selection, ref)
    if isinstance(search, Answer):
        return search
    relations = _in_order(search)
    searched = _searched(state, everywhere, search.items, relations)
    is_of_an_fmc = _may_be_used_by_an_fmc(context, searched, search.items)

    notes = list(search.notes)
    if any(relation.detail == "on Wi-Fi" for relation in relations):
        notes.append("Wi-Fi clients may move to another access point.")
    subject = search.subject + as_of(context, state.at)
    if relations:
        headline = f"{subject} {_tally(relations)}."
        if search.items and search.items[0].kind in _OFTEN_WITH_MORE_USERS:
            notes.append(f"There may be more: {search.doubt}.")
        if is_of_an_fmc:
            notes.append(_NOT_COLLECTED_OF_AN_FMC)
    else:
        headline = _none_found(state, subject, search, searched)
        if is_of_an_fmc:
            headline += f" {_NOT_COLLECTED_OF_AN_FMC}"
    notes += notes_for_time(context, searched, state.at)

    page = relations[offset : offset + context.rows_for(limit)]
    conditions = conditions_of(context, (relation.item for relation in page), state.at)
    rows = [_row(relation) | {"conditions": conditions.get(relation.item.entity_id)} for relation in page]

    def brief(row: Row) -> Row:
        shown = ("relation", "kind", "name", "through", "detail", "conditions")
        return context.place(row) | {name: row[name] for name in shown}

    return Answer(headline, rows, notes, brief, len(relations), offset)


def _by_value(state: NetworkState, selection: Selection, everywhere: Selection, ref: str) -> _Search | None:
    """Return the search for addresses or ports; None if the ref is a name."""
    if addresses := parse_sought_address(ref):
        span = addresses.span
        holders = [] if span.size else state.select(list(MACHINES), selection.where.and_("ip = ?", _address_at(span)))
        relations = list(users_of_addresses(state, everywhere.where, span))
        relations += [one for holder in holders if holder["online"] is not False for one in outage(state, holder)]
        return _Search(ref, [], relations, notes=("Rules for any address are not listed.",))
    ports = parse_sought_port(ref)
    # A room's access point may be called 101.
    if not ports or _is_a_name(state, selection, ref):
        return None
    span = ports.span
    numbers = str(span.low) if span.low == span.high else f"{span.low}-{span.high}"
    return _Search(
        f"{ports.protocol}/{numbers}" if ports.protocol else f"Port {numbers}",
        [],
        list(users_of_ports(state, everywhere.where, ports)),
        "the ports that machines listen on are not collected",
        ("Rules for every port are not listed, nor containers on the host's network that declare no ports.",),
    )


def _address_at(span: Span) -> str:
    return str(IPv4Address(span.low) if span.family == 4 else IPv6Address(span.low))


def _is_a_name(state: NetworkState, selection: Selection, ref: str) -> bool:
    where = selection.where.and_("name = ?", ref)
    if not selection.kinds:
        # An object that is called after its port is found by that port, with whatever else names it.
        where = where.and_("kind <> 'port_object'")
    source = versions_at(where, state.at)
    return bool(state.context.snapshot.rows(f"SELECT 1 FROM {source.text} LIMIT 1", source.parameters))


def _by_name(state: NetworkState, selection: Selection, ref: str) -> _Search | Answer:
    """Return the search for one thing, or the candidates. A server is also a client, and both are meant."""
    things = [thing for thing in all_called(state.context, selection, ref, state.at) if thing.is_present]
    items = state.select(sorted({thing.kind for thing in things}), ids_of(things))
    if not items:
        raise NothingKnownError(
            f"{ref[:80]!r} is not there{as_of(state.context, state.at)}. Ask history, or give another `at`."
        )
    if len(items) > 1 and not (items[0].get("mac") and len({item.get("mac") for item in items}) == 1):
        candidates = resolve(state.context, selection, ref, state.at)
        if isinstance(candidates, Answer):
            return candidates
    items.sort(key=lambda item: item.kind != "device")
    relations = [relation for item in items for relation in dependents(state, item)]
    notes = (f"For the port of that number, ask about tcp/{ref} or udp/{ref}.",) if ref.isdecimal() else ()
    return _Search(f"{items[0].kind} {items[0].name}", items, relations, why_users_may_be_unknown(items[0]), notes)


def _in_order(search: _Search) -> list[Relation]:
    """Return each relation once. Clients, and rules that a controller made, are many and so come last of their sort."""
    own = {item.entity_id for item in search.items}
    unique: dict[tuple[int, Sort], Relation] = {}
    for relation in search.relations:
        if relation.item.entity_id not in own:
            unique.setdefault((relation.item.entity_id, relation.sort), relation)
    current = [one for one in unique.values() if one.sort != "last used" or (one.item.entity_id, "uses") not in unique]
    sorts = list(_VERBS)
    return sorted(
        current, key=lambda one: (sorts.index(one.sort), bool(one.item.get("generated")), one.item.kind == "client")
    )


def _searched(
    state: NetworkState, everywhere: Selection, items: list[EntityVersion], relations: list[Relation]
) -> Selection:
    """Return the feeds that the answer rests on."""
    if not items:
        return everywhere.about(state.kinds_read)
    context = state.context
    places = {(item.controller, item.site) for item in (*items, *(relation.item for relation in relations))}
    controllers = {controller for controller, _ in places}
    selection = select(context, ",".join(sorted(controllers))).about(state.kinds_read)
    feeds = [
        feed
        for feed in selection.feeds
        if (feed.controller, feed.site) in places or not context.vendor(feed.controller).sites_are_networks
    ]
    return Selection(selection.where, selection.feed_where, feeds or selection.feeds)


def _may_be_used_by_an_fmc(context: Context, searched: Selection, items: list[EntityVersion]) -> bool:
    if items and items[0].kind not in (*OBJECT_KINDS, "zone", "interface"):
        return False
    return any(context.vendor(feed.controller).sites_inherit for feed in searched.feeds)


def _tally(relations: list[Relation]) -> str:
    parts = []
    for sort, verb in _VERBS.items():
        items = [relation.item for relation in relations if relation.sort == sort]
        if not items:
            continue
        if sort in _OF_NETWORKS:
            parts.append(f"{verb} {listed((f'{item.kind} {item.name}' for item in items), 4)}")
        else:
            kinds = Counter(item.kind for item in items)
            parts.append(f"{verb} {', '.join(counted(count, kind, _plural(kind)) for kind, count in kinds.items())}")
    return "; ".join(parts)


def _plural(kind: str) -> str:
    return kind.replace("policy", "policies") if kind.endswith("policy") else f"{kind}s"


def _none_found(state: NetworkState, subject: str, search: _Search, searched: Selection) -> str:
    """Return "used by nothing" only if all that could use it was read and searched."""
    is_of_a_device = any(item.kind in ("device", "port") for item in search.items)
    sites = defaultdict(list)
    for feed in searched.feeds:
        if is_of_a_device or feed.kind not in _USERS_OF_DEVICES:
            sites[feed.controller, feed.kind].append(feed.site)
    unread = {
        kind
        for (controller, kind), own in sites.items()
        if not state.was_read_whole(controller, kind, own[0] if len(own) == 1 else "")
    }
    doubts = [search.doubt] if search.doubt else []
    if unread:
        doubts.append(f"not all of these were read: {', '.join(sorted(unread))}")
    if doubts:
        return f"{subject} has no known user, but may have one: {'; and '.join(doubts)}."
    return f"{subject} is used by nothing that is collected."


def _row(relation: Relation) -> Row:
    item = relation.item
    details = [relation.detail] if relation.detail else []
    if item.get("enabled") is False:
        details.append("disabled")
    identity = {"controller": item.controller, "site": item.site or None, "kind": item.kind, "key": item.key}
    how = {"relation": relation.sort, "through": relation.through, "detail": ", ".join(details) or None}
    return identity | {"name": item.name} | how
