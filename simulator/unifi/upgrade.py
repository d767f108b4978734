"""The move to Network 11, which replaces the database and with it every id."""

import re
from collections.abc import Iterator
from typing import Any

from simulator.unifi.console import Console
from simulator.unifi.fake_ids import renumbered
from simulator.unifi.site import Site

VERSION = "11.0.97"
_OBJECT_ID = re.compile(r"[0-9a-f]{24}")
_POSITIONAL_ID = re.compile(r"([0-9a-f]{24})([0-9a-f]{24})(\d+)")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

Slot = tuple[Any, str | int, str]
"""A dict or list, a place in it, and the string found there."""


def upgrade_to_11(console: Console, keep_external_ids: bool = True) -> None:
    """Rows change in place, so whoever holds one still holds the live row."""
    console.version = VERSION
    for site in console.sites:
        if not site.former_ids:
            _renumber(site, keep_external_ids)
            for number, group in enumerate(site.collections.get("rest/firewallgroup", []), 1):
                group["short_id"] = number


def _renumber(site: Site, keep_external_ids: bool) -> None:
    rows = [site.devices, site.users, site.networks, site.wlans, site.port_forwards, site.collections]
    links = [vars(link) for link in site.links.values()]
    slots = list(_strings([rows, links, [happening.details for happening in site.log.happenings]]))

    # Ids are told by their form, because some refer to things that no route lists.
    new_ids = {site.id: renumbered(site.id)}
    for _, key, text in slots:
        if match := _POSITIONAL_ID.fullmatch(text):
            new_ids[text] = renumbered(match[1]) + renumbered(match[2]) + match[3]
        elif (key == "_id" and text) or _OBJECT_ID.fullmatch(text) or (not keep_external_ids and _UUID.fullmatch(text)):
            new_ids[text] = renumbered(text)

    for holder, key, text in slots:
        holder[key] = new_ids.get(text, text)
    for happening in site.log.happenings:
        happening.id = renumbered(happening.id)
    site.id = new_ids[site.id]
    if not keep_external_ids:
        site.external_id = renumbered(site.external_id)
    site.former_ids = {new: old for old, new in new_ids.items()}


def _strings(holder: dict[str, Any] | list[Any]) -> Iterator[Slot]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, str):
            yield holder, key, value
        elif isinstance(value, dict | list):
            yield from _strings(value)
