"""The decorator that makes a check of a function, and the traits that a check can declare."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from analysis.checks.findings import Finding, Severity
from analysis.query.network_state import NetworkState

type FindProblems = Callable[[NetworkState], Iterable[Finding]]


@dataclass(frozen=True)
class Check:
    """A function that looks for one sort of problem, with its traits. `check` explains each trait."""

    name: str
    find: FindProblems
    description: str
    in_audit: bool
    in_overview: tuple[Severity, ...]
    overview_rank: int
    preload: tuple[str, ...]
    caveat: str


def check(
    description: str,
    *,
    in_audit: bool = True,
    in_overview: tuple[Severity, ...] = (),
    overview_rank: int = 0,
    preload: tuple[str, ...] = (),
    caveat: str = "",
) -> Callable[[FindProblems], Check]:
    """Return a decorator for a function that yields findings. The function's name is the check's name.

    Args:
        description: One line that says what the check finds.
        in_audit: Whether `audit` runs it.
        in_overview: The severities of its findings that `overview` shows. With none, `overview` does not run it.
            `overview` must stay quick, so its checks should not read every rule, object or client.
        overview_rank: Among equally severe findings of a site, `overview` lists those of a lower rank first.
            Checks of the same rank come in the order of the registry.
        preload: The small kinds that it reads whole. `overview` loads those of all its checks in one query.
        caveat: A sentence on what the check cannot see, which `audit` prints whenever it runs the check.
    """

    def declare(find: FindProblems) -> Check:
        return Check(find.__name__, find, description, in_audit, in_overview, overview_rank, preload, caveat)

    return declare
