"""The question `find`: search every kind for a text, a MAC, an address or a port."""

from datetime import datetime
from typing import Annotated

from analysis.answers.answer import Answer, Row
from analysis.answers.arguments import At, Controller, Limit, Offset, OneKind, Site
from analysis.answers.context import Context
from analysis.query.address_and_port_terms import Sought, parse_address_with_port, parse_sought
from analysis.query.entity_rows import brief_columns, summary_line
from analysis.query.entity_search import load_matches, search_for_address, search_for_port, search_for_text
from analysis.query.freshness import notes_for_time
from analysis.query.matched_column import matched_column
from analysis.query.matches_at_other_times import kinds_with_addresses, matches_at_other_times, past_holder_notes
from analysis.query.point_in_time import as_of, parse_at
from analysis.query.selection import select
from analysis.query.sql_builder import Sql
from analysis.questions.declaration import question
from analysis.text.lists import format_list_in_summary, readable_summary
from analysis.text.phrases import counted, listed
from store.addresses import format_address

_MAX_NAMES_IN_A_NOTE = 5


@question(
    summary="Search everything by name, MAC, address or port.",
    examples=["find printer", "find 192.168.1.57 --at 5d", "find 32400"],
)
def find(
    context: Context,
    text: Annotated[
        str,
        "Part of a name, a MAC in any spelling, an IP, a CIDR or a port.",
        "Look for this. It may be part of a name, a MAC in any spelling, an IP address, a network such as "
        "10.0.0.0/24, or a port such as 443 or tcp/443.",
    ],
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
    # The addresses or ports that the text stands for; None for anything else, such as a name.
    sought = parse_sought(text)
    if address_and_port := parse_address_with_port(text):
        sought, _port = address_and_port
        notes.insert(0, "Only the address was looked for. exposure takes an address with a port.")

    if not sought:
        search = search_for_text(text)
    elif sought.is_port:
        search = search_for_port(context, selection, when, sought, text)
    else:
        # A group may hold the address through objects of other sites, whatever is selected.
        search = search_for_address(context, select(context, controller).where, when, sought.span, text)
    rows, total = load_matches(context, search, selection.where, when, context.row_limit(limit), offset)
    for row in rows:
        row["matched"] = matched_column(context.snapshot.kinds[row["kind"]], row, text, sought)

    # If no row holds the address, say who held it at other times. If nothing at all matches, say what once did.
    history_notes = []
    if sought and not sought.is_port and not offset:
        address = format_address(sought.span)
        if not any(row.get("ip") == address for row in rows):
            history_notes = past_holder_notes(context, selection.where, address, when)
    if not total and not history_notes:
        history_notes = _other_times_notes(context, selection.where.and_(search.condition), when, sought)
    return Answer(
        f"{counted(total, 'match', 'matches')} for {text[:80]!r}{as_of(context, when)}.",
        rows,
        history_notes + notes,
        brief=lambda row: _brief(context, row),
        total=total,
        offset=offset,
        whole_columns=("details",),
    )


def _brief(context: Context, row: Row) -> Row:
    """Return what a person reads of a match. The matched column comes with its value, unless that is shown anyway."""
    kind = context.snapshot.kinds[row["kind"]]
    # The name of the column in which the text was found.
    matched = row["matched"]
    if matched != "name" and matched not in brief_columns(kind):
        value = row[matched]
        matched = f"{matched}={format_list_in_summary(value) if isinstance(value, list) else value}"
    details = summary_line(context, kind, row)
    return context.place(row) | {
        "kind": row["kind"],
        "name": row["name"],
        "matched": matched,
        "details": readable_summary(details, kind) if details else None,
    }


def _other_times_notes(context: Context, where: Sql, at: datetime | None, sought: Sought | None) -> list[str]:
    """Return a note that names what matched at other times, if anything did."""
    # For a single address (size 0), clients are skipped. They make up most old versions, and `find` has already
    # looked for the address's past holders.
    if sought and not sought.is_port and sought.span.size == 0:
        where = where.and_in("kind", kinds_with_addresses(context) - {"client"})
    names = [f"{match.kind} {match.name}" for match in matches_at_other_times(context, where, at)]
    if not names:
        return []
    return [f"At other times there was: {listed(names, _MAX_NAMES_IN_A_NOTE)}. Ask history, or give `at`."]
