"""Finds the entities of the kind client_application, whose samples are one client's traffic with one application."""

from analysis.answers.context import Context
from analysis.query.entity_identities import EntityIdentity, entities_by_id
from analysis.query.sql_builder import fetch


def application_usage_of(context: Context, entities: list[EntityIdentity]) -> list[EntityIdentity]:
    """Return each client_application, present or past, of the clients and applications among these entities."""
    ids: set[int] = set()
    for entity in entities:
        # A client_application's key is the client's key, a slash, and the application's key.
        if entity.kind == "client":
            has_its_key = t"starts_with(key, {entity.key} || '/')"
        elif entity.kind == "application":
            has_its_key = t"ends_with(key, '/' || {entity.key})"
        else:
            continue
        # One that has long been idle is no longer a present entity, but the table of identities still has it.
        rows = fetch(
            context.snapshot,
            t"SELECT entity_id FROM internal.identity WHERE kind = 'client_application' "
            t"AND controller = {entity.controller} AND site = {entity.site} AND {has_its_key}",
        )
        ids.update(entity_id for (entity_id,) in rows)
    return entities_by_id(context, sorted(ids), None) if ids else []
