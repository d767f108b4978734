"""Finds what depends on one entity: whatever holds its key, and what is tied to its kind in some other way."""

from collections.abc import Callable, Iterable, Iterator

from analysis.dependencies import machines, networks, storage
from analysis.dependencies.by_key import users_of_key
from analysis.dependencies.relation import Relation
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState

type Finder = Callable[[NetworkState, EntityVersion], Iterable[Relation]]

# By kind, what finds the dependents that do not hold an entity's key. These read only columns, and so suit any vendor.
_FINDERS: dict[str, Finder] = {
    "vm": machines.machine_dependents,
    "port": machines.port_dependents,
    "network": networks.network_dependents,
    "wan": networks.wan_dependents,
    "wlan": networks.wlan_dependents,
    "interface": networks.interface_dependents,
    "dns_record": networks.dns_record_dependents,
    "docker_network": networks.docker_network_dependents,
    "disk": storage.disk_dependents,
    "physical_disk": storage.physical_disk_dependents,
    "disk_array": storage.array_dependents,
}


def find_dependents(state: NetworkState, entity: EntityVersion) -> Iterator[Relation]:
    """Yield what goes down with an entity and what uses it. A dependent may come more than once."""
    if finder := _finder_for(state, entity):
        yield from finder(state, entity)
    # A disk is not sought by its key, since a share may name it in order to exclude it. Its finder tells which.
    if entity.kind != "disk":
        yield from users_of_key(state, entity, entity.key)


def why_users_may_be_unknown(entity: EntityVersion) -> str | None:
    """Return why an entity may have dependents that `find_dependents` misses, or None if it cannot have any."""
    if entity.kind == "port" and entity["up"] is not False:
        return "it may have a link, and the controller does not say what is on it"
    return entity.declaration.unknown_users


def _finder_for(state: NetworkState, entity: EntityVersion) -> Finder | None:
    """Return the finder for an entity's kind. Its vendor's own, if it has one, takes the place of the common one."""
    vendor_finders = state.context.vendor(entity.controller).dependent_finders
    if entity.kind in vendor_finders:
        return vendor_finders[entity.kind]
    if entity.declaration.is_machine:
        return machines.machine_dependents
    return _FINDERS.get(entity.kind)
