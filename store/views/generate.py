"""Creates the views and `_at` macros that users query, whenever their declarations have changed."""

import hashlib

from duckdb import DuckDBPyConnection

from store.catalogue import Kind
from store.table_rows import append
from store.views.change_and_event_views import LOG_VIEWS
from store.views.declaration import view_statements
from store.views.joins import JOIN_VIEWS, join_statements
from store.views.kind_views import kind_statements


def refresh_views(connection: DuckDBPyConnection, kinds: list[Kind]) -> None:
    """Rebuild the catalogue and the views, unless they are already what these kinds give."""
    statements = [
        *[*kind_statements(kind) for kind in kinds],
        *[*view_statements(view) for view in LOG_VIEWS],
        *[*join_statements(view, kinds) for view in JOIN_VIEWS],
    ]
    declarations = [(kind.name, kind.to_json()) for kind in kinds]
    digest = hashlib.sha256(repr((statements, declarations)).encode()).hexdigest()
    # This table's only row is the digest of what was built last time.
    if connection.execute("FROM internal.generated").fetchall() == [(digest,)]:
        return
    connection.begin()
    connection.execute(";".join(statements))
    connection.execute("DELETE FROM internal.catalogue; DELETE FROM internal.generated")
    append(connection, "catalogue", ("kind", "declaration"), declarations)
    append(connection, "generated", ("digest",), [(digest,)])
    connection.commit()
