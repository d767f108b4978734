"""What only the Integration API has."""

from collections.abc import Callable
from typing import Any

from collector.errors import ReadError
from collector.mapping import Row, lowered, map_rows, objects
from collector.unifi.api import ConsoleApi, SiteApi
from store.addresses import parse_mac
from store.kinds.base import UNOBSERVED, Entity
from store.kinds.devices import DeviceTag, PendingDevice
from store.kinds.links import Lag, McLagDomain, SwitchStack
from store.writing.batch import Listing

Columns = Callable[[Row, dict[str, str]], Row]


def read_pending_devices(console: ConsoleApi) -> Listing:
    def to_device(mac: str, row: Row) -> PendingDevice:
        return PendingDevice(
            key=mac,
            mac=mac,
            ip=row.get("ipAddress") or UNOBSERVED,
            model=row.get("model"),
            firmware=row.get("firmwareVersion"),
            status=lowered(row.get("state")),
        )

    return map_rows(console.integration("pending-devices"), _mac_address, to_device, Listing())


def read_device_tags(api: SiteApi) -> Listing:
    return _read(api, "device-tags", DeviceTag, lambda row, _: {"name": row["name"], "devices": row["deviceIds"]})


def read_lags(api: SiteApi) -> Listing:
    def columns(row: Row, names: dict[str, str]) -> Row:
        members = sorted(
            f"{names.get(member['deviceId'], member['deviceId'])} {'+'.join(map(str, sorted(member['portIdxs'])))}"
            for member in row["members"]
        )
        return {"name": ", ".join(members), "type": lowered(row["type"]), "devices": _devices(row["members"])}

    return _read(api, "switching/lags", Lag, columns)


def read_switch_stacks(api: SiteApi) -> Listing:
    return _read(
        api,
        "switching/switch-stacks",
        SwitchStack,
        lambda row, _: {"name": row["name"], "devices": _devices(row["members"])},
    )


def read_mc_lag_domains(api: SiteApi) -> Listing:
    return _read(
        api,
        "switching/mc-lag-domains",
        McLagDomain,
        lambda row, _: {"name": row["name"], "devices": _devices(row["peers"])},
    )


def _read(api: SiteApi, path: str, kind: type[Entity], columns: Columns) -> Listing:
    """Devices are known here by ids of this API's own, which become the MACs that they have everywhere else."""
    rows = api.integration(path)
    devices = objects(api.integration("devices")) if rows else []
    if rows and not devices:
        raise ReadError("the controller lists no devices for these to be on")
    macs = {str(device.get("id")): _mac_address(device) for device in devices if "macAddress" in device}
    names = {str(macs.get(str(device.get("id")))): str(device.get("name")) for device in devices if device.get("name")}
    # A stack's or domain's bundles are the kind lag.
    left_out = frozenset({"id", "name", "type", "deviceIds", "lags"})

    def to_entity(key: str, row: Row) -> Entity:
        row = _with_macs(row, macs)
        rest = api.scrubber.attributes({name: row[name] for name in row.keys() - left_out})
        return kind(key=key, attributes=rest, **columns(row, names))

    return map_rows(rows, lambda row: row["id"], to_entity, Listing(selection=left_out))


def _mac_address(row: Row) -> str | None:
    return parse_mac(str(row["macAddress"]))


def _devices(members: list[Row]) -> list[str]:
    return [member["deviceId"] for member in members]


def _with_macs(value: Any, macs: dict[str, str | None]) -> Any:
    if isinstance(value, dict):
        return {name: _with_macs(item, macs) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_macs(item, macs) for item in value]
    return macs.get(value) or value if isinstance(value, str) else value
