"""Finds the events of a window: the entries of all controllers' logs, and the upgrades that polls saw."""

from collections import Counter
from datetime import datetime, time, timedelta
from importlib.resources import files
from typing import NamedTuple

from analysis.answers.answer import Row
from analysis.answers.context import Context
from analysis.query.address_and_port_terms import parse_sought
from analysis.query.last_event_times import IS_UPGRADE
from analysis.query.selection import Selection
from analysis.query.sql_builder import NOTHING, Source, Sql, fetch
from analysis.query.text_search import mentions_word
from analysis.text.choices import choose
from analysis.text.letter_case import fold
from analysis.text.times import Window
from store.addresses import parse_mac
from store.errors import BadArgumentError

# From the least severe to the most.
SEVERITIES = ("info", "warning", "error", "critical")

_EVENTS_SQL = files("analysis.changes").joinpath("events.sql").read_text(encoding="utf-8")
_EVENTS = f"(WITH upgrade AS (FROM internal.change WHERE {IS_UPGRADE})\n{_EVENTS_SQL})"
# Clients joining, leaving and roaming.
_IS_ROUTINE = Sql("(severity = 'info' AND starts_with(type, 'client_'))")
_SEARCHED_COLUMNS = ("type", "subject", "subject_key", "actor", "message")
_MAX_WORDS = 12
# A search for one word of a group finds them all, because vendors word the same event differently.
_SYNONYMS = (("login", "logon", "signed in", "logged in", "admin_access"), ("reboot", "restart"))


class LoggedEvent(NamedTuple):
    """One event, as answers show it."""

    occurred_at: datetime
    controller: str
    site: str | None
    severity: str
    type: str
    subject: str | None
    actor: str | None
    message: str

    @property
    def place(self) -> Row:
        """Its controller and site, as `Context.place` and `Context.place_name` take them."""
        return {"controller": self.controller, "site": self.site}


class FoundEvents(NamedTuple):
    """A page of events, and counts of them all."""

    events: list[LoggedEvent]
    # Of all pages.
    by_severity: Counter[str]
    # How many routine events of clients were left out.
    routine_count: int


def find_events(
    context: Context,
    selection: Selection,
    window: Window,
    *,
    text: str = "",
    severity: str = "",
    limit: int = 0,
    offset: int = 0,
) -> FoundEvents:
    """Return the events that have every word of `text` and are at least as severe as `severity`, newest first.

    If neither is given, clients joining, leaving and roaming are only counted, unless the answer is for a script.
    """
    in_window = _events_within(selection, window)
    source = in_window
    for word in _words_of(text):
        source = source.and_(mentions_word(context, _SEARCHED_COLUMNS, in_window, *_spellings_of(word)))
    if severity:
        lowest = SEVERITIES.index(choose("severity", severity, SEVERITIES))
        source = source.and_(t"severity IN {SEVERITIES[lowest:]}")
    is_left_out = _IS_ROUTINE if context.is_for_display and not (text or severity) else NOTHING

    by_severity: Counter[str] = Counter()
    routine_count = 0
    counts = fetch(context.snapshot, t"SELECT {is_left_out}, severity, count(*) FROM {source} GROUP BY ALL")
    for is_routine, level, count in counts:
        if is_routine:
            routine_count += count
        else:
            by_severity[level] += count
    shown = source.and_(t"NOT {is_left_out}")
    rows = fetch(
        context.snapshot,
        t"SELECT occurred_at, controller, nullif(site, ''), severity, type, subject, actor, message "
        t"FROM {shown} ORDER BY occurred_at DESC, controller, site, key "
        t"LIMIT {context.row_limit(limit):sql} OFFSET {offset:sql}",
    )
    return FoundEvents([LoggedEvent(*row) for row in rows], by_severity, routine_count)


def event_types(context: Context, selection: Selection, window: Window) -> list[str]:
    """Return the types of event that occur in the window, in alphabetical order."""
    source = _events_within(selection, window)
    return [name for (name,) in fetch(context.snapshot, t"SELECT DISTINCT type FROM {source} ORDER BY type")]


def oldest_event_times(context: Context) -> dict[str, datetime]:
    """Return the time of each controller's oldest stored event."""
    return dict(fetch(context.snapshot, t"SELECT controller, min(occurred_at) FROM internal.event GROUP BY controller"))


def _events_within(selection: Selection, window: Window) -> Source:
    """Return the selection's events in the window."""
    # A window normally excludes its start and includes its end. At midnight, the shift turns that round.
    shifted = Window(_just_before_midnight(window.start), _just_before_midnight(window.end))
    return selection.feed_where.and_within("occurred_at", shifted).over(_EVENTS)


def _just_before_midnight(edge: datetime | None) -> datetime | None:
    """Return a window's edge, moved back by an instant if it is at local midnight.

    An event at midnight, as a scheduled job's is, belongs to the day that begins and not to the one that ends.
    """
    if edge and edge.astimezone().time() == time():
        return edge - timedelta(microseconds=1)
    return edge


def _words_of(text: str) -> list[str]:
    """Return the words to search for. A MAC, a range or a port is one word, even if it is written with spaces."""
    if parse_mac(text) or parse_sought(text):
        return [text]
    words = list(dict.fromkeys(fold(text).split()))
    if len(words) > _MAX_WORDS:
        raise BadArgumentError(f"text takes at most {_MAX_WORDS} words, all of which must occur.")
    return words


def _spellings_of(word: str) -> tuple[str, ...]:
    """Return the texts that count as a match for a word: its singular, and the synonyms of that."""
    # Short words such as "dns" and "ips" are not taken for plurals.
    singular = word.removesuffix("s") if word.isalpha() and len(word) > 4 else word
    for synonyms in _SYNONYMS:
        if singular in synonyms:
            return synonyms
    return (singular,)
