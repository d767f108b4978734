import json
import re
from datetime import datetime
from typing import Annotated, NamedTuple

from analysis.answers.question import Answer, At, Context, Controller, Limit, Offset, OneKind, Row, Site
from analysis.query.entities import BY_NAME, as_of, brief_columns, load_entities, parse_at, summary, versions_at
from analysis.query.freshness import notes_for_time
from analysis.query.lookup import kinds_with_role, past_holder_notes, spells_at_other_times
from analysis.query.object_search import Closeness, enclosing_groups, stand_ins
from analysis.query.search_terms import Sought, fragment_pattern, mac_spellings, parse_address_with_port, parse_sought
from analysis.query.selection import Selection, select
from analysis.query.span_sql import SPAN_SIZE, contains, huge, overlapping
from analysis.query.sql import Sql, in_, or_
from analysis.query.text_search import containing_text, in_search_column
from analysis.questions.declaration import question
from analysis.text.letter_case import fold, folded_sql
from analysis.text.phrases import counted, listed
from store.addresses import Span, format_address, parse_mac
from store.catalogue import Column, Kind, texts_of

_ALL_PORTS = 65535
_MAX_NAMED = 5


class _Search(NamedTuple):
    condition: Sql
    order: Sql


@question(examples=["find printer", "find 192.168.1.57 --at 5d", "find 32400"])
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
    notes = notes_for_time(context, selection, when)
    sought = parse_sought(text)
    if address_and_port := parse_address_with_port(text):
        sought = address_and_port[0]
        notes.insert(0, "Only the address was looked for. exposure takes an address with a port.")
    if not sought:
        search = _by_text(text)
    elif sought.is_port:
        search = _by_port(context, selection, when, sought, text)
    else:
        search = _by_address(context, select(context, controller).where, when, sought.span, text)

    def load(condition: Sql) -> tuple[list[Row], int]:
        where = selection.where.and_(condition)
        return load_entities(context, where, when, search.order, context.rows_for(limit), offset)

    things, total = load(search.condition)
    if not total and not sought and not fragment_pattern(text):
        # Parts such as ports are named after their device, so their names count only where nothing else matches.
        things, total = load(containing_text("name", text))
    kinds = context.snapshot.kinds
    for thing in things:
        thing["matched"] = _matched_field(kinds[thing["kind"]], thing, text, sought)
    past = []
    if sought and not sought.is_port and not offset:
        address = format_address(sought.span)
        if not any(thing.get("ip") == address for thing in things):
            past = past_holder_notes(context, selection.where, address, when)
    if not total and not past:
        past = _other_times_note(context, selection.where.and_(search.condition), when, sought)

    def brief(thing: Row) -> Row:
        declared, matched = kinds[thing["kind"]], thing["matched"]
        is_shown_anyway = matched == "name" or matched in brief_columns(declared)
        return context.place(thing) | {
            "kind": thing["kind"],
            "name": thing["name"],
            "matched": matched if is_shown_anyway else f"{matched}={thing[matched]}",
            "details": summary(context, declared, thing),
        }

    headline = f"{counted(total, 'match', 'matches')} for {text[:80]!r}{as_of(context, when)}."
    return Answer(headline, things, past + notes, brief, total, offset, whole_columns=("details",))


def _by_text(text: str) -> _Search:
    condition = in_search_column(text)
    # A MAC that is a key is also among what is searched, and one column is much quicker to test than two.
    if not parse_mac(text):
        condition = or_([Sql("key = ?", [text]), condition])
    wanted = fold(text)
    name = "lower(name)" if text.isascii() else folded_sql("name", wanted)
    return _Search(condition, Sql(f"{name} <> ?, NOT contains({name}, ?), {BY_NAME}", [wanted, wanted]))


def _by_address(context: Context, controller: Sql, at: datetime | None, span: Span, text: str) -> _Search:
    """An address may also be written in a name or a note."""
    is_written = Sql("name = ?", [text])
    if span.family == 4 and not span.size:
        address = format_address(span)
        whole_address = rf"(^|[^0-9.]){re.escape(address)}($|[^0-9.]|\.($|[^0-9]))"
        is_written = Sql("contains(search, ?) AND regexp_matches(search, ?)", [address, whole_address])
    return _by_span(span, is_written, _groups_around(context, span, controller, at))


def _by_port(context: Context, selection: Selection, at: datetime | None, port: Sought, text: str) -> _Search:
    groups = {}
    if context.snapshot.sizes["port_object"] or at:
        objects = stand_ins(context, {feed.controller for feed in selection.feeds}, at, port).values()
        groups = {one.entity_id: Closeness(_ALL_PORTS, 1) for one in objects if one.is_group}
    # Digits also occur inside every address, so apart from ports they are looked for in names alone.
    is_named = or_([Sql("contains(lower(name), ?)", [text.lower()]), Sql("key = ?", [text])])
    search = _by_span(port.span, is_named, groups)
    if not port.protocol:
        return search
    unfit = in_("entity_id", _of_other_protocols(context, selection.where, at, port))
    return search._replace(condition=Sql("true").and_(search.condition).and_(f"NOT ({unfit.text})", *unfit.parameters))


def _of_other_protocols(context: Context, where: Sql, at: datetime | None, port: Sought) -> list[int]:
    """Return the things that have the port only in another protocol. The stored spans do not say in which."""
    source = versions_at(where.and_(f"len({overlapping(port.span)}) > 0"), at)
    unfit = []
    for entity_id, kind, document in context.snapshot.rows(
        f"SELECT entity_id, kind, fields FROM {source.text}", source.parameters
    ):
        fields = json.loads(document)
        columns = [column.name for column in context.snapshot.kinds[kind].searchable if column.role == "ports"]
        has_port = any(port.is_in(value) for column in columns for value in texts_of(fields.get(column)))
        if not (has_port and port.fits_protocol(fields.get("protocol"))):
            unfit.append(entity_id)
    return unfit


def _by_span(span: Span, alternative: Sql, groups: dict[int, Closeness]) -> _Search:
    near = overlapping(span)
    # What contains the whole span comes first, smallest first; then what lies inside it, in address order.
    rank = f"CASE WHEN {contains(span)} THEN (0, {SPAN_SIZE}) ELSE (1, s.low) END"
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
    )


def _groups_around(context: Context, span: Span, controller: Sql, at: datetime | None) -> dict[int, Closeness]:
    if not context.snapshot.sizes["address_object"] and at is None:
        return {}
    return enclosing_groups(context, controller, at, span)


def _matched_field(kind: Kind, thing: Row, text: str, sought: Sought | None) -> str:
    """Return the name of the field by which the thing was found."""
    values = [(column, value) for column in kind.searchable for value in texts_of(thing[column.name])]
    if sought:
        return _field_with_span(kind, values, sought)
    spellings = [fold(text), *mac_spellings(text)]
    if fragment_pattern(text):
        spellings = [text.rstrip(".*x")]
    for column, value in values:
        if any(spelling in fold(value) for spelling in spellings):
            return column.name
    return "name" if fold(text) in fold(thing["name"]) and thing["name"] != thing["key"] else "key"


def _field_with_span(kind: Kind, values: list[tuple[Column, str]], sought: Sought) -> str:
    """A field that contains all that was sought goes before one that has a part, and a narrow one before a wide."""
    wanted = sought.span
    candidates = [
        (column.role == "text", span.low > wanted.low or span.high < wanted.high, span.size, number, column.name)
        for number, (column, value) in enumerate(values)
        if (column.role == "ports") == sought.is_port
        for span in sought.spans_in(value)
        if span.overlaps(wanted)
    ]
    if candidates:
        *_, name = min(candidates)
        return name
    is_named = sought.is_port and any(column.name == "name" and str(wanted.low) in value for column, value in values)
    return "members" if kind.name in ("address_object", "port_object") and not is_named else "name"


def _other_times_note(context: Context, where: Sql, at: datetime | None, sought: Sought | None) -> list[str]:
    # Most old versions are those of clients, and whether one had this very address is already known.
    if sought and not sought.is_port and not sought.span.size:
        where = where.and_in("kind", kinds_with_role(context, "address") - {"client"})
    names = [f"{spell.kind} {spell.name}" for spell in spells_at_other_times(context, where, at)]
    if not names:
        return []
    return [f"At other times there was: {listed(names, _MAX_NAMED)}. Ask history, or give `at`."]
