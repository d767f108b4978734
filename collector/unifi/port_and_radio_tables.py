"""What ports and radios have in common: they are tables inside a device's row, and come and go with the device."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from collector.base.mapping import Row, read_key, rows_in
from collector.unifi.api import SiteApi, is_capped, mac_of
from collector.unifi.cursors import load_cursor
from collector.unifi.device_states import is_connected, is_out_of_contact
from store.ingest.listing import UNIDENTIFIED, ComparisonRules, Fields, Listing
from store.kinds.base import Entity

# What a port's `up` and a radio's `status` hold while the part works.
_WORKING_VALUES = (True, "run")


class ListedDevice(NamedTuple):
    """A connected device, whose parts are to be read."""

    mac: str
    name: str
    row: Row


class Part(NamedTuple):
    """A port or a radio, with its metrics if it has any."""

    entity: Entity
    sample: Mapping[str, float | None] | None


def read_device_parts(
    api: SiteApi, kind: type[Entity], parts_of: Callable[[ListedDevice], Iterator[Part]], state_column: str
) -> Listing:
    """Return the parts of the site's connected devices.

    `state_column` is the column that says whether a part works. It is cleared while the device is out of contact.
    `parts_of` is called only for connected devices. The stored parts of the others are dealt with by `if_absent`.
    """
    rows = api.classic("stat/device")
    devices = {read_key(row, mac_of): row for row in rows_in(rows)}
    listing = Listing(sizes={"devices": len(rows)})
    entities = {}
    for mac, row in devices.items():
        if mac == UNIDENTIFIED or not is_connected(row):
            continue
        for part in parts_of(ListedDevice(mac, str(row.get("name") or mac), row)):
            entities[part.entity.key] = part.entity
            if part.sample:
                listing.samples[part.entity.key] = part.sample
    listing.entities = list(entities.values())

    # The cursor's keys are the devices that have been out of contact since their parts were last read; its values mean
    # nothing. A device can also be in contact but busy, and then it is not yet `is_connected`.
    were_away = load_cursor(api, kind)
    are_away = {}
    for mac, row in devices.items():
        if is_out_of_contact(row) or (mac in were_away and not is_connected(row)):
            are_away[mac] = 1
    listing.cursor = json.dumps(are_away)

    # A row that cannot be read, or the end of a list that was cut off, may be any device's.
    may_hide_devices = len(rows_in(rows)) < len(rows) or UNIDENTIFIED in devices or is_capped(rows)

    def if_absent(fields: Fields) -> Fields | None:
        """Remove a part only with its device. While the device is out of contact, the part's state is unknown.

        Return None to remove a stored part that is not listed, or else the fields to set on it. So {} keeps the part
        as it is.
        """
        device = devices.get(fields.get("device", UNIDENTIFIED))
        if device is None:
            return {} if may_hide_devices else None
        if is_out_of_contact(device) and fields.get(state_column):
            return {state_column: None}
        return {}

    def unlogged_fields(fields: Fields) -> set[str]:
        """Return the state column if it changed only because the device went or came back: that is not logged."""
        state = fields.get(state_column)
        is_back = fields.get("device") in were_away and state in _WORKING_VALUES
        return {state_column} if state is None or is_back else set()

    listing.comparison = ComparisonRules(if_absent=if_absent, unlogged_fields=unlogged_fields)
    return listing
