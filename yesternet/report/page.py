"""Gathers the sections of the report, and returns the page."""

from dataclasses import replace
from datetime import timedelta

from markupsafe import Markup

from analysis.answers.context import Context
from analysis.changes.change import Change
from analysis.changes.wording import hidden_value_notes
from analysis.query.freshness import require_collected, window_notes
from analysis.query.last_event_times import resolve_event_time
from analysis.query.selection import select, sites_by_name
from analysis.questions.what_changed import unseen_changes
from analysis.text.phrases import listed
from analysis.text.times import Window, format_time, parse_window
from store.errors import BadArgumentError
from yesternet.report.edits import edits_of
from yesternet.report.findings import findings_of
from yesternet.report.measurements import capacity_of, traffic_of
from yesternet.report.scope import Scope
from yesternet.report.templating import render_page
from yesternet.report.time_axis import TimeAxis
from yesternet.report.timeline import entries_of, lanes_of
from yesternet.report.topology import topology_of

# Every page has this, so that a later report can tell that it may replace the file.
SIGNATURE = '<meta name="generator" content="Yesternet">'

_USUAL_WINDOW = timedelta(days=1)
_MAX_BLIND_SPOTS = 50
_MAX_NAMES_IN_TITLE = 8


def render_report(context: Context, since: str = "", until: str = "", controller: str = "", site: str = "") -> str:
    """Return the report as HTML. The arguments are as the user typed them."""
    now = context.now
    window, time_notes = _parse_times(context, since, until, controller, site)
    scope = _scope_of(context, window, controller, site)
    # The extra microsecond keeps the axis from having no length.
    axis = TimeAxis(window.start or now, (window.end or now) + timedelta(microseconds=1))

    changes = _changes_of(scope)
    config_changes = [change for change in changes if change.category == "config"]
    entries = entries_of(scope, changes)
    # The last note is always the one about the age of the data.
    *blind_spot_notes, age_note = window_notes(context, scope.selection, window.start, window.end, _MAX_BLIND_SPOTS)

    return render_page(
        signature=Markup(SIGNATURE),
        subject=_subject(scope),
        start=format_time(axis.start, now),
        end=format_time(axis.end, now),
        is_current=window.end is None,
        is_of_chosen_sites=bool(site),
        age_note=age_note,
        time_notes=time_notes,
        axis=axis,
        lanes=lanes_of(scope, entries, axis),
        other_events=[entry for entry in entries if entry.category != "config"],
        config_change_count=len(config_changes),
        edits=edits_of(scope.context, config_changes),
        edit_notes=hidden_value_notes(config_changes),
        findings=findings_of(scope),
        blind_spot_notes=blind_spot_notes,
        topology=topology_of(scope, changes),
        traffic=traffic_of(scope, axis),
        capacity=capacity_of(scope, axis),
        place_name=context.place_name,
    )


def _parse_times(context: Context, since: str, until: str, controller: str, site: str) -> tuple[Window, list[str]]:
    """Return the report's window, and notes that say when such times as `last upgrade` were."""
    since, since_notes = resolve_event_time(context, since, controller, site)
    until, until_notes = resolve_event_time(context, until, controller, site)
    window = parse_window(since, until, context.now, _USUAL_WINDOW)
    # An end of None is how the sections know that the report runs up to now.
    if window.end and window.end >= context.now:
        window = Window(window.start, None)
    return window, since_notes + until_notes


def _scope_of(context: Context, window: Window, controller: str, site: str) -> Scope:
    """Return what the report covers. It may go to one customer, so nothing in it can reach another controller."""
    selection = select(context, controller, site)
    require_collected(context, selection, window.end)
    controllers = sorted({feed.controller for feed in selection.feeds})
    if site and not controller:
        _refuse_shared_site_names(context, site)
    return Scope(replace(context, confined_to=tuple(controllers)), window, controller, site)


def _refuse_shared_site_names(context: Context, site: str) -> None:
    """Raise an error if two controllers each have a site by one of the names asked for.

    `site` is the argument as typed, and may list several names. Two sites called "Default" may belong to different
    customers, so they must not land in one report by accident.
    """
    # The "" is the controller: all of them are searched.
    for name, sites in sites_by_name(context, "", site).items():
        controllers = sorted({site_key.controller for site_key in sites})
        if len(controllers) > 1:
            raise BadArgumentError(
                f"{listed(controllers, 10)} each have a site {name[:80]!r}. Give the controller too."
            )


def _subject(scope: Scope) -> str:
    """Return the controllers and the sites, as the page's title names them."""
    controllers = listed(scope.context.confined_to, _MAX_NAMES_IN_TITLE)
    if not scope.site:
        return controllers
    names = list(sites_by_name(scope.context, scope.controller, scope.site))
    noun = "site" if len(names) == 1 else "sites"
    return f"{controllers}, {noun} {listed(names, _MAX_NAMES_IN_TITLE)}"


def _changes_of(scope: Scope) -> list[Change]:
    """Return the scope's changes, and the configuration changes of the sites that it inherits from.

    A site inherits as an FMC domain does from those above it. The changes are those that were made in the window, and
    those made earlier but first seen in it, so that no change falls between two reports.
    """
    changes = list(unseen_changes(scope.context, scope.window, scope.controller, scope.site).changes)
    for parent in scope.parent_scopes():
        inherited = unseen_changes(parent.context, parent.window, parent.controller, parent.site).changes
        changes += [change for change in inherited if change.category == "config"]
    return changes
