"""When a row with `valid_from` and `valid_to` was in force, as SQL. The views and the questions share this."""


def in_force_at(alias: str, time: str) -> str:
    """Return a condition that a row was in force at a time, which is an SQL expression and is used twice."""
    return in_force_during(alias, time, time)


def in_force_during(alias: str, start: str, end: str) -> str:
    """Return a condition that a row was in force at some moment from `start` to `end`.

    Both are SQL expressions. `start` comes first in the result, which matters if they are `?` parameters.
    """
    return f"({alias}.valid_to IS NULL OR {alias}.valid_to > {start}) AND {alias}.valid_from <= {end}"
