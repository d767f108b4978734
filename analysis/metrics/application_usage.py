"""The series that tie clients to applications."""

from analysis.answers.question import Context
from analysis.query.lookup import EntityRef, entities_by_id

# A series has the key client/application. Those that have been idle for long are only among the identities.
_OWNS = {"client": "starts_with(key, ? || '/')", "application": "ends_with(key, '/' || ?)"}


def usage_of(context: Context, things: list[EntityRef]) -> list[EntityRef]:
    """Return each client_application, present or past, of the clients and applications among these things."""
    ids: set[int] = set()
    for thing in things:
        if thing.kind in _OWNS:
            rows = context.snapshot.rows(
                "SELECT entity_id FROM internal.identity "
                f"WHERE kind = 'client_application' AND controller = ? AND site = ? AND {_OWNS[thing.kind]}",
                [thing.controller, thing.site, thing.key],
            )
            ids.update(entity_id for (entity_id,) in rows)
    return entities_by_id(context, sorted(ids), None) if ids else []
