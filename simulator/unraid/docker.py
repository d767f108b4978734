"""Containers and their networks as the API shows them at one moment."""

from datetime import datetime

from graphql import GraphQLError

from simulator.unraid.machine import Machine, Row, digest, secret
from simulator.unraid.noise import age
from simulator.unraid.schema import Release


def docker(machine: Machine, now: datetime, release: Release) -> Row:
    def containers(**_: object) -> list[Row]:
        _require_daemon(machine)
        return [_container(machine, row, now, release) for row in machine.containers]

    def networks(**_: object) -> list[Row]:
        _require_daemon(machine)
        return machine.networks

    return {"containers": containers, "networks": networks, "logs": {"lines": [{"message": secret("log")}]}}


def _require_daemon(machine: Machine) -> None:
    if not machine.docker_on or not machine.is_serving:
        raise GraphQLError("Docker socket unavailable.")


def _container(machine: Machine, row: Row, now: datetime, release: Release) -> Row:
    is_up = row["state"] != "EXITED"
    ports = row["ports"] if is_up else []
    published = [port for port in ports if port["publicPort"]]
    state = row["state"]
    if release < (4, 30):
        # Docker lists a published port once for each address family.
        ports = ports + [port | {"ip": "::"} for port in published if port["ip"] == "0.0.0.0"]
        state = "EXITED" if state == "PAUSED" else state
    lan_ips = [interface["ipAddress"] for interface in machine.interfaces[:1]]
    derived = {
        "status": _status(row, now),
        "networkSettings": {"Networks": {row["hostConfig"]["networkMode"]: _endpoint(row, is_up)}},
        "lanIpPorts": [f"{ip}:{port['publicPort']}" for ip in lan_ips for port in published] or None,
    }
    return derived | row | {"state": state, "ports": ports}


def _status(row: Row, now: datetime) -> str:
    period = age(now - row["since"])
    if row["state"] == "EXITED":
        return f"Exited ({row['exit_code']}) {period} ago"
    remark = "Paused" if row["state"] == "PAUSED" else row["health"]
    return f"Up {period} ({remark})" if remark else f"Up {period}"


def _endpoint(row: Row, is_up: bool) -> Row:
    return {
        "NetworkID": digest("network", row["hostConfig"]["networkMode"]),
        "EndpointID": digest(row["id"], row["since"]) if is_up else "",
        "IPAddress": row["ip"] if is_up else "",
        "MacAddress": row["mac"] if is_up else "",
        "GlobalIPv6Address": "",
    }
