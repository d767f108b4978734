import re
from datetime import datetime
from typing import Annotated, NamedTuple

from store.addresses import Span, address_span, parse_ip, parse_mac, port_spans
from store.asking.coverage import moment_notes
from store.asking.question import Answer, At, Context, Controller, Limit, Offset, OneKind, Row, Site
from store.asking.refs import past_holder_notes
from store.asking.selection import Sql, select
from store.asking.span_sql import containing, contains, huge, overlapping
from store.asking.things import BY_NAME, as_of, load_things, parse_at, summary, versions
from store.catalogue import Kind, texts_of
from store.relations.nesting import Holder, enclosing_groups
from store.wording import counted, listed

_PORT = re.compile(r"(?:port ?|(?:tcp|udp)[ /:]?|:)?([0-9]{1,5}(?:-[0-9]{1,5})?)(?:/(?:tcp|udp))?")
_SIZE = "if(s.mask = 0, s.high - s.low, ((1::BIGINT << (32 - bit_count(s.mask::BIGINT))) - 1)::UHUGEINT)"
_MAC_FRAGMENT = re.compile(r"[0-9a-f]{2}(-[0-9a-f]{2})+")


class _Search(NamedTuple):
    condition: Sql
    order: Sql
    needles: tuple[str, ...] = ()
    span: Span | None = None


def find(
    context: Context,
    text: Annotated[str, "Part of a name, a MAC in any spelling, an IP, a CIDR or a port."],
    at: At = "",
    controller: Controller = "",
    site: Site = "",
    kind: OneKind = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """Search everything, now or at a past time. An address gives what holds or points at it, then the networks and
    groups that contain it, smallest first. An offline client shows the address that it last held.
    """
    when = parse_at(context, at)
    selection = select(context, controller, site, kind)
    notes = moment_notes(context, selection, when)
    if span := address_span(text):
        groups = _groups_around(context, span, select(context, controller).where, when)
        search = _by_span(span, Sql("name = ?", [text]), groups)
    else:
        search = _search_for(text)
    where = selection.where.meeting(search.condition)
    things, total = load_things(context, where, when, search.order, context.rows_for(limit), offset)
    kinds = context.snapshot.kinds
    for thing in things:
        thing["matched"] = _matched_field(kinds[thing["kind"]], thing, search)
    if (ip := parse_ip(text)) and not any(thing.get("ip") == ip for thing in things) and not offset:
        notes = past_holder_notes(context, selection.where, ip) + notes
    if not total:
        notes = _elsewhen_note(context, selection.where, text) + notes

    def brief(thing: Row) -> Row:
        declared, matched = kinds[thing["kind"]], thing["matched"]
        is_shown_anyway = matched == "name" or matched in declared.brief
        return context.place(thing) | {
            "kind": thing["kind"],
            "name": thing["name"],
            "matched": matched if is_shown_anyway else f"{matched}={thing[matched]}",
            "details": summary(context, declared, thing),
        }

    headline = f"{counted(total, 'match', 'matches')} for {text[:80]!r}{as_of(context, when)}."
    return Answer(headline, things, notes, brief, total, offset)


def _search_for(text: str) -> _Search:
    folded = text.casefold()
    if (port := _PORT.fullmatch(folded)) and (spans := port_spans(port[1])):
        # Digits also occur inside every address, so apart from ports they are looked for in names alone.
        return _by_span(spans[0], Sql("contains(lower(name), ?) OR key = ?", [folded, text]))
    spellings = [
        folded,
        parse_mac(text),
        folded.replace("-", ":") if _MAC_FRAGMENT.fullmatch(folded) else None,
    ]
    needles = tuple(dict.fromkeys(filter(None, spellings)))
    contains = " OR ".join(["contains(search, ?)"] * len(needles))
    return _Search(
        # A MAC that is a key is also among what is searched, and one column is much quicker to test than two.
        Sql(contains, needles) if parse_mac(text) else Sql(f"key = ? OR {contains}", [text, *needles]),
        Sql(f"lower(name) <> ?, NOT contains(lower(name), ?), {BY_NAME}", [text.lower()] * 2),
        needles,
    )


def _by_span(span: Span, alternative: Sql, groups: dict[int, Holder] | None = None) -> _Search:
    near = overlapping(span)
    # What contains the whole span comes first, smallest first; then what lies inside it, in address order.
    rank = f"CASE WHEN {contains(span)} THEN (0, {_SIZE}) ELSE (1, s.low) END"
    rank, depth = f"list_min(list_transform({near}, lambda s: {rank}))", ""
    if groups:
        ids = ", ".join(map(str, groups))
        alternative = Sql(f"entity_id IN ({ids}) OR {alternative.text}", alternative.parameters)
        sizes = " ".join(f"WHEN {number:d} THEN (0, {huge(group.size)})" for number, group in groups.items())
        depths = " ".join(f"WHEN {number:d} THEN {group.depth:d}" for number, group in groups.items())
        rank, depth = f"CASE entity_id {sizes} ELSE {rank} END", f"CASE entity_id {depths} ELSE 0 END, "
    return _Search(
        Sql(f"len({near}) > 0 OR {alternative.text}", alternative.parameters),
        Sql(f"{rank}, {depth}online DESC, {BY_NAME}"),
        span=span,
    )


def _groups_around(context: Context, span: Span, controller: Sql, at: datetime | None) -> dict[int, Holder]:
    if not context.snapshot.sizes["address_object"] and at is None:
        return {}
    around = containing(span)
    source = versions(controller.also(f"kind = 'address_object' AND len({around}) > 0"), at)
    found = context.snapshot.rows(
        f"SELECT controller, key, list_min(list_transform({around}, lambda s: {_SIZE})), 0 FROM {source.text}",
        source.parameters,
    )
    return enclosing_groups(context, controller, at, [Holder(*row) for row in found])


def _matched_field(kind: Kind, thing: Row, search: _Search) -> str:
    sizes = {}
    for column in kind.searchable:
        for value in texts_of(thing[column.name]):
            if any(needle in value.casefold() for needle in search.needles):
                return column.name
            if wanted := search.span:
                spans = port_spans(value) if column.role == "ports" else [address_span(value)]
                for span in filter(None, spans if column.role != "text" else ()):
                    if span.overlaps(wanted):
                        sizes[column.name] = (span.low > wanted.low or span.high < wanted.high, span.size)
    by_members = search.span and search.span.family and kind.name == "address_object"
    return min(sizes, key=sizes.__getitem__, default="members" if by_members else "name" if search.span else "key")


def _elsewhen_note(context: Context, where: Sql, text: str) -> list[str]:
    where = where.also("contains(lower(name), lower(?)) OR key = ?", text, parse_mac(text) or text)
    others = context.snapshot.rows(
        f"SELECT kind || ' ' || name FROM internal.identity WHERE {where.text} LIMIT 50", where.parameters
    )
    if not others:
        return []
    return [f"At other times there was: {listed((name for (name,) in others), 5)}. Ask history, or give `at`."]
