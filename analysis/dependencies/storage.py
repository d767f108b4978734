"""Finds what depends on a disk, a physical drive or an array."""

from collections.abc import Iterator

from analysis.dependencies.outage_impact import published_services, running_workloads
from analysis.dependencies.relation import Relation, used_by
from analysis.dependencies.scope import in_address_space_of, in_site_of
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState


def disk_dependents(state: NetworkState, disk: EntityVersion) -> Iterator[Relation]:
    """Yield the array that a disk is part of, and the shares that may put files on it."""
    for entity in state.entities_where(["disk_array", "share"], in_site_of(disk)):
        if entity.kind == "share":
            yield from _use_by_share(entity, disk)
        # The entity is the array. Only data and parity disks are part of it; a pool's are not.
        elif disk["role"] in ("data", "parity"):
            yield Relation(entity, "uses", detail=f"a {disk['role']} disk")


def physical_disk_dependents(state: NetworkState, drive: EntityVersion) -> Iterator[Relation]:
    """Yield the disk whose slot a drive is in, and what depends on that disk."""
    slot = drive["slot"] or ""
    for disk in state.entities_where(["disk"], in_site_of(drive).and_(t"{slot} IN (key, name)")):
        yield Relation(disk, "uses", detail="its slot")
        yield from disk_dependents(state, disk)


def array_dependents(state: NetworkState, array: EntityVersion) -> Iterator[Relation]:
    """Yield what stops with an array: its shares, the server's containers and VMs, and the forwards to those."""
    workloads = running_workloads(state, array.controller)
    shares = state.entities_where(["share"], in_site_of(array))
    for entity in shares + workloads:
        yield Relation(entity, "goes down")
    yield from published_services(state, in_address_space_of(state, array), workloads)


def _use_by_share(share: EntityVersion, disk: EntityVersion) -> Iterator[Relation]:
    """Yield a relation if a share names a disk, or may use any data disk and does not rule this one out.

    Which pool a share uses is not collected.
    """
    disk_names = {disk.key, disk.name}
    included = share["included_disks"] or ()
    excluded = share["excluded_disks"] or ()
    if disk_names.intersection(included):
        yield used_by(share, "included_disks")
    elif disk["role"] == "data" and not included and disk_names.isdisjoint(excluded):
        yield Relation(share, "uses", detail="it may use any data disk")
