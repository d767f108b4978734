"""The part of `metrics hits` that is about an FMC's rules, which have fetched totals in place of samples.

A fetched total is a rule's running count of hits, as the FMC last fetched it from the firewalls. UniFi's hits are
sampled at each poll instead, so only those can be given for a window.
"""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from analysis.answers.answer import Answer, Row
from analysis.answers.context import Context
from analysis.metrics.hit_totals import add_up_hit_counts
from analysis.metrics.measurements import Measurements
from analysis.metrics.targets import Targets
from analysis.metrics.wording import USUAL_RANKING_ROWS, ranking_answer
from analysis.query.freshness import window_notes
from analysis.query.network_state import NetworkState
from analysis.query.point_in_time import as_of
from analysis.query.selection import Selection, select
from analysis.query.sql_builder import NOTHING, compose, in_
from analysis.text.phrases import counted
from analysis.text.times import zone_note

FETCHED_HITS_NOTE = (
    "An FMC's hits are totals since each firewall restarted or was cleared, added up over the rule's firewalls, as "
    "the FMC last fetched them. Its times have no zone, and can be up to 14 hours off. inventory hit_count has each "
    "firewall's, and those of default actions."
)
_HIT_METRICS = ("hits", "total_hits")
_FETCHED_COLUMNS = ("total_as_fetched", "last_hit_at", "fetched_at")


class FetchedHits(NamedTuple):
    """The rules that have a fetched total, in the order of their ranking."""

    rows: list[Row]
    # The time that the totals were current at. None is now.
    at: datetime | None
    # The feeds that the totals come from.
    selection: Selection


def find_fetched_hits(
    context: Context, targets: Targets, firewalls: Selection | None, at: datetime | None, *, lowest_first: bool
) -> FetchedHits | None:
    """Return the FMC's hit totals for the rules among the targets, or None if there are none or hits are not wanted.

    `firewalls` selects controllers and sites. If it is given, what their firewalls have counted for other rules, such
    as a parent domain's, is added.
    """
    # Each is an SQL condition that picks the rules for which one measure of hits is asked.
    conditions = [sql for measure, sql in targets.entities_by_measure.items() if measure.name in _HIT_METRICS]
    controllers = sorted({feed.controller for feed in context.snapshot.feeds if feed.kind == "hit_count"})
    if not conditions or not controllers:
        return None

    state = NetworkState(context, at)
    of_controllers = in_("controller", controllers)
    rules = {(rule.controller, rule.key): rule for rule in state.entities_where(["firewall_rule"], of_controllers)}
    # A target's condition tests `sample.entity_id`, so the table of identities is given that name here.
    target_keys = t"SELECT (controller, key) FROM internal.identity sample WHERE {conditions[0]}"
    is_of_firewalls = firewalls.where if firewalls else NOTHING
    is_wanted = compose(t"((controller, fields->>'rule') IN ({target_keys}) OR ({is_of_firewalls}))")
    counts = state.entities_where(["hit_count"], is_wanted)

    rows: list[Row] = []
    for controller_and_key, hits in add_up_hit_counts(counts).items():
        # A policy's default action has a count too, but is no rule.
        if rule := rules.get(controller_and_key):
            rows.append(
                {
                    "controller": rule.controller,
                    "site": rule.site or None,
                    "kind": rule.kind,
                    "key": rule.key,
                    "name": rule.name,
                    "metric": "hits",
                    "total_as_fetched": hits.total,
                    "last_hit_at": hits.last_hit_at,
                    "fetched_at": hits.counted_at,
                }
            )
    if not rows:
        return None
    rows.sort(key=lambda row: (row["name"], row["controller"], row["key"]))
    rows.sort(key=lambda row: row["total_as_fetched"], reverse=not lowest_first)

    # Notes on freshness are to be about only the sites that these counts came from.
    sites = {(count.controller, count.site) for count in counts}
    selection = select(context, ",".join(sorted({count.controller for count in counts})), kind="hit_count")
    return FetchedHits(rows, at, replace(selection, feeds=[feed for feed in selection.feeds if feed.site_key in sites]))


def fetched_hits_answer(context: Context, fetched: FetchedHits, limit: int, offset: int) -> Answer:
    """Return the answer for rules that all have fetched totals."""

    def brief(row: Row) -> Row:
        return context.place(row) | {column: row[column] for column in ("kind", "name", *_FETCHED_COLUMNS)}

    page = fetched.rows[offset : offset + _page_length(context, limit)]
    notes = [FETCHED_HITS_NOTE, *window_notes(context, fetched.selection, fetched.at or context.now, fetched.at)]
    return Answer(_headline(context, fetched), page, notes, brief, len(fetched.rows), offset)


def mixed_hits_answer(
    measurements: Measurements, fetched: FetchedHits, subject: str, step_seconds: float | None, limit: int, offset: int
) -> Answer:
    """Return the answer for sampled hits and fetched totals together.

    The two cannot be compared, so each has columns and a ranking of its own. The rankings take turns, which puts the
    top of both on the first page.

    `measurements` has the hits that were sampled in the window, and `fetched` an FMC's running totals. `subject` says
    what was measured and when, for the headline.
    """
    context = measurements.context
    # Sorted, these run (0, "fetched"), (0, "sampled"), (1, "fetched") and so on.
    turns = [(rank, "sampled") for rank in range(len(measurements.all_series))]
    turns += [(rank, "fetched") for rank in range(len(fetched.rows))]
    page = sorted(turns)[offset : offset + _page_length(context, limit)]

    sampled_ranks = [rank for rank, ranking in page if ranking == "sampled"]
    first_rank = min(sampled_ranks, default=0)
    # One row is asked for even if none is on this page, to learn the columns.
    sampled = ranking_answer(measurements, subject, step_seconds, len(sampled_ranks) or 1, first_rank, is_ranked=True)
    blank_row = dict.fromkeys([*sampled.rows[0], *_FETCHED_COLUMNS])
    rows = []
    for rank, ranking in page:
        row = sampled.rows[rank - first_rank] if ranking == "sampled" else fetched.rows[rank]
        rows.append(blank_row | row)

    def brief(row: Row) -> Row:
        sampled_columns = sampled.brief(row) if sampled.brief else row
        return sampled_columns | {column: row[column] for column in _FETCHED_COLUMNS}

    # The last note is the age of the data. It loses its remark on the time zone, which the answer's last note has.
    *caveats, age = window_notes(context, fetched.selection, fetched.at or context.now, fetched.at)
    notes = [
        "Two rankings take turns: total is of the window, and total_as_fetched is not. Give controller for only one.",
        FETCHED_HITS_NOTE,
        *caveats,
        f"For total_as_fetched: {age.removesuffix(zone_note(context.now)).strip()}",
        *sampled.notes,
    ]
    return Answer(f"{sampled.headline} {_headline(context, fetched)}", rows, notes, brief, len(turns), offset)


def _headline(context: Context, fetched: FetchedHits) -> str:
    """Return a headline that counts the rules with totals and those at zero. It warns that totals ignore the window."""
    at_zero = [row for row in fetched.rows if not row["total_as_fetched"]]
    return (
        f"Hits of {counted(len(fetched.rows), 'FMC rule')}{as_of(context, fetched.at)}: "
        f"totals as last fetched, not of the window; at zero: {len(at_zero)}."
    )


def _page_length(context: Context, limit: int) -> int:
    """Return how many rows a page has, which is the same as in any other ranking."""
    if context.is_for_display and not limit:
        return context.row_limit(USUAL_RANKING_ROWS)
    return context.row_limit(limit)
