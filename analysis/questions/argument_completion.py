"""What an argument could be completed to, in a shell or an MCP host."""

from analysis.answers.arguments import valid_unicode
from analysis.answers.context import Context
from analysis.checks.registry import AUDIT_CHECKS
from analysis.metrics.measures import measures_of
from analysis.query.last_event_times import TIME_ARGUMENTS
from analysis.query.sql_builder import fetch, in_
from analysis.text.letter_case import fold, folded_sql
from store.catalogue import kinds_with
from store.errors import StoreError

_TIMES = (
    "1h",
    "24h",
    "yesterday",
    "7d",
    "30d",
    "last week",
    "last month",
    "last quarter",
    "last upgrade",
    "last reboot",
    "last deployment",
)


def suggestions(context: Context, argument: str, typed: str) -> list[str]:
    """Return every value of the argument that starts with what was typed, in any letter case."""
    start = fold(valid_unicode(typed))
    try:
        choices = _choices(context, argument, start)
    except StoreError:
        return []
    # A name with an escape code in it must not reach a terminal.
    return sorted({choice for choice in choices if fold(choice).startswith(start) and choice.isprintable()})


def _choices(context: Context, argument: str, start: str) -> list[str]:
    """Return the values that an argument can have. Entities are many, so only those with this start are read."""
    if argument in TIME_ARGUMENTS:
        return list(_TIMES)
    snapshot = context.snapshot
    match argument:
        case "controller":
            return [feed.controller for feed in snapshot.feeds]
        case "site" | "domain":
            return list(snapshot.site_names.values())
        case "kind" | "table":
            return list(snapshot.kinds)
        case "metric":
            return [name for kind in snapshot.kinds.values() for name in measures_of(kind)]
        case "check":
            return list(AUDIT_CHECKS)
        case "ref" | "name" | "text" | "source" | "destination":
            return _entity_names(context, start)
    return []


def _entity_names(context: Context, start: str) -> list[str]:
    """Return the names of the present entities that start with a text, which has been through `fold` already."""
    is_suggested = in_("kind", kinds_with(context.snapshot.kinds, lambda kind: kind.is_suggested))
    where = is_suggested.and_(t"starts_with({folded_sql('name', start):sql}, {start})")
    return [name for (name,) in fetch(context.snapshot, t"SELECT DISTINCT name FROM internal.entity WHERE {where}")]
