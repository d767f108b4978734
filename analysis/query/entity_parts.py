"""The entities that belong to another, so that a question about a switch is also about its ports."""

from analysis.answers.context import Context
from analysis.query.entity_identities import EntityIdentity, entities_by_id, keys_ever_held
from analysis.query.point_in_time import versions_at
from analysis.query.sql_builder import fetch, in_
from store.catalogue import kinds_with


def with_parts(context: Context, entities: list[EntityIdentity]) -> list[EntityIdentity]:
    """Return the entities, followed by their parts.

    A device comes with its ports, radios and the like; a policy with every rule that it has ever listed. A server, such
    as Unraid, is a device too, and comes with everything that its controller has ever had.
    """
    part_ids: set[int] = set()
    if devices := [entity for entity in entities if entity.kind == "device"]:
        part_ids |= _parts_of_devices(context, devices)
        part_ids |= _parts_of_servers(context, devices)
    for entity in entities:
        if entity.kind == "firewall_policy":
            part_ids |= _rules_of_policy(context, entity)
    part_ids -= {entity.entity_id for entity in entities}
    parts = entities_by_id(context, sorted(part_ids), None) if part_ids else []
    return entities + parts


def managed_firewall_notes(context: Context, entities: list[EntityIdentity]) -> list[str]:
    """Return a note on where to find a firewall's rules, if any entity is a firewall that an FMC or the like manages.

    Such rules are parts of a policy, so an answer about the firewall leaves them out.
    """
    if any(_is_managed_firewall(context, entity) for entity in entities):
        return [
            "A firewall's rules change under its policy (inventory policy_assignment); its deployments are in events."
        ]
    return []


def _is_managed_firewall(context: Context, entity: EntityIdentity) -> bool:
    """Return whether an entity is a firewall, or a pair or cluster of them, to which policies are deployed."""
    return entity.kind in ("device", "device_group") and context.vendor(entity.controller).deploys_policies


def _parts_of_devices(context: Context, devices: list[EntityIdentity]) -> set[int]:
    """Return the ids of the present entities whose `device` column names one of these."""
    where = (
        in_("kind", kinds_with(context.snapshot.kinds, lambda kind: "device" in kind.columns))
        .and_in("controller", {device.controller for device in devices})
        .and_in("site", {device.site for device in devices})
        .and_in("(fields->>'device')", keys_ever_held(context, *devices))
    )
    rows = fetch(context.snapshot, t"SELECT entity_id FROM {versions_at(where, None)}")
    return {entity_id for (entity_id,) in rows}


def _parts_of_servers(context: Context, devices: list[EntityIdentity]) -> set[int]:
    """Return the ids of everything that the servers among these devices have ever had.

    A server, such as Unraid, is its own controller, so every disk, share and container there is a part of it.
    """
    controllers = sorted({device.controller for device in devices if context.vendor(device.controller).is_one_server})
    if not controllers:
        return set()
    rows = fetch(context.snapshot, t"SELECT entity_id FROM internal.identity WHERE controller IN {controllers}")
    return {entity_id for (entity_id,) in rows}


def _rules_of_policy(context: Context, policy: EntityIdentity) -> set[int]:
    """Return the ids of all the rules that a policy has ever listed."""
    rows = fetch(
        context.snapshot,
        t"SELECT DISTINCT unnest(members) FROM internal.rule_order "
        t"WHERE controller = {policy.controller} AND policy_key IN {keys_ever_held(context, policy)}",
    )
    return {entity_id for (entity_id,) in rows}
