"""The GraphQL endpoint behind the web UI's nginx: keys, permissions, execution and a tally of harm done."""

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
from simulator.unraid.roots import Roots
from simulator.unraid.schema import SECRET_FIELDS, release_of, schema_of

_ORDERED_LISTS = {"list", "names", "parityHistory"}


class Api:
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
        self.forbidden = {"apiKeys"}
        self.is_offline = False
        self.redirect_to: str | None = None
        self.overrides: dict[str, Response | Callable[[Request], Response]] = {}
        self.queries: list[str] = []
        self.mutations = 0
        self.secret_reads = 0
        self.wake_ups = 0
        self._now = now
        self._schema = schema
        self._random = Random(0)
        self._lock = threading.Lock()

    def __call__(self, request: Request) -> Response:
        body = _body(request)
        if query := body.get("query", ""):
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

    def _execute(self, body: Row, key: str) -> Response:
        schema = self._schema or schema_of(release_of(self.version))
        prepared = _prepare(schema, body["query"])
        # One that is refused was still sent.
        self.mutations += prepared.mutations
        if prepared.document is None:
            return Response.json({"errors": prepared.errors}, 400)
        now = self._now()
        self.machine.now = max(self.machine.now, now)
        prefix = hashlib.sha256(f"{self.machine.flash_guid}-{self.machine.hostname}".encode()).hexdigest()
        result = execute_sync(
            schema,
            prepared.document,
            Roots(self.machine, now, self.version, self._scan_drives).fields(),
            variable_values=body.get("variables"),
            operation_name=body.get("operationName"),
            field_resolver=partial(self._resolve, key, prefix),
        )
        if not result.errors:
            return Response.json({"data": result.data})
        if result.errors[0].path is None:
            return Response.json({"errors": [errors.of_query(error, "BAD_USER_INPUT") for error in result.errors]}, 400)
        return Response.json({"errors": [errors.of_field(error) for error in result.errors], "data": result.data})

    def _resolve(self, key: str, prefix: str, source: Row, info: GraphQLResolveInfo[Any], /, **arguments: Any) -> Any:
        name = info.field_name
        if info.path.prev is None:
            self._admit(key, name)
        if name in SECRET_FIELDS.get(info.parent_type.name, ()):
            self.secret_reads += 1
        value = source.get(name)
        if callable(value):
            value = value(**arguments)
        if isinstance(value, list) and name not in _ORDERED_LISTS:
            return self._random.sample(value, len(value))
        # Done here, not in the scalar, so that a schema from elsewhere needs no changes.
        if isinstance(value, str) and ":" not in value and get_named_type(info.return_type).name == "PrefixedID":
            return f"{prefix}:{value}"
        return value

    def _admit(self, key: str, root: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]+", key):
            raise errors.unauthenticated("Invalid CSRF token")
        if key != self.api_key:
            raise errors.unauthenticated("API key validation failed")
        if root in self.forbidden:
            raise errors.forbidden()

    def _scan_drives(self) -> None:
        self.wake_ups += self.machine.wake_drives()


@dataclass(frozen=True)
class _Prepared:
    document: DocumentNode | None
    errors: list[Row] = field(default_factory=list)
    mutations: int = 0


@lru_cache(maxsize=512)
def _prepare(schema: GraphQLSchema, query: str) -> _Prepared:
    try:
        document = parse(query)
    except GraphQLError as error:
        return _Prepared(None, [errors.of_query(error, "GRAPHQL_PARSE_FAILED")])
    operations = [node.operation for node in document.definitions if isinstance(node, OperationDefinitionNode)]
    faults = [errors.of_query(error, "GRAPHQL_VALIDATION_FAILED") for error in validate(schema, document)]
    return _Prepared(None if faults else document, faults, operations.count(OperationType.MUTATION))


def _body(request: Request) -> Row:
    """The request's JSON, or nothing if it is not a GraphQL request."""
    try:
        body = json.loads(request.body)
    except ValueError:
        return {}
    if not isinstance(body, dict) or not isinstance(body.get("query"), str):
        return {}
    return body if isinstance(body.get("variables"), dict | None) else {}
