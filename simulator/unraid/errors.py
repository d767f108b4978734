"""Failures, worded and coded as the API reports them."""

from typing import Any

from graphql import GraphQLError

from simulator.server import Response


def _nested(code: str, status: int, name: str, message: str, detail: object = None) -> GraphQLError:
    # The HTTP status is 200; the one that was meant survives only in here.
    original = {"message": detail or message, "error": name, "statusCode": status}
    return GraphQLError(message, extensions={"code": code, "originalError": original})


def unauthenticated(message: str) -> GraphQLError:
    return _nested("UNAUTHENTICATED", 401, "Unauthorized", message)


def forbidden() -> GraphQLError:
    return _nested("FORBIDDEN", 403, "Forbidden", "Forbidden resource")


def bad_argument(complaint: str) -> GraphQLError:
    return _nested("BAD_REQUEST", 400, "Bad Request", "Bad Request Exception", [complaint])


def of_field(error: GraphQLError) -> dict[str, Any]:
    message = error.message.replace("value: nan", "value: NaN")
    return {**error.formatted, "message": message, "extensions": error.extensions or {"code": "INTERNAL_SERVER_ERROR"}}


def of_query(error: GraphQLError, code: str) -> dict[str, Any]:
    # The JavaScript library puts names in double quotes, the Python one in single.
    return {**error.formatted, "message": error.message.replace("'", '"'), "extensions": {"code": code}}


def refusal(status: int, code: str, message: str) -> Response:
    return Response.json({"errors": [{"message": message, "extensions": {"code": code}}]}, status)


def offline() -> Response:
    """What nginx says for an API that is not running."""
    return Response.json({"errors": [{"error": {"name": "InternalError", "message": "Graphql is offline."}}]})
