"""Containers, their networks, and VMs."""

import json
import re
from datetime import datetime
from typing import Any

from collector.base.errors import ReadError
from collector.base.mapping import Row, as_number, lowered, map_rows, nested_row, read_key, rows_in
from collector.unraid import queries
from collector.unraid.api import UnraidApi, local_id, seen, seen_attributes
from collector.unraid.mounts import dependent_rows
from collector.unraid.restarts import Run, ServerTime, follow_runs
from store.ingest.listing import UNIDENTIFIED, ComparisonRules, Fields, Listing
from store.kinds.base import UNOBSERVED
from store.kinds.workloads import Container, DockerNetwork, Vm

# The API calls all of these "exited"; only Docker's own text tells them apart.
_STATES_IN_TEXT = {"Restarting": "restarting", "Created": "created", "(Paused)": "paused"}
_HEALTH = re.compile(r"\((healthy|unhealthy|health: starting)\)")
_EXIT_CODE = re.compile(r"^Exited \((-?[0-9]{1,9})\)")
_EVERY_ADDRESS = (None, "", "0.0.0.0", "::")
_SETTINGS = ("autoStartWait",)
_SHORT_ID = 12
_RECREATION_SECONDS = 10
# Unraid names such a network after its interface.
_ON_THE_LAN = re.compile("(br|eth|bond|wlan)[0-9]")


def read_containers(server: UnraidApi) -> Listing:
    """Return the listing of containers, with an event for each that has restarted since the previous poll."""
    stored = server.stored(Container)
    # A store whose cursor holds only names may have carried `update_available` over from another image.
    untrusted = {"update_available"} if (server.cursor(Container.kind_name()) or "").startswith("[") else set()
    # An update is one change, though it brings a new image and a new container.
    listing = Listing(
        comparison=ComparisonRules(
            named_attributes=frozenset(_SETTINGS),
            covered_by={"image_id": "image", "created_at": "image_id", "ip": "network"},
            unlogged_fields=lambda fields: _unlogged(fields, stored.get(fields["name"], {})) | untrusted,
        )
    )
    info = server.optional(queries.INFO, Listing())
    rows = _settled_containers(server, stored, listing)
    by_name = {read_key(row, _name): row for row in rows_in(rows)}
    by_name.pop(UNIDENTIFIED, None)
    # Only a dead container lacks a name, so these are not junk.
    if not by_name and any(row.get("state") == "RUNNING" for row in rows_in(rows)):
        raise ReadError("the server gives no container's name")
    names = {local_id(str(row.get("id"))): name for name, row in by_name.items()}

    def to_container(name: str, row: Row) -> Container:
        before = stored.get(name, {})
        text = str(row.get("status"))
        state = next((state for sign, state in _STATES_IN_TEXT.items() if sign in text), lowered(row["state"]))
        exited = _EXIT_CODE.match(text)
        columns = {
            "created_at": seen(row, "created"),
            "state": state,
            "exit_code": int(exited[1]) if exited else None,
            "auto_start": seen(row, "autoStart"),
            "network": _network(row, names, before),
            **_image_columns(row, before),
        }
        if state in ("running", "paused"):
            columns |= _while_running(row, text)
        columns |= _ended(columns, before, untrusted)
        return Container(key=name, name=name, attributes=seen_attributes(row, _SETTINGS, server.scrubber), **columns)

    map_rows(rows, _name, to_container, listing)
    runs: dict[str, Run] = {}
    if time := _server_time(server, info):
        earlier = {name: Run(*run) for name, run in _previous_poll(server).items() if run}
        runs, listing.events = follow_runs(by_name, earlier, time, server.poll.batch.started_at)
    listing.cursor = json.dumps({name: runs.get(name) for name in sorted(by_name)})
    return listing


def _previous_poll(server: UnraidApi) -> dict[str, Any]:
    """Return the containers that the previous poll listed, each with its run if it was running."""
    cursor = json.loads(server.cursor(Container.kind_name()) or "{}")
    # A store may hold just their names.
    return dict.fromkeys(cursor) if isinstance(cursor, list) else dict(cursor)


def _settled_containers(server: UnraidApi, stored: dict[str, Fields], listing: Listing) -> list[Any]:
    """An update removes a container and then creates it again, so one that has gone is looked for twice."""
    rows = dependent_rows(server, queries.CONTAINERS, listing)
    if (_previous_poll(server).keys() & stored.keys()) - {read_key(row, _name) for row in rows}:
        server.look_again(after_seconds=_RECREATION_SECONDS)
        rows = dependent_rows(server, queries.CONTAINERS, listing)
    return rows


def _server_time(server: UnraidApi, info: Row) -> ServerTime | None:
    """Return the time by the server's clock, from an answer that came earlier in this poll."""
    try:
        time = datetime.fromisoformat(info["time"]).timestamp()
        booted = datetime.fromisoformat(nested_row(info, "os")["uptime"]).timestamp()
    except LookupError, OverflowError, TypeError, ValueError:
        return None
    return ServerTime(time, time + server.seconds_into_poll(), booted)


def _unlogged(fields: Fields, before: Fields) -> set[str]:
    """Return the columns of a container whose change is no news."""
    columns = set()
    # Docker deals out addresses on its own bridges afresh at every start.
    if not _ON_THE_LAN.match(fields.get("network") or ""):
        columns.add("ip")
    # A new container's health is unknown until its first check.
    if "unhealthy" not in (fields.get("health"), before.get("health")):
        columns.add("health")
    return columns


def _image_columns(row: Row, before: Fields) -> Row:
    image, image_id = row["image"], seen(row, "imageId")
    if image_id is UNOBSERVED:
        return {"image": image}
    digits = image_id.removeprefix("sha256:")
    is_same_image = before.get("image_id") in (None, digits[:_SHORT_ID])
    # Once a pull has moved the tag to a newer image, Docker gives the old image's id in place of its name.
    if is_same_image and image in (image_id, digits[:_SHORT_ID]):
        image = UNOBSERVED
    # Null means that the server has not checked. What it found earlier holds only for the same image and tag.
    update_available = row.get("isUpdateAvailable")
    is_same_tag = image is UNOBSERVED or before.get("image") == image
    if update_available is None and (before.get("update_available") is None or (is_same_image and is_same_tag)):
        update_available = UNOBSERVED
    return {"image": image, "image_id": digits[:_SHORT_ID], "update_available": update_available}


def _ended(columns: Row, before: Fields, untrusted: set[str]) -> Row:
    """Return None for each stored value that this poll could not see and whose subject is gone."""
    ended = list(untrusted)
    created = as_number(columns["created_at"])
    if created and before.get("created_at") and datetime.fromisoformat(before["created_at"]).timestamp() != created:
        ended.append("health")
    if columns["network"] not in (UNOBSERVED, before.get("network")):
        ended += ["ip", "mac", "addresses"]
    return {name: None for name in ended if before.get(name) and columns.get(name, UNOBSERVED) is UNOBSERVED}


def _network(row: Row, names: dict[str, str], before: Fields) -> Any:
    """A container that shares another's network names it by an id, which changes at that one's updates."""
    mode = seen(row, "hostConfig", "networkMode")
    shared = re.fullmatch("container:([0-9a-f]{64})", mode or "")
    if not shared:
        return mode
    if shared[1] in names:
        return f"container:{names[shared[1]]}"
    has_moved = before.get("network") and not before["network"].startswith("container:")
    return f"container:{shared[1][:_SHORT_ID]}" if has_moved else UNOBSERVED


def _name(row: Row) -> str:
    """Further names, with a slash inside, are links from other containers."""
    names = row["names"]
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise ValueError("not a list of Docker's names")
    return str(min(names, key=lambda name: (name.count("/"), name))).removeprefix("/")


def _while_running(row: Row, status: str) -> Row:
    """Docker says none of this about a container that is stopped."""
    health = _HEALTH.search(status)
    columns: Row = {"health": None if not health else UNOBSERVED if "starting" in health[1] else health[1]}
    if "ports" in row:
        ports = rows_in(row["ports"])
        published = [port for port in ports if port.get("publicPort")]
        columns |= {
            "ports": list(map(_mapping, published)),
            "published_ports": [port["publicPort"] for port in published],
            "exposed_ports": [port["privatePort"] for port in ports if port.get("privatePort")],
        }
    if networks := nested_row(nested_row(row, "networkSettings"), "Networks"):
        own = nested_row(networks, str(nested_row(row, "hostConfig").get("networkMode"))) or nested_row(
            networks, min(networks)
        )
        found = (nested_row(networks, name).get(key) for name in networks for key in ("IPAddress", "GlobalIPv6Address"))
        columns |= {"ip": own.get("IPAddress"), "mac": own.get("MacAddress"), "addresses": list(filter(None, found))}
    return columns


def _mapping(port: Row) -> str:
    address = "" if port.get("ip") in _EVERY_ADDRESS else f"{port['ip']}:"
    return f"{address}{port['publicPort']}->{port.get('privatePort')}/{lowered(port.get('type'))}"


def read_docker_networks(server: UnraidApi) -> Listing:
    def to_network(name: str, row: Row) -> DockerNetwork:
        pools = rows_in(nested_row(row, "ipam").get("Config"))
        return DockerNetwork(
            key=name,
            name=name,
            driver=row["driver"],
            subnets=[pool.get("Subnet") or "" for pool in pools] if "ipam" in row else UNOBSERVED,
            gateways=[pool.get("Gateway") or "" for pool in pools] if "ipam" in row else UNOBSERVED,
            internal=seen(row, "internal"),
            ipv6=seen(row, "enableIPv6"),
        )

    listing = Listing()
    rows = dependent_rows(server, queries.DOCKER_NETWORKS, listing)
    return map_rows(rows, lambda row: row["name"], to_network, listing)


def read_vms(server: UnraidApi) -> Listing:
    def to_vm(key: str, row: Row) -> Vm:
        return Vm(key=key, name=seen(row, "name"), state=lowered(row["state"]))

    listing = Listing()
    return map_rows(dependent_rows(server, queries.VMS, listing), lambda row: local_id(row["id"]), to_vm, listing)
