"""The server itself: its API's version, its hardware and load, its settings and its plugins."""

import re
from datetime import datetime

from collector.base.errors import ControllerError
from collector.base.mapping import Row, as_number, map_rows, nested_row
from collector.unraid import queries
from collector.unraid.api import UnraidApi
from collector.unraid.replies import UnknownFieldsError
from collector.unraid.rows import observed_attributes
from store.catalogue import UPTIME
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.devices import Device
from store.kinds.servers import Plugin
from store.kinds.systems_and_sites import Setting, System

_VERSION = re.compile(r"([0-9]+)\.([0-9]+)\.([0-9]+)")
_TOO_OLD = "Yesternet needs the Unraid API 4.25 or later (Unraid 7.2, or a current Connect plugin)"
# The key is fixed: boards share firmware UUIDs, and the API's own ids change with the name or flash drive.
_DEVICE_KEY = "server"
# A new server name is not a change.
_DEVICE_COMPARISON = ComparisonRules(unlogged_fields=lambda fields: {"name"})
_SETTING_COMPARISON = ComparisonRules(named_attributes=frozenset(queries.SETTING_NAMES))


def read_system(api: UnraidApi) -> Listing:
    """Return the listing of the API's version. It must be read first, as it decides what else may be asked."""
    listing = Listing()
    try:
        versions = api.fetch_row(queries.VERSIONS, listing)
    except UnknownFieldsError:
        raise ControllerError(f"{_TOO_OLD}; this one is too old to say its version") from None

    version_text = UNOBSERVED
    if version := _VERSION.match(str(versions.get("api"))):
        version_text = version.group()
        api.version = tuple(int(number) for number in version.groups())
        api.poll.batch.version = version_text
        if api.version < queries.OLDEST_VERSION:
            raise ControllerError(f"{_TOO_OLD}; this server has {version_text}")
    listing.entities = [System(key="api", name="Unraid API", version=version_text)]
    return listing


def read_device(api: UnraidApi) -> Listing:
    """Return the listing of the server as a device, with a sample of its uptime and load."""
    listing = Listing(comparison=_DEVICE_COMPARISON)
    info = api.fetch_row(queries.INFO, listing)
    release = api.optional_row(queries.VERSIONS, listing).get("unraid")
    # A listing to throw away, so that a failure to read the address is not recorded as a problem of this feed.
    address = api.optional_row(queries.ADDRESS, Listing())
    metrics = api.optional_row(queries.METRICS, listing)

    def to_device(key: str, row: Row) -> Device:
        return Device(
            key=key,
            name=nested_row(row, "os").get("hostname") or UNOBSERVED,
            type="server",
            model=nested_row(row, "system").get("model") or nested_row(row, "baseboard").get("model") or UNOBSERVED,
            cpu=_cpu_name(nested_row(row, "cpu")) or UNOBSERVED,
            firmware=UNOBSERVED if release in (None, "unknown") else release,
            online=True,
            mac=address.get("macAddress") or UNOBSERVED,
            ip=address.get("ipAddress") or UNOBSERVED,
        )

    listing.samples[_DEVICE_KEY] = {UPTIME: _uptime_seconds(info, api.poll.batch.started_at)} | _load_sample(metrics)
    return map_rows([info], lambda row: _DEVICE_KEY, to_device, listing)


def read_settings(api: UnraidApi) -> Listing:
    """Return the listing of the server's settings, which are the attributes of one entity."""

    def to_setting(key: str, row: Row) -> Setting:
        return Setting(key=key, name=key, attributes=observed_attributes(row, queries.SETTING_NAMES, api.scrubber))

    listing = Listing(comparison=_SETTING_COMPARISON)
    return map_rows([api.fetch_variables(listing)], lambda row: "system", to_setting, listing)


def read_plugins(api: UnraidApi) -> Listing:
    """Return the listing of plugins. The API gives only the names of their files."""

    def to_plugin(key: str, row: Row) -> Plugin:
        return Plugin(key=key, name=key)

    listing = Listing()
    rows = [{"file": file_name} for file_name in api.fetch_rows(queries.PLUGINS, listing)]
    return map_rows(rows, lambda row: row["file"].removesuffix(".plg"), to_plugin, listing)


def _cpu_name(cpu: Row) -> str:
    """Return a processor's maker and model, as far as they are given."""
    return " ".join(cpu[field] for field in ("manufacturer", "brand") if cpu.get(field))


def _load_sample(metrics: Row) -> dict[str, float | None]:
    """Return how much of the server's processor, memory and swap is in use."""
    memory = nested_row(metrics, "memory")
    # The API's own "used" includes caches, so the memory in use is worked out from these two instead.
    total = as_number(memory.get("total"))
    available = as_number(memory.get("available"))
    return {
        "cpu_percent": as_number(nested_row(metrics, "cpu").get("percentTotal")),
        "memory_percent": as_number(memory.get("percentTotal")),
        "memory_used_bytes": None if total is None or available is None else total - available,
        "swap_used_bytes": as_number(memory.get("swapUsed")),
    }


def _uptime_seconds(info: Row, our_time: datetime) -> float | None:
    """Return how long the server has been up, by its own clock, which may be off, or else by `our_time`."""
    try:
        now = datetime.fromisoformat(info["time"]) if info.get("time") else our_time
        # The API's "uptime" is the time of booting.
        booted_at = datetime.fromisoformat(nested_row(info, "os").get("uptime", ""))
        seconds = (now - booted_at).total_seconds()
    except TypeError, ValueError:
        return None
    return seconds if seconds >= 0 else None
