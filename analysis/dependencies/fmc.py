"""Finds the dependents that only FMC's own attributes tell of."""

from collections.abc import Callable, Iterable

from analysis.dependencies.relation import Relation
from analysis.query.network_state import EntityVersion, NetworkState

# By the kind of the entity whose dependents are sought.
FINDERS: dict[str, Callable[[NetworkState, EntityVersion], Iterable[Relation]]] = {}
