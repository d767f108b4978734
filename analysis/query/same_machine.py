"""Recognises a server, such as Unraid, and the network clients that have its MAC as one machine."""

from datetime import datetime

from analysis.answers.context import Context
from analysis.query.address_spaces import may_join
from analysis.query.entity_identities import EntityIdentity, entities_by_id, is_any_of
from analysis.query.point_in_time import versions_at
from analysis.query.sql_builder import Sql, compose, fetch


def group_by_machine(
    context: Context, where: Sql, entities: list[EntityIdentity], at: datetime | None
) -> list[list[EntityIdentity]]:
    """Return the entities in groups of one machine: an entity alone, or a server and then the clients with its MAC.

    A group may gain members that are not in `entities`: a server brings its clients, and a client its server. These are
    sought among all that meets the SQL condition `where` at the time `at` (None is now).
    """
    machines = _machines_among(context, where, entities, at)
    groups = []
    for entity in entities:
        group = next((machine for machine in machines if entity in machine), [entity])
        if group not in groups:
            groups.append(group)
    return groups


def _machines_among(
    context: Context, where: Sql, entities: list[EntityIdentity], at: datetime | None
) -> list[list[EntityIdentity]]:
    """Return a list for each server that has the MAC of one of `entities`: the server, then the clients with its MAC.

    For example: [[the Unraid server, the UniFi client that it appears as]]. Servers and clients are sought among all
    that meets the SQL condition `where` at the time `at` (None is now), so they need not be in `entities`.
    """
    snapshot = context.snapshot
    # The controllers that are themselves a server, as Unraid's are.
    server_controllers = [name for name in snapshot.controller_types if context.vendor(name).is_one_server]
    candidates = [entity for entity in entities if entity.kind == "client" or entity.controller in server_controllers]
    if not server_controllers or not candidates:
        return []

    # There is no kind for servers: each is stored as the `device` of its own controller.
    is_server = compose(t"kind = 'device' AND controller IN {server_controllers}")
    their_macs_sql = t"SELECT mac FROM {versions_at(is_any_of(candidates), at)}"
    is_wanted = where.and_(t"(kind = 'client' OR ({is_server})) AND mac IN ({their_macs_sql})")
    mac_by_id: dict[int, str] = dict(fetch(snapshot, t"SELECT entity_id, mac FROM {versions_at(is_wanted, at)}"))
    # It takes two to match: a server and a client.
    if len(mac_by_id) <= 1:
        return []

    found = entities_by_id(context, sorted(mac_by_id), at)
    clients = [entity for entity in found if entity.kind == "client"]
    servers = [entity for entity in found if entity.kind == "device"]
    machines = []
    for server in servers:
        machine = [server]
        for client in clients:
            has_its_mac = mac_by_id[client.entity_id] == mac_by_id[server.entity_id]
            # `may_join` keeps out the clients of another address group, and those of a second history.
            if has_its_mac and may_join(snapshot, server.controller, client.controller):
                machine.append(client)
        machines.append(machine)
    return machines
