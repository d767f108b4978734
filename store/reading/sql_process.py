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
from store.reading.sql_guard import check
from store.reading.sql_worker import MEMORY_BYTES, Request, Result

_LONGEST_ERROR = 600


def answer(snapshot: Snapshot, request: Request) -> Result:
    past_views = check(snapshot, request.query)
    with snapshot.cursor() as cursor:
        cursor.execute(request.query)
        described = cursor.description
        holds_json = [str(column[1]) == "JSON" for column in described]
        rows: list[list[Any]] = []
        room = request.most_characters
        while (row := cursor.fetchone()) and len(rows) < request.most_rows and room > 0:
            rows.append([])
            for value, is_json in zip(row, holds_json, strict=True):
                text = str(value)
                if len(text) > request.most_characters:
                    value = text[: request.most_characters] + "…"
                elif is_json and value is not None:
                    value = json.loads(value)
                rows[-1].append(value)
                room -= len(text)
    return Result([column[0] for column in described], rows, row is not None, past_views)


def _outcome(reader: Reader, request: Request) -> Result | Exception:
    try:
        return answer(reader.snapshot(), request)
    except (QuestionError, StoreError) as error:
        return type(error)(str(error)[:_LONGEST_ERROR])
    except MemoryError, duckdb.OutOfMemoryException, duckdb.FatalException, duckdb.InternalException:
        # Ending gives the memory back, and the parent starts a sound process for the next query.
        sys.exit(1)
    except (duckdb.Error, RecursionError, ValueError, ArithmeticError, TypeError) as error:
        return BadArgumentError(str(error).split("\n\nLINE")[0][:_LONGEST_ERROR])


def main(folder: str, descriptor: str) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    channel = Connection(int(descriptor))
    with Reader(Path(folder), threads=2, in_local_time=True) as reader, contextlib.suppress(EOFError, ConnectionError):
        channel.send("ready")
        while request := channel.recv():
            # The parent enforces the deadline. This ends a runaway query whose parent was killed.
            signal.alarm(math.ceil(request.deadline_seconds) + 2)
            channel.send(_outcome(reader, request))
            signal.alarm(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
