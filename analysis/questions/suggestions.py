"""What an argument could be completed to, in a shell or an MCP host."""

from analysis.answers.question import Context
from analysis.checks.registry import CHECKS
from analysis.metrics.measures import measures_of
from analysis.query.event_times import TIME_ARGUMENTS
from analysis.text.letter_case import fold, folded_sql
from store.errors import StoreError

_TIMES = (
    *("1h", "24h", "yesterday", "7d", "30d", "last week", "last month", "last quarter"),
    *("last upgrade", "last reboot", "last deployment"),
)


def suggestions(context: Context, argument: str, typed: str) -> list[str]:
    """Return every value of the argument that starts with what was typed, in any letter case."""
    start = fold(typed.encode(errors="replace").decode())
    try:
        choices = _choices(context, argument, start)
    except StoreError:
        return []
    # A name with an escape code in it must not reach a terminal.
    return sorted({one for one in choices if fold(one).startswith(start) and one.isprintable()})


def _choices(context: Context, argument: str, start: str) -> list[str]:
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
            return list(CHECKS)
        case "ref" | "name" | "text" | "source" | "destination":
            # A client's use of an application is named after the client, and would bury it.
            query = (
                "SELECT DISTINCT name FROM internal.entity "
                f"WHERE kind <> 'client_application' AND starts_with({folded_sql('name', start)}, ?)"
            )
            return [name for (name,) in snapshot.rows(query, [start])]
    return []
