"""The wrappers that classic answers and V2 errors come in."""

from simulator.server import Response
from simulator.unifi.site import Row


def ok(rows: list[Row], **meta: object) -> Response:
    return Response.json({"meta": {"rc": "ok", **meta}, "data": rows})


def error(status: int, name: str) -> Response:
    return Response.json({"meta": {"rc": "error", "msg": f"api.err.{name}"}, "data": []}, status)


def v2_error(status: int, name: str) -> Response:
    return Response.json({"errorCode": status, "code": f"api.err.{name}", "message": f"api.err.{name}"}, status)
