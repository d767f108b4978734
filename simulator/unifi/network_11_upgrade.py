"""The move to Network 11, which replaces the database and with it every id."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from simulator.unifi.console import Console
from simulator.unifi.fake_ids import renumbered
from simulator.unifi.site import Site

VERSION = "11.0.97"
_OBJECT_ID = re.compile(r"[0-9a-f]{24}")
# The id of a predefined firewall policy: the ids of its two zones, then its index.
_POSITIONAL_ID = re.compile(r"(?P<source>[0-9a-f]{24})(?P<destination>[0-9a-f]{24})(?P<index>\d+)")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class _FoundString(NamedTuple):
    """A string, with the dict or list that holds it and its key or index there."""

    container: Any
    key: str | int
    text: str


def upgrade_to_11(console: Console, keep_external_ids: bool = True) -> None:
    """Upgrade a console to Network 11, giving every row a new id.

    Rows change in place, so a caller that holds one still holds the live row.

    With `keep_external_ids`, the UUIDs that the Integration API uses stay as they are.
    """
    console.version = VERSION
    for site in console.sites:
        # A site that has former ids has been upgraded already.
        if not site.former_ids:
            _renumber(site, keep_external_ids)
            for number, group in enumerate(site.collections.get("rest/firewallgroup", []), 1):
                group["short_id"] = number


def _renumber(site: Site, keep_external_ids: bool) -> None:
    """Replace every id in a site's rows, links and log.

    With `keep_external_ids`, the UUIDs that the Integration API uses stay as they are.
    """
    rows = [site.devices, site.users, site.networks, site.wlans, site.port_forwards, site.collections]
    # `vars` gives a link's own dict of attributes, so writing to it changes the link.
    links = [vars(link) for link in site.links.values()]
    log_details = [event.details for event in site.log.events]
    strings = list(_find_strings([rows, links, log_details]))
    new_ids = {site.id: renumbered(site.id)} | _new_ids(strings, keep_external_ids)

    for found in strings:
        found.container[found.key] = new_ids.get(found.text, found.text)
    for event in site.log.events:
        event.id = renumbered(event.id)
    site.id = new_ids[site.id]
    if not keep_external_ids:
        site.external_id = renumbered(site.external_id)
    site.former_ids = {new: old for old, new in new_ids.items()}


def _new_ids(strings: list[_FoundString], keep_external_ids: bool) -> dict[str, str]:
    """Return the new id for each of the strings that is an id.

    Ids are recognized by their form, because some refer to rows that no route lists.
    """
    new_ids = {}
    for _, key, text in strings:
        # A predefined firewall policy's id is those of its two zones, then its index. Only the zones' ids change.
        if match := _POSITIONAL_ID.fullmatch(text):
            new_ids[text] = renumbered(match["source"]) + renumbered(match["destination"]) + match["index"]
            continue
        is_database_id = (key == "_id" and text != "") or _OBJECT_ID.fullmatch(text) is not None
        is_external_id = _UUID.fullmatch(text) is not None
        if is_database_id or (is_external_id and not keep_external_ids):
            new_ids[text] = renumbered(text)
    return new_ids


def _find_strings(container: dict[str, Any] | list[Any]) -> Iterator[_FoundString]:
    """Yield every string value in a dict or list, at any depth."""
    entries = container.items() if isinstance(container, dict) else enumerate(container)
    for key, value in entries:
        if isinstance(value, str):
            yield _FoundString(container, key, value)
        elif isinstance(value, dict | list):
            yield from _find_strings(value)
