"""The SQL worker's own process: answers requests from its parent until that hangs up."""

import contextlib
import json
import math
import resource
import signal
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import duckdb

from store.errors import BadArgumentError, QuestionError, StoreError
from store.reading.reader import Reader
from store.reading.snapshot import Snapshot
from store.reading.sql_guard import check_query
from store.reading.sql_worker import MAX_MEMORY_BYTES, Request, Result

_MAX_ERROR_LENGTH = 600


def _run_query(snapshot: Snapshot, request: Request) -> Result:
    """Check a user's query and run it. Stop reading rows at either of the request's limits."""
    # This raises if the query may not run. It returns the views that the query reads at a past time, by `<view>_at`.
    past_views = check_query(snapshot, request.query)
    with snapshot.cursor() as cursor:
        cursor.execute(request.query)
        column_names = [name for name, *_ in cursor.description]
        holds_json = [str(sql_type) == "JSON" for _, sql_type, *_ in cursor.description]
        rows: list[list[Any]] = []
        characters_left = request.max_characters
        next_row = cursor.fetchone()
        while next_row and len(rows) < request.max_rows and characters_left > 0:
            row = []
            for value, is_json in zip(next_row, holds_json, strict=True):
                text = str(value)
                characters_left -= len(text)
                if len(text) > request.max_characters:
                    row.append(text[: request.max_characters] + "…")
                elif is_json and value is not None:
                    row.append(json.loads(value))
                else:
                    row.append(value)
            rows.append(row)
            next_row = cursor.fetchone()
    return Result(column_names, rows, is_cut=next_row is not None, past_views=past_views)


def _result_or_error(reader: Reader, request: Request) -> Result | Exception:
    """Return a query's result, or the error for the parent to raise."""
    try:
        return _run_query(reader.snapshot(), request)
    except (QuestionError, StoreError) as error:
        return type(error)(str(error)[:_MAX_ERROR_LENGTH])
    except MemoryError, duckdb.OutOfMemoryException, duckdb.FatalException, duckdb.InternalException:
        # Ending gives the memory back, and the parent starts a sound process for the next query.
        sys.exit(1)
    except (duckdb.Error, RecursionError, ValueError, ArithmeticError, TypeError) as error:
        # DuckDB ends a message by quoting the query.
        message, _, _ = str(error).partition("\n\nLINE")
        return BadArgumentError(message[:_MAX_ERROR_LENGTH])


def main(folder: str, descriptor: str) -> None:
    """Cap this process's memory, then answer each request that comes through the pipe with this file descriptor.

    `folder` is the store.
    """
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    channel = Connection(int(descriptor))
    with Reader(Path(folder), threads=2, in_local_time=True) as reader, contextlib.suppress(EOFError, ConnectionError):
        channel.send("ready")
        while request := channel.recv():
            # The parent enforces the deadline. This ends a runaway query whose parent was killed.
            signal.alarm(math.ceil(request.deadline_seconds) + 2)
            channel.send(_result_or_error(reader, request))
            signal.alarm(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
