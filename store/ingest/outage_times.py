"""Dates the beginning and the end of an outage by the controller's log, which is more exact than the polls."""

from datetime import datetime

from duckdb import DuckDBPyConnection

from store.ingest.sql_files import read_sql
from store.outage_events import OUTAGE


def date_outages(
    connection: DuckDBPyConnection, controller: str, since: datetime, outage_columns: list[tuple[str, str]]
) -> None:
    """Give the logged time to the changes of these kinds and columns that polls have seen from that time on."""
    parameters = {
        "controller": controller,
        "since": since,
        "outage_columns": [f"{kind}.{column}" for kind, column in outage_columns],
        "outage_attribute": OUTAGE,
    }
    connection.execute(read_sql("outage_times.sql"), parameters)
