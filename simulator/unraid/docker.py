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

    return {"containers": containers, "networks": networks, "logs": {"lines": [{"message": secret("log")}]}}


def _require_daemon(machine: Machine) -> None:
    """Raise the API's error if Docker is switched off or the array is not serving."""
    if not machine.docker_on or not machine.is_serving:
        raise GraphQLError("Docker socket unavailable.")


def _container_row(machine: Machine, row: Row, now: datetime, release: Release) -> Row:
    """Return a stored container with the fields that the API derives. A stopped one has no ports."""
    is_up = row["state"] != "EXITED"
    ports = row["ports"] if is_up else []
    published = [port for port in ports if port["publicPort"]]
    state = row["state"]
    if release < (4, 30):
        # Docker lists a published port once for each address family.
        ports = ports + [port | {"ip": "::"} for port in published if port["ip"] == "0.0.0.0"]
        if state == "PAUSED":
            state = "EXITED"
    lan_ports = None
    if machine.interfaces and published:
        lan_ip = machine.interfaces[0]["ipAddress"]
        lan_ports = [f"{lan_ip}:{port['publicPort']}" for port in published]
    derived = {
        "status": _status_text(row, now),
        "networkSettings": {"Networks": {row["hostConfig"]["networkMode"]: _network_endpoint(row, is_up)}},
        "lanIpPorts": lan_ports,
    }
    return derived | row | {"state": state, "ports": ports}


def _status_text(row: Row, now: datetime) -> str:
    """Return a container's status as `docker ps` words it, such as "Up 3 hours (healthy)"."""
    period = age(now - row["since"])
    if row["state"] == "EXITED":
        return f"Exited ({row['exit_code']}) {period} ago"
    remark = "Paused" if row["state"] == "PAUSED" else row["health"]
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


def _network_endpoint(row: Row, is_up: bool) -> Row:
    """Return a container's attachment to its network. A stopped one has no addresses."""
    return {
        "NetworkID": digest("network", row["hostConfig"]["networkMode"]),
        "EndpointID": digest(row["id"], row["since"]) if is_up else "",
        "IPAddress": row["ip"] if is_up else "",
        "MacAddress": row["mac"] if is_up else "",
        "GlobalIPv6Address": "",
    }
