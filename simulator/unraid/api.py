"""The simulated Unraid GraphQL API: it checks keys, runs queries, and counts what clients did."""

import hashlib
import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache, partial
from random import Random
from typing import Any

from graphql import (
    DocumentNode,
    GraphQLError,
    GraphQLResolveInfo,
    GraphQLSchema,
    OperationDefinitionNode,
    OperationType,
    execute_sync,
    get_named_type,
    parse,
    validate,
)

from simulator.server import Request, Response
from simulator.unraid import errors
from simulator.unraid.machine import Machine, Row
from simulator.unraid.root_fields import RootFields
from simulator.unraid.schema import SECRET_FIELDS, parse_release, schema_of

# The fields whose lists keep their order. All others are shuffled, so that a client cannot rely on their order.
# "list" is a page of notifications.
_ORDERED_LISTS = {"list", "names", "parityHistory"}


class Api:
    """A simulated Unraid server, with the nginx in front of its API, to be passed to `serve`.

    `schema` replaces the built-in schema of that version, so that the vendor's own can be tried.
    """

    def __init__(
        self,
        machine: Machine,
        now: Callable[[], datetime],
        *,
        api_key: str = "FAKE-SECRET-unraid-key",
        version: str = "4.37.2",
        schema: GraphQLSchema | None = None,
    ) -> None:
        self.machine = machine
        self.api_key = api_key
        self.version = version
        # The root fields that the key may not read.
        self.forbidden = {"apiKeys"}
        self.is_offline = False
        self.redirect_to: str | None = None
        # Responses that replace the usual ones, by a text that the query contains, such as "parityHistory".
        self.overrides: dict[str, Response | Callable[[Request], Response]] = {}
        # What clients did, for tests to check. `wake_ups` counts the sleeping drives that queries woke.
        self.queries: list[str] = []
        self.mutations = 0
        self.secret_reads = 0
        self.wake_ups = 0
        self._now = now
        self._schema = schema
        self._random = Random(0)
        self._lock = threading.Lock()

    def __call__(self, request: Request) -> Response:
        """Answer one request."""
        body = _graphql_body(request)
        query = body.get("query", "")
        if query:
            self.queries.append(query)
        if self.redirect_to:
            return Response(302, headers=[("Location", self.redirect_to)])
        if request.path != "/graphql":
            return Response.html("<h1>404 Not Found</h1>", 404)
        if self.is_offline:
            return errors.offline()
        if request.method == "GET":
            return errors.refusal(
                403, "SANDBOX_DISABLED", "GraphQL sandbox is disabled. Enable it in the API settings."
            )
        if request.method != "POST" or not query:
            return errors.refusal(400, "BAD_REQUEST", "GraphQL operations must contain a non-empty `query`.")
        for text, override in self.overrides.items():
            if text in query:
                return override(request) if callable(override) else override
        if "__schema" in query or body.get("operationName") == "IntrospectionQuery":
            message = "GraphQL introspection is not allowed, but the current request is for introspection."
            return errors.refusal(400, "INTROSPECTION_DISABLED", message)
        with self._lock:
            return self._execute(body, request.headers.get("x-api-key", ""))

    def _execute(self, body: Row, api_key: str) -> Response:
        """Run a GraphQL request that came with this API key, and return its data or errors.

        `body` is {"query": "..."}, and may also have "variables" and "operationName".
        """
        schema = self._schema or schema_of(parse_release(self.version))
        parsed = _parse_query(schema, body["query"])
        # A mutation counts even if it is refused, because it was still sent.
        self.mutations += parsed.mutations
        if parsed.document is None:
            return Response.json({"errors": parsed.errors}, 400)
        now = self._now()
        self.machine.now = max(self.machine.now, now)
        # The API puts this before every id, so all ids change with the flash drive or the host name.
        id_prefix = hashlib.sha256(f"{self.machine.flash_guid}-{self.machine.hostname}".encode()).hexdigest()
        result = execute_sync(
            schema,
            parsed.document,
            RootFields(self.machine, now, self.version, self._scan_drives).fields(),
            variable_values=body.get("variables"),
            operation_name=body.get("operationName"),
            field_resolver=partial(self._resolve, api_key, id_prefix),
        )
        if not result.errors:
            return Response.json({"data": result.data})
        # An error without a path is in the request's variables, and no field was resolved.
        if result.errors[0].path is None:
            return Response.json(
                {"errors": [errors.query_error(error, "BAD_USER_INPUT") for error in result.errors]}, 400
            )
        return Response.json({"errors": [errors.field_error(error) for error in result.errors], "data": result.data})

    def _resolve(
        self, api_key: str, id_prefix: str, parent: Row, info: GraphQLResolveInfo[Any], /, **arguments: Any
    ) -> Any:
        """Return the value of one field of `parent`. The GraphQL library calls this for every selected field."""
        name = info.field_name
        is_root_field = info.path.prev is None
        if is_root_field:
            self._authorize(api_key, name)
        if name in SECRET_FIELDS.get(info.parent_type.name, ()):
            self.secret_reads += 1
        value = parent.get(name)
        if callable(value):
            value = value(**arguments)
        if isinstance(value, list) and name not in _ORDERED_LISTS:
            return self._random.sample(value, len(value))
        # An id is served as "<prefix>:<id>"; one with a colon is taken to have its prefix already. This is done here,
        # not in the scalar PrefixedID, so that a schema from elsewhere needs no changes.
        if isinstance(value, str) and ":" not in value and get_named_type(info.return_type).name == "PrefixedID":
            return f"{id_prefix}:{value}"
        return value

    def _authorize(self, api_key: str, root_field: str) -> None:
        """Raise the API's error unless the key is right and may read this root field."""
        # For a key that is missing or malformed, the API's message blames the CSRF token.
        if not re.fullmatch(r"[A-Za-z0-9_-]+", api_key):
            raise errors.unauthenticated("Invalid CSRF token")
        if api_key != self.api_key:
            raise errors.unauthenticated("API key validation failed")
        if root_field in self.forbidden:
            raise errors.forbidden()

    def _scan_drives(self) -> None:
        """Wake every drive, and count those that were asleep."""
        self.wake_ups += self.machine.wake_drives()


@dataclass(frozen=True)
class _ParsedQuery:
    """A query's document, or None and the errors that make it invalid, with the number of its mutations."""

    document: DocumentNode | None
    errors: list[Row] = field(default_factory=list)
    mutations: int = 0


@lru_cache(maxsize=512)
def _parse_query(schema: GraphQLSchema, query: str) -> _ParsedQuery:
    """Parse a query and validate it against a schema."""
    try:
        document = parse(query)
    except GraphQLError as error:
        return _ParsedQuery(None, [errors.query_error(error, "GRAPHQL_PARSE_FAILED")])
    operations = [node.operation for node in document.definitions if isinstance(node, OperationDefinitionNode)]
    validation_errors = [errors.query_error(error, "GRAPHQL_VALIDATION_FAILED") for error in validate(schema, document)]
    return _ParsedQuery(
        None if validation_errors else document, validation_errors, operations.count(OperationType.MUTATION)
    )


def _graphql_body(request: Request) -> Row:
    """Return the request's JSON, or an empty dict if it is not a GraphQL request."""
    try:
        body = json.loads(request.body)
    except ValueError:
        return {}
    if not isinstance(body, dict) or not isinstance(body.get("query"), str):
        return {}
    if not isinstance(body.get("variables"), dict | None):
        return {}
    return body
