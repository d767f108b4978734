"""What an argument could be completed to, in a shell or an MCP host."""

from store.asking.question import Context
from store.checks.catalogue import CHECKS
from store.errors import StoreError
from store.metrics.measures import measures_of

_MOST = 100
_TIMES = ("1h", "24h", "yesterday", "7d", "30d")


def suggestions(context: Context, argument: str, typed: str) -> list[str]:
    try:
        choices = _choices(context, argument, typed)
    except StoreError:
        return []
    # A name with an escape code in it must not reach a terminal.
    return sorted({one for one in choices if one.casefold().startswith(typed.casefold()) and one.isprintable()})[:_MOST]


def _choices(context: Context, argument: str, typed: str) -> list[str]:
    if argument in ("since", "until", "at"):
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
            query = f"SELECT DISTINCT name FROM internal.entity WHERE starts_with(lower(name), ?) LIMIT {_MOST}"
            return [name for (name,) in snapshot.rows(query, [typed.lower()])]
    return []
