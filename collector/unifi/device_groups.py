"""What only the Integration API has."""

import json
from collections.abc import Callable
from typing import Any

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, lowered, map_rows, read_key, rows_in
from collector.unifi.api import ConsoleApi, SiteApi
from store.addresses import parse_mac
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import UNOBSERVED, Entity
from store.kinds.devices import DeviceTag, PendingDevice
from store.kinds.links import Lag, McLagDomain, SwitchStack

# Given a row, and the names of devices by MAC.
Columns = Callable[[Row, dict[str, str]], Row]

# A stack's or domain's bundles are the kind lag. A stack's own deviceId is no setting.
_LEFT_OUT = frozenset({"id", "name", "type", "deviceIds", "deviceId", "lags"})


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
    # What earlier polls saw stands in for whatever the list of devices lacks this time.
    devices: dict[str, Row] = json.loads(api.poll.previous.learned.get((api.site, kind.kind_name()), "{}"))
    ids = _device_ids(rows)
    if rows:
        devices |= _listed_devices(api, is_needed=not ids <= devices.keys())
    macs = {id_: device["mac"] for id_, device in devices.items()}
    names = {device["mac"]: device["name"] for device in devices.values()}

    def to_entity(key: str, row: Row) -> Entity:
        row = _with_macs(_with_members(row), macs)
        rest = api.scrubber.attributes({name: row[name] for name in row.keys() - _LEFT_OUT})
        return kind(key=key, attributes=rest, **columns(row, names))

    # Their numbers and order come into sight with an upgrade, which is no change.
    has_units = any("units" in row for row in rows_in(rows))
    listing = Listing(comparison=ComparisonRules(named_attributes=_LEFT_OUT | {"units"} if has_units else _LEFT_OUT))
    map_rows(rows, lambda row: row["id"], to_entity, listing)
    listing.learned = json.dumps({id_: devices[id_] for id_ in sorted(ids & devices.keys())})
    return listing


def _listed_devices(api: SiteApi, *, is_needed: bool) -> dict[str, Row]:
    """Return each device's MAC and name, by its id. A failure matters only if some id is not known without them."""
    try:
        rows = rows_in(api.integration("devices"))
    except ReadError as error:
        if is_needed or isinstance(error, ControllerError):
            raise
        return {}
    if is_needed and not rows:
        raise ReadError("the controller lists no devices for these to be on")
    return {
        str(row.get("id")): {"mac": mac, "name": str(row.get("name") or mac)}
        for row in rows
        if (mac := read_key(row, _mac_address))
    }


def _device_ids(rows: list[Any]) -> set[str]:
    """Return the ids by which these rows name devices."""
    ids = set()
    for row in rows_in(rows):
        tagged = row.get("deviceIds")
        ids |= set(map(str, tagged)) if isinstance(tagged, list) else set()
        members = rows_in(row.get("members")) + rows_in(row.get("peers"))
        ids |= {str(member["deviceId"]) for member in members if "deviceId" in member}
    return ids


def _with_members(row: Row) -> Row:
    """Return a stack or a bundle with the members that it had before Network 10.6 made stacked switches "units"."""
    if "units" in row:
        # A unit's role is left out: it passes to another when the one in control fails.
        units = {
            _unit_mac(unit["macAddress"]): {"number": unit.get("id"), "order": unit.get("order")}
            for unit in row["units"]
        }
        return row | {"units": units, "members": [{"deviceId": mac} for mac in units]}
    if "members" in row:
        return row | {"members": [_bundle_member(member) for member in row["members"]]}
    return row


def _bundle_member(member: Row) -> Row:
    if "unitMacAddress" not in member:
        return member
    rest = {name: value for name, value in member.items() if name not in ("unitId", "unitMacAddress")}
    return rest | {"deviceId": _unit_mac(member["unitMacAddress"])}


def _unit_mac(text: str) -> str:
    if mac := parse_mac(text):
        return mac
    raise ValueError("not a MAC")


def _mac_address(row: Row) -> str | None:
    return parse_mac(str(row["macAddress"]))


def _devices(members: list[Row]) -> list[str]:
    return [member["deviceId"] for member in members]


def _with_macs(value: Any, macs: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: _with_macs(item, macs) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_macs(item, macs) for item in value]
    return macs.get(value) or value if isinstance(value, str) else value
