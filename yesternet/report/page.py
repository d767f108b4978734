"""Puts the page together. Its templates escape every value."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from analysis.answers.cells import printable
from analysis.answers.question import Context
from analysis.changes.rows import hidden_value_note, shortened
from analysis.query.event_times import resolve_event_time
from analysis.query.freshness import require_collected, window_notes
from analysis.query.selection import select
from analysis.text.phrases import counted, listed
from analysis.text.times import format_time, parse_window
from store.errors import BadArgumentError
from yesternet.report.charts import TimeAxis, capacity, traffic
from yesternet.report.edits import edits_of
from yesternet.report.findings import findings_of
from yesternet.report.scope import Scope
from yesternet.report.timeline import entries_of, lanes_of, most_telling
from yesternet.report.topology import topology_of

# Every page has this, so that a later report can tell that it may replace the file.
SIGNATURE = '<meta name="generator" content="Yesternet">'
_MOST_BLIND_SPOTS = 50


def render_report(context: Context, since: str = "", until: str = "", controller: str = "", site: str = "") -> str:
    now = context.now
    since, since_notes = resolve_event_time(context, since, controller, site)
    until, until_notes = resolve_event_time(context, until, controller, site)
    window = parse_window(since, until, now, timedelta(days=1))
    window = window._replace(end=None) if window.end and window.end >= now else window
    selection = select(context, controller, site)
    require_collected(context, selection, window.end)
    controllers = sorted({feed.controller for feed in selection.feeds})
    if site and not controller and len(controllers) > 1:
        raise BadArgumentError(f"{listed(controllers, 10)} each have a site {site[:80]!r}. Give the controller too.")
    scope = Scope(replace(context, confined_to=tuple(controllers)), window, controller, site)
    axis = TimeAxis(window.start or now, (window.end or now) + timedelta(microseconds=1))
    own, *inherited = (one.changes() for one in scope.with_parents())
    changes = own + [row for rows in inherited for row in rows if row["category"] == "config"]
    config = [row for row in changes if row["category"] == "config"]
    entries = entries_of(scope, changes, scope.over_window("events", severity="warning").rows)
    *blind, age = window_notes(context, selection, *window, _MOST_BLIND_SPOTS)
    return (
        _templates()
        .get_template("page.html")
        .render(
            signature=Markup(SIGNATURE),
            subject=f"{listed(controllers, 8)}, site {site}" if site else listed(controllers, 8),
            start=format_time(axis.start, now),
            end=format_time(axis.end, now),
            is_current=not window.end,
            age=age,
            time_notes=since_notes + until_notes,
            axis=axis,
            config_changes=len(config),
            edits=edits_of(scope, config),
            edit_notes=hidden_value_note(config),
            happenings=[entry for entry in entries if entry.sort != "config"],
            most_telling=most_telling,
            lanes=lanes_of(scope, entries, axis),
            findings=findings_of(scope),
            blind=blind,
            topology=topology_of(scope, changes),
            traffic=traffic(scope, axis),
            capacity=capacity(scope, axis),
            place=context.place_name,
            is_of_one_site=bool(site),
        )
    )


def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("yesternet.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_spelt_out,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"counted": counted, "listed": listed, "shortened": shortened, "tally": _tally}
    return environment


def _tally(names: Iterable[str]) -> str:
    return listed((f"{name} {count}" for name, count in Counter(names).most_common()), 10)


def _spelt_out(value: Any) -> Any:
    """Escaping leaves alone the characters that reverse or hide the text around them."""
    return printable(value) if type(value) is str else "" if value is None else value
