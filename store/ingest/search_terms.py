"""Works out the text and the ranges by which `find` searches a version, so that it need not parse any JSON."""

from typing import Any, NamedTuple

from store.addresses import Span, address_span, port_spans
from store.catalogue import Kind, texts_of
from store.ingest.listing import Fields


class SearchTerms(NamedTuple):
    """The values of a version's columns `search` and `spans`."""

    # The searchable texts, one a line, in lower case.
    text: str
    # The ranges of addresses and of ports: {"field": "ports", "family": 0, "low": "80", "high": "90", "mask": 0}.
    spans: list[dict[str, Any]]


def search_terms(kind: Kind, key: str, fields: Fields) -> SearchTerms:
    """Return what an entity with these fields can be found by.

    That is one text, with a line for each searchable value, and the ranges of the addresses and ports among them.
    """
    texts = []
    spans = []
    for column in kind.searchable:
        for text in texts_of(fields.get(column.name)):
            texts.append(text)
            if column.role == "ports":
                spans += [_stored_span(column.name, span) for span in port_spans(text)]
            elif column.role == "address" and (span := address_span(text)):
                spans.append(_stored_span(column.name, span))
    # An entity without a name is shown under its key, and so must be found by it.
    if kind.columns["name"].role and kind.label(key, fields) == key:
        texts.append(key)
    return SearchTerms("\n".join(dict.fromkeys(texts)).casefold(), spans)


def _stored_span(column: str, span: Span) -> dict[str, Any]:
    """Return a column's range as it is stored."""
    # As text, because the appender gives a list's numbers one type, and none holds both 0 and the top of IPv6.
    return {"field": column, "family": span.family, "low": str(span.low), "high": str(span.high), "mask": span.mask}
