import re
from typing import Annotated, NamedTuple

from store.addresses import Span, address_span, parse_mac, port_spans
from store.catalogue import Kind, texts_of
from store.questions.asking import (
    Answer,
    At,
    Context,
    Controller,
    Limit,
    Offset,
    OneKind,
    Row,
    Site,
    counted,
    listed,
)
from store.questions.coverage import moment_notes
from store.questions.selection import Sql, select
from store.questions.things import BY_NAME, as_of, load_things, parse_moment, summary

_PORT = re.compile(r"(?:port ?|(?:tcp|udp)[ /:]?|:)?([0-9]{1,5}(?:-[0-9]{1,5})?)(?:/(?:tcp|udp))?")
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
    """Search everything, now or at a past time. An address gives whatever holds or points at it, then the
    networks that contain it, smallest first. A client that is offline shows the address that it last held.
    """
    moment = parse_moment(context, at)
    selection = select(context, controller, site, kind)
    notes = moment_notes(context, selection, moment)
    search = _search_for(text)
    where = selection.where.also(search.condition.text, *search.condition.parameters)
    things, total = load_things(context, where, moment, search.order, context.rows_for(limit), offset)
    kinds = context.snapshot.kinds
    for thing in things:
        thing["matched"] = _matched_field(kinds[thing["kind"]], thing, search)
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

    headline = f"{counted(total, 'match', 'matches')} for {text[:80]!r}{as_of(context, moment)}."
    return Answer(headline, things, notes, brief, total, offset)


def _search_for(text: str) -> _Search:
    folded = text.casefold()
    if span := address_span(text):
        return _by_span(span, Sql("name = ?", [text]))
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
        Sql(f"key = ? OR {contains}", [text, *needles]),
        Sql(f"lower(name) <> ?, NOT contains(lower(name), ?), {BY_NAME}", [text.lower()] * 2),
        needles,
    )


def _by_span(span: Span, alternative: Sql) -> _Search:
    low, high = f"'{span.low:d}'::UHUGEINT", f"'{span.high:d}'::UHUGEINT"
    overlapping = f"list_filter(spans, lambda s: s.family = {span.family:d} AND s.low <= {high} AND s.high >= {low})"
    # What contains the whole span comes first, smallest first; then what lies inside it, in address order.
    rank = f"CASE WHEN s.low <= {low} AND s.high >= {high} THEN (0, s.high - s.low) ELSE (1, s.low) END"
    return _Search(
        Sql(f"len({overlapping}) > 0 OR {alternative.text}", alternative.parameters),
        Sql(f"list_min(list_transform({overlapping}, lambda s: {rank})), (fields->>'online') = 'true' DESC, {BY_NAME}"),
        span=span,
    )


def _matched_field(kind: Kind, thing: Row, search: _Search) -> str:
    sizes = {}
    for column in kind.searchable:
        for value in texts_of(thing[column.name]):
            if any(needle in value.casefold() for needle in search.needles):
                return column.name
            if wanted := search.span:
                spans = port_spans(value) if column.role == "ports" else [address_span(value)]
                for span in filter(None, spans if column.role != "text" else ()):
                    if span.family == wanted.family and span.low <= wanted.high and span.high >= wanted.low:
                        sizes[column.name] = (span.low > wanted.low or span.high < wanted.high, span.high - span.low)
    return min(sizes, key=sizes.__getitem__, default="name" if search.span else "key")


def _elsewhen_note(context: Context, where: Sql, text: str) -> list[str]:
    where = where.also("contains(lower(name), lower(?)) OR key = ?", text, parse_mac(text) or text)
    others = context.snapshot.rows(
        f"SELECT kind || ' ' || name FROM internal.identity WHERE {where.text} LIMIT 50", where.parameters
    )
    if not others:
        return []
    return [f"At other times there was: {listed((name for (name,) in others), 5)}. Ask history, or give `at`."]
