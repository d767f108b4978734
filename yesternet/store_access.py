"""Opens a store so that a command can ask it questions."""

import contextlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from analysis.answers.context import Context
from analysis.vendors import find_vendor
from store.reading.reader import Reader
from store.reading.sql_worker import SqlWorker


@contextlib.contextmanager
def reading(store: Path) -> Iterator[Callable[[], Context]]:
    """Open a store, and yield a function that makes the context for a question asked at that moment."""
    with Reader(store) as reader, SqlWorker(store) as sql_worker:

        def new_context() -> Context:
            return Context(reader, sql_worker, datetime.now(UTC), find_vendor)

        yield new_context


def stored_controllers(store: Path) -> list[str]:
    """Return the names of a store's controllers, and close it again. Raise `StoreError` if it cannot be read."""
    with reading(store) as new_context:
        return list(new_context().snapshot.controller_types)
