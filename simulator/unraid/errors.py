"""Failures, worded and coded as the API reports them."""

from typing import Any

from graphql import GraphQLError

from simulator.server import Response


def _http_error(code: str, status: int, name: str, message: str, detail: object = None) -> GraphQLError:
    """Return a GraphQL error that wraps an HTTP error."""
    # The response's own HTTP status is 200, so `status` shows only in `originalError`.
    original = {"message": detail or message, "error": name, "statusCode": status}
    return GraphQLError(message, extensions={"code": code, "originalError": original})


def unauthenticated(message: str) -> GraphQLError:
    """Return the error for a missing or wrong API key."""
    return _http_error("UNAUTHENTICATED", 401, "Unauthorized", message)


def forbidden() -> GraphQLError:
    """Return the error for a field that the API key may not read."""
    return _http_error("FORBIDDEN", 403, "Forbidden", "Forbidden resource")


def bad_argument(complaint: str) -> GraphQLError:
    """Return the error for an argument whose value is out of range."""
    return _http_error("BAD_REQUEST", 400, "Bad Request", "Bad Request Exception", [complaint])


def field_error(error: GraphQLError) -> dict[str, Any]:
    """Return an error in resolving a field, as an entry of the response's `errors`."""
    # JavaScript spells it NaN.
    message = error.message.replace("value: nan", "value: NaN")
    return {**error.formatted, "message": message, "extensions": error.extensions or {"code": "INTERNAL_SERVER_ERROR"}}


def query_error(error: GraphQLError, code: str) -> dict[str, Any]:
    """Return an error in the query itself, as an entry of the response's `errors`."""
    # The JavaScript library puts names in double quotes, the Python one in single.
    return {**error.formatted, "message": error.message.replace("'", '"'), "extensions": {"code": code}}


def refusal(status: int, code: str, message: str) -> Response:
    """Return the response to a request that is refused before any query is read."""
    return Response.json({"errors": [{"message": message, "extensions": {"code": code}}]}, status)


def offline() -> Response:
    """Return what nginx answers for an API that is not running."""
    return Response.json({"errors": [{"error": {"name": "InternalError", "message": "Graphql is offline."}}]})
