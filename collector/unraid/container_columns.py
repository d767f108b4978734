"""Works out a container's columns from its row, and from what is stored of it.

Docker does not always tell a value. It is then left UNOBSERVED, so that the stored one stays while it still applies.
"""

import re
from datetime import datetime
from typing import Any

from collector.base.mapping import Row, as_number, lowered, nested_row, rows_in
from collector.unraid.rows import observed
from store.ingest.listing import Fields
from store.kinds.base import UNOBSERVED

# The API calls all of these "exited". Only Docker's status text, such as "Up 2 hours (Paused)", tells them apart.
_STATES_IN_STATUS = {"Restarting": "restarting", "Created": "created", "(Paused)": "paused"}
_HEALTH = re.compile(r"\((?P<health>healthy|unhealthy|health: starting)\)")
_EXIT_CODE = re.compile(r"^Exited \((?P<code>-?[0-9]{1,9})\)")
_SHARED_NETWORK = re.compile("container:(?P<id>[0-9a-f]{64})")
# The ways to say that a port is published on every address of the server.
_EVERY_ADDRESS = (None, "", "0.0.0.0", "::")
_SHORT_ID_LENGTH = 12


def container_columns(row: Row, stored: Fields, names_by_id: dict[str, str], untrusted_columns: set[str]) -> Row:
    """Return a container's columns.

    `stored` is empty for a new container. `names_by_id` has every container's name by its Docker id.
    `untrusted_columns` are those whose stored values may be wrong, and must not be carried over.
    """
    status = str(row.get("status"))
    state = _state(row, status)
    exited = _EXIT_CODE.match(status)
    columns = {
        "created_at": observed(row, "created"),
        "state": state,
        "exit_code": int(exited["code"]) if exited else None,
        "auto_start": observed(row, "autoStart"),
        "network": _network(row, stored, names_by_id),
        **_image_columns(row, stored),
    }
    # Docker says none of this about a container that is stopped.
    if state in ("running", "paused"):
        columns["health"] = _health(status)
        columns |= _port_columns(row)
        columns |= _address_columns(row)

    # A stored value that no longer applies is cleared, if this poll has none to put in its place.
    for name in untrusted_columns | _outdated_columns(columns, stored):
        if stored.get(name) and columns.get(name, UNOBSERVED) is UNOBSERVED:
            columns[name] = None
    return columns


def _outdated_columns(columns: Row, stored: Fields) -> set[str]:
    """Return the columns whose stored values belonged to an earlier container of this name, or to another network."""
    outdated = set()
    # The API gives seconds since 1970, and the store gives ISO text.
    created_at = as_number(columns["created_at"])
    stored_created_at = stored.get("created_at")
    if created_at and stored_created_at and datetime.fromisoformat(stored_created_at).timestamp() != created_at:
        outdated.add("health")
    # This poll has seen the network, and it is not the stored one.
    if columns["network"] not in (UNOBSERVED, stored.get("network")):
        outdated |= {"ip", "mac", "addresses"}
    return outdated


def _state(row: Row, status: str) -> Any:
    """Return a container's state, such as running, paused or exited.

    The API's own `state` says "exited" for several states. `status` is Docker's text, such as "Up 2 hours (Paused)",
    which tells them apart.
    """
    api_state = lowered(row["state"])
    for sign, state in _STATES_IN_STATUS.items():
        if sign in status:
            return state
    return api_state


def _health(status: str) -> Any:
    """Return a running container's health: None if it has no health check, and UNOBSERVED until the first one."""
    check = _HEALTH.search(status)
    if not check:
        return None
    return UNOBSERVED if "starting" in check["health"] else check["health"]


def _image_columns(row: Row, stored: Fields) -> Row:
    """Return the columns for a container's image, and for whether there is a newer one."""
    image = row["image"]
    image_id = observed(row, "imageId")
    if image_id is UNOBSERVED:
        return {"image": image}
    short_id = image_id.removeprefix("sha256:")[:_SHORT_ID_LENGTH]
    # `image` is a name and tag, such as "nginx:latest"; the id says which build that is. With no id stored, the image
    # counts as the same.
    is_same_image = stored.get("image_id") in (None, short_id)
    # Once a pull has moved the tag to a newer image, Docker gives the old image's id in place of its name.
    if is_same_image and image in (image_id, short_id):
        image = UNOBSERVED

    # Null means that the server has not checked. What it found earlier holds only for the same image and tag.
    update_available = row.get("isUpdateAvailable")
    is_same_tag = image is UNOBSERVED or stored.get("image") == image
    if update_available is None and (stored.get("update_available") is None or (is_same_image and is_same_tag)):
        update_available = UNOBSERVED
    return {"image": image, "image_id": short_id, "update_available": update_available}


def _network(row: Row, stored: Fields, names_by_id: dict[str, str]) -> Any:
    """Return the name of a container's network, or "container:" and the name of the container whose network it shares.

    Docker gives that other container's id, which changes at each of its updates.
    """
    mode = observed(row, "hostConfig", "networkMode")
    shared = _SHARED_NETWORK.fullmatch(mode or "")
    if not shared:
        return mode
    other_id = shared["id"]
    if other_id in names_by_id:
        return f"container:{names_by_id[other_id]}"
    # The other container has gone. A stored name for it is better than its id, but a stored network of another sort
    # would now be wrong.
    stored_network = stored.get("network")
    if stored_network and not stored_network.startswith("container:"):
        return f"container:{other_id[:_SHORT_ID_LENGTH]}"
    return UNOBSERVED


def _port_columns(row: Row) -> Row:
    """Return the columns for a running container's ports, or none if they could not be read.

    A port is like {"ip": "0.0.0.0", "publicPort": 8080, "privatePort": 80, "type": "TCP"}. One that is not published
    has no `publicPort`.
    """
    if "ports" not in row:
        return {}
    ports = rows_in(row["ports"])
    published = [port for port in ports if port.get("publicPort")]
    return {
        "ports": [_format_port(port) for port in published],
        "published_ports": [port["publicPort"] for port in published],
        "exposed_ports": [port["privatePort"] for port in ports if port.get("privatePort")],
    }


def _format_port(port: Row) -> str:
    """Return a published port as text such as "8080->80/tcp", after its address if it is published on only one."""
    address = "" if port.get("ip") in _EVERY_ADDRESS else f"{port['ip']}:"
    return f"{address}{port['publicPort']}->{port.get('privatePort')}/{lowered(port.get('type'))}"


def _address_columns(row: Row) -> Row:
    """Return a running container's IP and MAC address on its main network, and its addresses on all networks.

    Docker gives the networks by name, like {"br0": {"IPAddress": "10.0.0.5", "MacAddress": "..."}}. The main one is
    that of the container's network mode, or else the first by name.
    """
    networks = nested_row(nested_row(row, "networkSettings"), "Networks")
    if not networks:
        return {}
    mode = str(nested_row(row, "hostConfig").get("networkMode"))
    main_network = nested_row(networks, mode) or nested_row(networks, min(networks))
    addresses = []
    for name in networks:
        network = nested_row(networks, name)
        addresses += [network[field] for field in ("IPAddress", "GlobalIPv6Address") if network.get(field)]
    return {"ip": main_network.get("IPAddress"), "mac": main_network.get("MacAddress"), "addresses": addresses}
