"""The wrappers that classic answers and V2 errors come in."""

from simulator.server import Response
from simulator.unifi.site import Row


def ok(rows: list[Row], **meta: object) -> Response:
    """Return a successful response of the classic API."""
    return Response.json({"meta": {"rc": "ok", **meta}, "data": rows})


def error(status: int, name: str) -> Response:
    """Return an error of the classic API, whose message is `api.err.<name>`."""
    return Response.json({"meta": {"rc": "error", "msg": f"api.err.{name}"}, "data": []}, status)


def v2_error(status: int, name: str) -> Response:
    """Return an error of the V2 API, whose code is `api.err.<name>`."""
    return Response.json({"errorCode": status, "code": f"api.err.{name}", "message": f"api.err.{name}"}, status)
