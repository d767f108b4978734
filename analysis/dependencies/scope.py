"""Conditions for where an entity's dependents can be: in its site, or wherever its address means the same."""

from analysis.query.address_spaces import may_join
from analysis.query.entity_version import EntityVersion
from analysis.query.network_state import NetworkState
from analysis.query.sql_builder import Sql, compose


def in_site_of(entity: EntityVersion) -> Sql:
    """Return a condition for the entities that are in the same site as this one."""
    return compose(t"controller = {entity.controller} AND site = {entity.site}")


def in_address_space_of(state: NetworkState, entity: EntityVersion) -> Sql:
    """Return a condition for the entities that mean this entity when they name its IP address.

    They are those of its own site, and those of the controllers in its address group whose sites are not separate
    networks. A server's own sites are those that have seen it. If none has, it may be in any site of the group.
    """
    snapshot = state.context.snapshot
    # An entity without a site is a server, or a part of one.
    sites = [f"{entity.controller}/{entity.site}"] if entity.site else sites_that_have_seen(state, entity)
    # A second history is a controller that is stored again under another name, and would repeat every result.
    second_histories = snapshot.same_as.keys() - {entity.controller}
    sites = [site for site in sites if site.partition("/")[0] not in second_histories]

    controllers = [name for name in snapshot.controller_types if may_join(snapshot, entity.controller, name)]
    # The sites are known, so only a controller such as an FMC, whose sites share their addresses, counts whole.
    if sites:
        controllers = [name for name in controllers if not state.context.vendor(name).sites_are_networks]
    of_controllers = t"list_contains({controllers}::VARCHAR[], controller)"
    of_sites = t"list_contains({sites}::VARCHAR[], controller || '/' || site)"
    return compose(t"({of_controllers} OR {of_sites})")


def sites_that_have_seen(state: NetworkState, entity: EntityVersion) -> list[str]:
    """Return, as controller/site, each site in which the MAC of an entity's server has appeared as a client."""
    # A server is stored with the kind `device`. `entity` is that server or something on it, such as a container.
    is_its_server = compose(t"controller = {entity.controller} AND kind = 'device'")
    # The entity's controller is one server, so its first device row is the only one.
    for (sites,) in state.view_rows("address_holder", "seen_in", is_its_server):
        return list(sites or ())
    return []
