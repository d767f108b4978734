"""Device tags, link aggregation groups (LAGs), switch stacks and MC-LAG domains. Only the Integration API has them.

That API knows devices by ids of its own. They are turned into the MACs by which devices are known everywhere else.
A "bundle" is a LAG. Its row is like {"id": ..., "type": "LOCAL", "members": [{"deviceId": ..., "portIdxs": [7, 8]}]}.
A stack has "members" too, an MC-LAG domain has "peers", and a tag has "deviceIds".
"""

import json
from collections.abc import Callable, Mapping
from typing import Any, TypedDict

from collector.base.errors import ControllerError, ReadError
from collector.base.mapping import Row, lowered, map_rows, read_key, rows_in
from collector.unifi.api import SiteApi, integration_mac_of
from store.addresses import parse_mac
from store.ingest.listing import ComparisonRules, Listing
from store.kinds.base import Entity
from store.kinds.devices import DeviceTag
from store.kinds.links import Lag, McLagDomain, SwitchStack

# Columns hold most of these. A stack's or domain's bundles are the kind lag, and a stack's own deviceId is no setting.
_DROPPED = frozenset({"id", "name", "type", "deviceIds", "deviceId", "lags"})

# Returns an entity's columns, given its row and the names of devices by MAC.
type _ColumnsOf = Callable[[Row, Mapping[str, str]], Row]


class _Device(TypedDict):
    """What an id of the Integration API stands for. It is remembered from poll to poll, as JSON."""

    mac: str
    name: str


def read_device_tags(api: SiteApi) -> Listing:
    """Return the tags that admins have put on devices."""
    return _read_groups(api, "device-tags", DeviceTag, _tag_columns)


def read_lags(api: SiteApi) -> Listing:
    """Return the bundles of switch ports."""
    return _read_groups(api, "switching/lags", Lag, _lag_columns)


def read_switch_stacks(api: SiteApi) -> Listing:
    """Return the stacks of switches."""
    return _read_groups(api, "switching/switch-stacks", SwitchStack, _stack_columns)


def read_mc_lag_domains(api: SiteApi) -> Listing:
    """Return the pairs of switches that share bundles."""
    return _read_groups(api, "switching/mc-lag-domains", McLagDomain, _domain_columns)


def _tag_columns(row: Row, device_names: Mapping[str, str]) -> Row:
    return {"name": row["name"], "devices": row["deviceIds"]}


def _lag_columns(row: Row, device_names: Mapping[str, str]) -> Row:
    """Return the columns of a bundle. It has no name, so one is made of its ports, such as "Core Switch 7+8"."""
    labels = []
    for member in row["members"]:
        device_name = device_names.get(member["deviceId"], member["deviceId"])
        ports = "+".join(str(number) for number in sorted(member["portIdxs"]))
        labels.append(f"{device_name} {ports}")
    return {"name": ", ".join(sorted(labels)), "type": lowered(row["type"]), "devices": _devices_of(row["members"])}


def _stack_columns(row: Row, device_names: Mapping[str, str]) -> Row:
    return {"name": row["name"], "devices": _devices_of(row["members"])}


def _domain_columns(row: Row, device_names: Mapping[str, str]) -> Row:
    return {"name": row["name"], "devices": _devices_of(row["peers"])}


def _devices_of(members: list[Row]) -> list[str]:
    return [member["deviceId"] for member in members]


def _read_groups(api: SiteApi, path: str, kind: type[Entity], columns_of: _ColumnsOf) -> Listing:
    """Return the entities in one of the Integration API's lists, with MACs in place of its ids for devices.

    `columns_of` returns an entity's columns, given its row and the names of devices by MAC. The devices that the rows
    name are remembered for the next poll, in `listing.learned`.
    """
    rows = api.integration(path)
    device_ids = _device_ids_in(rows)
    # What earlier polls saw stands in for whatever the list of devices lacks this time.
    devices: dict[str, _Device] = json.loads(api.poll.previous.learned.get(api.feed(kind), "{}"))
    if rows:
        devices |= _read_devices(api, is_needed=not device_ids.issubset(devices))
    macs_by_id = {device_id: device["mac"] for device_id, device in devices.items()}
    names_by_mac = {device["mac"]: device["name"] for device in devices.values()}

    def to_entity(key: str, row: Row) -> Entity:
        row = _with_macs(_with_members(row), macs_by_id)
        attributes = api.scrubber.attributes({name: row[name] for name in row.keys() - _DROPPED})
        return kind(key=key, attributes=attributes, **columns_of(row, names_by_mac))

    named_attributes = _DROPPED
    if any("units" in row for row in rows_in(rows)):
        # The units' numbers and order come into sight with an upgrade, which is no change.
        named_attributes |= {"units"}
    listing = Listing(comparison=ComparisonRules(named_attributes=named_attributes))
    map_rows(rows, lambda row: row["id"], to_entity, listing)
    listing.learned = json.dumps({device_id: devices[device_id] for device_id in sorted(device_ids & devices.keys())})
    return listing


def _read_devices(api: SiteApi, *, is_needed: bool) -> dict[str, _Device]:
    """Return each device's MAC and name, by its id in the Integration API.

    `is_needed` is whether the caller has an id that earlier polls did not learn. If not, a failed read returns no
    devices, unless it is a ControllerError, which no other read of this poll would get past either.
    """
    try:
        rows = rows_in(api.integration("devices"))
    except ReadError as error:
        if is_needed or isinstance(error, ControllerError):
            raise
        return {}
    if is_needed and not rows:
        raise ReadError("the controller lists no devices for these to be on")
    devices = {}
    for row in rows:
        if mac := read_key(row, integration_mac_of):
            devices[str(row.get("id"))] = _Device(mac=mac, name=str(row.get("name") or mac))
    return devices


def _device_ids_in(rows: list[Any]) -> set[str]:
    """Return the ids by which these rows name devices."""
    device_ids = set()
    for row in rows_in(rows):
        if isinstance(row.get("deviceIds"), list):
            device_ids |= {str(device_id) for device_id in row["deviceIds"]}
        members = rows_in(row.get("members")) + rows_in(row.get("peers"))
        device_ids |= {str(member["deviceId"]) for member in members if "deviceId" in member}
    return device_ids


def _with_members(row: Row) -> Row:
    """Return a row whose members, if it has any, each name their device under `deviceId`, as before Network 10.6.

    From 10.6 on, a stack has "units": [{"id": 1, "order": 1, "macAddress": ...}] and no members. It is given a member
    for each unit, and its units are filed by MAC. A link aggregation group's member that is on such a unit gets that
    unit's MAC as its `deviceId`.
    """
    if "units" in row:
        units = {}
        for unit in row["units"]:
            # A unit's role is left out: it passes to another when the one in control fails.
            units[_unit_mac(unit["macAddress"])] = {"number": unit.get("id"), "order": unit.get("order")}
        return row | {"units": units, "members": [{"deviceId": mac} for mac in units]}
    if "members" in row:
        return row | {"members": [_bundle_member(member) for member in row["members"]]}
    return row


def _bundle_member(member: Row) -> Row:
    """Return a member of a bundle. If it is on a unit of a stack, that unit is named as its device."""
    if "unitMacAddress" not in member:
        return member
    kept = {name: value for name, value in member.items() if name not in ("unitId", "unitMacAddress")}
    return kept | {"deviceId": _unit_mac(member["unitMacAddress"])}


def _unit_mac(text: str) -> str:
    """Return a unit's MAC in our spelling. Without one, its row cannot be read."""
    if mac := parse_mac(text):
        return mac
    raise ValueError("not a MAC")


def _with_macs(value: Any, macs_by_id: Mapping[str, str]) -> Any:
    """Return a JSON value in which each id of a device is replaced by its MAC."""
    if isinstance(value, dict):
        return {name: _with_macs(member, macs_by_id) for name, member in value.items()}
    if isinstance(value, list):
        return [_with_macs(member, macs_by_id) for member in value]
    if isinstance(value, str):
        return macs_by_id.get(value, value)
    return value
