"""Containers and their networks as the API shows them at one moment."""

from datetime import datetime, timedelta

from graphql import GraphQLError

from simulator.unraid.machine import Machine, Row, digest, secret
from simulator.unraid.schema import Release


def docker(machine: Machine, now: datetime, release: Release) -> Row:
    """Return the root field `docker`. Its lists are functions, so they fail only if a query selects them."""

    def containers(**_: object) -> list[Row]:
        _require_daemon(machine)
        return [_container_row(machine, row, now, release) for row in machine.containers]

    def networks(**_: object) -> list[Row]:
        _require_daemon(machine)
        return machine.networks

    # The log holds a fake secret, so that tests can tell if it is ever stored.
    return {"containers": containers, "networks": networks, "logs": {"lines": [{"message": secret("log")}]}}


def _require_daemon(machine: Machine) -> None:
    """Raise the API's error if Docker is switched off or the array's filesystems are not mounted."""
    if not machine.docker_on or not machine.is_serving:
        raise GraphQLError("Docker socket unavailable.")


def _container_row(machine: Machine, container: Row, now: datetime, release: Release) -> Row:
    """Return a stored container with the fields that the API derives. A stopped one has no ports.

    `container` is a row from `rows.container_row`. A field that it has itself wins over a derived one.
    """
    is_up = container["state"] != "EXITED"
    ports = container["ports"] if is_up else []
    published = [port for port in ports if port["publicPort"]]
    state = container["state"]
    if release < (4, 30):
        # Docker lists a published port once for each address family.
        ports = ports + [port | {"ip": "::"} for port in published if port["ip"] == "0.0.0.0"]
        # The schema of these releases has no state PAUSED.
        if state == "PAUSED":
            state = "EXITED"
    lan_ports = None
    if machine.interfaces and published:
        lan_ip = machine.interfaces[0]["ipAddress"]
        lan_ports = [f"{lan_ip}:{port['publicPort']}" for port in published]
    derived = {
        "status": _status_text(container, now),
        "networkSettings": {"Networks": {container["hostConfig"]["networkMode"]: _network_endpoint(container, is_up)}},
        "lanIpPorts": lan_ports,
    }
    return derived | container | {"state": state, "ports": ports}


def _status_text(container: Row, now: datetime) -> str:
    """Return a container's status as `docker ps` words it, such as "Up 3 hours (healthy)".

    The stored `since` is when the container last started or stopped.
    """
    period = age(now - container["since"])
    if container["state"] == "EXITED":
        return f"Exited ({container['exit_code']}) {period} ago"
    remark = "Paused" if container["state"] == "PAUSED" else container["health"]
    return f"Up {period} ({remark})" if remark else f"Up {period}"


def age(period: timedelta) -> str:
    """Return a period as Docker words it, such as "About an hour" or "3 weeks"."""
    seconds = int(period.total_seconds())
    if seconds < 1:
        return "Less than a second"
    if seconds == 1:
        return "1 second"
    if seconds < 60:
        return f"{seconds} seconds"
    if seconds < 120:
        return "About a minute"
    if seconds < 3_600:
        return f"{seconds // 60} minutes"
    hours = int(seconds / 3_600 + 0.5)
    days = hours // 24
    if hours == 1:
        return "About an hour"
    if days < 2:
        return f"{hours} hours"
    if days < 14:
        return f"{days} days"
    if days < 60:
        return f"{days // 7} weeks"
    if days < 2 * 365:
        return f"{days // 30} months"
    return f"{seconds // 86_400 // 365} years"


def _network_endpoint(container: Row, is_up: bool) -> Row:
    """Return a container's attachment to its network. A stopped one has no addresses."""
    return {
        "NetworkID": digest("network", container["hostConfig"]["networkMode"]),
        "EndpointID": digest(container["id"], container["since"]) if is_up else "",
        "IPAddress": container["ip"] if is_up else "",
        "MacAddress": container["mac"] if is_up else "",
        "GlobalIPv6Address": "",
    }
