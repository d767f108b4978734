"""Finds the dependents that only an FMC's own ids tell of."""

from collections.abc import Iterator

from analysis.dependencies import networks
from analysis.dependencies.by_key import users_of_key
from analysis.dependencies.dependents import Finder
from analysis.dependencies.relation import Relation
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState


def _interface_dependents(state: NetworkState, interface: EntityVersion) -> Iterator[Relation]:
    """Yield an interface's usual dependents, and those that name it by the FMC's id, which is the end of its key."""
    yield from networks.interface_dependents(state, interface)
    _, _, fmc_id = interface.key.rpartition("/")
    yield from users_of_key(state, interface, fmc_id)


# By the kind of the entity whose dependents are sought. Each takes the place of the common finder for its kind.
FINDERS: dict[str, Finder] = {"interface": _interface_dependents}
