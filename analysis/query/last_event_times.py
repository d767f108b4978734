"""The times `last upgrade`, `last reboot` and `last deployment`, which only the store can tell."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from analysis.answers.context import Context
from analysis.query.selection import Selection, select
from analysis.query.sql_builder import Sql, fetch, in_, or_
from analysis.text.phrases import listed
from analysis.text.times import event_named_by, format_time
from store.errors import NothingKnownError

if TYPE_CHECKING:
    from analysis.vendors import Vendor

TIME_ARGUMENTS = ("since", "until", "at")
# An SQL condition on `internal.change`: the changes by which polls see an upgrade.
IS_UPGRADE = (
    "category = 'state' AND significance = 'notable' AND kind IN ('system', 'device') "
    "AND field IN ('version', 'os_version', 'firmware')"
)
# A window leaves out the moment at which it starts, so it must start this much before an event to hold it.
_INSTANT = timedelta(microseconds=1)


class _Occurrence(NamedTuple):
    """An upgrade, a reboot or a deployment, with a moment at which it had not yet happened."""

    just_before: datetime
    controller: str
    # The key of the device that it happened to. None for the controller itself.
    subject_key: str | None
    description: str


def resolve_event_times(context: Context, arguments: dict[str, Any]) -> list[str]:
    """Replace each time argument that names an event by its time, and return notes that say which events those are.

    `arguments` is changed in place: {"since": "last upgrade"} becomes {"since": "2027-01-07T14:50:17+00:00"}.
    """
    controller = arguments.get("controller", "")
    site = arguments.get("site", "")
    notes = []
    for name in TIME_ARGUMENTS:
        if name in arguments:
            time, new_notes = resolve_event_time(context, arguments[name], controller, site)
            arguments[name] = time
            notes += new_notes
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
    """Return the newest upgrade that was logged, or that a poll saw.

    The result's time is one at which the upgrade had not yet happened: just before its entry in the log or, if it has
    none, the poll before the one that saw the new version.
    """
    is_upgrade = _type_matches_vendor_pattern(context, lambda vendor: vendor.upgrade_events)
    logged = _newest_logged(context, selection.feed_where.and_(is_upgrade))

    where = selection.feed_where.and_(IS_UPGRADE).and_("old_value IS NOT NULL AND new_value IS NOT NULL")
    query = t"""
        SELECT least(latest_at, observed_at), earliest_at, controller, if(kind = 'device', key, NULL),
            concat(name, ' went from ', old_value, ' to ', new_value, '.')
        FROM internal.change WHERE {where}
        ORDER BY observed_at DESC, earliest_at, name LIMIT 1"""
    polled = fetch(context.snapshot, query)
    if not polled:
        return logged

    # The upgrade that a poll saw happened between `earliest_at` and `latest_at`.
    [(latest_at, earliest_at, controller, subject_key, description)] = polled
    before_it_was_seen = latest_at - _INSTANT
    # An entry from before that time is about an earlier upgrade.
    if not logged or logged.just_before < earliest_at:
        return _Occurrence(min(earliest_at, before_it_was_seen), controller, subject_key, description)
    # The entry is dated after `earliest_at`, so it is the answer, even if it is about another device.
    if (logged.controller, logged.subject_key) == (controller, subject_key):
        # Both are the same upgrade. The entry may be dated after the poll that saw the new version, so the earlier
        # of the two times is taken.
        return logged._replace(just_before=min(logged.just_before, before_it_was_seen))
    return logged


def _newest_reboot(context: Context, selection: Selection) -> _Occurrence | None:
    """Return the newest reboot that a controller logged, or that the store inferred from an uptime."""
    is_reboot = or_(
        [Sql("type = 'reboot'"), _type_matches_vendor_pattern(context, lambda vendor: vendor.reboot_events)]
    )
    return _newest_logged(context, selection.feed_where.and_(is_reboot))


def _newest_deployment(context: Context, selection: Selection) -> _Occurrence | None:
    """Return the newest deployment that is filed in a selected domain, or that went to one of the selected firewalls.

    A deployment's event names its firewalls in its attributes, as {"devices": ["edge-1", "edge-2"]}.
    """
    firewall_names_sql = t"""
        SELECT list(name) FROM internal.identity AS device
        WHERE ({selection.where}) AND kind = 'device' AND device.controller = event.controller"""
    reaches_a_firewall = t"list_has_any(attributes->>'$.devices[*]', ({firewall_names_sql}))"
    where = Sql("type = 'deployment'").and_(t"({selection.feed_where}) OR {reaches_a_firewall}")
    return _newest_logged(context, where)


def _type_matches_vendor_pattern(context: Context, pattern_of: Callable[[Vendor], str]) -> Sql:
    """Return a condition that an event's type matches the regular expression of its controller's vendor."""
    controllers_by_pattern = defaultdict(list)
    for controller in context.snapshot.controller_types:
        if pattern := pattern_of(context.vendor(controller)):
            controllers_by_pattern[pattern].append(controller)
    return or_(
        in_("controller", controllers).and_(t"regexp_full_match(type, {pattern})")
        for pattern, controllers in controllers_by_pattern.items()
    )


def _newest_logged(context: Context, where: Sql) -> _Occurrence | None:
    """Return the newest event that meets a condition, in which the table is called `event`."""
    where = where.and_(t"occurred_at <= {context.now}")
    query = t"""
        SELECT occurred_at, controller, subject_key, message, (
            SELECT min(name) FROM internal.identity AS subject
            WHERE (subject.controller, subject.site, subject.key) = (newest.controller, newest.site, newest.subject_key)
        )
        FROM (FROM internal.event AS event WHERE {where} ORDER BY occurred_at DESC, key LIMIT 1) AS newest"""
    found = fetch(context.snapshot, query)
    if not found:
        return None
    [(occurred_at, controller, subject_key, message, subject)] = found
    if subject and subject not in message:
        message = f"{subject}: {message}"
    # A window leaves out the moment at which it starts, so it must start just before the event to hold it.
    return _Occurrence(occurred_at - _INSTANT, controller, subject_key, message)


_FINDERS: dict[str, Callable[[Context, Selection], _Occurrence | None]] = {
    "upgrade": _newest_upgrade,
    "reboot": _newest_reboot,
    "deployment": _newest_deployment,
}
