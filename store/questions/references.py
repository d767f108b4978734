from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from store.addresses import Span, address_span, parse_ip
from store.asking.coverage import moment_notes, require_collected
from store.asking.moment import Item, Moment
from store.asking.question import Answer, At, Context, Controller, Limit, Offset, OneKind, Row, Site
from store.asking.refs import all_called, ids_of, resolve
from store.asking.selection import Selection, Sql, select
from store.asking.span_sql import containing
from store.asking.things import as_of, parse_at
from store.catalogue import OBJECT_KINDS
from store.errors import NothingKnownError
from store.relations.outages import MACHINES, outage, relation_row, same_space
from store.relations.users import uses
from store.wording import counted

# These only describe the thing, or are merely connected to it.
_NOT_USERS = (
    "client",
    "device",
    "port",
    "radio",
    "wan",
    "interface",
    "hit_count",
    "undeployed",
    "neighbour_ap",
    "mention",
)


def references(
    context: Context,
    ref: Annotated[str, "An object, network, switch, AP, server or client; or an address."],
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
    moment = Moment(context, parse_at(context, at))
    selection = select(context, controller, site, kind)
    require_collected(context, selection, moment.at)
    notes = []
    if span := address_span(ref):
        subject, items = ref, moment.some(list(MACHINES), selection.where.also("ip = ?", parse_ip(ref)))
        items = [item for item in items if item["online"] is not False]
        rows = list(_by_address(moment, select(context, controller, site).where, span))
    else:
        found = _one_thing(moment, selection, ref)
        if isinstance(found, Answer):
            return found
        items, subject = found, f"{found[0].kind} {found[0].name}"
        rows = [row for item in items for row in _by_key(moment, item)]
        if items[0].kind in MACHINES and (span := address_span(items[0]["ip"] or "")):
            rows += _by_address(moment, same_space(moment, items[0]), span, is_exact=True)
    rows = [row for item in items for row in outage(moment, item)] + rows
    own = {(item.controller, item.kind, item.key) for item in items}
    unique = {(row["controller"], row["kind"], row["key"], row["relation"]): row for row in reversed(rows)}
    rows = [row for key, row in reversed(unique.items()) if key[:3] not in own]
    rows.sort(
        key=lambda row: (row["relation"] != "goes down", row["kind"] == "client" and row["relation"] == "goes down")
    )

    parts = [
        f"{label} {', '.join(counted(count, kind) for kind, count in tally.items())}"
        for relation, label in (("goes down", "takes down"), ("uses", "is used by"))
        if (tally := Counter(row["kind"] for row in rows if row["relation"] == relation))
    ]
    if any(row["detail"] == "on Wi-Fi" for row in rows):
        notes.append("Wi-Fi clients may move to another access point.")
    if any(context.snapshot.products[item.controller] == "fmc" and item.kind in OBJECT_KINDS for item in items):
        notes.append(
            "Not searched, because not collected: platform settings, remote access VPN, ACLs, dynamic routing."
        )
    controllers = {item.controller for item in items} | {row["controller"] for row in rows}
    everything = select(context, controller) if not controllers else select(context)
    feeds = [feed for feed in everything.feeds if not controllers or feed.controller in controllers]
    notes += moment_notes(
        context, Selection(everything.where, everything.feed_where, feeds).about(moment.kinds_read), moment.at
    )
    headline = f"{subject}{as_of(context, moment.at)} {'; '.join(parts) or 'is used by nothing that is collected'}."

    def brief(row: Row) -> Row:
        return context.place(row) | {name: row[name] for name in ("relation", "kind", "name", "through", "detail")}

    return Answer(headline, rows[offset : offset + context.rows_for(limit)], notes, brief, len(rows), offset)


def _one_thing(moment: Moment, selection: Selection, ref: str) -> list[Item] | Answer:
    """A server is a client of the network too, and both are meant."""
    things = [thing for thing in all_called(moment.context, selection, ref, moment.at) if thing.is_present]
    if not things:
        raise NothingKnownError(
            f"{ref[:80]!r} is not there{as_of(moment.context, moment.at)}. Ask history, or give another `at`."
        )
    items = moment.some(sorted({thing.kind for thing in things}), ids_of(things))
    if len(items) > 1 and not (items[0]["mac"] and len({item["mac"] for item in items}) == 1):
        candidates = resolve(moment.context, selection, ref, moment.at)
        if isinstance(candidates, Answer):
            return candidates
    return sorted(items, key=lambda item: item.kind != "device")


def _user_kinds(moment: Moment, used: str) -> list[str]:
    return [
        kind
        for kind in moment.context.snapshot.kinds
        if kind not in _NOT_USERS
        or (used not in (*MACHINES, *OBJECT_KINDS) and kind in ("client", "device", "interface", "port"))
    ]


def _by_key(moment: Moment, item: Item) -> Iterator[Row]:
    for use in uses(moment, item.controller, [item.key], _user_kinds(moment, item.kind)):
        if use.user["online"] is not False or use.user.kind != "client":
            yield relation_row(use.user, "uses", " < ".join(use.through), use.field)


def _by_address(moment: Moment, where: Sql, span: Span, *, is_exact: bool = False) -> Iterator[Row]:
    """Whatever holds it, short of every address. Of a machine's address, only what names nothing wider."""
    kinds = [
        kind for kind in _user_kinds(moment, "address_object") if kind not in ("container", "network", "docker_network")
    ]
    widest = "s.high = s.low" if is_exact else "s.low > 0"
    holders = moment.some(kinds, where.also(f"len(list_filter({containing(span)}, lambda s: {widest})) > 0"))
    for holder in holders:
        yield relation_row(holder, "uses", None, holder["value"] or "the address")
    for controller in sorted({holder.controller for holder in holders}):
        own = [holder for holder in holders if holder.controller == controller]
        objects = {
            holder["object"] or holder.key: holder.name for holder in own if holder.kind in (*OBJECT_KINDS, "override")
        }
        for use in uses(moment, controller, list(objects), kinds) if objects else ():
            yield relation_row(use.user, "uses", " < ".join([objects[use.origin], *use.through]), use.field)
