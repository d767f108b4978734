"""The server's API keys and their rights. The keys' values are never asked for."""

from collector.base.mapping import Row, lowered, map_rows, rows_in
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from collector.unraid.rows import local_id, observed
from store.ingest.listing import Listing
from store.kinds.base import UNOBSERVED
from store.kinds.servers import ApiKey, Caller


def read_caller(api: UnraidApi) -> Listing:
    """Return the listing of the one key that Yesternet calls with."""

    def to_caller(key: str, row: Row) -> Caller:
        return Caller(key=key, **_key_columns(row))

    listing = Listing()
    return map_rows([api.fetch(queries.CALLER, listing)], lambda row: "caller", to_caller, listing)


def read_api_keys(api: UnraidApi) -> Listing:
    """Return the listing of all the server's keys."""

    def to_api_key(key: str, row: Row) -> ApiKey:
        return ApiKey(key=key, created_at=observed(row, "createdAt"), **_key_columns(row))

    listing = Listing()
    return map_rows(api.fetch_rows(queries.API_KEYS, listing), lambda row: local_id(row["id"]), to_api_key, listing)


def _key_columns(row: Row) -> Row:
    """Return the columns that two kinds share: a listed API key, and the caller (the key that Yesternet uses)."""
    return {
        "name": row["name"],
        "description": observed(row, "description"),
        "roles": [lowered(role) for role in row["roles"]],
        "permissions": _permissions(row) if "permissions" in row else UNOBSERVED,
    }


def _permissions(row: Row) -> list[str]:
    """Return a key's permissions, each as text such as "docker:read_any".

    The row has them like [{"resource": "DOCKER", "actions": ["READ_ANY"]}].
    """
    permissions = []
    for grant in rows_in(row["permissions"]):
        for action in grant["actions"]:
            permissions.append(f"{grant['resource']}:{action}".lower())
    return permissions
