"""Reads the long statements that are kept as .sql files in this folder."""

from functools import cache
from importlib.resources import files


@cache
def read_sql(file_name: str) -> str:
    """Return the text of a .sql file in this folder."""
    return files("store.ingest").joinpath(file_name).read_text(encoding="utf-8")
