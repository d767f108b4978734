"""Containers, their networks, and VMs."""

import json
import re
from typing import Any

from collector.mapping import Row, identify, lowered, map_rows, nested, objects
from collector.unraid import queries
from collector.unraid.server import Server, local_id, seen, seen_attributes
from store.kinds.base import UNOBSERVED
from store.kinds.workloads import Container, DockerNetwork, Vm
from store.writing.batch import Listing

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


def read_containers(server: Server) -> Listing:
    # An update is one change, though it brings a new image and a new container.
    listing = Listing(
        selection=frozenset(_SETTINGS),
        sources={"image_id": "image", "created_at": "image_id", "ip": "network"},
        # Docker deals out addresses on its own bridges afresh at every start.
        unlogged=lambda fields: set() if _ON_THE_LAN.match(fields.get("network") or "") else {"ip"},
    )
    rows = _settled_containers(server, listing)
    names = {local_id(str(row.get("id"))): identify(row, _name) for row in objects(rows)}

    def to_container(name: str, row: Row) -> Container:
        text = str(row.get("status"))
        state = next((state for sign, state in _STATES_IN_TEXT.items() if sign in text), lowered(row["state"]))
        exited = _EXIT_CODE.match(text)
        return Container(
            key=name,
            name=name,
            image=row["image"],
            image_id=row["imageId"].removeprefix("sha256:")[:_SHORT_ID] if "imageId" in row else UNOBSERVED,
            created_at=seen(row, "created"),
            state=state,
            exit_code=int(exited[1]) if exited else None,
            auto_start=seen(row, "autoStart"),
            network=_network(row, names),
            # Null means that the server has not checked.
            update_available=UNOBSERVED if row.get("isUpdateAvailable") is None else row["isUpdateAvailable"],
            attributes=seen_attributes(row, _SETTINGS, server.scrubber),
            **(_while_running(row, text) if state in ("running", "paused") else {}),
        )

    return map_rows(rows, _name, to_container, listing)


def _settled_containers(server: Server, listing: Listing) -> list[Any]:
    """An update removes a container and then creates it again, so one that has gone is looked for twice."""
    rows = server.dependent_rows(queries.CONTAINERS, listing)
    if set(json.loads(server.cursor(Container.kind_name()) or "[]")) - {identify(row, _name) for row in rows}:
        server.look_again(after_seconds=_RECREATION_SECONDS)
        rows = server.dependent_rows(queries.CONTAINERS, listing)
    listing.cursor = json.dumps(sorted(identify(row, _name) for row in rows))
    return rows


def _network(row: Row, names: dict[str, str]) -> str | None:
    """A container that shares another's network names it by an id, which changes at that one's updates."""
    mode: str | None = seen(row, "hostConfig", "networkMode")
    shared = re.fullmatch("container:([0-9a-f]{64})", mode or "")
    return mode if not shared else f"container:{names[shared[1]]}" if shared[1] in names else UNOBSERVED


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
        ports = objects(row["ports"])
        published = [port for port in ports if port.get("publicPort")]
        columns |= {
            "ports": list(map(_mapping, published)),
            "published_ports": [port["publicPort"] for port in published],
            "exposed_ports": [port["privatePort"] for port in ports if port.get("privatePort")],
        }
    if networks := nested(nested(row, "networkSettings"), "Networks"):
        own = nested(networks, str(nested(row, "hostConfig").get("networkMode"))) or nested(networks, min(networks))
        found = (nested(networks, name).get(key) for name in networks for key in ("IPAddress", "GlobalIPv6Address"))
        columns |= {"ip": own.get("IPAddress"), "mac": own.get("MacAddress"), "addresses": list(filter(None, found))}
    return columns


def _mapping(port: Row) -> str:
    address = "" if port.get("ip") in _EVERY_ADDRESS else f"{port['ip']}:"
    return f"{address}{port['publicPort']}->{port.get('privatePort')}/{lowered(port.get('type'))}"


def read_docker_networks(server: Server) -> Listing:
    def to_network(name: str, row: Row) -> DockerNetwork:
        pools = objects(nested(row, "ipam").get("Config"))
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
    rows = server.dependent_rows(queries.DOCKER_NETWORKS, listing)
    return map_rows(rows, lambda row: row["name"], to_network, listing)


def read_vms(server: Server) -> Listing:
    def to_vm(key: str, row: Row) -> Vm:
        return Vm(key=key, name=seen(row, "name"), state=lowered(row["state"]))

    listing = Listing()
    return map_rows(server.dependent_rows(queries.VMS, listing), lambda row: local_id(row["id"]), to_vm, listing)
