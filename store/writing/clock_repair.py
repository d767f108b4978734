"""Moves polls that were made under a clock far in the future back to when they happened."""

from datetime import datetime, timedelta

from duckdb import DuckDBPyConnection

from store.ingest.feed_state import FeedRecord

# A smaller error is soon outlived, and it may as well be the present clock that is wrong.
_MIN_ERROR = timedelta(days=1)


def redate_future_polls(connection: DuckDBPyConnection, now: datetime) -> None:
    """Move back every time that was stored while the clock was far ahead, if there are any.

    Stored time never runs backwards, so those polls would otherwise pin every later one to their date.
    """
    error = _past_clock_error(connection, now)
    if error is None:
        return
    # The misdated polls are over a day ahead and the others are past, so half a day from now parts them safely.
    threshold = now + _MIN_ERROR / 2
    _move_back_columns(connection, threshold, error)
    _move_back_feed_memories(connection, threshold, error)


def _past_clock_error(connection: DuckDBPyConnection, now: datetime) -> timedelta | None:
    """Return how far ahead the clock was for the polls that are dated in the future, or None if none are to move.

    The future polls move only if some poll lies in the past, they are all over a day ahead, and together they fit
    between the last past poll and now. Otherwise it may be the present clock that is wrong.
    """
    [(latest_poll,)] = connection.execute("SELECT max(last_attempt_at) FROM internal.feed").fetchall()
    if not latest_poll or latest_poll - now <= _MIN_ERROR:
        return None
    [(last_past_poll, first_future_poll)] = connection.execute(
        "SELECT max(started_at) FILTER (started_at <= $1), min(started_at) FILTER (started_at > $1) FROM internal.poll",
        [now],
    ).fetchall()
    if not last_past_poll or first_future_poll - now <= _MIN_ERROR:
        return None
    # The real time since the last rightly dated poll, less the time that the misdated polls span.
    spare_time = (now - last_past_poll) - (latest_poll - first_future_poll)
    if spare_time <= timedelta():
        return None
    # This puts them midway between the last poll that was rightly dated and now.
    error: timedelta = latest_poll - now + spare_time / 2
    return error


def _move_back_columns(connection: DuckDBPyConnection, threshold: datetime, error: timedelta) -> None:
    """Subtract the error from each time after the threshold, in every table.

    `error` is how far ahead the clock was. Times after `threshold` are those that it stamped.
    """
    time_columns = connection.execute(
        "SELECT table_name, column_name FROM duckdb_columns() JOIN duckdb_tables() USING (schema_name, table_name) "
        "WHERE schema_name = 'internal' AND data_type = 'TIMESTAMP WITH TIME ZONE'"
    ).fetchall()
    for table, column in time_columns:
        statement = f"UPDATE internal.{table} SET {column} = {column} - ? WHERE {column} > ?"
        connection.execute(statement, [error, threshold])


def _move_back_feed_memories(connection: DuckDBPyConnection, threshold: datetime, error: timedelta) -> None:
    """Subtract the error from each time after the threshold that a feed keeps in its JSON document `memory`.

    `error` is how far ahead the clock was. Times after `threshold` are those that it stamped.
    """
    for (controller,) in connection.execute("SELECT controller FROM internal.controller").fetchall():
        feeds = list(FeedRecord.load(connection, controller).values())
        for feed in feeds:
            feed.memory.move_back(threshold, error)
        FeedRecord.save(connection, controller, feeds)
