"""The server itself: its software, settings, power, licence and keys."""

import re
from datetime import UTC, datetime
from typing import Any

from collector.base.errors import ControllerError
from collector.base.mapping import Row, as_number, lowered, map_rows, nested_row, rows_in
from collector.unraid import queries
from collector.unraid.answers import UnknownFieldsError
from collector.unraid.api import UnraidApi, local_id, seen, seen_attributes
from store.catalogue import UPTIME
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.devices import Device
from store.kinds.servers import ApiKey, Caller, Licence, Plugin
from store.kinds.systems import Setting, System

_VERSION = re.compile(r"([0-9]+)\.([0-9]+)\.([0-9]+)")
_TOO_OLD = "Yesternet needs the Unraid API 4.25 or later (Unraid 7.2, or a current Connect plugin)"


def read_system(server: UnraidApi) -> Listing:
    """Read first: the API's version decides what else may be asked."""
    listing = Listing()
    try:
        versions = server.record(queries.VERSIONS, listing)
    except UnknownFieldsError:
        raise ControllerError(f"{_TOO_OLD}; this one is too old to say its version") from None
    if found := _VERSION.match(str(versions.get("api"))):
        server.version = tuple(map(int, found.groups()))
        server.poll.batch.version = found[0]
        if server.version < queries.OLDEST:
            raise ControllerError(f"{_TOO_OLD}; this server has {found[0]}")
    listing.entities = [System(key="api", name="Unraid API", version=found[0] if found else UNOBSERVED)]
    return listing


def read_device(server: UnraidApi) -> Listing:
    """Its key is fixed: boards share firmware UUIDs, and the API's own ids change with the name or flash drive."""
    listing = Listing(comparison=ComparisonRules(unlogged_fields=lambda fields: {"name"}))
    info = server.record(queries.INFO, listing)
    release = server.optional(queries.VERSIONS, listing).get("unraid")
    address = server.optional(queries.ADDRESS, Listing())
    load = server.optional(queries.METRICS, listing)

    def to_device(key: str, info: Row) -> Device:
        return Device(
            key=key,
            name=nested_row(info, "os").get("hostname") or UNOBSERVED,
            type="server",
            model=nested_row(info, "system").get("model") or nested_row(info, "baseboard").get("model") or UNOBSERVED,
            cpu=" ".join(filter(None, map(nested_row(info, "cpu").get, ("manufacturer", "brand")))) or UNOBSERVED,
            firmware=UNOBSERVED if release in (None, "unknown") else release,
            online=True,
            mac=address.get("macAddress") or UNOBSERVED,
            ip=address.get("ipAddress") or UNOBSERVED,
        )

    memory = nested_row(load, "memory")
    # The API's own "used" counts caches.
    total, available = as_number(memory.get("total")), as_number(memory.get("available"))
    listing.samples["server"] = {
        UPTIME: _uptime(info, server.poll.batch.started_at),
        "cpu_percent": as_number(nested_row(load, "cpu").get("percentTotal")),
        "memory_percent": as_number(memory.get("percentTotal")),
        "memory_used_bytes": None if total is None or available is None else total - available,
        "swap_used_bytes": as_number(memory.get("swapUsed")),
    }
    return map_rows([info], lambda _: "server", to_device, listing)


def _uptime(info: Row, now: datetime) -> float | None:
    """The API's "uptime" is the time of booting, by a clock that may differ from ours."""
    try:
        now = datetime.fromisoformat(info["time"]) if info.get("time") else now
        seconds = (now - datetime.fromisoformat(nested_row(info, "os").get("uptime", ""))).total_seconds()
        return seconds if seconds >= 0 else None
    except TypeError, ValueError:
        return None


def read_settings(server: UnraidApi) -> Listing:
    listing = Listing(comparison=ComparisonRules(named_attributes=frozenset(queries.SETTING_NAMES)))

    def to_setting(key: str, row: Row) -> Setting:
        return Setting(key=key, name=key, attributes=seen_attributes(row, queries.SETTING_NAMES, server.scrubber))

    return map_rows([server.settings(listing)], lambda row: "system", to_setting, listing)


def read_plugins(server: UnraidApi) -> Listing:
    listing = Listing()
    rows = [{"file": file} for file in server.rows(queries.PLUGINS, listing)]
    return map_rows(
        rows, lambda row: row["file"].removesuffix(".plg"), lambda key, _: Plugin(key=key, name=key), listing
    )


def read_licence(server: UnraidApi) -> Listing:
    def moment(milliseconds: Any) -> Any:
        if milliseconds is UNOBSERVED:
            return UNOBSERVED
        return datetime.fromtimestamp(value / 1000, UTC) if (value := as_number(milliseconds)) else None

    def to_licence(key: str, row: Row) -> Licence:
        return Licence(
            key=key,
            name="Unraid licence",
            type=lowered(row.get("type")) or UNOBSERVED,
            state=lowered(row.get("state")) or UNOBSERVED,
            expires_at=moment(seen(row, "expiration")),
            updates_until=moment(seen(row, "updateExpiration")),
        )

    listing = Listing()
    return map_rows([server.ask(queries.LICENCE, listing)], lambda _: "licence", to_licence, listing)


def read_caller(server: UnraidApi) -> Listing:
    listing = Listing()
    row = server.ask(queries.CALLER, listing)
    return map_rows([row], lambda _: "caller", lambda key, row: Caller(key=key, **_rights(row)), listing)


def read_api_keys(server: UnraidApi) -> Listing:
    def to_key(key: str, row: Row) -> ApiKey:
        return ApiKey(key=key, created_at=seen(row, "createdAt"), **_rights(row))

    listing = Listing()
    return map_rows(server.rows(queries.API_KEYS, listing), lambda row: local_id(row["id"]), to_key, listing)


def _rights(row: Row) -> Row:
    grants = rows_in(row.get("permissions"))
    return {
        "name": row["name"],
        "description": seen(row, "description"),
        "roles": list(map(lowered, row["roles"])),
        "permissions": [f"{grant['resource']}:{action}".lower() for grant in grants for action in grant["actions"]]
        if "permissions" in row
        else UNOBSERVED,
    }
