from datetime import time, timedelta
from typing import Annotated

from analysis.answers.question import Answer, Context, Controller, Limit, Offset, Row, Since, Site, Until
from analysis.query.event_times import IS_UPGRADE
from analysis.query.freshness import freshness_notes, require_collected
from analysis.query.search_terms import parse_sought
from analysis.query.selection import Selection, select
from analysis.query.sql import Sql
from analysis.query.text_search import mentioning
from analysis.questions.declaration import question
from analysis.text.letter_case import fold
from analysis.text.phrases import choose, counted, listed
from analysis.text.times import Window, format_time, parse_window
from store.addresses import parse_mac
from store.errors import BadArgumentError

_SEVERITIES = ("info", "warning", "error", "critical")
_COLUMNS = ("occurred_at", "controller", "site", "severity", "type", "subject", "actor", "message")
_SEARCHED = ("type", "subject", "subject_key", "actor", "message")
_MAX_WORDS = 12
_SYNONYMS = (("login", "logon", "signed in", "logged in", "admin_access"), ("reboot", "restart"))
_IS_ROUTINE = "(severity = 'info' AND starts_with(type, 'client_'))"

# Not every controller logs its own upgrade, so what the polls saw of one stands beside the logs.
_EVENTS = f"""(
    SELECT occurred_at, e.controller, e.site, severity, type, coalesce(n.name, subject_name, subject_key) AS subject,
        subject_key, actor, message, subject_kind AS kind, e.key
    FROM internal.event e LEFT JOIN (
        SELECT controller, site, key, arg_min(name, entity_id) AS name FROM internal.identity
        WHERE kind = 'device' GROUP BY ALL
    ) n ON (n.controller, n.site, n.key) = (e.controller, e.site, subject_key)
    UNION ALL
    SELECT observed_at, controller, site, 'info', 'upgrade', name, key, NULL,
        concat('The ', field, ' changed from ', old_value, ' to ', new_value, ', by the time of this poll.'), kind, key
    FROM internal.change WHERE {IS_UPGRADE}
)"""


@question(examples=["events --severity warning", "events 7d --text reboot"])
def events(
    context: Context,
    since: Since = "",
    until: Until = "",
    text: Annotated[str, "Words in the type, subject, actor or message, such as reboot, upgrade or deployment."] = "",
    severity: Annotated[str, "At least: info (lists everything), warning, error or critical."] = "",
    controller: Controller = "",
    site: Site = "",
    limit: Limit = 0,
    offset: Offset = 0,
) -> Answer:
    """All controllers' logs, alerts, admin activity, deployments, upgrades and reboots on one clock, newest first."""
    window = parse_window(since, until, context.now, timedelta(days=1))
    selection = select(context, controller, site)
    logs = selection.about({feed.kind for feed in selection.feeds} - context.snapshot.kinds.keys())
    require_collected(context, selection, None)
    in_window = where = _within(selection, window)
    for word in _words_of(text):
        where = where.and_(mentioning(context, _SEARCHED, in_window.over(_EVENTS), *_spellings_of(word)))
    if severity:
        least = _SEVERITIES.index(choose("severity", severity, _SEVERITIES))
        where = where.and_("severity IN ?", _SEVERITIES[least:])
    is_left_out = _IS_ROUTINE if context.is_for_reading and not (text or severity) else "false"
    tally = context.snapshot.rows(
        f"SELECT {is_left_out}, severity, count(*) FROM {_EVENTS} WHERE {where.text} GROUP BY ALL", where.parameters
    )
    counts = {level: count for is_routine, level, count in tally if not is_routine}
    total = sum(counts.values())
    found = context.snapshot.rows(
        f"SELECT {', '.join(_COLUMNS)} FROM {_EVENTS} WHERE {where.text} AND NOT {is_left_out} "
        f"ORDER BY occurred_at DESC, controller, site, key LIMIT {context.rows_for(limit):d} OFFSET {offset:d}",
        where.parameters,
    )
    rows = [dict(zip(_COLUMNS, row, strict=True)) | {"site": row[2] or None} for row in found]

    notes = []
    if routine := sum(count for is_routine, _, count in tally if is_routine):
        notes.append(f"{routine} more are of clients joining, leaving and roaming (severity=info lists them).")
    if text and not total:
        notes += _types_note(context, in_window)
    notes += _reach_notes(context, logs, window) + freshness_notes(context, logs)

    def brief(row: Row) -> Row:
        return row | context.place(row)

    parts = ", ".join(f"{counts[level]} {level}" for level in reversed(_SEVERITIES) if level in counts)
    subject = f"{counted(total, 'event')}{f' with {text[:80]!r}' if text else ''}"
    return Answer(
        f"{subject} {window.describe(context.now)}{f': {parts}' if parts else ''}.", rows, notes, brief, total, offset
    )


def _within(selection: Selection, window: Window) -> Sql:
    """An entry at midnight, as a scheduled job's is, belongs to the day that begins and not to the one that ends."""
    edges = (
        edge - timedelta(microseconds=1) if edge and edge.astimezone().time() == time() else edge for edge in window
    )
    return selection.feed_where.and_within("occurred_at", Window(*edges))


def _words_of(text: str) -> list[str]:
    """A MAC, a range or a port may be written with spaces."""
    if parse_mac(text) or parse_sought(text):
        return [text]
    words = list(dict.fromkeys(fold(text).split()))
    if len(words) > _MAX_WORDS:
        raise BadArgumentError(f"text takes at most {_MAX_WORDS} words, all of which must occur.")
    return words


def _spellings_of(word: str) -> tuple[str, ...]:
    stem = word.removesuffix("s") if word.isalpha() and len(word) > 4 else word
    return next((group for group in _SYNONYMS if stem in group), (stem,))


def _types_note(context: Context, where: Sql) -> list[str]:
    types = context.snapshot.rows(
        f"SELECT DISTINCT type FROM {_EVENTS} WHERE {where.text} ORDER BY 1", where.parameters
    )
    return [f"Types in this window: {listed((name for (name,) in types), 20)}."] if types else []


def _reach_notes(context: Context, logs: Selection, window: Window) -> list[str]:
    """A log is read back from the first poll for as far as its controller has kept it."""
    baselines = {
        feed.controller: feed.first_good_at
        for feed in sorted(logs.feeds, key=lambda feed: feed.first_good_at or context.now)
        if feed.first_good_at and window.start and feed.first_good_at > window.start
    }
    if not baselines:
        return []
    oldest = {
        name: format_time(at, context.now)
        for name, at in context.snapshot.rows("SELECT controller, min(occurred_at) FROM internal.event GROUP BY 1")
    }
    reach = (
        f"{name} began {format_time(at, context.now)}, oldest entry {oldest.get(name, 'none')}"
        for name, at in sorted(baselines.items())
    )
    return [f"Not collected before the first poll, but for what each log still held: {listed(reach, 5)}."]
