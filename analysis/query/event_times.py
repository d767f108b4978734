"""The times `last upgrade`, `last reboot` and `last deployment`, which only the store can tell."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from analysis.answers.question import Context
from analysis.query.selection import Selection, select
from analysis.query.sql import Sql
from analysis.text.phrases import listed
from analysis.text.times import event_named_by, format_time
from store.errors import NothingKnownError

TIME_ARGUMENTS = ("since", "until", "at")
# The changes by which polls see an upgrade.
IS_UPGRADE = (
    "category = 'state' AND significance = 'notable' AND kind IN ('system', 'device') "
    "AND field IN ('version', 'os_version', 'firmware')"
)
_IS_LOGGED_UPGRADE = r"regexp_full_match(type, '(device|network|console)_updated(_v?\d+)?|evt_[a-z]+_upgraded')"
_IS_REBOOT = r"regexp_full_match(type, 'reboot|device_restarted(_v?\d+)?|evt_[a-z]+_restarted(unknown)?')"
# A window leaves out the moment at which it starts.
_INSTANT = timedelta(microseconds=1)


class _Occurrence(NamedTuple):
    """An event, with a moment at which it had not yet happened."""

    just_before: datetime
    controller: str
    subject_key: str | None
    description: str


def resolve_event_times(context: Context, arguments: dict[str, Any]) -> list[str]:
    """Replace each time argument that names an event by its time, and return notes that say which events those are."""
    controller = arguments.get("controller", "")
    site = arguments.get("site", "")
    notes = []
    for name in TIME_ARGUMENTS:
        if name in arguments:
            arguments[name], found = resolve_event_time(context, arguments[name], controller, site)
            notes += found
    return list(dict.fromkeys(notes))


def resolve_event_time(context: Context, text: str, controller: str = "", site: str = "") -> tuple[str, list[str]]:
    """Return a time argument with an event replaced by its time in ISO 8601, and a note that says which event it is.

    Any other time comes back as it is, without a note.
    """
    event = event_named_by(text)
    if not event:
        return text, []
    selection = select(context, controller, site)
    newest = _FINDERS[event](context, selection)
    if not newest:
        scope = listed(sorted({feed.controller for feed in selection.feeds}), 10)
        if site:
            scope += f", site {site[:80]}"
        raise NothingKnownError(f"No {event} is recorded for {scope}, so `last {event}` is no time. Give a time.")
    shown = format_time(newest.just_before, context.now)
    note = f"`last {event}` is {shown}, just before this on {newest.controller}: {newest.description[:200]}"
    return newest.just_before.isoformat(), [note]


def _newest_upgrade(context: Context, selection: Selection) -> _Occurrence | None:
    """The log has the time of an upgrade. Without it, the last time known to be earlier is the poll before."""
    logged = _newest_logged(context, selection.feed_where.and_(_IS_LOGGED_UPGRADE))
    where = selection.feed_where.and_(IS_UPGRADE).and_("old_value IS NOT NULL AND new_value IS NOT NULL")
    polled = context.snapshot.rows(
        "SELECT least(latest_at, observed_at), earliest_at, controller, if(kind = 'device', key, NULL), "
        "concat(name, ' went from ', old_value, ' to ', new_value, '.') "
        f"FROM internal.change WHERE {where.text} ORDER BY observed_at DESC, earliest_at, name LIMIT 1",
        where.parameters,
    )
    if not polled:
        return logged
    [(latest_at, earliest_at, controller, subject_key, description)] = polled
    before_it_was_seen = latest_at - _INSTANT
    if not logged or logged.just_before < earliest_at:
        return _Occurrence(min(earliest_at, before_it_was_seen), controller, subject_key, description)
    if (logged.controller, logged.subject_key) == (controller, subject_key):
        # The entry may be written, or dated, after the poll that saw the new version.
        return logged._replace(just_before=min(logged.just_before, before_it_was_seen))
    return logged


def _newest_reboot(context: Context, selection: Selection) -> _Occurrence | None:
    return _newest_logged(context, selection.feed_where.and_(_IS_REBOOT))


def _newest_deployment(context: Context, selection: Selection) -> _Occurrence | None:
    """A job is filed in one domain, but counts in every domain that has one of its firewalls."""
    firewalls = selection.where.and_("kind = 'device'")
    reaches_a_firewall = (
        "list_has_any(attributes->>'$.devices[*]', "
        f"(SELECT list(name) FROM internal.identity i WHERE {firewalls.text} AND i.controller = e.controller))"
    )
    where = Sql("type = 'deployment'").and_(
        f"({selection.feed_where.text}) OR {reaches_a_firewall}",
        *selection.feed_where.parameters,
        *firewalls.parameters,
    )
    return _newest_logged(context, where)


def _newest_logged(context: Context, where: Sql) -> _Occurrence | None:
    where = where.and_("occurred_at <= ?", context.now)
    found = context.snapshot.rows(
        "SELECT occurred_at, controller, subject_key, message, (SELECT min(name) FROM internal.identity i "
        "WHERE (i.controller, i.site, i.key) = (n.controller, n.site, n.subject_key)) "
        f"FROM (FROM internal.event e WHERE {where.text} ORDER BY occurred_at DESC, key LIMIT 1) n",
        where.parameters,
    )
    if not found:
        return None
    [(occurred_at, controller, subject_key, message, subject)] = found
    if subject and subject not in message:
        message = f"{subject}: {message}"
    return _Occurrence(occurred_at - _INSTANT, controller, subject_key, message)


_FINDERS: dict[str, Callable[[Context, Selection], _Occurrence | None]] = {
    "upgrade": _newest_upgrade,
    "reboot": _newest_reboot,
    "deployment": _newest_deployment,
}
